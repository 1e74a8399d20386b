"""New values for Python's matrices, and the solvers that follow them."""

import numpy as np
import pytest
import scipy.sparse as sp

import spargo
from support.public import alone, share, skewed, together
from support.structures import tridiagonal


@pytest.mark.sweep()
def test_the_preconditioners_matrix_has_the_settings_and_takes_new_values(world):
    upper = sp.triu(tridiagonal(50, np.float64))
    options = {"symmetric": "upper", "precond": "ilu", "preconditioner_matrix": upper}
    solver = spargo.Solver(upper, context=alone(world), **options)
    for shift in (0, 1):
        for matrix in (solver.matrix, solver.preconditioner_matrix):
            matrix.update(upper + shift * sp.eye_array(50))
        solver.solve(np.ones(50))
        assert solver.report["iterations"] == 1
    assert solver.preconditioner_matrix.inspect()["symmetric"]


@pytest.mark.sweep()
def test_a_solver_follows_new_values(world):
    a, b = skewed(20), np.ones(20)
    solver = spargo.Solver(a, context=alone(world), precond="ilu")
    first = solver.solve(b)
    solver.matrix.update(2 * a)
    np.testing.assert_allclose(solver.solve(b), first / 2, 1e-7)
    with pytest.raises(spargo.BadInput, match="pattern"):
        solver.matrix.update(a.T)
    assert (solver.matrix.to_scipy() != 2 * a).nnz == 0


@pytest.mark.sweep(ranks=[1, 2])
def test_a_bare_array_gives_new_values(world):
    ours = share(world, skewed(30))
    with pytest.raises(spargo.BadInput, match="updates=True"):
        spargo.Matrix(ours, context=together(world)).update(ours.data)
    matrix = spargo.Matrix(ours, context=together(world), updates=True)
    matrix.update(3 * ours.data)
    with pytest.raises(spargo.BadInput, match="entries were inserted"):
        matrix.update(ours.data[world.rank == 0 :])
    assert (matrix.to_scipy() != 3 * ours).nnz == 0
