"""`auto` has each try of the manual's table. Where a later try would solve the system too, only
the list of tries shows that one is missing."""

import re

import numpy as np
import pytest
import scipy.sparse as sp

from support.elliptic import checkerboard, finite_volumes
from support.public import attempt, solver_for
from support.structures import canonical

SIZE = 400
TIGHT = 2e5  # bytes: room for incomplete factors, but not for useful ones


def tries(world, a, **settings):
    """In the order of their first turns, without restart lengths and multigrid's precision."""
    _, report = attempt(world, solver_for(world, a, **settings), np.cos(np.arange(a.shape[0]) ** 2))
    text = re.sub(r"(?<=gmres|\S.amg)\(\w+\)", "", report["tried"])
    return list(dict.fromkeys(re.findall(r"(\w+\+[^\s,:]+)", text)))


def failed_tries(world, symmetric, memory):
    """On a random matrix with a small diagonal. An unsymmetric one has a zero there, which leaves
    few enough tries for `tried` to hold."""
    rng = np.random.default_rng(0)
    a = sp.coo_array((rng.standard_normal(6 * SIZE), rng.integers(SIZE, size=(2, 6 * SIZE))))
    a = sp.triu(a, 1) + (sp.triu(a, 1).T if symmetric else sp.tril(a, -1))
    diagonal = 10 ** rng.uniform(-6, -2, SIZE)
    diagonal[0] *= symmetric
    a = canonical(a + sp.diags_array(diagonal))
    scales = sp.diags_array(2.0 ** rng.integers(7, size=SIZE))
    return tries(world, scales @ a @ scales, precond_memory=memory, max_iterations=20000)


@pytest.mark.sweep()
def test_a_high_contrast_never_rests_on_jacobi(world):
    a = finite_volumes(checkerboard((20, 20), 4, 1e8))
    upwind = sp.eye_array(SIZE) - sp.eye_array(SIZE, k=-20)
    assert tries(world, a) in (["cg+amg"], ["fgmres+direct"])
    assert tries(world, a + upwind / 10) in (["gmres+amg"], ["bicgstab+amg"], ["fgmres+direct"])


@pytest.mark.sweep()
def test_with_no_room_for_factors_an_indefinite_matrix_gets_minres_and_gmres(world):
    made = failed_tries(world, symmetric=True, memory=1e4)
    general = "gmres" if world.backend.name == "cpu" else "bicgstab"  # whose launches are fewer
    assert {f"{general}+jacobi", "minres+jacobi", "minres+none", "gmres+none"} <= set(made)
    assert not any("ilu" in each for each in made)


@pytest.mark.sweep()
def test_an_unsymmetric_matrix_gets_ever_stronger_factors(world):
    made = [each for each in failed_tries(world, symmetric=False, memory=TIGHT) if "ilut" in each]
    assert made[:3] == [f"gmres+ilut({drop})" for drop in ("1e-03", "1e-06", "1e-14")]


@pytest.mark.sweep(ranks=[2])
def test_ranks_widen_the_overlap_before_they_drop_less(world):
    steps = [(1, "1e-03"), (3, "1e-03"), (3, "1e-06")]
    made = [each for each in failed_tries(world, symmetric=False, memory=TIGHT) if "ilut" in each]
    assert made[:3] == [f"gmres+schwarz({layers})/ilut({drop})" for layers, drop in steps]
