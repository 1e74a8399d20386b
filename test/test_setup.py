"""configure, the check for what is missing, and installation."""

import json
import os
import shutil
import sys

import pytest

from support.launch import ROOT, run

NO_OUTER_MAKE = {"MAKEFLAGS": "", "MAKELEVEL": "0"}


@pytest.fixture
def skeleton(tmp_path):
    """The build system, with no sources."""
    for name in ("configure", "Make.inc.in", "Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    return tmp_path


def make(folder, *arguments, **options):
    return run("make", *arguments, cwd=folder, env=NO_OUTER_MAKE, **options)


def test_options_reach_make_as_given_and_outlive_a_new_configure(skeleton):
    prefix = "/a b/it's $1 & #2"
    run(skeleton / "configure", f"--prefix={prefix}", "--cuda=no", "--architectures=sm_75,90")
    os.utime(skeleton / "Make.inc", (1, 1))
    shown = make(skeleton, "--eval", "show:;@:$(info $(PREFIX)|$(CUDA)|$(ARCHITECTURES))", "show")
    assert "Wrote Make.inc" in shown.stdout
    assert f"{prefix}||75 90" in shown.stdout.splitlines()


@pytest.mark.parametrize("option", ["--colour=red", "--cuda=/no/such/toolkit"])
def test_configure_refuses_bad_options(skeleton, option):
    assert option.split("=")[1] in run(skeleton / "configure", option, status=2).stderr
    assert not (skeleton / "Make.inc").exists()


@pytest.mark.parametrize(
    ("option", "flags"),
    [("--metis=no", ""), ("--cc=false", ""), ("--metis=-L/x -lmetis", "-L/x -lmetis")],
)
def test_metis_is_optional(skeleton, option, flags):
    run(skeleton / "configure", "--cuda=no", option)
    shown = make(skeleton, "--eval", "show:;@:$(info [$(METIS)] $(CPPFLAGS))", "show").stdout
    assert shown.startswith(f"[{flags}]")
    assert ("SPARGO_WITH_METIS" in shown) == bool(flags)


def test_a_plain_build_says_how_to_get_what_is_missing(skeleton):
    run(skeleton / "configure", "--cuda=no", "--blas=-lno_such_blas")
    assert "apt-get install -y libopenblas-dev'" in make(skeleton, "prerequisites", status=2).stderr


@pytest.mark.parametrize(
    ("requirement", "status"),
    [("pytest", 0), ("scipy>=1.2", 0), ("scipy>=100", 1), ("pytest==1", 1), ("no_such_thing", 1)],
)
def test_python_packages_are_checked_by_version(requirement, status):
    run(sys.executable, ROOT / "scripts" / "has_packages.py", "numpy", requirement, status=status)


def test_an_installed_prefix_can_be_moved_and_built_against(tmp_path):
    make(ROOT, "install", "--assume-old=product", f"DESTDIR={tmp_path}", "PREFIX=/old place")
    prefix = (tmp_path / "old place").rename(tmp_path / "new")
    solve = ("solve", "--problem", "poisson2d:8", "--backend", "cpu", "--json")
    assert json.loads(run(prefix / "bin" / "spargo", *solve).stdout)["converged"]
    (tmp_path / "first.c").write_text(
        "#include <spargo.h>\n#include <stdio.h>\nint main(void) { puts(spargo_version()); }\n"
    )
    flags = f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lspargo"
    for compiler in ("mpicc", "mpicxx"):
        run(compiler, "first.c", "-o", "first", *flags, cwd=tmp_path)
        version = run(tmp_path / "first").stdout.strip()
        assert f'"{version}"' in (prefix / "include" / "spargo" / "types.h").read_text()
