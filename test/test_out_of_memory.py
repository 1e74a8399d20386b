"""Allocations that the backend itself refuses."""

import os
import re
from unittest import mock

import numpy as np
import pytest

from spargo import Status
from spargo._handles import Layout, Solver, Vector
from support.launch import CHECKING, SPARGO
from support.structures import tridiagonal
from support.world import refused


def assert_a_small_solve_works(world):
    x, report = world.solve(tridiagonal(4), np.ones(4), "method=gmres")
    assert report["converged"] and x == pytest.approx([2, 3, 3, 2])


@pytest.mark.sweep(ranks=[1, 2])
def test_a_vector_larger_than_the_device(world):
    """One request, past any address space, so that it takes nothing from the GPU's other users."""
    rows, columns = 2**30, 2**14
    layout = Layout.from_count(world.context, rows if world.rank == world.ranks - 1 else 1)
    place, held = "host" if world.backend.name == "cpu" else "device", world.bytes_held()
    wanted = f"cannot allocate {16 * rows * columns} bytes of {place} memory"
    with refused(wanted, Status.OUT_OF_MEMORY):
        Vector.create(layout, np.complex128, columns)
    assert world.bytes_held() == held
    assert_a_small_solve_works(world)


@pytest.mark.sweep(ranks=[1, 2], mebibytes=lambda backend: [32] if backend == CHECKING else [])
def test_a_basis_that_fills_the_device(world, mebibytes):
    size = 2**14
    a = tridiagonal(size)
    a.setdiag(4)
    matrix = world.matrix(a)
    x, b = matrix.create_vectors()
    b.fill(1)
    solver = Solver.create(matrix.operator, "method=gmres precond=none restart=1000")
    small = {"SPARGO_CHECKING_MEBIBYTES": str(mebibytes)} if world.rank == world.ranks - 1 else {}
    with mock.patch.dict(os.environ, small):
        wanted = f"cannot allocate {8 * size // world.ranks} bytes of device memory"
        with refused(wanted, Status.OUT_OF_MEMORY):
            solver.solve(b, x)
        assert_a_small_solve_works(world)
        solver.configure("restart=20")
        solver.solve(b, x)
    assert np.linalg.norm(1 - a @ world.gather(x)) <= 1e-8 * np.sqrt(size)


def test_the_command_exits_3_and_keeps_the_old_output(tmp_path):
    (tmp_path / "x.mtx").write_text("old")
    flags = "--problem poisson2d:128 --method gmres --precond none --rtol 0.9 --output x.mtx"
    words = [SPARGO, "solve", *flags.split()]
    options = {"ranks": 2, "env": {"SPARGO_CHECKING_MEBIBYTES": "32"}, "cwd": tmp_path}
    errors = CHECKING.run(*words, "--set", "restart=1000", status=3, **options).stderr
    assert len(re.findall(r"cannot allocate 65536 bytes of device memory with \d+ in", errors)) == 1
    assert (tmp_path / "x.mtx").read_text() == "old"
    CHECKING.run(*words, **options)
    assert (tmp_path / "x.mtx").read_text().startswith("%%MatrixMarket")
