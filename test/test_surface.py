"""What is released keeps working, and its reference is up to date."""

import sys

import pytest

from support.launch import ROOT, WITH_PACKAGE, run

LINES = (ROOT / "test" / "surface.txt").read_text().splitlines()
RECORDED = {line for line in LINES if not line.startswith("#")}


@pytest.fixture(scope="module")
def surface():
    return set(
        run(sys.executable, ROOT / "scripts/surface.py", env=WITH_PACKAGE).stdout.splitlines()
    )


def test_nothing_public_has_gone_or_changed(surface):
    assert sorted(RECORDED - surface) == []


def test_everything_public_is_recorded(surface):
    assert sorted(surface - RECORDED) == [], "if these are meant to stay for good: make record"


def test_the_reference_pages_are_current(tmp_path):
    run(sys.executable, ROOT / "scripts/reference.py", tmp_path, env=WITH_PACKAGE)
    pages = list(tmp_path.iterdir())
    assert pages
    for page in pages:
        assert (ROOT / "docs" / page.name).read_text() == page.read_text(), "run: make record"
