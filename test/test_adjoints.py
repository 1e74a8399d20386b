"""Solves with the transposes on one set-up."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla

import spargo
from spargo._handles import Solver, Transpose
from support.elliptic import convection, poisson, rough
from support.life_cycle import fail_each_allocation
from support.public import context_of, joined, share, solver_for
from support.solving import each
from support.structures import canonical
from support.world import SCALARS, is_complex, random_values, refused, widened


def unsymmetric(scalar):
    a = convection(14, 12) + (sp.eye_array(168, k=1) / 4 * 1j if is_complex(scalar) else 0)
    return canonical(a).astype(scalar)


def assert_matches_dense(world, operator, a, b):
    x = joined(world, operator.solve(share(world, b)))
    exact = np.linalg.solve(widened(a).toarray(), b)
    assert np.linalg.norm(x - exact) <= 100 * np.finfo(b.dtype).eps ** 0.55 * np.linalg.norm(exact)


@pytest.mark.sweep(ranks=[(1, 2, 3)], scalar=SCALARS, pool_ranks=["no", "yes"])
@each(precond=["amg", "ilu", "jacobi", "auto"])
def test_both_transposes_use_the_one_set_up(world, scalar, pool_ranks, precond):
    a, b = unsymmetric(scalar), random_values((168, 2), scalar)
    solver = solver_for(world.having(pool_ranks=pool_ranks), a, precond=precond)
    assert_matches_dense(world, solver, a, b)
    plain = solver.report
    for operator, transposed in (solver.T, a.T), (solver.H, a.conj().T):
        assert_matches_dense(world, operator, transposed, b)
        assert solver.report["setups"] == plain["setups"]
        assert 0 < solver.report["iterations"] <= 1.5 * plain["iterations"] + 2
    solver.matrix.update(share(world, a := canonical(a + sp.eye_array(168, dtype=scalar))))
    assert_matches_dense(world, solver.H, a.conj().T, b)


@pytest.mark.sweep(ranks=[(1, 2)])
def test_a_symmetric_system_needs_nothing_more(world):
    solver, b = solver_for(world, rough(14, 12), precond="amg"), share(world, np.ones(168))
    x, held = solver.solve(b), solver.context.report["live_bytes"]
    assert np.array_equal(solver.T @ b, x) and solver.context.report["live_bytes"] == held


@pytest.mark.sweep(ranks=[(1, 2)])
def test_the_null_spaces_change_places(world):
    weights = 1.0 + np.arange(80) % 3
    a = canonical(sp.diags_array(weights) @ poisson(10, 8, fixed=False))
    spaces = {"null_space": share(world, np.ones(80)), "left_null_space": share(world, 1 / weights)}
    solver, b = solver_for(world, a, **spaces), a.T @ random_values(80, float)
    x = joined(world, solver.T.solve(share(world, b)))
    assert x == pytest.approx(np.linalg.pinv(a.T.toarray(), 1e-10) @ b, abs=1e-6)
    with pytest.raises(spargo.NotConverged, match="inconsistent"):
        solver.T.solve(share(world, np.ones(80)))


@pytest.mark.sweep()
def test_operators_and_inner_methods_serve_if_they_can(world):
    a, b, context = unsymmetric(float), np.ones(168), context_of(world)
    given = [
        (sla.aslinearoperator(a), {}),
        (a, {"M": sla.splu(a.tocsc())}),
        (a, {"precond": "gmres"}),
    ]
    for system, options in given:
        assert_matches_dense(world, spargo.Solver(system, context=context, **options).H, a.T, b)
    with refused("adjoint", spargo.Status.UNSUPPORTED):
        spargo.Solver(a, context=context, M=lambda r: r / 4).T.solve(b)


@pytest.mark.sweep(ranks=[(1, 2)])
def test_any_allocation_may_fail(world):
    matrix = world.matrix(canonical(convection(3, 2)).astype(complex))
    x, b = matrix.create_vectors()
    b.fill(1)

    def work():
        solver = Solver.create(matrix.operator, "precond=jacobi method=bicgstab")
        solver.call("solve_transposed", Transpose.PLAIN, b, x)

    work()  # since the matrix keeps its transpose
    fail_each_allocation(world, work)
