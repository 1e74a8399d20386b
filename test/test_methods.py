"""What sets each method apart, and what a caller can watch and declare."""

import numpy as np
import pytest
import scipy.sparse as sp

from spargo import Status
from spargo._handles import Operator, Solver, Vector
from support.solving import METHODS, PRECONDITIONERS, assert_solves, each, system_for
from support.structures import diffusion, tridiagonal
from support.textbook import reference_iterations, spectrum_of
from support.world import DOUBLES, random_values, refused


class System:
    def __init__(self, world, a, settings, values=None):
        self.world, self.a, self.matrix = world, a, world.matrix(a)
        self.values = random_values(a.shape[0], a.dtype) if values is None else values
        self.b = self.vector(self.values)
        self.x = Vector.create(self.matrix.rows, a.dtype, self.b.columns)
        self.solver = Solver.create(self.matrix.operator, settings)

    def vector(self, values):
        return self.world.vector(self.matrix.rows, values, self.a.dtype)

    def solve(self):
        report = self.world.outcome(self.solver, self.b, self.x)
        return self.world.gather(self.x).reshape(np.shape(self.values)), report

    def iterations(self):
        x, report = self.solve()
        assert_solves(self.a, self.values, x, report)
        return report["iterations"]


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 3)], scalar=DOUBLES)
@each(method=METHODS, jacobi_as=["diagonal", "operator"])
def test_iterations_match_the_references(world, scalar, method, jacobi_as):
    a, settings = system_for(method, scalar), f"method={method} precond=jacobi restart=7"
    if method == "chebyshev":
        settings += " method.lowest={} method.highest={}".format(*spectrum_of(a))
    elif method in ("bicg", "gcr") and scalar == np.complex128:
        a = a + sp.diags_array(0.3j * a.diagonal()[::-1])  # so that a lost conjugate shows
    system = System(world, a, settings)
    if jacobi_as == "operator":
        system.solver.set_preconditioner(world.matrix(sp.diags_array(1 / a.diagonal())).operator)
    assert abs(system.iterations() - reference_iterations(method, a, system.values, restart=7)) <= 1


@pytest.mark.sweep(ranks=[1, 2], scalar=DOUBLES)
@each(degree=[1, 3, 4, 8])
def test_bicgstabl_of_any_degree(world, scalar, degree):
    a = system_for("bicgstabl", scalar)
    system = System(world, a, f"method=bicgstabl precond=jacobi method.degree={degree}")
    expected = reference_iterations("bicgstabl", a, system.values, degree=degree)
    assert abs(system.iterations() - expected) <= 2


@pytest.mark.sweep(ranks=[1, 2], scalar=DOUBLES)
def test_minres_solves_an_indefinite_system(world, scalar):
    a = diffusion(scalar, (3, 4, 5))
    a = sp.block_array([[a, a / 3], [a / 3, -a]], format="csr")
    assert System(world, a, "method=minres precond=none").iterations() < 200
    assert System(world, a, "method=cg precond=none").solve()[1]["reason"] == "indefinite"
    assert System(world, a, "method=minres precond=jacobi").solve()[1]["reason"] == "indefinite"


@pytest.mark.sweep(ranks=[(1, 2)])
@each(method=METHODS)
def test_a_negated_matrix_takes_as_many_iterations(world, method):
    a, settings = system_for(method, np.float64), f"method={method} precond=jacobi"
    assert System(world, -a, settings).iterations() == System(world, a, settings).iterations()


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 2], scalar=DOUBLES)
@each(method=["fcg", "fgmres", "gcr"])
def test_flexible_methods_take_a_varying_preconditioner(world, scalar, method):
    """Their own residual stays the true one, and each step gains what the inner solve does."""
    system, heard = System(world, system_for(method, scalar), f"method={method}"), []
    inner = Solver.create(system.matrix.operator, "method=bicgstab precond=jacobi rtol=0.1")
    system.solver.set_preconditioner(inner.operator)
    system.solver.set_monitor(lambda _, __, residual: heard.append(residual))
    assert system.iterations() <= 8
    assert heard[-1] == pytest.approx(system.solver.report["relative_residual"], rel=1e-4)
    assert heard[-2] > 1e-8


@pytest.mark.sweep(ranks=[1, 2])
def test_gmres_keeps_its_basis_where_one_pass_would_lose_it(world):
    a = sp.diags_array(np.logspace(0, 8, 40))
    assert System(world, a, "method=gmres precond=none restart=40").iterations() <= 41


@pytest.mark.sweep(ranks=[1, 2])
def test_pipelined_cg_does_not_drift_in_single_precision(world):
    a = sp.csr_array(sp.kronsum(tridiagonal(60), tridiagonal(60)), dtype=np.float32)
    b = np.ones(3600, np.float32)
    plain, pipelined = (
        System(world, a, f"method={method} precond=none rtol=1e-4", b).solve()[1]
        for method in ("cg", "pipecg")
    )
    assert pipelined["converged"] and pipelined["iterations"] <= 1.1 * plain["iterations"]


@pytest.mark.sweep(ranks=[1, 2])
@each(method=["bicg", "cgs", "bicgstab", "bicgstabl"])
def test_a_breakdown_that_rounding_hides_is_a_restart(world, method):
    """A* b is a multiple of b, so the second rho is zero."""
    rotation = np.linalg.qr(random_values((6, 6), np.float64))[0]
    a = rotation @ (np.tril(random_values((6, 6), np.float64, 1)) + 4 * np.eye(6)) @ rotation.T
    system = System(world, sp.csr_array(a), f"method={method} precond=none", rotation[:, 0])
    assert system.iterations() <= 7


@pytest.mark.sweep(ranks=[1, 2], scalar=DOUBLES)
@each(method=["cg", "pipecg"])
def test_cg_estimates_the_condition_number(world, scalar, method):
    a = diffusion(scalar)
    lowest, highest = spectrum_of(a)
    _, report = System(world, a, f"method={method} precond=jacobi").solve()
    assert 0.97 * highest / lowest <= report["condition_estimate"] <= 1.0001 * highest / lowest


@pytest.mark.sweep(ranks=[1, 2])
def test_chebyshev_estimates_its_interval(world):
    a = diffusion(np.float64)
    system = System(world, a, "method=chebyshev precond=jacobi")
    assert system.iterations() <= 1.1 * reference_iterations("chebyshev", a, system.values)
    system.solver.configure("method.lowest=0.01 method.highest=0.1")
    x, report = system.solve()
    assert report["reason"] == "divergence" and np.isfinite(x).all()
    system.solver.configure("method.lowest=1")
    with refused("method.lowest"):
        system.solve()


@pytest.mark.sweep(ranks=[1, 2])
def test_bicg_refuses_an_operator_with_no_adjoint(world):
    system = System(world, diffusion(np.float64, wind=0.5), "method=bicg")
    bare = Operator.create(system.matrix.rows, system.matrix.rows, np.float64, print)
    with refused("spargo_operator_set_adjoint", Status.UNSUPPORTED):
        Solver.create(bare, "method=bicg").set_up()
    system.solver.set_preconditioner(bare)
    with refused("preconditioner", Status.UNSUPPORTED):
        system.solve()
    with refused():
        system.matrix.operator.set_adjoint(print)


@pytest.mark.sweep(ranks=[1, 2])
@each(method=METHODS)
def test_the_monitor_hears_each_iteration_once(world, method):
    a, heard = system_for(method, np.float64), []
    values = random_values((a.shape[0], 2), a.dtype) * [1e-30, 1e30]
    system = System(world, a, f"method={method} precond=jacobi restart=11", values)
    system.solver.set_monitor(lambda *event: heard.append(event))
    system.solve()
    for column in range(2):
        report = system.solver.column_report(column)
        iterations, residuals = zip(
            *(event[1:] for event in heard if event[0] == column), strict=True
        )
        assert iterations == tuple(range(report["iterations"] + 1))
        assert residuals[0] == 1
        assert residuals[-1] == pytest.approx(report["relative_residual"], rel=1e-3)


@pytest.mark.sweep(ranks=[1, 3])
@each(method=METHODS, at=[0, 3])
def test_one_ranks_monitor_interrupts_them_all(world, method, at):
    """What is left is the iterate that was reached, and later columns are not begun."""
    settings = f"method={method} precond=jacobi columns_together=1"
    system = System(world, tridiagonal(300), settings, random_values((300, 2), np.float64))
    if world.rank == world.ranks - 1:
        system.solver.set_monitor(lambda _, iteration, __: iteration == at)
    x, report = system.solve()
    steps_at_once = 15 if world.ranks == 1 and world.backend.name != "cpu" else 1
    assert report["reason"] == system.solver.column_report(1)["reason"] == "interrupted"
    assert at <= report["iterations"] <= at + steps_at_once and not x[:, 1].any()
    system.solver.set_monitor(None)
    system.solver.configure(f"max_iterations={report['iterations']}")
    limited, report = system.solve()
    assert report["reason"] == "limit" and limited[:, 0] == pytest.approx(x[:, 0], rel=1e-12)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_wish_to_stop_outlives_its_column(world):
    values = np.column_stack([np.zeros(50), np.ones(50)])
    system = System(world, tridiagonal(50), "", values)
    system.solver.set_monitor(lambda column, *_: column == 0)
    assert system.solve()[1]["reason"] == "interrupted"
    assert system.solver.column_report(0)["converged"]


@pytest.mark.sweep(ranks=[1, 2])
def test_each_column_has_its_own_status(world):
    values = np.column_stack([np.zeros(9), np.arange(9.0), np.full(9, np.nan), np.ones(9)])
    system = System(world, tridiagonal(9), "method=cg precond=none max_iterations=6", values)
    system.solve()
    reports = [system.solver.column_report(column) for column in range(4)]
    expected = [("converged", 0), ("limit", 6), ("non-finite", 0), ("converged", 5)]
    assert [(report["reason"], report["iterations"]) for report in reports] == expected
    for column in (-1, 4):
        with refused():
            system.solver.column_report(column)


def floating(size):
    a = tridiagonal(size)
    a[0, 0] = a[-1, -1] = 1
    return a


@pytest.mark.sweep(ranks=[1, 2])
@each(method=(*METHODS, "auto"), precond=PRECONDITIONERS)
def test_case_28_a_constant_null_space(world, method, precond):
    settings = f"method={method} precond={precond} method.damping=0.4"
    for b, inconsistent in ([1, 0, 0, -1], "report"), ([2, 1, 1, 0], "project"):
        system = System(world, floating(4), settings, np.array(b, float))
        system.solver.set_null_space(system.vector(np.ones(4)))
        if inconsistent == "project":
            x, report = system.solve()
            assert (report["reason"], report["iterations"]) == ("inconsistent", 0)
            assert not x.any() and "inconsistent=project" in report["advice"]
        system.solver.configure(f"inconsistent={inconsistent}")
        x, report = system.solve()
        assert report["converged"] and x == pytest.approx([1.5, 0.5, -0.5, -1.5])


@pytest.mark.sweep(ranks=[1, 2])
def test_case_28_on_a_grid(world):
    b, lines = np.zeros((64, 64)), np.arange(64 * 64) // 64
    b[0], b[-1] = 1, -1
    system = System(world, sp.csr_array(sp.kronsum(floating(64), floating(64))), "", b.ravel())
    system.solver.set_null_space(system.vector(np.ones(64 * 64)))
    x, report = system.solve()
    assert report["converged"] and x == pytest.approx(31.5 - lines, abs=1e-4)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 3], scalar=DOUBLES)
def test_two_null_spaces_give_the_pseudoinverse(world, scalar):
    """The preconditioner, from a tiny shift, blows up the null vectors."""
    p = np.eye(12) + random_values((12, 12), scalar) / 8
    a = p @ np.diag([0, 0, *range(1, 11)]) @ np.linalg.inv(p)
    system = System(world, sp.csr_array(a), "method=gmres precond=none inconsistent=project")
    right, left = p[:, :2], np.linalg.inv(p).conj().T[:, :2]
    system.solver.set_null_space(system.vector(right), system.vector(left))
    for preconditioner in (None, world.matrix(np.linalg.inv(a + 1e-6 * np.eye(12))).operator):
        system.solver.set_preconditioner(preconditioner)
        x, report = system.solve()
        assert report["converged"]
        assert x == pytest.approx(np.linalg.pinv(a, 1e-10) @ system.values, abs=1e-6)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_slightly_inconsistent_system_still_converges(world):
    b = np.sin(np.arange(200.0))
    b -= b.mean()
    b += 0.99e-4 * np.linalg.norm(b) / np.sqrt(200)
    system = System(world, floating(200), "method=minres precond=none rtol=1e-4", b)
    system.solver.set_null_space(system.vector(np.ones(200)))
    assert_solves(system.a, b, *system.solve(), rtol=1e-4)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_bad_null_space_is_refused_and_the_old_one_kept(world):
    system = System(world, floating(6), "", np.ones(6))
    ones = system.vector(np.ones(6))
    system.solver.set_null_space(ones)
    for values in (np.zeros(6), np.full(6, np.nan), np.ones((6, 2))):
        with refused("column"):
            system.solver.set_null_space(system.vector(values))
    with refused():
        system.solver.set_null_space(world.vector(world.layout(7), np.ones(7)))
    with refused():
        system.solver.set_null_space(None, ones)
    if world.ranks > 1:
        with refused("columns"):
            system.solver.set_null_space(ones if world.rank else None)
    assert "left null space" in system.solve()[1]["advice"]
    system.solver.set_null_space(None)
    assert "Every row sums to zero" in system.solve()[1]["advice"]
