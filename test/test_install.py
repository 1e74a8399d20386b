"""Each way to install Spargo solves a system in an empty folder."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from support.building import HAS_FORTRAN, NO_OUTER_MAKE, VERSION, compile_against, make
from support.launch import BUILD, ROOT, run
from support.solving import HAS_DIRECT, needs_direct

SOLVE = ("solve", "--problem", "poisson2d:8", "--backend", "cpu", "--json")
QUICK_BUILD = ("--cuda=no", "--fc=no", "--werror")
BUILD_TIME = 900


def install(folder, prefix):
    make(ROOT, "install", "--assume-old=product", f"DESTDIR={folder}", f"PREFIX={prefix}")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It has moved since it was installed."""
    folder = tmp_path_factory.mktemp("prefix")
    install(folder, "/it's an `old` place")
    return (folder / "it's an `old` place").rename(folder / "new")


def assert_sample_solves(*command, **options):
    printed = run(*command, "6", "backend=cpu", **options).stdout
    assert float(printed.split("largest error")[1]) < 1e-9


def copy_sample(name, folder):
    return Path(shutil.copy(ROOT / "samples" / name, folder))


def test_the_command_runs_from_a_moved_prefix(prefix, tmp_path):
    assert json.loads(run(prefix / "bin" / "spargo", *SOLVE, cwd=tmp_path).stdout)["converged"]
    loaded = run("ldd", prefix / "bin" / "spargo").stdout
    assert f"libspargo.so.{VERSION.split('.')[0]} => {prefix}/" in loaded


@needs_direct
def test_a_moved_prefix_finds_mumps_which_the_library_does_not_link(prefix):
    command = prefix / "bin" / "spargo", *SOLVE, "--precond=direct", "--set=precond.ranks=all"
    assert json.loads(run(*command, ranks=2).stdout)["iterations"] == 1
    assert "mumps" not in run("ldd", prefix / "lib" / "libspargo.so").stdout


def test_only_the_dense_routines_need_blas(tmp_path):
    install(tmp_path, "/")
    (tmp_path / "samples").mkdir()
    sample = shutil.copy(BUILD / "samples" / "dense_blas", tmp_path / "samples"), "backend=cpu"
    run(*sample)
    (tmp_path / "lib" / "libspargo_blas.so").unlink()
    assert "the host's BLAS did not load" in run(*sample, status=1).stderr
    assert json.loads(run(tmp_path / "bin" / "spargo", *SOLVE, "--precond=amg").stdout)["converged"]


def test_neither_the_library_nor_the_plugin_links_a_blas_or_cusparse(prefix):
    for path in prefix / "lib" / "libspargo.so", *prefix.glob("lib/libspargo_cuda.so"):
        needed = " ".join(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", path).stdout))
        assert "libc.so" in needed and not re.search("blas|lapack|cusparse", needed)


@pytest.mark.parametrize(("compiler", "name"), [("mpicc", "pde3d.c"), ("mpifort", "pde3d.f90")])
def test_pkg_config(prefix, tmp_path, compiler, name):
    if compiler == "mpifort" and not HAS_FORTRAN:
        pytest.skip("the Fortran module was not built")
    assert_sample_solves(compile_against(compiler, copy_sample(name, tmp_path), prefix), ranks=2)


def test_the_header_is_cxx_too_and_its_versions_agree(prefix, tmp_path):
    (tmp_path / "first.cpp").write_text("""#include <spargo.h>
#include <cstdio>
int main() {
  std::printf("%s %d.%d.%d", spargo_version(), SPARGO_VERSION_MAJOR, SPARGO_VERSION_MINOR,
              SPARGO_VERSION_PATCH);
}""")
    assert (
        run(compile_against("mpicxx", tmp_path / "first.cpp", prefix)).stdout.split()
        == [VERSION] * 2
    )


@pytest.mark.parametrize(
    ("language", "name", "target"),
    [("C", "pde3d.c", "spargo"), ("Fortran", "pde3d.f90", "fortran")],
)
def test_cmake(prefix, tmp_path, language, name, target):
    if language == "Fortran" and not HAS_FORTRAN:
        pytest.skip("the Fortran module was not built")
    copy_sample(name, tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.12)
project(first {language})
find_package(Spargo ${{wanted}} REQUIRED)
add_executable(first {name})
target_link_libraries(first Spargo::{target})
""")
    configure = "cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}"
    assert VERSION in run(*configure, "-Dwanted=99", status=1).stderr
    run(*configure, "-Dwanted=1.0")
    make(tmp_path / "build")
    assert_sample_solves(tmp_path / "build" / "first", ranks=2)


def test_uninstall_takes_ours_and_leaves_the_rest(tmp_path):
    theirs = tmp_path / "usr" / "lib" / "libother.so"
    theirs.parent.mkdir(parents=True)
    theirs.touch()
    for _ in range(2):
        install(tmp_path, "/usr")
    assert (tmp_path / "usr" / "include" / "spargo.h").stat().st_mode & 0o777 == 0o644
    make(ROOT, "uninstall", f"DESTDIR={tmp_path}", "PREFIX=/usr")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [theirs]
    assert not [path for path in tmp_path.rglob("*") if "spargo" in path.name.lower()]


@pytest.fixture
def unpacked(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("`make dist` needs a git checkout")
    make(ROOT, "dist", f"BUILD={tmp_path}")
    run("tar", "-xzf", f"spargo-{VERSION}.tar.gz", cwd=tmp_path)
    return tmp_path / f"spargo-{VERSION}"


@pytest.mark.full
@pytest.mark.parametrize(
    ("needs", "compiler", "launcher"),
    [
        ("clang", "env OMPI_CC=clang mpicc", "mpirun"),
        ("mpicc.mpich", "mpicc.mpich", "mpirun.mpich"),
    ],
    ids=["clang", "mpich"],
)
def test_the_archive_builds_with_other_tools(unpacked, tmp_path, needs, compiler, launcher):
    if not shutil.which(needs):
        pytest.skip(f"there is no {needs}")
    options = f"--cc={compiler}", f"--mpirun={launcher}", f"--prefix={tmp_path}/prefix"
    run("./configure", *QUICK_BUILD, *options, cwd=unpacked)
    make(unpacked, "install", timeout=BUILD_TIME)
    shutil.rmtree(unpacked)
    command = launcher, "-n", "3", tmp_path / "prefix" / "bin" / "spargo", *SOLVE, "--precond=amg"
    report = json.loads(run(*command, cwd=tmp_path).stdout)
    assert (report["converged"], report["ranks"]) == (True, 3)


def pip(*arguments, configure=(), **options):
    """Offline, with the packages that run the tests."""
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"
    env = NO_OUTER_MAKE | {"SPARGO_CONFIGURE": " ".join([*QUICK_BUILD, "--cflags=-O0", *configure])}
    command = sys.executable, "-m", "pip", *arguments, *offline
    return run(*command, env=env, timeout=BUILD_TIME, **options)


def test_pip_says_what_a_source_install_lacks(unpacked, tmp_path):
    done = pip("wheel", unpacked, "-w", tmp_path, configure=["--blas=-lno_such_blas"], status=1)
    said = done.stdout + done.stderr
    assert said.count("Missing: libopenblas-dev.") == 1 and "Traceback" not in said


def wheel_of(source, folder):
    """By way of a source distribution, as `python -m build` goes."""
    script = (
        f"from setuptools.build_meta import build_sdist; build_sdist({str(folder / 'sdist')!r})"
    )
    run(sys.executable, "-c", script, cwd=source)
    pip("wheel", folder / "sdist" / f"spargo-{VERSION}.tar.gz", "--wheel-dir", folder)
    (wheel,) = folder.glob(f"spargo-{VERSION}-py3-none-linux_*.whl")
    return wheel


def repository_of(source, _):
    for words in (["init"], ["add", "."], ["commit", "--message=All"]):
        run("git", "-c", "user.name=Test", "-c", "user.email=test@localhost", *words, cwd=source)
    return f"git+file://{source}"


@pytest.mark.full
@pytest.mark.parametrize("route", [wheel_of, repository_of])
def test_pip(unpacked, tmp_path, route):
    site, empty = tmp_path / "site", tmp_path / "empty"
    pip("install", route(unpacked, tmp_path), "--target", site)
    shutil.rmtree(unpacked)
    empty.mkdir()
    options = {"cwd": empty, "env": {"PYTHONPATH": str(site)}}
    assert (site / "spargo" / "py.typed").exists()
    assert_sample_solves(sys.executable, copy_sample("pde3d.py", tmp_path), ranks=2, **options)
    command = site / "bin" / "spargo", *SOLVE, *["--precond=direct"] * HAS_DIRECT
    assert json.loads(run(*command, **options).stdout)["converged"]
