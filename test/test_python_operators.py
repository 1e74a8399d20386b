"""Python's matrices and solvers as SciPy's operators, and the caller's operators in a solver."""

import numpy as np
import pytest
import scipy.sparse.linalg as linalg

import spargo
from support.public import alone, assert_solves, own_rows, skewed, together
from support.structures import tridiagonal
from support.world import random_values


@pytest.mark.sweep(scalar=[np.float64, np.complex128])
def test_a_matrix_is_a_linear_operator(world, scalar):
    a = skewed(12, scalar)[:9]
    matrix = spargo.Matrix(a, context=alone(world))
    x, y = random_values((12, 2), np.complex128), random_values(9, scalar)
    assert isinstance(matrix, linalg.LinearOperator)
    assert (matrix.to_scipy() != a).nnz == 0
    for ours, theirs in (
        (matrix @ x, a @ x),
        (matrix.matvec(x[:, 0].real), a @ x[:, 0].real),
        (matrix.H @ y, a.conj().T @ y),
        (matrix.T @ y, a.T @ y),
        (y @ matrix, y @ a),
        ((2 * matrix @ matrix.H) @ y, 2 * a @ a.conj().T @ y),
    ):
        np.testing.assert_allclose(ours, theirs, 1e-12)


@pytest.mark.sweep()
def test_a_solver_is_a_linear_operator(world):
    a, b, context = tridiagonal(200, np.float64), np.ones(200), alone(world)
    inverse = spargo.Solver(a, context=context, rtol=1e-10)
    (lowest,), _ = linalg.eigsh(a, 1, sigma=0, OPinv=inverse, v0=b)
    assert lowest == pytest.approx(4 * np.sin(np.pi / 402) ** 2, 1e-8)
    cycle = spargo.Solver(a, context=context, method="richardson", precond="ilu", max_iterations=1)
    x, status = linalg.cg(a, b, M=cycle.as_preconditioner(), rtol=1e-8, maxiter=3)
    assert status == 0
    assert_solves(a, b, x)
    sweep = spargo.Solver(
        a, context=context, method="richardson", precond="jacobi", max_iterations=1
    )
    with pytest.raises(spargo.NotConverged):
        sweep @ b
    np.testing.assert_allclose(sweep.as_preconditioner() @ b, b / 2)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_solver_of_any_context_preconditions(world):
    a, comm = tridiagonal(50), world.communicator
    rows = own_rows(world, 50)
    b, options = np.ones(rows.size), {"backend": world.backend.setting, "max_iterations": 2}
    whole, block = (
        spargo.Solver(a[rows], comm=comm, **options),
        spargo.Solver(a[rows][:, rows], **options),
    )
    for system in (a[rows], spargo.Matrix(a[rows], context=together(world))):
        for inner in (whole, block):
            solver = spargo.Solver(system, comm=comm, M=inner)
            np.testing.assert_allclose(solver.solve(b), (rows + 1) * (50 - rows) / 2, 1e-6)
            assert solver.report["method"] == "fgmres"


@pytest.mark.sweep()
def test_operators_and_preconditioners_may_be_python(world):
    a, b, context = skewed(40), np.ones(40), alone(world)
    inverse = np.linalg.inv(a.toarray())
    for method in ("gmres", "bicg"):
        x = spargo.solve(linalg.aslinearoperator(a), b, context=context, method=method)
        assert_solves(a, b, x)
    for options in (
        {"M": lambda r: inverse @ r},
        {"M": linalg.aslinearoperator(inverse)},
        {"M": inverse},
        {"M": spargo.Solver(a, context=context, rtol=1e-13)},
        {"M": spargo.Solver(a, context=alone(world), rtol=1e-13)},
        {"preconditioner_matrix": a, "precond": "ilu", "precond_fill_levels": 40},
    ):
        solver = spargo.Solver(linalg.aslinearoperator(a), context=context, **options)
        assert_solves(a, b, solver.solve(b))
        assert solver.report["iterations"] == 1


@pytest.mark.sweep(factored=[np.float32, np.float64], scalar=[np.float64, np.complex128])
def test_scipys_factors_serve_a_wider_type(world, factored, scalar):
    a, b = skewed(40), random_values(40, scalar)
    factors = linalg.splu(a.astype(factored).tocsc())
    solver = spargo.Solver(a.astype(scalar), context=alone(world), M=factors)
    for operator, matrix in (solver, a), (solver.H, a.T), (solver.T.T, a), (solver.H.H, a):
        assert_solves(matrix, b, operator.solve(b))
        assert solver.report["iterations"] <= 3
