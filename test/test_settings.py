"""Settings text, and reading reports."""

import ctypes
import os
import re
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spargo import Error, Status, describe_settings
from spargo._handles import Context, Solver
from spargo._library import call
from support.launch import ROOT
from support.structures import tridiagonal
from support.world import refused

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def one_of_each(world):
    matrix = world.matrix(tridiagonal(4), context=(context := world.new_context()))
    return {"context": context, "matrix": matrix, "solver": Solver.create(matrix.operator)}


def test_the_library_has_its_headers_version():
    header = (ROOT / "include" / "spargo" / "types.h").read_text()
    assert f'SPARGO_VERSION "{call("version")}"' in header


def test_every_setting_starts_at_its_default_and_takes_its_choices():
    for setting in describe_settings():
        assert setting.help.endswith(".") and re.fullmatch(r"[a-z_.]+", setting.key)
        if setting.key in ("backend", "device", "halo_transport", "pool_ranks", "own_neighbour"):
            continue
        context = Context.create(None, "backend=cpu")
        assert context.settings.text(setting.key) == setting.initial
        for choice in filter(None, setting.choices.split("|")):
            context.configure(f"{setting.key}={choice}")
            assert context.settings.text(setting.key) == choice
        with refused(f"{setting.key}.*'non/sense'.*{re.escape(setting.choices)}"):
            context.configure(f"{setting.key}=non/sense")


@SEEDED
@given(st.floats(0, 1), st.integers(1, 1000), st.text(" \t\r\n", min_size=1))
def test_numbers_read_back_exactly(rtol, restart, space):
    context = Context.create(
        None, f"backend=cpu{space}rtol={rtol!r}{space}restart={restart}{space}"
    )
    assert (context.settings["rtol"], context.settings["restart"]) == (rtol, restart)
    assert float(context.settings.text("rtol")) == rtol


WORDS = st.sampled_from(["rtol", "method", "restart", "cg", "=", " ", "1", "-", "e9", "nan", "%s"])


@SEEDED
@given(st.lists(WORDS | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=600)))
def test_any_text_applies_wholly_or_not_at_all(words):
    context = Context.create(None, "backend=cpu")
    try:
        context.configure("atol=2 " + "".join(words))
        assert context.settings["atol"] == 2
    except Error as error:
        assert error.status == Status.BAD_INPUT and str(error)
        assert context.settings["atol"] == 0


@pytest.mark.parametrize(
    "text",
    [
        "rtol=-1",
        "rtol=2",
        "rtol=nan",
        "rtol=",
        "rtol",
        "rtol=1,5",
        "restart=0",
        "restart=1.5",
        "restart=3x",
    ],
)
def test_bad_numbers_are_refused(text):
    with refused(text.partition("=")[0]):
        Context.create(None, f"backend=cpu {text}")


@pytest.mark.sweep(ranks=[1, 2])
def test_each_object_has_its_own_keys(world):
    objects = one_of_each(world)
    for owner in ("matrix", "solver"):
        keys = [setting.key for setting in describe_settings() if setting.owner == owner]
        assert list(objects[owner].settings) == keys
        with refused(f"'colour'.*{keys[0]}"):
            objects[owner].configure("colour=red")
    with refused("solver"):
        objects["matrix"].configure("method=cg")
    with refused("matrix"):
        objects["solver"].configure("rtol=0.5 format=csr")
    assert objects["solver"].settings.text("rtol") == "auto"


@pytest.mark.sweep(ranks=[1, 2])
def test_the_environment_beats_the_program_which_beats_the_context(world):
    context = world.new_context("format=ell method=gmres restart=5 atol=1")
    matrix = world.matrix(tridiagonal(4), context=context)
    assert matrix.report["format"] == "ell"
    with mock.patch.dict(os.environ, SPARGO_OPTIONS="atol=3 format=csr"):
        solver = Solver.create(matrix.operator, "restart=6 atol=2")
    assert [solver.settings[key] for key in ("method", "restart", "atol")] == ["gmres", 6, 3]
    with mock.patch.dict(os.environ, SPARGO_OPTIONS="colour=red"), refused("SPARGO_OPTIONS"):
        Solver.create(matrix.operator)


@pytest.mark.sweep(ranks=[2])
def test_ranks_that_differ_all_hear_of_it(world):
    objects = one_of_each(world)
    for owner, key, values in (
        ("context", "restart", ("3", "4")),
        ("matrix", "format", ("csr", "hll")),
        ("solver", "method", ("cg", "gmres")),
        ("solver", "method", ("cg", "nonsense")),
    ):
        before = dict(objects[owner].settings)
        with refused(f"{key}.*{values[1]}"):
            objects[owner].configure(f"{key}={values[world.rank]}")
        assert dict(objects[owner].settings) == before


@pytest.mark.sweep()
def test_every_key_of_a_report_is_described_and_readable(world):
    for owner in one_of_each(world).values():
        report = owner.report
        assert len(set(report)) == len(report) > 0
        for index, (key, value) in enumerate(report.items()):
            described, _, help = call("report_describe_key", report, index)
            assert described == key and help
            if isinstance(value, bool):
                assert report.text(key) == ("yes" if value else "no")
            elif isinstance(value, int):
                assert call("report_get_real", report, key) == float(report.text(key)) == value
            else:
                with refused(key):
                    call("report_get_integer", report, key)


@pytest.mark.sweep()
def test_bad_questions_to_a_report_are_refused(world):
    report, name = world.report, world.report["backend"]
    with refused("'colour'.*live_bytes"):
        report.text("colour")
    with refused("backend"):
        call("report_get_real", report, "backend")
    buffer = ctypes.create_string_buffer(b"untouched")
    with refused("bytes"):
        call("report_get_text", report, "backend", len(name), buffer)
    assert buffer.value == b"untouched"
    for index in (-1, 1000):
        with refused():
            call("report_describe_key", report, index)
        with refused():
            call("settings_describe", index)
