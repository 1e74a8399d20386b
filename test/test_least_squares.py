"""LSMR against NumPy's dense answers."""

import contextlib
import json
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as sla

import spargo
from spargo._handles import Solver
from spargo._library import call
from support.launch import BUILD, CPU, SPARGO
from support.life_cycle import fail_each_allocation
from support.public import context_of, joined, share
from support.solving import each
from support.world import SCALARS, random_values, refused, widened


def scattered(height, width, scalar=np.float64):
    a = sp.random_array((height, width), density=0.2, rng=3, format="csr") + sp.eye_array(
        height, width
    )
    a.data = random_values(a.nnz, scalar)
    return a


def uneven(a):
    return sp.csr_array(a @ sp.diags_array(np.geomspace(1, 30, a.shape[1])), dtype=a.dtype)


SHAPES = {
    "tall": lambda scalar: scattered(60, 20, scalar),
    "wide": lambda scalar: scattered(20, 60, scalar),
    "uneven": lambda scalar: uneven(scattered(60, 20, scalar)),
    "wide and uneven": lambda scalar: uneven(scattered(20, 60, scalar)),
    "repeated columns": lambda scalar: sp.hstack([a := scattered(60, 15, scalar), 8 * a[:, :4]]),
    "an empty column": lambda scalar: sp.hstack(
        [uneven(a := scattered(60, 15, scalar)), 0 * a[:, :1]]
    ),
    "one column": lambda scalar: scattered(9, 1, scalar),
}


def fitted(world, a, b, **options):
    a = share(world, sp.csr_array(a))
    x, report = spargo.least_squares(
        a, share(world, b), context=context_of(world), with_report=True, **options
    )
    return joined(world, x), report


def best_fit(a, b, damping=0):
    stacked = np.vstack([widened(a).toarray(), damping * np.eye(a.shape[1])])
    padded = np.concatenate([widened(b), np.zeros((a.shape[1], *b.shape[1:]))])
    return np.linalg.lstsq(stacked, padded, rcond=1e-6)[0]


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 2, 3, 4)], scalar=SCALARS, damping=[0, 0.5])
@each(shape=SHAPES)
def test_x_is_the_best_fit_of_least_norm(world, scalar, damping, shape):
    a = sp.csr_array(SHAPES[shape](scalar))
    b = random_values((a.shape[0], 2), scalar, 5)
    x, report = fitted(world, a, b, damping=damping)
    exact, epsilon = best_fit(a, b, damping), float(np.finfo(scalar).eps)
    assert np.linalg.norm(x - exact) <= (2e-3 if epsilon > 1e-10 else 2e-6) * np.linalg.norm(exact)
    a, r = widened(a), widened(b) - widened(a) @ x
    normal = np.linalg.norm(a.conj().T @ r - damping**2 * x)
    assert report["residual_norm"] == pytest.approx(np.linalg.norm(r), abs=1e3 * epsilon)
    assert report["normal_residual_norm"] == pytest.approx(normal, abs=1e4 * epsilon)


@pytest.mark.sweep(ranks=[(1, 2)])
def test_its_iterates_are_those_of_lsmr(world):
    a, b, heard = scattered(60, 20), random_values(60, float), []
    with pytest.raises(spargo.NotConverged, match="limit") as caught:
        fitted(
            world, a, b, precond="none", max_iterations=5, monitor=lambda *call: heard.append(call)
        )
    theirs = sla.lsmr(a, b, atol=0, btol=0, maxiter=5)
    assert joined(world, caught.value.x) == pytest.approx(theirs[0])
    assert heard[-1] == (0, 5, pytest.approx(theirs[3] / np.linalg.norm(b)))


@pytest.mark.sweep(ranks=[(1, 3)])
def test_columns_over_twelve_orders_cost_no_iteration_and_no_digit(world):
    a, b, sizes = scattered(60, 20), random_values(60, float), np.geomspace(1e-6, 1e6, 20)
    x, report = fitted(world, a @ sp.diags_array(sizes), b)
    assert x * sizes == pytest.approx(best_fit(a, b), abs=1e-6)
    assert report["precond"] == "jacobi"
    assert report["iterations"] <= fitted(world, a, b)[1]["iterations"] + 3


@pytest.mark.sweep(ranks=[(1, 2)], start=[1e6, 1.7e9, 1e10, 1.7e12])
def test_a_line_through_time_stamps_has_the_right_slope(world, start):
    steps = np.arange(100.0)
    x, _ = fitted(world, np.column_stack([start + steps, np.ones(100)]), 3 + steps / 10)
    assert x == pytest.approx([0.1, 3 - start / 10], rel=1e-4)


@pytest.mark.sweep(ranks=[(1, 2)], weight=[1e4, 1e6, 1e8])
def test_a_heavy_row_does_not_hide_the_others(world, weight):
    a = sp.vstack([np.full((1, 40), weight), scattered(120, 40)])
    b = np.append(weight, random_values(120, float))
    exact = np.linalg.lstsq(a.toarray(), b, rcond=None)[0]
    assert np.linalg.norm(fitted(world, a, b)[0] - exact) < 1e-4 * np.linalg.norm(exact)


HEAVY_ROWS = {"a sum": np.ones((1, 40)), "fixed unknowns": np.eye(4, 40)}


@pytest.mark.sweep(ranks=[(1, 2)], scalar=SCALARS, is_operator=[False, True])
@each(rows=HEAVY_ROWS)
def test_rows_that_do_hide_the_others_never_pass_with_a_wrong_fit(world, scalar, is_operator, rows):
    """Under such weights the fit is the one that obeys the heavy rows."""
    heavy, light, b = HEAVY_ROWS[rows], scattered(120, 40, scalar), random_values(120, scalar)
    start, free = np.linalg.pinv(heavy).sum(1), scipy.linalg.null_space(heavy)
    exact = start + free @ best_fit(sp.csr_array(light @ free), b - light @ start)
    outcomes = []
    for weight in 10.0 ** np.arange(3, 20, 2):
        a = sp.vstack([weight * heavy, light], format="csr", dtype=scalar)
        c = np.append(np.full(len(heavy), weight), b).astype(scalar)
        try:
            if is_operator:  # each rank has one block of the diagonal
                x = spargo.least_squares(sla.aslinearoperator(a), c, context=context_of(world))
            else:
                x = fitted(world, a, c)[0]
            assert np.linalg.norm(x - exact) < 1e-2 * np.linalg.norm(exact)
            outcomes.append("converged")
        except spargo.NotConverged as error:
            outcomes.append(error.report["advice"])
    assert "Heavy rows" in outcomes[-1]
    assert outcomes[0] == "converged" or np.finfo(scalar).bits == 32


@pytest.mark.sweep(ranks=[(1, 2)], scalar=[np.float32, np.float64])
def test_a_weak_anchor_holds_or_the_fit_fails(world, scalar):
    step, same = sp.diags_array([-1.0, 1], offsets=[0, 1], shape=(19, 20)), sp.eye_array(20)
    slopes, passed = sp.vstack([sp.kron(step, same), sp.kron(same, step)]), []
    for weight in np.geomspace(1, 1e-8, 9):
        a = sp.vstack([slopes, weight * sp.eye_array(1, 400)], dtype=scalar)
        b = np.append(random_values(760, float), 3 * weight).astype(scalar)
        with contextlib.suppress(spargo.NotConverged):
            passed.append(fitted(world, a, b)[0][0])
    assert len(passed) >= 2 and passed == pytest.approx([3] * len(passed), rel=1e-2)


@pytest.mark.sweep(scalar=SCALARS)
def test_weights_that_underflow_do_no_harm(world, scalar):
    places = np.linspace(-0.5, 0.5, 400)
    weights = np.exp(-((places / 0.015) ** 2))
    a, b = weights[:, None] * np.vander(places, 2), weights * np.sin(6 * places + 1)
    x = fitted(world, a.astype(scalar), b.astype(scalar))[0]
    assert x == pytest.approx(np.linalg.lstsq(a, b, rcond=None)[0], rel=1e-4)


@pytest.mark.sweep()
def test_a_regression_on_years_incomes_and_categories(world):
    for seed in range(8):
        random = np.random.default_rng(seed)
        years, incomes = random.integers(1990, 2025, 300), random.lognormal(10, 1.5, 300)
        a = np.column_stack([np.ones(300), years, incomes, random.integers(0, 2, 300)])
        b = a @ [5, 0.1, 1e-4, 2] + random.normal(size=300)
        single = a.astype(np.float32)
        dependent = np.column_stack([a, 1 - a[:, 3]])
        for given, dense in (single, a), (sla.aslinearoperator(single), a), (dependent, dependent):
            x = spargo.least_squares(given, b.astype(given.dtype), context=context_of(world))
            exact = np.linalg.lstsq(dense, b, rcond=1e-13)[0]
            assert np.linalg.norm(x - exact) < 1e-2 * np.linalg.norm(exact)


@pytest.mark.sweep(ranks=[1, 2], rank=[30, 26], condition=[1e3, 1e4])
def test_an_ill_conditioned_fit_in_single_precision_has_digits(world, rank, condition):
    left, right = (np.linalg.qr(random_values((size, rank), float))[0] for size in (90, 30))
    values, b = np.geomspace(1, 1 / condition, rank), random_values(90, np.float32, 5)
    x = fitted(world, (left * values @ right.T).astype(np.float32), b)[0]
    exact = right @ (left.T @ b / values)
    assert np.linalg.norm(x - exact) < 1e-2 * np.linalg.norm(exact)


@pytest.mark.sweep(ranks=[(1, 2)], damping=[1e-9, 1e-5, 1e-2])
def test_a_slight_damping_still_gives_the_least_norm(world, damping):
    a, b = scattered(60, 15), random_values(60, float)
    dependent = sp.hstack([a, 100 * a[:, :4]])
    x, _ = fitted(world, dependent, b, damping=damping)
    assert x == pytest.approx(best_fit(dependent, b, damping), abs=1e-6)
    independent = sp.hstack([a @ sp.diags_array(np.geomspace(1e-6, 1e6, 15)), 0 * a[:, :1]])
    assert fitted(world, independent, b, damping=damping)[1]["precond"] == "jacobi"


@pytest.mark.sweep(ranks=[1, 2], shape=[(30, 10), (10, 30)], scalar=[np.float64, np.complex128])
def test_an_operator_is_fitted(world, shape, scalar):
    """Each rank has one block of the diagonal."""
    a, b, context = scattered(*shape, scalar), random_values(shape[0], scalar), context_of(world)
    x = spargo.least_squares(sla.aslinearoperator(a), b, damping=0.1, context=context)
    assert x == pytest.approx(best_fit(a, b, 0.1), abs=1e-5)
    with refused("rmatvec"):
        one_way = SimpleNamespace(shape=shape, dtype=a.dtype, matvec=a.dot)
        spargo.least_squares(one_way, b, context=context)


@pytest.mark.sweep(size=[1e-150, 1e150])
def test_the_scale_of_the_system_does_not_matter(world, size):
    a, b = scattered(60, 20), random_values(60, float)
    assert fitted(world, size * a, size * b)[0] == pytest.approx(best_fit(a, b), abs=1e-6)


@pytest.mark.sweep()
def test_a_guess_keeps_its_part_in_the_null_space(world):
    a, b, guess = uneven(scattered(20, 60)), random_values(20, float), random_values(60, float, 7)
    x = fitted(world, a, b, x0=guess)[0]
    assert x == pytest.approx(guess + best_fit(a, b - a @ guess), abs=1e-6)
    assert fitted(world, a, 0 * b, x0=guess)[0] == pytest.approx(guess - best_fit(a, a @ guess))
    assert not fitted(world, a, 0 * b)[0].any() and not fitted(world, 0 * a, b)[0].any()


@pytest.mark.sweep(ranks=[2])
def test_what_cannot_be_solved_says_why_on_every_rank(world):
    a, b = scattered(60, 20), random_values(60, float)
    with refused("least_squares"):
        spargo.solve(share(world, a), share(world, b), context=context_of(world))
    with refused("different dampings"):
        fitted(world, a, b, damping=world.rank)
    for precond in "amg", {"kind": "ilu", "fill_levels": 1}:
        with refused("takes auto, jacobi or none"):
            fitted(world, a, b, precond=precond)
    with refused("always takes LSMR"):
        fitted(world, a, b, method="cg")
    with refused("not negative"):
        fitted(world, a, b, damping=-1)
    with pytest.raises(spargo.NotConverged, match="non-finite"):
        fitted(world, a, np.where(np.arange(60) == 3, np.nan, b))
    with pytest.raises(spargo.NotConverged, match="rounding"):
        fitted(world, a, b, rtol=1e-20)
    with pytest.raises(spargo.NotConverged, match="interrupted"):
        fitted(world, a, b, monitor=lambda _, i, __: i == 2 and world.rank == 1)


@pytest.mark.sweep(ranks=[(1, 2)])
def test_any_allocation_may_fail(world):
    matrix = world.matrix(sp.diags_array([1e10, 1, 1, 1, 1, 1]) @ uneven(scattered(6, 3)))
    x, b = matrix.create_vectors()
    b.fill(1)

    def work():
        Solver(call("solver_create_least_squares", matrix.operator, 0.0, "")).solve(b, x)

    work()  # since the matrix keeps its transpose
    fail_each_allocation(world, work)


def test_the_command_and_the_sample(backend, tmp_path):
    a, paths = scattered(60, 20), [tmp_path / name for name in ("a.mtx", "x.mtx")]
    scipy.io.mmwrite(paths[0], a)
    flags = "--backend", backend.setting, "--damping", 0.5, "--json", "--output", paths[1]
    report = json.loads(backend.run(SPARGO, "least-squares", paths[0], *flags, ranks=2).stdout)
    exact = best_fit(a, np.ones(60), 0.5)
    assert scipy.io.mmread(paths[1]).ravel() == pytest.approx(exact, abs=1e-6)
    assert report["residual_norm"] == pytest.approx(np.linalg.norm(1 - a @ exact))
    if backend == CPU:
        assert "least-squares" in CPU.run(SPARGO, "solve", paths[0], status=2).stderr
        assert float(CPU.run(BUILD / "samples/least_squares", ranks=2).stdout.split()[-1]) < 0.06


def test_settings_that_it_does_not_read_are_named():
    def fit(*flags):
        return CPU.run(SPARGO, "least-squares", "--problem", "poisson2d:5", "--json", *flags)

    named = fit("--set", "precond=amg", "--set", "method=cg", "--set", "atol=1e-20")
    assert set(json.loads(named.stdout)["unused_settings"].split()) == {"method", "precond"}
    assert "warning: nothing in least squares reads" in named.stderr
    assert fit("--set", "precond=jacobi", "--set", "method=auto", "--set", "rtol=1e-6").stderr == ""


@pytest.mark.parametrize(
    "name", ["well1850.rra.gz", "lp_e226.mtx.gz", pytest.param("aa3.rb.gz", marks=pytest.mark.full)]
)
def test_the_public_rectangular_matrices(matrices, name):
    matrix = spargo.read(matrices / "real" / name, backend="cpu", threads=1)
    a, b = matrix.to_scipy(), random_values(matrix.shape[0], float)
    exact = np.linalg.lstsq(a.toarray(), b, rcond=1e-10)[0]
    assert np.linalg.norm(spargo.least_squares(matrix, b) - exact) < 1e-4 * np.linalg.norm(exact)
