"""`auto` makes each try of the manual's table, in its order. Where a later try would solve the
system too, only the list of tries shows that one is missing."""

import re

import numpy as np
import pytest
import scipy.sparse as sp

from support.elliptic import checkerboard, finite_volumes, poisson
from support.public import attempt, solver_for
from support.structures import canonical

SIZE = 400
TIGHT = 2e5  # bytes: room for factors, but not for useful ones
ILUT = [f"gmres+ilut({drop})" for drop in ("1e-03", "1e-06", "1e-14")]


def tries(world, a, **settings):
    """Without GMRES's restart lengths."""
    _, report = attempt(world, solver_for(world, a, **settings), np.cos(np.arange(SIZE) ** 2))
    return re.findall(r"(\S+\+\S+):", re.sub(r"gmres\(\d+\)", "gmres", report["tried"]))


def failed_tries(world, symmetric, memory):
    """On a random matrix with a small positive diagonal."""
    rng = np.random.default_rng(0)
    a = sp.coo_array((rng.standard_normal(6 * SIZE), rng.integers(SIZE, size=(2, 6 * SIZE))))
    a = sp.triu(a, 1) + (sp.triu(a, 1).T if symmetric else sp.tril(a, -1))
    a = canonical(a + sp.diags_array(10 ** rng.uniform(-6, -2, SIZE)))
    scales = sp.diags_array(2.0 ** rng.integers(7, size=SIZE))
    return tries(world, scales @ a @ scales, precond_memory=memory, max_iterations=1500)


@pytest.mark.sweep()
def test_a_high_contrast_starts_with_multigrid(world):
    a = finite_volumes(checkerboard((20, 20), 4, 1e8))
    upwind = sp.eye_array(SIZE) - sp.eye_array(SIZE, k=-20)
    assert tries(world, a) == ["cg+amg"]
    assert tries(world, a + upwind / 10) == ["gmres+amg"]


@pytest.mark.sweep()
def test_a_definite_matrix_moves_from_jacobi_to_cholesky(world):
    assert tries(world, poisson(SIZE) @ poisson(SIZE)) == ["cg+jacobi", "cg+ic"]


@pytest.mark.sweep()
def test_with_no_room_for_factors_an_indefinite_matrix_ends_with_minres_and_gmres(world):
    expected = ["cg+jacobi", "gmres+jacobi", "minres+jacobi", "minres+none", "gmres+none"]
    assert failed_tries(world, symmetric=True, memory=1e4)[:5] == expected


@pytest.mark.sweep()
def test_an_unsymmetric_matrix_gets_ever_stronger_factors(world):
    expected = ["gmres+jacobi", "bicgstab+ilu", *ILUT, "gmres+none"]
    assert failed_tries(world, symmetric=False, memory=TIGHT)[:6] == expected


@pytest.mark.sweep(ranks=[2])
def test_ranks_widen_the_overlap_before_they_drop_less(world):
    steps = [(1, "1e-03"), (3, "1e-03"), (3, "1e-06"), (3, "1e-14")]
    expected = [f"gmres+schwarz({layers})/ilut({drop})" for layers, drop in steps]
    assert failed_tries(world, symmetric=False, memory=TIGHT)[2:6] == expected
