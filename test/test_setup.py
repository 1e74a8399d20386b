"""configure, and the check for what is missing."""

import os
import shutil
import sys

import pytest

from support.building import make
from support.launch import ROOT, run
from support.solving import HAS_DIRECT


@pytest.fixture
def skeleton(tmp_path):
    """The build system, with no sources."""
    for name in ("configure", "Make.inc.in", "Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("scripts", "include"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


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


@pytest.mark.parametrize(
    ("install", "flags", "said"),
    [
        ("rm -f zmumps_c.h", "-ldmumps_seq -lzmumps_seq|-ldmumps -lzmumps", "Wrote Make.inc"),
        ("false", "|", "They are optional"),
    ],
    ids=["installed", "refused"],
)
@pytest.mark.skipif(not HAS_DIRECT, reason="it uncovers the MUMPS of this machine")
def test_a_goal_that_runs_something_installs_mumps_and_builds_with_it(
    skeleton, install, flags, said
):
    """A header hides MUMPS until a stand-in for apt-get removes it."""
    (skeleton / "zmumps_c.h").write_text("#error\n")
    tools = {"id": "echo 0", "dpkg-query": "false", "apt-get": f'echo "$@" >>asked; {install}'}
    for name, script in tools.items():
        write_script(skeleton / ".venv/bin" / name, script)  # which Make puts first on the path
    run(skeleton / "configure", "--cuda=no", "--fc=no", "--metis=no", "--cflags=-I. -DA='b c'")
    show = "--eval", "show:;@:$(info [$(MUMPS)|$(MUMPS_MPI)])", "show"
    assert "[|]" in make(skeleton, *show).stdout and not (skeleton / "asked").exists()
    done = make(skeleton, "GROUPS=build", *show)
    assert f"[{flags}]" in done.stdout and said in done.stdout + done.stderr
    assert "libmumps-seq-dev libmumps-dev" in done.stdout


def test_a_plain_build_says_how_to_get_what_is_missing(skeleton):
    run(skeleton / "configure", "--cuda=no", "--blas=-lno_such_blas")
    ours, _of_make = make(skeleton, "prerequisites", status=2).stderr.splitlines()
    assert ours.startswith("Missing: libopenblas-dev.") and ours.endswith("-y libopenblas-dev'")


@pytest.mark.parametrize(
    ("requirement", "status"),
    [("pytest", 0), ("scipy>=1.2", 0), ("scipy>=100", 1), ("pytest==1", 1), ("no_such_thing", 1)],
)
def test_python_packages_are_checked_by_version(requirement, status):
    run(sys.executable, ROOT / "scripts" / "has_packages.py", "numpy", requirement, status=status)


def imitate_nvcc(path, toolkit, release):
    write_script(
        path,
        f"""case $1 in
  --version) echo 'Cuda compilation tools, release {release}, V{release}.1' ;;
  --list-gpu-code) printf 'sm_%s\\n' 61 75 80 90 ;;
  *) echo '#$ _HERE_={toolkit}/bin' >&2 ;;
esac""",
    )


def toolkit_of(release, folder):
    imitate_nvcc(folder / "bin/nvcc", folder, release)
    (folder / "include").mkdir()
    (folder / "include/cusparse.h").touch()
    return folder


def test_an_old_toolkit_is_refused_if_asked_for_and_else_left_out(skeleton):
    toolkit = toolkit_of("12.6", skeleton / "toolkit")
    assert "12.8 or later" in run(skeleton / "configure", f"--cuda={toolkit}", status=2).stderr
    said = run(skeleton / "configure", env={"PATH": f"{toolkit}/bin:{os.environ['PATH']}"}).stdout
    assert "is CUDA 12.6" in said and "no CUDA toolkit" in said


def test_gpus_that_cannot_be_compiled_for_are_left_out(skeleton):
    configure = skeleton / "configure", f"--cuda={toolkit_of('12.8', skeleton / 'toolkit')}"
    said = run(*configure, "--architectures=61,80,90a,120").stdout
    assert "61 is left out" in said and "120 is left out" in said
    assert "ARCHITECTURES = 80 90a\n" in (skeleton / "Make.inc").read_text()
    assert "one of 75 80 90" in run(*configure, "--architectures=61", status=2).stderr


@pytest.mark.parametrize(
    ("macro", "value", "needed"),
    [("__GNUC__", 10, "gcc 11"), ("__GLIBC_MINOR__", 27, "glibc 2.28")],
)
def test_an_old_compiler_or_c_library_is_refused(skeleton, macro, value, needed):
    (skeleton / "old.h").write_text(
        f"#include <stdio.h>\n#undef {macro}\n#define {macro} {value}\n"
    )
    done = run(skeleton / "configure", "--cuda=no", "--cflags=-include old.h", status=2)
    assert f"needs {needed} or later" in done.stderr


def test_the_hpc_sdks_split_folders_are_found(skeleton):
    toolkit, libraries = skeleton / "sdk/cuda/13.0", skeleton / "sdk/math_libs/13.0"
    for path in (toolkit / "bin/nvcc", skeleton / "sdk/compilers/bin/nvcc"):
        imitate_nvcc(path, toolkit, "13.0")
    write_script(path.parent / "nvidia-smi", "echo 6.1; echo 7.5")
    env = {"PATH": f"{path.parent}:{os.environ['PATH']}"}
    assert "no CUDA toolkit" in run(skeleton / "configure", env=env).stdout
    assert "--cuda-math" in run(skeleton / "configure", f"--cuda={toolkit}", status=2).stderr
    (libraries / "include").mkdir(parents=True)
    (libraries / "include" / "cusparse.h").touch()
    assert "architectures 75 80 90" in run(skeleton / "configure", env=env).stdout
    show = "show:;@:$(info $(CUDA_INCLUDES) $(CUDA_LIBRARIES))"
    shown = make(skeleton, "--eval", show, "show").stdout
    for folder in (toolkit, libraries):
        assert f"-isystem {folder}/include" in shown
        assert f"-L{folder}/lib64" in shown


@pytest.mark.parametrize(("given", "meant"), [("~/a", "/home/a"), ("a", "{}/a")])
def test_the_prefix_is_made_absolute(skeleton, given, meant):
    run("./configure", "--cuda=no", f"--prefix={given}", cwd=skeleton, env={"HOME": "/home"})
    assert f"PREFIX = {meant.format(skeleton)}\n" in (skeleton / "Make.inc").read_text()
