"""Small systems that solvers are known to get wrong."""

import numpy as np
import pytest
import scipy.sparse as sp

from spargo import Error, Status
from spargo._handles import Layout, Matrix, Solver, Vector
from support.solving import METHODS, PRECONDITIONERS, assert_solves, each, naming
from support.structures import diffusion, tridiagonal

EVERY_SOLVER = {"method": (*METHODS, "auto"), "precond": PRECONDITIONERS}


@pytest.mark.sweep(ranks=[4])
@each(**EVERY_SOLVER)
def test_case_1_empty_ranks_with_null_arrays(world, method, precond):
    layout = Layout.from_count(world.context, [0, 3, 0, 1][world.rank])
    matrix = Matrix.create(layout, layout, np.float64)
    if layout.local_size:
        world.assemble(matrix, tridiagonal(4))
    else:
        matrix.insert_rows(None, None, None)
        matrix.insert_triplets(0, None, None, None)
        matrix.assemble()
    x, b = matrix.create_vectors()
    b.set_values(np.ones(layout.local_size) if layout.local_size else None)
    solver = Solver.create(matrix.operator, naming(method, precond))
    assert world.outcome(solver, b, x)["converged"]
    assert world.gather(x).ravel() == pytest.approx([2, 3, 3, 2], abs=1e-6)


@pytest.mark.sweep(ranks=[2])
@each(method=METHODS)
def test_case_7_local_order_is_the_callers(world, method):
    owned = np.array([[3, 0], [2, 1]][world.rank])
    layout = Layout.from_indices(world.context, 2, owned)
    matrix = Matrix.create(layout, layout, np.float64)
    world.assemble(matrix, tridiagonal(4))
    x, b = matrix.create_vectors()
    b.set_values(owned + 1.0)
    Solver.create(matrix.operator, f"method={method}").solve(b, x)
    assert x.get_values().ravel() == pytest.approx([[6, 4], [8, 7]][world.rank])


@pytest.mark.sweep(ranks=[1, 2])
def test_case_20_no_stored_diagonal(world):
    a = sp.csr_array([[0.0, 1], [1, 0]])
    x, report = world.solve(a, [1, 2], "method=gmres")
    assert report["converged"] and x == pytest.approx([2, 1])
    with pytest.raises(Error, match=r"row 0\b") as caught:
        world.solve(a, [1, 2], "method=gmres precond=jacobi")
    assert world.agreed(caught.value.status) in (Status.BAD_INPUT, Status.UNSUPPORTED)


@pytest.mark.sweep(ranks=[1, 2])
@each(precond=PRECONDITIONERS)
def test_case_22_a_huge_guess_does_not_fool_the_residual(world, precond):
    a, b, guess = tridiagonal(100), np.ones(100), 1e12 * np.sin(np.arange(1, 101))
    x, report = world.solve(a, b, f"method=cg precond={precond} rtol=1e-10 guess=given", guess)
    assert_solves(a, b, x, report, rtol=1e-10)


def penalty_system():
    a = tridiagonal(5)
    a[0, 0] = a[4, 4] = 1e30
    return a, [1e30, 1, 1, 1, 1e30]


@pytest.mark.sweep(ranks=[1, 2])
@each(method=EVERY_SOLVER["method"], precond=(*PRECONDITIONERS, "auto"))
def test_case_23_penalty_rows(world, method, precond):
    settings = f"{naming(method, precond)} max_iterations=100"
    x, report = world.solve(*penalty_system(), settings)
    assert np.isfinite(x).all()
    assert report["converged"] or method not in ("cg", "auto") or precond == "none"
    if report["converged"]:
        assert x == pytest.approx([1, 2.5, 3, 2.5, 1])
        assert report["scaled_residual"] <= 1e-4


@pytest.mark.sweep(ranks=[1, 2])
def test_case_23_with_the_scaled_test_off(world):
    x, report = world.solve(*penalty_system(), "method=cg precond=jacobi scaled_test=no")
    assert (report["converged"], report["iterations"]) == (True, 1)
    assert x == pytest.approx([1, 0.5, 0.5, 0.5, 1])


@pytest.mark.sweep(ranks=[1, 2])
@each(method=METHODS, precond=PRECONDITIONERS)
def test_case_24_zero_right_hand_side_exact_guess_and_nan_output(world, method, precond):
    a, exact, settings = tridiagonal(4), [2, 3, 3, 2], naming(method, precond)
    for guess in ("zero", "given"):
        x, report = world.solve(a, np.zeros(4), f"{settings} guess={guess}", exact)
        assert report["converged"] and not x.any()
    x, report = world.solve(a, np.ones(4), f"{settings} guess=given", exact)
    assert (report["converged"], report["iterations"], x.tolist()) == (True, 0, exact)
    x, report = world.solve(a, np.ones(4), settings, np.full(4, np.nan))
    assert report["converged"] and x == pytest.approx(exact)


@pytest.mark.sweep(ranks=[1, 2])
@each(method=METHODS, precond=PRECONDITIONERS)
def test_case_25_the_identity_is_solved_in_mid_step(world, method, precond):
    b = np.arange(1.0, 8)
    x, report = world.solve(sp.eye_array(7), b, f"method={method} precond={precond}")
    assert (report["converged"], report["iterations"]) == (True, 1)
    assert x == pytest.approx(b)


@pytest.mark.sweep(ranks=[1, 2])
@each(precond=PRECONDITIONERS)
def test_case_25_cg_on_an_indefinite_matrix(world, precond):
    x, report = world.solve(sp.diags_array([1.0, -1]), [1, 1], f"method=cg precond={precond}")
    assert report["reason"] in ("breakdown", "indefinite")
    assert np.isfinite(x).all()


@pytest.mark.sweep(ranks=[1, 2], spoiled=["b", "matrix", "diagonal", "guess"])
@each(**EVERY_SOLVER)
def test_case_26_nan_on_one_rank(world, method, precond, spoiled):
    a = tridiagonal(8)
    matrix = world.matrix(a)
    solver = Solver.create(matrix.operator, f"{naming(method, precond)} guess=given")
    for value in (np.nan, 2):
        given, b, guess = a.copy(), np.ones(8), np.zeros(8)
        if spoiled in ("b", "guess"):
            (b if spoiled == "b" else guess)[7] = value
        elif np.isnan(value):
            given[7, 6 + (spoiled == "diagonal")] = value
        world.assemble(matrix, given)
        x = world.vector(matrix.rows, guess)
        report = world.outcome(solver, world.vector(matrix.rows, b), x)
        if np.isnan(value):
            assert report["reason"] == "non-finite" and report["iterations"] <= 1
            assert np.isfinite(world.gather(x)).all()
        else:
            assert_solves(a, b, world.gather(x)[:, 0], report)


@pytest.mark.sweep(ranks=[1, 2], size=[1e-170, 1e170])
@each(method=METHODS)
def test_case_26_a_right_hand_side_whose_square_is_out_of_range(world, method, size):
    x, report = world.solve(tridiagonal(4), np.full(4, size), f"method={method}")
    assert report["converged"] and x / size == pytest.approx([2, 3, 3, 2])


@pytest.mark.sweep(ranks=[1, 2])
def test_case_27_symmetric_to_rounding(world):
    a = tridiagonal(100)
    a.setdiag(np.nextafter(-1, 0), k=1)
    x, report = world.solve(a, np.ones(100), "precond=jacobi")
    assert_solves(a, np.ones(100), x, report)
    assert report["method"] == "cg"
    matrix = world.matrix(a)
    matrix.inspect()
    assert matrix.report["symmetric_to_rounding"] and not matrix.report["symmetric"]
    assert "symmetric=average" in matrix.report["advice"]


def check_same_bits(world, side, method, solves):
    a, answers = diffusion(np.float64, (side,) * 3), set()
    for poison in ("no", "yes"):
        matrix = world.matrix(a, context=world.new_context(f"poison={poison}"))
        b = world.vector(matrix.rows, np.ones(side**3))
        for _ in range(solves // 2):
            x = Vector.create(matrix.rows, np.float64)
            report = world.outcome(Solver.create(matrix.operator, f"method={method}"), b, x)
            assert report["converged"]
            answers.add((report["iterations"], world.gather(x).tobytes()))
    assert len(answers) == 1


@pytest.mark.sweep(ranks=[1, 3])
@each(method=METHODS)
def test_solves_repeat_bit_for_bit(world, method):
    check_same_bits(world, 15, method, solves=4)


@pytest.mark.full
@pytest.mark.sweep(ranks=[1, 2])
def test_case_30_ten_solves_give_the_same_bits(world):
    check_same_bits(world, 64, "cg", solves=10)


@pytest.mark.sweep(ranks=[1, 2])
@each(**EVERY_SOLVER)
def test_case_32_a_solver_notices_new_values(world, method, precond):
    matrix = world.matrix(tridiagonal(4))
    x, b = matrix.create_vectors()
    b.fill(1)
    solver = Solver.create(matrix.operator, naming(method, precond))
    for factor in (1, 2):
        world.assemble(matrix, factor * tridiagonal(4))
        solver.solve(b, x)
        assert factor * world.gather(x).ravel() == pytest.approx([2, 3, 3, 2])
