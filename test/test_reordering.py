"""reorder=rcm, which the caller should notice only in the report."""

import numpy as np
import pytest
import scipy.sparse as sp

from spargo._handles import Solver, Transpose
from support import structures
from support.assembling import assert_holds
from support.products import check_product
from support.structures import (
    STRUCTURES,
    made,
    shuffled,
    tridiagonal,
    with_random_values,
)
from support.world import SCALARS, assert_within, random_values


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 3], structure=STRUCTURES)
def test_the_caller_sees_its_own_order(world, structure):
    a = made(structure, np.float64)
    matrix = world.matrix(a, "reorder=rcm", "listed")
    assert_holds(world, matrix, a)
    check_product(world, matrix, a, alpha=2 + 0j, beta=3 + 0j, columns=2, twice=True)
    check_product(world, matrix, a, Transpose.PLAIN)


@pytest.mark.sweep(scalar=SCALARS)
def test_shuffled_chains_become_tridiagonal_again(world, scalar):
    """Only an ordering that starts each chain at an end leaves them on three diagonals."""
    chains = sp.block_diag([tridiagonal(size) for size in (9000, 1, 700, 2)], format="csr")
    a = with_random_values(shuffled(chains), scalar)
    matrix = world.matrix(a, "format=dia")
    assert "odd" in matrix.report["format_reason"]
    held = world.bytes_held()
    matrix.configure("reorder=rcm")
    assert "odd" not in matrix.report["format_reason"]
    assert matrix.report["bytes"] == a.shape[0] * (3 * a.dtype.itemsize + 8)
    check_product(world, matrix, a, alpha=2 + 1j, beta=3 - 1j)
    matrix.configure("reorder=none")
    assert world.bytes_held() == held


@pytest.mark.sweep()
def test_a_long_chain_of_one_way_links_takes_linear_time(world):
    for offset in (-1, 1):
        a = sp.eye_array(300_000, k=offset, format="csr")
        check_product(world, world.matrix(a, "reorder=rcm"), a)


@pytest.mark.sweep(ranks=[1, 3], method=["cg", "bicgstab"])
def test_solves_take_the_same_path(world, method):
    a = shuffled(structures.diffusion(np.float64))
    results = []
    for reorder in ("none", "rcm"):
        matrix = world.matrix(a, f"reorder={reorder}", "uneven")
        b, x = (world.vector(matrix.rows, random_values(a.shape[0], a.dtype)) for _ in range(2))
        solver = Solver.create(matrix.operator, f"method={method} precond=jacobi max_iterations=6")
        assert world.outcome(solver, b, x)["iterations"] == 6
        results.append(world.gather(x))
    assert results[0].any()
    assert_within(*results, 1e-10 * abs(results[0]).max())
