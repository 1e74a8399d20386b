"""Converged means a right answer, and a right answer is not called a failure."""

import contextlib
import re

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla

import spargo
from spargo import Status
from spargo._handles import Solver
from spargo._library import call
from support.coupled import layered_tetrahedra
from support.elliptic import elasticity, finite_volumes, poisson
from support.exact import KINDS, draw, exact_residual, exact_solution
from support.public import attempt, context_of, share, solver_for
from support.solving import each, needs_direct
from support.structures import canonical, tridiagonal
from support.world import SCALARS, refused, widened

SINGLE_AND_DOUBLE = (np.float32, np.float64)


def floating(*grid):
    return poisson(*grid, fixed=False)


def relative_error(x, exact):
    return np.linalg.norm(x - exact) / np.linalg.norm(exact)


def solved_directly(a, b):
    return sla.spsolve(sp.csc_array(widened(a)), widened(b))


def usual_rtol(scalar):
    return 1e-5 if np.finfo(scalar).precision < 10 else 1e-8


UNSOLVABLE = {
    "two nodes": (0.1 * floating(2), [1, 1]),
    "a square": (0.1 * floating(2, 2), [1, 1, 1, 1]),
    "a point source": (floating(4), [0, 0, 1, 0]),
    "a Markov generator": ([[-0.11, 0.16], [0.11, -0.16]], [1, 0]),
    "free springs": ([[4, -4, 0], [-4, 5, -1], [0, -1, 1]], [0, 0, 1]),
    "rounded springs": ([[2, -2, 0], [-2, 5.4, -3.4], [0, -3.4, 3.4]], [0, 0, 1]),
    "dependent rows": ([[1, 2, 3], [4, 5, 6], [7, 8, 9]], [1, 0, 0]),
    "a floating pair": (sp.block_diag([poisson(9, 8), floating(2), poisson(9, 8)]), np.ones(146)),
}


@pytest.mark.sweep(ranks=[1, 2], scalar=SCALARS)
@each(name=UNSOLVABLE)
def test_a_system_with_no_solution_fails_and_leaves_no_worse_than_zero(world, scalar, name):
    a, b = UNSOLVABLE[name]
    a, b = sp.csr_array(a, dtype=scalar), np.array(b, scalar)
    x, report = world.solve(a, b, "max_iterations=1000")
    assert not report["converged"]
    assert re.search("singular|null space", report["advice"])
    assert exact_residual(a, b, x) <= 1 + 1e-6
    assert report["relative_residual"] == pytest.approx(exact_residual(a, b, x), rel=1e-5)


def cantilever():
    a, _ = elasticity(200, 2)
    return a, -1.0 * (np.arange(a.shape[0]) == a.shape[0] - 1)


BELOW_ROUNDING = {
    "poisson": lambda: (poisson(60, 60).astype(np.float32), np.ones(3600, np.float32)),
    "beam": lambda: (canonical(tridiagonal(300) @ tridiagonal(300)), np.ones(300)),
    "cantilever": cantilever,
}


@pytest.mark.sweep(ranks=[1, 2], name=list(BELOW_ROUNDING))
def test_a_solve_stops_at_the_rounding_floor(world, name):
    a, b = BELOW_ROUNDING[name]()
    x, report = world.solve(a, b)
    magnitudes = abs(widened(a)) @ abs(widened(x))
    floor = np.finfo(a.dtype).eps * np.linalg.norm(magnitudes) / np.linalg.norm(b)
    assert report["converged"] and report["rounding_floor"] == pytest.approx(floor, rel=1e-3)
    assert usual_rtol(a.dtype) < floor and exact_residual(a, b, x) <= usual_rtol(a.dtype) + floor
    assert relative_error(x, solved_directly(a, b)) < 1e-5

    x, strict = world.solve(a, b, f"rtol={floor / 1000}")
    assert strict["reason"] == "rounding" and strict["iterations"] <= 2 * report["iterations"]
    assert relative_error(x, solved_directly(a, b)) < 1e-5
    reachable = float(re.search(r"rtol=(\S+)", strict["advice"])[1])
    assert reachable <= 2 * floor and world.solve(a, b, f"rtol={reachable}")[1]["converged"]


def rock_layers(side, contrast):
    """Five of them, under a head of 1 at one end and 0 at the other."""
    k = np.where(np.arange(side) * 5 // side % 2, 1 / contrast, 1.0)
    ends = np.repeat(np.isin(np.arange(side), (0, side - 1)), side)
    a = finite_volumes(np.outer(k, np.ones(side)), fixed=False) + sp.diags_array(2.0 * ends)
    return canonical(a), 2.0 * (np.arange(side * side) >= side * (side - 1))


@pytest.mark.sweep(ranks=[1, 3], contrast=[1e4, 1e6, 1e7, 1e8, 1e9])
@each(precond=["auto", "amg", "jacobi", "ic"])
def test_the_middle_of_layered_rock_is_at_one_half(world, contrast, precond):
    x, report = world.solve(*rock_layers(45, contrast), f"precond={precond}")
    assert report["converged"] and report["contrast"] >= contrast / 4
    assert x.reshape(45, 45)[22] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.sweep(ranks=[1, 2], scaled=["rows", "both sides"])
@each(contrast=[1e6, 1e8, 1e9, 1e10, 1e12])
def test_layered_rock_is_right_when_scaled_to_a_unit_diagonal(world, scaled, contrast):
    a, b = rock_layers(25, contrast)
    columns = np.ones(len(b)) if scaled == "rows" else a.diagonal() ** -0.5
    rows = 1 / (a.diagonal() * columns)
    x, report = world.solve(canonical(sp.diags_array(rows) @ a @ sp.diags_array(columns)), rows * b)
    assert report["converged"], report
    assert (columns * x).reshape(25, 25)[12] == pytest.approx(0.5, abs=2e-3)


def divided_by_diagonal(a, b):
    return canonical(a / a.diagonal()[:, None]), b / a.diagonal()


@pytest.mark.sweep(ranks=[(1, 2)], precond=["auto", "amg", "ilu"])
@each(contrast=[1e6, 1e8, 1e10])
def test_smooth_seals_hold_when_rows_are_divided_by_the_diagonal(world, precond, contrast):
    x = np.tile((np.arange(60) + 0.5) / 60, (12, 1))
    k = contrast ** -sum(np.exp(-(((x - centre) / 0.08) ** 2)) for centre in (0.3, 0.7))
    outlet, inlet = (2.0 * (x == end).ravel() for end in (x.min(), x.max()))
    a = finite_volumes(k, fixed=False) + sp.diags_array(outlet + inlet)
    ours, report = world.solve(*divided_by_diagonal(a, inlet), f"precond={precond}")
    assert report["converged"] and ours.reshape(12, 60)[:, 29:31] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.sweep(ranks=[(1, 2)], contrast=[1e5, 1e9])
def test_a_solid_in_a_stream_is_right_when_rows_are_divided_by_the_diagonal(world, contrast):
    y, x = (np.indices((30, 30)) + 0.5) / 30
    is_solid = (abs(x - 0.5) < 0.2) & (abs(y - 0.5) < 0.2)
    upwind = sp.kron(sp.eye_array(30), sp.eye_array(30) - sp.eye_array(30, k=-1))
    a = finite_volumes(np.where(is_solid, contrast, 1.0))
    a += sp.diags_array(0.5 * (abs(y - 0.5) > 0.25).ravel()) @ upwind
    a, b = divided_by_diagonal(a, 1.0 * is_solid.ravel())
    ours, report = world.solve(a, b)
    assert report["converged"] and relative_error(ours, solved_directly(a, b)) < 1e-5


@pytest.mark.sweep(ranks=[1, 2])
@each(power=[40, 44, 48])
def test_a_seal_near_rounding_still_holds(world, power):
    k = np.where(np.isin(np.arange(11), (2, 8)), 2.0**-power, 1)
    a = canonical(sp.diags_array([-k[1:-1], k[:-1] + k[1:], -k[1:-1]], offsets=[-1, 0, 1]))
    x, report = world.solve(a, np.eye(10)[0])
    assert report["converged"] and x[5] == pytest.approx(0.5, abs=1e-3), report


@pytest.mark.sweep(ranks=[1, 3], beside=["an identity row", "a held grid", "both, scattered"])
@each(power=[22, 30, 40])
def test_a_firm_region_does_not_hide_one_that_is_barely_held(world, beside, power):
    loose = floating(40, 40) + sp.diags_array(2.0**-power * (np.arange(1600) < 40))
    firm = {"an identity row": [sp.eye_array(1)], "a held grid": [poisson(20, 20)]}
    a = canonical(sp.block_diag([loose, *firm.get(beside, [poisson(20, 20), sp.eye_array(9)])]))
    rng = np.random.default_rng(power)
    if "scattered" in beside:
        order = rng.permutation(a.shape[0])
        a = canonical(a[order][:, order])
    exact = rng.integers(1, 9, a.shape[0]).astype(float)
    x, report = world.solve(a, a @ exact)
    assert report["converged"] and report["contrast"] >= 2.0**power, report
    assert relative_error(x, exact) < 1e-4


@pytest.mark.sweep(ranks=[1, 4], scalar=SINGLE_AND_DOUBLE)
def test_faint_row_sums_in_a_region_that_is_held_firmly_are_no_contrast(world, scalar):
    held_at_one_end = floating(80, 5) + sp.diags_array(1.0 * (np.arange(400) < 5) + 2.0**-18)
    _, report = world.solve(canonical(held_at_one_end).astype(scalar), np.ones(400))
    assert report["converged"] and report["contrast"] < 10


@pytest.mark.sweep(ranks=[1, 2])
def test_a_beam_in_single_precision_is_right_or_fails(world):
    a = canonical(tridiagonal(100) @ tridiagonal(100)).astype(np.float32)
    x, report = world.solve(a, a @ np.ones(100, np.float32))
    assert not report["converged"] or abs(x - 1).max() < 0.01, report


@pytest.mark.full
@pytest.mark.sweep(ranks=[1, 2], contrast=[1e6, 1e9])
def test_the_middle_of_large_layered_rock_is_at_one_half(world, contrast):
    x, report = world.solve(*rock_layers(325, contrast))
    assert report["converged"] and x.reshape(325, 325)[162] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.sweep(ranks=[1, 2], kind=["identity rows", "penalty"])
@each(scale=[1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e9, 1e15])
def test_a_wall_holds_its_temperature_at_any_scale(world, kind, scale):
    side = 25
    wall, source = np.arange(side * side) < side, 1 / side**2
    if kind == "penalty":
        a, b = floating(side, side) + sp.diags_array(scale * wall), source + 300 * scale * wall
    else:
        a = sp.diags_array(~wall / scale) @ floating(side, side) + sp.diags_array(1.0 * wall)
        b = np.where(wall, 300, source / scale)
    x, report = world.solve(canonical(a), b)
    assert report["converged"] and abs(x - solved_directly(a, b)).max() < 0.005


@pytest.mark.sweep(ranks=[(1, 2)], scalar=SINGLE_AND_DOUBLE)
def test_a_time_loop_that_starts_from_the_last_step_warms(world, scalar):
    side = 150
    a = canonical(sp.eye_array(side * side) + floating(side, side))
    source = 0.2 * (np.arange(side * side) == side * (side + 1) // 2)
    matrix, factors = world.matrix(a.astype(scalar)), sla.splu(a.tocsc())
    solver = Solver.create(matrix.operator, "guess=given")
    x, exact = world.vector(matrix.rows, np.full(side * side, 300), scalar), np.zeros(side * side)
    for _ in range(20):
        solver.solve(world.vector(matrix.rows, world.gather(x)[:, 0] + source, scalar), x)
        exact = factors.solve(exact + source)
    rise = widened(world.gather(x)[:, 0]) - 300
    assert rise.max() == pytest.approx(exact.max(), rel=0.03)
    assert rise.sum() == pytest.approx(exact.sum(), rel=0.05 if scalar == np.float32 else 0.0025)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_failure_leaves_the_best_x_unless_the_last_is_asked_for(world):
    a, b, guess = tridiagonal(50), np.ones(50), np.full(50, 0.25)
    settings = "method=cg precond=none max_iterations=2 guess=given"
    last, report = world.solve(a, b, f"{settings} on_failure=last", guess)
    assert report["reason"] == "limit" and exact_residual(a, b, last) > exact_residual(a, b, guess)
    x, report = world.solve(a, b, settings, guess)
    assert report["reason"] == "limit" and np.array_equal(x, guess)
    assert report["relative_residual"] == pytest.approx(exact_residual(a, b, guess))

    b[-1] = np.nan
    x, report = world.solve(a, b, "guess=given", guess)
    assert report["reason"] == "non-finite" and np.array_equal(x, guess)


@pytest.mark.sweep(ranks=[(1, 2)])
@each(stop=range(100, 700, 75))
def test_an_interrupted_solve_keeps_the_best_of_its_tries(world, stop):
    a = canonical(sp.block_diag([poisson(20, 20), floating(20, 20)]))
    b = np.random.default_rng(0).normal(size=800)
    b[400:] += 1e-4 - b[400:].mean()
    matrix = world.matrix(a)
    solver, x = Solver.create(matrix.operator, ""), world.vector(matrix.rows, np.zeros(800))
    solver.set_monitor(lambda column, iteration, residual: iteration >= stop)
    report = world.outcome(solver, world.vector(matrix.rows, b), x)
    # The residual of a try that ends as singular is mere rounding.
    ends = [float(end) for end in re.findall(r"(?<!singular) at (\S+) after", report["tried"])]
    assert ends and not report["converged"]
    assert exact_residual(a, b, world.gather(x)[:, 0]) <= 1.5 * min(1, *ends)


@pytest.mark.sweep(ranks=[1, 3], scalar=SCALARS)
@each(precond=["auto", "amg"])
def test_undeclared_constants_are_noticed_as_the_null_space(world, scalar, precond):
    a, b = floating(20, 20).astype(scalar), np.random.default_rng(0).normal(size=400)
    b -= b.mean()
    least_norm = np.linalg.pinv(floating(20, 20).toarray(), 1e-10) @ b
    off = b + 100 * usual_rtol(scalar)
    _, report = world.solve(a, off, f"precond={precond}")
    assert (report["reason"], report["iterations"]) == ("inconsistent", 0)
    assert "inconsistent=project" in report["advice"]
    for rhs, settings in (b, ""), (off, "inconsistent=project"):
        x, report = world.solve(a, rhs, f"precond={precond} {settings}")
        assert report["converged"] and relative_error(x, least_norm) < 100 * usual_rtol(scalar)


@pytest.mark.sweep(ranks=[1, 2], scalar=SINGLE_AND_DOUBLE)
def test_a_declared_null_space_must_be_one(world, scalar):
    pinned = floating(10, 10) + sp.diags_array(1.0 * (np.arange(100) == 99))
    lopsided = sp.diags_array(np.arange(1.0, 101)) @ floating(10, 10)
    for a, message in (pinned, "not in A's"), (lopsided, "left null space"):
        matrix = world.matrix(canonical(a).astype(scalar))
        x, ones = matrix.create_vectors()
        ones.fill(1)
        solver = Solver.create(matrix.operator, "")
        solver.set_null_space(ones, None)
        with refused(message):
            solver.solve(ones, x)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_solver_applied_as_an_operator_solves_or_says_so(world):
    a = canonical(tridiagonal(600) - 0.1 * sp.eye_array(600))
    matrix = world.matrix(a)
    x, b = matrix.create_vectors()
    b.fill(1)
    solver = Solver.create(matrix.operator, "")
    call("operator_apply", solver.operator, b, x)
    assert relative_error(world.gather(x)[:, 0], solved_directly(a, np.ones(600))) < 1e-6
    solver.configure("method=gmres precond=none max_iterations=5")
    with refused("limit", Status.NOT_CONVERGED):
        call("operator_apply", solver.operator, b, x)


def check_against_exact_arithmetic(world, kind, scalar, seed):
    a, b = draw(kind, scalar, seed)
    x, report = world.solve(a, b)
    rtol, residual = usual_rtol(scalar), exact_residual(a, b, x)
    if kind == "singular":
        dense, wide = widened(a).toarray(), widened(b)
        nearest = np.linalg.lstsq(dense, wide, rcond=1e-6)[0]
        unreachable = np.linalg.norm(wide - dense @ nearest) / np.linalg.norm(wide)
        assert report["converged"] or unreachable > rtol / 10, report
        # Rounding the entries may have given it a solution, which x must then be.
        if not report["converged"] or (unreachable <= 2 * rtol and residual <= 2 * rtol):
            return
    exact = world.built_once(exact_solution, a, b)
    if report["converged"]:
        assert residual <= rtol + report["rounding_floor"], report
        assert exact is not None and relative_error(x, exact) <= 1000 * rtol, report
        return
    # An x that one rounding of each entry would change wholly is right only by chance.
    sensitivity = abs(np.linalg.inv(widened(a).toarray())) @ (abs(widened(a)) @ abs(exact))
    if np.finfo(scalar).eps * np.linalg.norm(sensitivity) < np.linalg.norm(exact):
        assert relative_error(np.linalg.solve(a.toarray(), b), exact) > 1000 * rtol, report


@pytest.mark.sweep(ranks=[1, (2, 3)], kind=list(KINDS), scalar=SCALARS)
@each(seed=range(15))
def test_each_verdict_agrees_with_exact_arithmetic(world, kind, scalar, seed):
    check_against_exact_arithmetic(world, kind, scalar, seed)


@pytest.mark.full
@pytest.mark.sweep(ranks=[1, 2], kind=list(KINDS), scalar=SCALARS, first=range(15, 100, 17))
@each(seed=range(17))
def test_many_more_verdicts_agree_with_exact_arithmetic(world, kind, scalar, first, seed):
    check_against_exact_arithmetic(world, kind, scalar, first + seed)


@pytest.mark.sweep(ranks=[(3, 4)])
def test_scattered_rows_show_a_thin_barrier_and_not_the_entries_that_are_small_by_chance(world):
    def contrast_of(barrier):
        a = layered_tetrahedra(6, barrier)
        rows = np.arange(world.rank, a.shape[0], world.ranks)
        solver = spargo.Solver(a[rows], context=context_of(world), row_indices=rows, precond="amg")
        solver.set_up()
        return solver.report["contrast"]

    assert contrast_of(1) < 100 and contrast_of(1e-6) > 1e5


def sealed_ring(side, seal):
    """Conduction on a square, of which a ring conducts so little."""
    distances = abs(np.indices((side, side)) - (side - 1) / 2).max(0) / side
    return finite_volumes(np.where((distances > 0.2) & (distances < 0.3), seal, 1.0))


@pytest.mark.sweep(ranks=[(1, 2)], species=[2, 3, 4])
@each(precond=["auto", "ic", "amg"])
def test_fast_reactions_hide_no_seal(world, species, precond):
    """The mass matrix is a consistent one, so the reactions fill every weak coupling."""
    line = sp.diags_array([1.0, 4.0, 1.0], offsets=[-1, 0, 1], shape=(24, 24)) / 6
    exchange = species * np.eye(species) - 1
    a = sp.kron(sealed_ring(24, 1e-9), np.eye(species)) + sp.kron(sp.kron(line, line), exchange)
    a = canonical(a)
    settings = "" if precond == "auto" else f"precond={precond} max_iterations=300"
    x, report = world.solve(a, a @ np.ones(a.shape[0]), settings)
    assert report["contrast"] > 1e7 and (report["converged"] or precond != "auto")
    assert not report["converged"] or abs(x - 1).max() < 1e-4


@needs_direct
@pytest.mark.sweep(ranks=[(1, 2)])
def test_a_direct_solver_accepts_no_system_that_is_slightly_inconsistent(world):
    rng = np.random.default_rng(0)
    for _ in range(6):
        weights = rng.uniform(1, 2, 400)
        k = np.exp(rng.standard_normal((20, 20)))
        a = canonical(sp.diags_array(weights) @ finite_volumes(k, fixed=False))
        b = a @ rng.standard_normal(400) + 1e-4 / weights
        with contextlib.suppress(spargo.BadInput):
            assert not world.solve(a, b, "precond=direct")[1]["converged"]


@pytest.mark.sweep(ranks=[(1, 2)])
def test_refreshed_multigrid_is_trusted_until_a_new_seal_forms(world):
    a, b = sealed_ring(40, 1e-7), np.ones(1600)
    solver = solver_for(world, a, precond="amg", reuse="refresh", precond_precision="matrix")
    fresh = attempt(world, solver, a @ b)[1]["iterations"]
    solver.matrix.update(share(world, 1.5 * a))
    assert attempt(world, solver, a @ b)[1]["iterations"] <= fresh + 1

    solver = solver_for(world, poisson(40, 40), precond="amg", reuse="refresh")
    solver.set_up()
    a = sealed_ring(40, 1e-11)
    solver.matrix.update(share(world, a))
    x, report = attempt(world, solver, a @ b)
    assert not report["converged"] or abs(x - 1).max() < 1e-3
