"""Solvers, operators and the solve's contract."""

import numpy as np
import pytest
import scipy.sparse as sp

from spargo import Error
from spargo._handles import Operator, Solver, Vector
from support import structures
from support.products import formats
from support.solving import METHODS, PRECONDITIONERS, assert_solves, each, system_for
from support.structures import diffusion, tridiagonal
from support.sweep import ONE_AND_SEVERAL
from support.textbook import reference_iterations
from support.world import PARTITIONS, SCALARS, assert_within, random_values, refused


@pytest.mark.kernels
@pytest.mark.sweep(ranks=ONE_AND_SEVERAL, scalar=SCALARS)
@each(method=METHODS, precond=PRECONDITIONERS)
def test_solve(world, scalar, method, precond):
    a = system_for(method, scalar)
    b = random_values(a.shape[0], scalar)
    partition = PARTITIONS[(world.ranks + METHODS.index(method)) % len(PARTITIONS)]
    damping = 1 / abs(a.diagonal()).max() if precond == "none" else 1
    settings = f"method={method} precond={precond} method.damping={damping}"
    x, report = world.solve(a, b, settings, partition=partition)
    assert_solves(a, b, x, report)
    assert (report["method"], report["precond"]) == (method, precond)
    assert report["setup_seconds"] >= 0 and report["solve_seconds"] > 0


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 2], format=formats)
@each(scalar=SCALARS)
def test_every_format_serves_a_solver(world, format, scalar):
    """CG and BiCGStab fuse their dot products into the format's kernel."""
    for method in ("cg", "bicgstab")[: 3 - world.ranks]:
        a = system_for(method, scalar)
        a = structures.canonical(a + structures.odd_links(a))
        matrix = world.matrix(a, f"format={format}")
        values = random_values(a.shape[0], scalar)
        x, b = Vector.create(matrix.rows, scalar), world.vector(matrix.rows, values)
        report = world.outcome(Solver.create(matrix.operator, f"method={method} rtol=1e-4"), b, x)
        assert_solves(a, values, world.gather(x)[:, 0], report, rtol=1e-4)
        assert report["iterations"] <= reference_iterations(method, a, values, rtol=1e-4) + 2


@pytest.mark.sweep(ranks=[1, 2])
@each(method=METHODS)
def test_tolerances_and_limits_change_between_solves(world, method):
    a = system_for(method, np.float64)
    matrix, values = world.matrix(a), random_values(a.shape[0], np.float64)
    x, b = Vector.create(matrix.rows, a.dtype), world.vector(matrix.rows, values)
    solver = Solver.create(matrix.operator, f"method={method} precond=jacobi")
    counts = []
    for settings, rtol in (
        ("rtol=1e-2", 1e-2),
        (f"rtol=0 atol={1e-6 * np.linalg.norm(values)}", 1e-6),
        ("rtol=1e-12 atol=0", 1e-12),
    ):
        solver.configure(settings)
        report = world.outcome(solver, b, x)
        assert_solves(a, values, world.gather(x)[:, 0], report, rtol)
        counts.append(report["iterations"])
    assert counts[0] < counts[1] < counts[2]

    for limit in (0, 3):
        solver.configure(f"max_iterations={limit}")
        report = world.outcome(solver, b, x)
        assert (report["reason"], report["iterations"]) == ("limit", limit)
        residual = np.linalg.norm(values - a @ world.gather(x)[:, 0]) / np.linalg.norm(values)
        assert report["relative_residual"] == pytest.approx(residual)
        assert report["advice"]


@pytest.mark.sweep(ranks=[1, 2])
@each(method=METHODS)
def test_an_unreachable_tolerance_is_not_claimed(world, method):
    a = system_for(method, np.float32)
    b = random_values(a.shape[0], a.dtype)
    x, report = world.solve(a, b, f"method={method} rtol=1e-12 max_iterations=250")
    assert not report["converged"]
    assert np.linalg.norm(b - a @ x) < 1e-4 * np.linalg.norm(b)


@pytest.mark.sweep(ranks=[1, 2])
@each(method=METHODS)
def test_several_columns_report_the_worst(world, method):
    a = system_for(method, np.float64)
    b = random_values((a.shape[0], 3), a.dtype) * [1e-6, 1e6, 0]
    x, report = world.solve(a, b, f"method={method}")
    assert report["converged"] and not x[:, 2].any()
    assert (np.linalg.norm(b - a @ x, axis=0) <= 1e-8 * np.linalg.norm(b, axis=0)).all()
    _, report = world.solve(a, b, f"method={method} precond=jacobi max_iterations=2")
    assert report["reason"] == "limit" and report["relative_residual"] > 1e-8


def callback_operator(world, a, rows, columns):
    """Applies `a` on the host, as a caller's own code would."""

    def applying(matrix, source, target):
        sources, targets = world.communicator.allgather(world.owned(source)), world.owned(target)

        def apply(x, y, _stream):
            parts = world.communicator.allgather(world.load(x, size, a.dtype))
            whole = np.empty(matrix.shape[1], a.dtype)
            whole[np.concatenate(sources)] = np.concatenate(parts)
            world.store(y, (matrix @ whole)[targets])

        size = source.local_size
        return apply

    operator = Operator.create(rows, columns, a.dtype, applying(a, columns, rows))
    operator.set_adjoint(applying(a.conj().T, rows, columns))
    return operator


@pytest.mark.sweep(ranks=[1, 3], scalar=SCALARS)
def test_operators_apply_to_each_column(world, scalar):
    a = structures.made(structures.tall, scalar)
    matrix, values = world.matrix(a, partition="listed"), random_values((a.shape[1], 2), scalar)
    x = world.vector(matrix.columns, values)
    for operator in (matrix.operator, callback_operator(world, a, matrix.rows, matrix.columns)):
        y = Vector.create(matrix.rows, scalar, 2)
        operator.apply(x, y)
        assert_within(
            world.gather(y), a @ values, 16 * np.finfo(scalar).eps * (abs(a) @ abs(values))
        )
        with refused():
            operator.apply(y, x)


@pytest.mark.sweep(ranks=[(1, 2)])
@each(method=METHODS)
def test_any_operator_is_a_system_or_a_preconditioner(world, method):
    a = system_for(method, np.float64, grid=(3, 4, 5))
    a /= a.diagonal().max()  # for Richardson
    matrix, values = world.matrix(a), random_values(a.shape[0], a.dtype)
    layout, inverse = matrix.rows, np.linalg.inv(a.toarray())
    x, b = Vector.create(layout, a.dtype), world.vector(layout, values)

    def iterations(solver):
        report = world.outcome(solver, b, x)
        assert_solves(a, values, world.gather(x)[:, 0], report)
        return report["iterations"]

    solver = Solver.create(matrix.operator, f"method={method} precond=none")
    plain = iterations(solver)
    free = Solver.create(callback_operator(world, a, layout, layout), f"method={method}")
    assert abs(iterations(free) - plain) <= 1
    for exact in (
        callback_operator(world, inverse, layout, layout),
        world.matrix(inverse).operator,
        Solver.create(matrix.operator, "rtol=1e-13").operator,
    )[: 2 if method == "bicg" else 3]:
        solver.set_preconditioner(exact)
        assert iterations(solver) == 1
    solver.set_preconditioner(None)
    assert iterations(solver) == plain


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 2)], scalar=[np.float64, np.complex128])
@each(method=METHODS)
def test_a_preconditioner_may_store_less_precision(world, method, scalar):
    a = system_for(method, scalar, grid=(3, 4, 5))
    matrix, values = world.matrix(a), random_values(a.shape[0], scalar)
    single = np.complex64 if scalar == np.complex128 else np.float32
    solver = Solver.create(matrix.operator, f"method={method}")
    solver.set_preconditioner(world.matrix(np.linalg.inv(a.toarray()).astype(single)).operator)
    x = Vector.create(matrix.rows, scalar)
    report = world.outcome(solver, world.vector(matrix.rows, values), x)
    assert_solves(a, values, world.gather(x)[:, 0], report)
    assert report["iterations"] <= 3 + (method == "pipecg")  # which recurs for M r


@pytest.mark.sweep(ranks=[2], pool_ranks=["no", "yes"])
def test_halo_buffers_can_be_freed_between_solves(world, pool_ranks):
    context = world.having(pool_ranks=pool_ranks).new_context()
    matrix = world.matrix(diffusion(np.float64), context=context)
    (x, b), solver = matrix.create_vectors(), Solver.create(matrix.operator)
    b.fill(1)
    held, answers = [], set()
    for setting in ("no", "yes", "yes", "no"):
        context.configure(f"free_halo_buffers={setting}")
        solver.solve(b, x)
        held.append(context.report["live_bytes"] + context.report["host_bytes"])
        answers.add(world.gather(x).tobytes())
    assert held[0] > held[1] == held[2] and len(answers) == 1
    assert (held[3] == held[0]) == (pool_ranks == "no")  # a pool multiplies by its own copy


@pytest.mark.sweep(ranks=[1, 2])
@each(method=METHODS)
def test_a_system_with_no_answer_leaves_a_finite_x(world, method):
    singular = sp.diags_array([1.0, 2, 3, 0])
    overflowing = sp.diags_array([1e-300, 2e-300, 3e-300, 1e-300])
    for a, b in ((singular, np.ones(4)), (overflowing, np.full(4, 1e100))):
        x, report = world.solve(a, b, f"method={method} max_iterations=60")
        assert not report["converged"] and np.isfinite(x).all()


@pytest.mark.sweep(ranks=[1, 2])
def test_a_solver_applied_as_an_operator_starts_from_zero(world):
    matrix = world.matrix(tridiagonal(50))
    x, b = matrix.create_vectors()
    b.fill(1)
    x.fill(np.nan)
    settings = "method=cg precond=none max_iterations=1 guess=given on_failure=last"
    with pytest.raises(Error, match="limit"):
        Solver.create(matrix.operator, settings).operator.apply(b, x)
    assert world.gather(x) == pytest.approx(25)  # one step from zero: b.b / b.Ab


@pytest.mark.sweep(ranks=[1, 2])
def test_a_failing_callback_fails_the_call(world):
    layout = world.layout(8)
    operator = Operator.create(layout, layout, np.float64, lambda x, y, stream: 1 / 0)
    x, b = Vector.create(layout, np.float64), world.vector(layout, np.ones(8))
    with pytest.raises(Error, match=r"function|callback"):
        operator.apply(b, x)
    with pytest.raises(Error, match=r"function|callback"):
        Solver.create(operator).solve(b, x)


def diagonal_system(world, diagonal, settings):
    """Jacobi built from the present diagonal solves it in one step, and no other does."""
    matrix = world.matrix(sp.diags_array(diagonal))
    x, b = matrix.create_vectors()
    b.fill(1)
    solver = Solver.create(matrix.operator, f"method=cg precond=jacobi {settings}")
    return matrix, solver, lambda: world.outcome(solver, b, x)["iterations"]


@pytest.mark.sweep(ranks=[1, 2], reuse=["keep", "refresh", "rebuild"])
def test_reuse_decides_what_new_values_do_to_the_preconditioner(world, reuse):
    matrix, solver, iterations = diagonal_system(world, np.ones(6), f"reuse={reuse}")
    assert iterations() == 1
    world.assemble(matrix, sp.diags_array([1.0, 2, 3] * 2))
    assert iterations() == (3 if reuse == "keep" else 1)
    solver.set_up()
    assert iterations() == 1


@pytest.mark.sweep(ranks=[1, 2])
def test_the_preconditioner_may_come_from_another_matrix(world):
    _, solver, iterations = diagonal_system(world, [1.0, 2, 3] * 2, "")
    solver.set_preconditioner_matrix(world.matrix(sp.eye_array(6)))
    assert iterations() == 3
    solver.set_preconditioner_matrix(None)
    assert iterations() == 1


@pytest.mark.sweep(ranks=[1, 2])
def test_bad_arguments_are_refused(world):
    matrix, larger = world.matrix(tridiagonal(6)), world.matrix(tridiagonal(8))
    (x, b), solver = matrix.create_vectors(), Solver.create(matrix.operator)
    for attempt in (
        lambda: Solver.create(world.matrix(np.ones((4, 6))).operator),
        lambda: solver.set_preconditioner(larger.operator),
        lambda: solver.set_preconditioner(solver.operator),
        lambda: solver.set_preconditioner_matrix(larger),
        lambda: solver.solve(b, b),
        lambda: solver.solve(None, x),
        lambda: solver.solve(*larger.create_vectors()),
        lambda: solver.solve(b, Vector.create(matrix.rows, np.float64, 2)),
        lambda: solver.solve(b, Vector.create(matrix.rows, np.complex128)),
        lambda: matrix.operator.apply(x, x),
        lambda: Operator.create(matrix.rows, matrix.rows, np.int32, print),
    ):
        with refused():
            attempt()
    b.fill(1)
    assert world.outcome(solver, b, x)["converged"]
