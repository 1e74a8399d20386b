"""Builds with other compilers, processors and libraries. `make test-platforms` runs this.

It downloads from conda-forge and PyPI. The wheel's build covers glibc 2.28 and CUDA 12.8.
"""

import json
import shutil
import sys

import pytest

from support.building import make
from support.launch import ROOT, run

SOURCES = "Make.inc.in Makefile base cli common configure cpu env include packaging samples scripts"
BARE = "--cuda=no", "--fc=no", "--metis=no", "--mumps=no", "--mumps-mpi=no"
SOLVE = "build/bin/spargo", "solve", "--problem=poisson3d:12", "--precond=amg", "--json"
LONG = 3600


def build(folder, *options, goals=("product",)):
    for name in SOURCES.split():
        (folder / name).symlink_to(ROOT / name)
    run("./configure", *BARE, *options, cwd=folder)
    make(folder, *goals, timeout=LONG)


def from_conda(folder, *arguments):
    channel = "--override-channels", "--channel=conda-forge"
    run("micromamba", "create", "--yes", f"--prefix={folder}", *channel, *arguments, timeout=LONG)
    return folder


def assert_solves(*command, **options):
    report = json.loads(run(*command, timeout=600, **options).stdout)
    assert report["converged"] and report["iterations"] < 20


@pytest.mark.parametrize("scalar", ["real32", "real64", "complex64", "complex128"])
def test_gcc_11(built_by_gcc_11, scalar):
    assert_solves(*SOLVE, f"--scalar={scalar}", cwd=built_by_gcc_11, ranks=2)


@pytest.fixture(scope="module")
def built_by_gcc_11(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gcc")
    build(folder, "--cc=env OMPI_CC=gcc-11 MPICH_CC=gcc-11 mpicc")
    assert ") 11." in run("readelf", "-p.comment", folder / SOLVE[0]).stdout
    return folder


def test_aarch64(tmp_path):
    zlib = from_conda(tmp_path / "zlib", "--platform=linux-aarch64", "--no-deps", "zlib", "libzlib")
    foreign = "--platform=manylinux_2_28_aarch64", "--only-binary=:all:", f"--dest={tmp_path}"
    run(sys.executable, "-m", "pip", "download", *foreign, "mpich", timeout=LONG)
    shutil.unpack_archive(next(tmp_path.glob("mpich-*.whl")), tmp_path, "zip")
    (mpi,) = tmp_path.glob("mpich-*.data/data")
    flags = " ".join(f"-I{at}/include -L{at}/lib -Wl,-rpath,{at}/lib" for at in (zlib, mpi))
    flags += " -l:libmpi.so.12 -Wl,--allow-shlib-undefined"
    compiler = tmp_path / "mpicc"
    compiler.write_text(f'#!/bin/sh\nexec aarch64-linux-gnu-gcc "$@" {flags}\n')
    compiler.chmod(0o755)
    build(tmp_path, f"--cc={compiler}", "--blas=no", "--cflags=-O1")
    assert_solves("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", *SOLVE, cwd=tmp_path)


def test_mkl(tmp_path):
    mkl = from_conda(tmp_path / "mkl", "--no-deps", "mkl", "mkl-include")
    options = f"--cflags=-O0 -I{mkl}/include", f"--blas=-L{mkl}/lib -Wl,-rpath,{mkl}/lib -lmkl_rt"
    build(tmp_path, *options, goals=("product", "build/samples/dense_blas"))
    assert f"{mkl}/lib/libmkl_rt" in run("ldd", tmp_path / "build/lib/libspargo_blas.so").stdout
    run(tmp_path / "build/samples/dense_blas", "backend=cpu", env={"MKL_THREADING_LAYER": "GNU"})
