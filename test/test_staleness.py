"""After any history of values, settings and failures, a solver does as well as a new one."""

import numpy as np
import pytest
import scipy.sparse as sp

import spargo
from support.elliptic import checkerboard, finite_volumes
from support.public import attempt, share, solver_for
from support.solving import each
from support.structures import canonical

SIDE = 40
SIZE = SIDE * SIDE


def diffusion(k=None, weights=(1, 1)):
    return finite_volumes(np.ones((SIDE, SIDE)) if k is None else k, weights)


def with_entry(a, position, value):
    a = a.copy()
    a.data[position] = value
    return a


UPWIND = sp.eye_array(SIZE) - sp.eye_array(SIZE, k=-SIDE)
VALUES = {
    "plain": diffusion,
    "scaled": lambda: 1e6 * diffusion(),
    "nudged": lambda: diffusion(1 + np.random.default_rng(0).random((SIDE, SIDE)) / 20),
    "jumps": lambda: diffusion(checkerboard((SIDE, SIDE), 5, 1e3)),
    "high contrast": lambda: diffusion(checkerboard((SIDE, SIDE), 8, 1e6)),
    "stretched": lambda: diffusion(weights=(1, 300)),
    "stretched across": lambda: diffusion(weights=(300, 1)),
    "short step": lambda: diffusion() + 10 * sp.eye_array(SIZE),
    "wind": lambda: diffusion() + 5 * UPWIND,
    "indefinite": lambda: diffusion() - 0.3 * sp.eye_array(SIZE),
    "nan": lambda: with_entry(diffusion(), 7, np.nan),
    "zero pivot": lambda: with_entry(diffusion(), 0, 0),
}
SETTINGS = [
    {"precond": "amg"},
    {"precond": "amg"},
    {"precond": "auto"},
    {"precond": "ilu"},
    {"precond": "schwarz", "precond_local": "amg"},
    {"method": "auto"},
    {"method": "cg"},
    {"method": "gmres"},
    {"precond_smoother": "sgs"},
    {"precond_smoother": "chebyshev"},
    {"rtol": 1e-5},
    {"rtol": "auto"},
    {"max_iterations": 3},
    {"max_iterations": 400},
]


def outcome(world, solver, b):
    try:
        return attempt(world, solver, b)[1]
    except spargo.BadInput as error:
        return {"converged": False, "iterations": 0, "reason": str(error)}


def check_history(world, seed):
    rng = np.random.default_rng(seed)
    a, settings, history = diffusion(), {"precond": "amg", "max_iterations": 400}, []
    kept = solver_for(world, a, **settings)
    for _ in range(8):
        b, event = np.cos(np.arange(SIZE) * rng.random()) + 1, rng.random()
        if event < 0.6:
            history.append(str(rng.choice(list(VALUES))))
            a = canonical(VALUES[history[-1]]())
            kept.matrix.update(share(world, a))
        elif event < 0.9:
            history.append(SETTINGS[rng.integers(len(SETTINGS))])
            settings |= history[-1]
            kept.configure(**history[-1])
        else:
            history.append("a NaN in b")
            assert not outcome(world, kept, b * np.nan)["converged"]
        if rng.random() < 0.2:
            continue
        new = outcome(world, solver_for(world, a, **settings), b)
        first, second = outcome(world, kept, b), outcome(world, kept, b)
        story = history, new, first, second
        if not new["converged"]:
            continue
        # One solve may be wasted, and take iterations from the limit. Then it does as well.
        assert first["converged"] or first["reason"] == "limit", story
        assert first["iterations"] <= 3 * new["iterations"] + 100, story
        assert second["converged"] and second["iterations"] <= 2 * new["iterations"] + 4, story


@pytest.mark.sweep(ranks=[(1, 2)], seed=range(12))
def test_a_kept_solver_does_as_well_as_a_new_one(world, seed):
    check_history(world, seed)


@pytest.mark.full
@pytest.mark.sweep(ranks=[1, 2], first=range(12, 92, 4))
@each(seed=range(4))
def test_a_kept_solver_does_as_well_through_many_more_histories(world, first, seed):
    check_history(world, first + seed)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 2])
def test_small_changes_refresh_and_large_ones_rebuild(world):
    solver, b = solver_for(world, diffusion(), precond="amg"), np.ones(SIZE)
    attempt(world, solver, b)
    for name, reason in [
        ("scaled", "Refreshed"),
        ("nudged", "Refreshed"),
        ("stretched", "Built, since the proportions"),
        ("nan", "Built"),
        ("stretched", "Built, since the last solve failed"),
    ]:
        solver.matrix.update(share(world, canonical(VALUES[name]())))
        assert attempt(world, solver, b)[1]["setup_reason"].startswith(reason), name


def with_few_inclusions(contrast):
    """Too few rows change for the sample of their proportions to show it."""
    k = np.ones((100, 100))
    k[20:80:12, 20:80:12] = k[21:80:12, 20:80:12] = contrast
    k[50, 5:95] = 1 / contrast
    return finite_volumes(k)


@pytest.mark.sweep(ranks=[(1, 2)])
def test_grown_iterations_rebuild(world):
    b, changed = np.ones(10000), with_few_inclusions(1e3)
    new = attempt(world, solver_for(world, changed, precond="amg"), b)[1]["iterations"]
    counts = {}
    for reuse in "auto", "refresh":
        solver = solver_for(world, with_few_inclusions(1), precond="amg", reuse=reuse)
        attempt(world, solver, b)
        solver.matrix.update(share(world, changed))
        counts[reuse] = [attempt(world, solver, b)[1]["iterations"] for _ in range(2)]
        assert ("iterations" in solver.report["setup_reason"]) == (reuse == "auto"), counts
    assert counts["auto"][1] == new < counts["refresh"][1]


@pytest.mark.sweep(ranks=[1, 2])
def test_a_column_that_fails_does_not_spoil_the_next(world):
    a = sp.block_diag([diffusion()[:100, :100], finite_volumes(np.ones((5, 5)), fixed=False)])
    solvable = 1.0 * (np.arange(125) < 100)
    alone, _ = attempt(world, solver_for(world, a), solvable)
    x, report = attempt(world, solver_for(world, a), np.column_stack([np.ones(125), solvable]))
    assert not report["converged"] and np.array_equal(x[:, 1], alone)


@pytest.mark.sweep(ranks=[1, 2], reuse=["keep", "refresh"])
def test_a_rebuild_can_be_asked_for(world, reuse):
    b, changed = np.ones(SIZE), canonical(VALUES["stretched"]())
    new, _ = attempt(world, solver_for(world, changed, precond="amg"), b)
    solver = solver_for(world, diffusion(), precond="amg", reuse=reuse)
    solver.set_up()
    solver.matrix.update(share(world, changed))
    assert not np.array_equal(attempt(world, solver, b)[0], new)
    (solver.set_up if reuse == "keep" else solver.rebuild)()
    assert np.array_equal(attempt(world, solver, b)[0], new)


def with_rows_held(how):
    held = np.arange(SIZE) % 97 == 0
    if how == "penalty":
        return diffusion() + sp.diags_array(1e10 * held)
    a = diffusion().tocoo()
    a.data[(held[a.row] | held[a.col]) & (a.row != a.col)] = 0
    return a.tocsr()


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 2)], reuse=["auto", "refresh"])
@each(before=["penalty", "identity rows", 1e-45, 1e40, np.nan])
def test_multigrid_is_rebuilt_where_its_transfers_cannot_serve(world, reuse, before):
    first = with_rows_held(before) if isinstance(before, str) else diffusion()
    solver, b = solver_for(world, first, method="none", precond="amg", reuse=reuse), np.ones(SIZE)
    solver.set_up()
    if not isinstance(before, str):
        solver.matrix.update(share(world, before * first))
        solver.set_up()
    solver.matrix.update(share(world, diffusion()))
    new, _ = attempt(world, solver_for(world, diffusion(), method="none", precond="amg"), b)
    assert np.array_equal(attempt(world, solver, b)[0], new)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_kept_polynomial_follows_the_spectrum_of_the_new_matrix(world):
    solver, b = solver_for(world, diffusion(), precond="chebyshev", reuse="keep"), np.ones(SIZE)
    before = attempt(world, solver, b)[1]["iterations"]
    solver.matrix.update(share(world, 10 * diffusion()))
    assert abs(attempt(world, solver, b)[1]["iterations"] - before) <= 1
