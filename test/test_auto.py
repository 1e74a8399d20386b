"""method=auto precond=auto: what it starts with, how it moves on, and what it says."""

import numpy as np
import pytest
import scipy.sparse as sp

import public
from spargo._handles import Matrix, Solver, Vector
from support.solving import assert_solves, needs_direct, on_a_cpu
from support.structures import canonical, diffusion, tridiagonal


def helmholtz(side=30):
    """Symmetric with a positive diagonal, but far from definite."""
    line = tridiagonal(side)
    return canonical(sp.kronsum(line, line) - 1.7 * sp.eye_array(side**2))


def right_side(a):
    return a @ np.cos(np.arange(a.shape[0]) ** 2)


@pytest.mark.sweep(ranks=on_a_cpu)
def test_it_moves_on_says_why_and_stays_there(world):
    a = helmholtz()
    matrix, values = world.matrix(a), right_side(a)
    x, b = Vector.create(matrix.rows, a.dtype), world.vector(matrix.rows, values)
    solver = Solver.create(matrix.operator)
    first = world.outcome(solver, b, x)
    assert_solves(a, values, world.gather(x).ravel(), first)
    assert "of one sign" in world.agreed(first["tried"]) and ": indefinite" in first["tried"]
    assert first["method"] != "cg"
    second = world.outcome(solver, b, x)
    assert second["converged"] and second["iterations"] < first["iterations"]
    world.assemble(matrix, canonical(a + 2 * sp.eye_array(900)))
    solver.configure("reuse=rebuild")
    assert world.outcome(solver, b, x)["method"] == "cg"


@pytest.mark.sweep(ranks=on_a_cpu)
def test_what_is_named_is_never_swapped(world):
    a = helmholtz()
    _, report = world.solve(a, right_side(a), "method=cg")
    assert (report["method"], report["reason"]) == ("cg", "indefinite")
    _, report = world.solve(a, right_side(a), "method=bicgstab")
    assert report["converged"] and "gmres" not in report["tried"]
    _, report = world.solve(a, right_side(a), "precond=jacobi")
    assert report["converged"] and report["precond"] == "jacobi" and "ilu" not in report["tried"]
    assert not world.solve(a, right_side(a), "method=cg precond=none")[1]["tried"]


@pytest.mark.sweep()
def test_the_memory_budget_rules_out_factors(world):
    a = helmholtz()
    _, report = world.solve(a, right_side(a), "precond.memory=1e5")
    assert report["converged"], report["tried"]
    assert report["method"] == "minres" and "ilu" not in report["tried"]


@pytest.mark.sweep(ranks=[1, 2])
def test_a_system_with_no_solution_keeps_the_best_x_and_gives_advice(world):
    a = diffusion(np.float64, (3, 4, 5), wind=0.5).tolil()
    a[7] = a[8]
    b = np.arange(60.0)
    x, report = world.solve(canonical(a), b)
    assert not report["converged"] and "singular" in report["advice"]
    assert report["relative_residual"] == pytest.approx(
        np.linalg.norm(b - a @ x) / np.linalg.norm(b), abs=report["rounding_floor"]
    )
    assert report["relative_residual"] < 0.1 and report["iterations"] <= 10000


SINGULAR = {"ex6.mtx.gz"}


def is_solved(world, path):
    """For b = A 1, and by SciPy's residual. A false success fails the test.

    That is in extended precision, since in some files a product's rounding is as large as rtol |b|.
    """
    matrix = Matrix.read(world.context, path)
    a = world.gather_matrix(matrix)
    b, x = a @ np.ones(a.shape[0]), Vector.create(matrix.rows, a.dtype)
    report = world.outcome(Solver.create(matrix.operator), world.vector(matrix.rows, b), x)
    residual = b - a.astype(np.clongdouble) @ world.gather(x).ravel()
    sizes = abs(a).max(axis=1).toarray()
    sizes[sizes == 0] = 1
    if world.rank == 0:
        print(path.name, report["tried"])
    if report["converged"]:
        # A singular matrix leaves x a null vector of any size, and with it that much rounding.
        rounding = np.finfo(float).eps * np.linalg.norm(abs(a) @ abs(world.gather(x).ravel()))
        allowed = 1.01e-8 * np.linalg.norm(b) + rounding * (path.name in SINGULAR)
        assert np.linalg.norm(residual) <= allowed
        assert np.linalg.norm(residual / sizes) <= 1.01e-4 * np.linalg.norm(b / sizes)
    return report["converged"]


@needs_direct
@pytest.mark.full
@pytest.mark.sweep(ranks=[1, 3], share=range(8))
def test_public_matrices_are_solved_unaided(world, share, matrices):
    """In shares, for the time limit. Some are singular, and b is in their range."""
    files = list(public.square_matrices(matrices).values())[share::8]
    assert files and [file.name for file in files if not is_solved(world, file)] == []
