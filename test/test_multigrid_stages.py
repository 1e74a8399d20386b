"""Each stage of multigrid against its definition, in dense arithmetic."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import shortest_path

from support.elliptic import convection, elasticity, finite_volumes, poisson, rigid_modes, rough
from support.public import applied, as_dense, attempt, joined, share, solver_for
from support.solving import each
from support.structures import canonical, shuffled
from support.world import random_values, refused


def multigrid(world, a, hints=None, **precond):
    precond = {"kind": "amg", "precision": "matrix", **precond}
    solver = solver_for(world, a, method="none", precond=precond, **(hints or {}))
    solver.set_up()
    return solver


def level(world, solver, number, which="matrix"):
    return joined(world, solver.level(number, which).to_scipy()).toarray()


def assert_close(actual, expected, tolerance=1e-11):
    assert abs(actual - expected).max() <= tolerance * abs(expected).max()


def scales_of(a):
    """s, such that s a |s| has a unit diagonal."""
    return abs(a.diagonal()) ** 0.5 / a.diagonal()


def scaled(a):
    return scales_of(a)[:, None] * a * abs(scales_of(a))


def coarse_matrix(r, a, p):
    """Unless R is the adjoint of P, no diagonal may be under a third of the rest of its row."""
    product = r @ a @ p
    if np.allclose(r, p.conj().T):
        return product
    sizes = abs(product.diagonal())
    others = abs(product) - np.diag(sizes)
    least = np.minimum(others.sum(axis=1) / 3, (others @ sizes**-0.5 / 3) ** 2)
    np.fill_diagonal(product, np.where(least > sizes, least, product.diagonal()))
    return product


def aggregates_of(world, a, **precond):
    tentative = level(
        world, multigrid(world, a, coarsening="aggregation", **precond), 0, "prolongator"
    )
    return [np.flatnonzero(column) for column in tentative.T]


@pytest.mark.sweep(ranks=[(1, 2)])
@each(across=[0.1, 0.28, 0.32, 1], strength=[0.05, 0.3, 0.5])
def test_aggregates_cross_only_strong_couplings(world, across, strength):
    a = finite_volumes(np.ones((14, 15)), (across, 1)) + sp.eye_array(210) / 100
    a.setdiag(a.diagonal().max())
    lines = [len(set(members // 15)) for members in aggregates_of(world, a, strength=strength)]
    assert (max(lines) > 1) == (across >= strength)


@pytest.mark.sweep(ranks=[1, 2])
def test_aggregates_partition_the_rows_around_distant_roots(world):
    a = poisson(16, 17)
    aggregates, distances = aggregates_of(world, a), shortest_path(abs(a), unweighted=True)
    assert sorted(np.concatenate(aggregates)) == list(range(272))
    assert all(distances[np.ix_(each, each)].max(axis=1).min() <= 2 for each in aggregates)
    assert 5 <= np.mean([len(members) for members in aggregates]) <= 13


@pytest.mark.sweep(ranks=[1, 2], problem=["constant", "rigid body"])
def test_the_tentative_prolongator_spans_the_near_null_space(world, problem):
    a, modes, hints = rough(16, 17), np.ones((272, 1)), None
    if problem == "rigid body":
        a, points = elasticity(12, 7)
        modes = rigid_modes(points)
        hints = {"coordinates": share(world, points)}
    t = level(world, multigrid(world, a, hints, coarsening="aggregation"), 0, "prolongator")
    modes = modes / scales_of(a)[:, None]
    assert_close(t.T @ t, np.eye(t.shape[1]))
    assert_close(t @ (t.T @ modes), modes)


@pytest.mark.sweep(ranks=[1, 2])
def test_the_prolongator_is_one_damped_jacobi_step_on_the_tentative_one(world):
    """Where a row sums to zero, Gershgorin's bound is 2 and the damping 1.5 over that."""
    a = poisson(16, 17)
    a.setdiag(4)
    t = level(world, multigrid(world, a, coarsening="aggregation"), 0, "prolongator")
    p = level(world, multigrid(world, a, energy_sweeps=0), 0, "prolongator")
    inside = a.sum(axis=1) == 0
    assert_close(p[inside], (t - 1.5 / 2 * a @ t / 4)[inside])


SYSTEMS = {
    "symmetric": lambda: rough(17, 18),
    "negative": lambda: -rough(17, 18),
    "convective": lambda: convection(17, 18),
    "complex": lambda: canonical(rough(17, 18) + sp.diags_array(0.3j * np.linspace(0, 1, 306))),
}


@pytest.mark.sweep(ranks=[1, 2], system=list(SYSTEMS))
def test_each_level_is_the_scaled_galerkin_product_also_after_a_refresh(world, system):
    a = SYSTEMS[system]()
    solver = multigrid(world, a, coarse_size=10)
    solver.configure(reuse="refresh")
    for values in a, canonical(a + sp.diags_array(a.diagonal() * np.linspace(0, 1, 306))):
        solver.matrix.update(share(world, values))
        solver.set_up()
        assert solver.report["levels"] >= 3
        assert_close(level(world, solver, 0), scaled(values.toarray()))
        for k in range(solver.report["levels"] - 1):
            p, r = (level(world, solver, k, which) for which in ("prolongator", "restrictor"))
            if system in ("symmetric", "negative"):
                assert_close(r, p.conj().T)
            assert_close(
                level(world, solver, k + 1), scaled(coarse_matrix(r, level(world, solver, k), p))
            )


class Reference:
    """The textbook's cycle, on the solver's own levels."""

    def __init__(self, world, solver, a, cycle, smooth):
        count = solver.report["levels"]
        self.cycle, self.smooth = cycle, smooth
        self.a = [level(world, solver, k) for k in range(count)]
        self.p = [level(world, solver, k, "prolongator") for k in range(count - 1)]
        self.r = [level(world, solver, k, "restrictor") for k in range(count - 1)]
        unscaled = map(coarse_matrix, self.r, self.a, self.p)
        self.scales = [scales_of(matrix) for matrix in (a, *unscaled)]

    def visit(self, k, b):
        a = self.a[k]
        if k == len(self.p):
            return np.linalg.solve(a, b)
        x = self.smooth(a, b, np.zeros_like(b))
        x = x + self.p[k] @ self.correct(k + 1, self.r[k] @ (b - a @ x))
        return self.smooth(a, b, x)

    def correct(self, k, r):
        a, b = self.a[k], self.scales[k] * r
        x = self.visit(k, b)
        if self.cycle == "w" and 0 < k < len(self.p):
            x = x + self.visit(k, b - a @ x)
        if self.cycle == "k" and 0 < k < len(self.p):
            both = np.column_stack(
                [x, self.visit(k, b - np.vdot(x, b) / np.vdot(x, a @ x) * a @ x)]
            )
            x = both @ np.linalg.solve(both.conj().T @ a @ both, both.conj().T @ b)
        return abs(self.scales[k]) * x


def stationary(inverse_of, lengths):
    def smooth(a, b, x):
        for length in lengths:
            x = x + length * inverse_of(a) @ (b - a @ x)
        return x

    return smooth


def l1_inverse(a):
    return np.diag(1 / abs(a).sum(axis=1))


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 2], system=list(SYSTEMS), cycle=["v", "w", "k"])
def test_a_cycle_is_its_recursive_formula(world, system, cycle):
    a = SYSTEMS[system]()
    b = random_values(a.shape[0], a.dtype)
    solver = multigrid(world, a, cycle=cycle, smoother="l1_jacobi", sweeps=3, coarse_size=10)
    reference = Reference(world, solver, a, cycle, stationary(l1_inverse, [1, 1, 1]))
    assert_close(applied(world, solver.preconditioner, b), reference.correct(0, b))


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 2], sweeps=[1, 2, 5])
def test_the_default_two_grid_cycle_smooths_by_chebyshevs_roots(world, sweeps):
    a = rough(17, 18)
    # With one level and one sweep, M = t (2 - t A), which shows the bound on the spectrum.
    alone = multigrid(world, a, sweeps=1, coarse_size=1000, coarse="none")
    length = np.sqrt(
        -as_dense(world, alone.preconditioner, 306)[0, 1] / a[0, 1] * a[0, 0] * a[1, 1]
    )
    highest = 2 / length / (1 + 1 / 2.5)
    assert 1 < highest / np.linalg.eigvalsh(scaled(a.toarray()))[-1] < 1.2
    lowest = highest / (1 + 1.5 * sweeps**2)
    cosines = np.cos(np.pi * (np.arange(sweeps) + 0.5) / sweeps)
    lengths = 2 / (highest + lowest + (highest - lowest) * cosines)
    solver, b = multigrid(world, a, sweeps=sweeps), random_values(306, np.float64)
    assert solver.report["levels"] == 2
    reference = Reference(world, solver, a, "v", stationary(lambda a: np.eye(len(a)), lengths))
    assert_close(applied(world, solver.preconditioner, b), reference.correct(0, b), 1e-9)


@pytest.mark.sweep(smoother=["sgs", "ilu", "ic", "ilut"])
def test_a_smoother_is_the_preconditioner_of_its_name(world, smoother):
    a, b = rough(17, 18), random_values(306, np.float64)

    def inverse_of(matrix):
        alone = solver_for(world, matrix, precond=smoother)
        return as_dense(world, alone.preconditioner, len(matrix))

    solver = multigrid(world, a, smoother=smoother, sweeps=1)
    reference = Reference(world, solver, a, "v", stationary(inverse_of, [1]))
    assert_close(applied(world, solver.preconditioner, b), reference.correct(0, b))


@pytest.mark.sweep(ranks=[(1, 2)], cycle=["v", "w"])
@each(smoother=["chebyshev", "jacobi", "l1_jacobi", "block_jacobi", "sgs", "ic", "fsai"])
def test_the_cycle_of_a_definite_matrix_is_symmetric_and_contracts(world, cycle, smoother):
    a = rough(11, 12)
    solver = multigrid(world, a, cycle=cycle, smoother=smoother, coarse_size=8)
    m = as_dense(world, solver.preconditioner, 132)
    assert_close(m, m.T)
    values = np.linalg.eigvals(m @ a).real
    assert values.min() > 0.3 and values.max() < 1 + 1e-9


@pytest.mark.sweep(ranks=[1, 2])
def test_a_last_level_that_cannot_be_inverted_is_smoothed(world):
    """A level's diagonal is raised by four roundings, which makes this one exactly singular."""
    near = 1 + 4 * np.finfo(float).eps
    singular, large = np.array([[1, near], [near, 1]]), sp.eye_array(300)
    for a in singular, large:
        solver = solver_for(world, a, precond="amg", precond_precision="matrix")
        _, report = attempt(world, solver, np.ones(a.shape[0]))
        assert report["converged"] and report["levels"] == 1
        assert "precond.smoother" in [part["path"] for part in solver.parts]
    with refused("singular"):
        multigrid(world, singular, coarse="dense")


@pytest.mark.sweep()
def test_ilut_orders_a_shuffled_strip_so_that_its_exact_factors_are_small(world):
    a, b = shuffled(poisson(200, 3)), random_values(600, np.float64)
    solver = solver_for(world, a, precond={"kind": "ilut", "drop": 0, "fill_limit": 2})
    assert_close(a @ applied(world, solver.preconditioner, b), b)
