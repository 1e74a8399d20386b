"""Systems and faults that multigrid codes are known to get wrong."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla

from spargo._handles import Layout, Matrix, Solver, Vector
from support.elliptic import poisson, rough
from support.life_cycle import fail_each_allocation
from support.public import attempt, joined, share, solver_for
from support.solving import METHODS, assert_solves, each
from support.structures import canonical, tridiagonal
from support.sweep import InTurn
from support.world import choices_of, refused


@pytest.mark.sweep(ranks=[4], repeats=InTurn([1, 60]))
@each(method=METHODS)
def test_case_1_empty_ranks(world, repeats, method):
    size = 4 * repeats
    layout = Layout.from_count(world.context, repeats * [0, 3, 0, 1][world.rank])
    matrix = Matrix.create(layout, layout, np.float64)
    world.assemble(matrix, tridiagonal(size))
    x, b = matrix.create_vectors()
    b.fill(1)
    solver = Solver.create(matrix.operator, f"method={method} precond=amg")
    assert world.outcome(solver, b, x)["converged"]
    place = np.arange(1, size + 1)
    assert world.gather(x).ravel() == pytest.approx(place * place[::-1] / 2)


@pytest.mark.sweep(ranks=[1, 2])
def test_case_20_no_stored_diagonal(world):
    with refused(r"row 0\b"):
        world.solve(sp.csr_array([[0.0, 1], [1, 0]]), [1, 2], "method=gmres precond=amg")


@pytest.mark.sweep(ranks=[1, 2])
def test_case_23_penalty_rows(world):
    a, b = poisson(60, 60).tolil(), np.ones(3600)
    rows = np.r_[:60, 1000:1010]
    a[rows, rows], b[rows] = 1e30, 2e30
    x, report = world.solve(canonical(a), b, "method=cg precond=amg")
    assert report["converged"] and report["iterations"] <= 20
    assert x == pytest.approx(sp.linalg.spsolve(canonical(a), b), rel=1e-3)


@pytest.mark.sweep(ranks=[1, 2], value=[np.nan, np.inf])
@each(place=[(700, 700), (700, 701)])
def test_case_26_a_nan_in_the_matrix(world, value, place):
    a = poisson(30, 30)
    a[place] = value
    x, report = world.solve(a, np.ones(900), "method=cg precond=amg")
    assert report["reason"] == "non-finite" and np.isfinite(x).all()


@pytest.mark.sweep(
    ranks=[1, 3], cycle=choices_of("precond.cycle"), precision=choices_of("precond.precision")
)
def test_case_28_singular(world, cycle, precision):
    def solve(a, b, settings=""):
        matrix = world.matrix(a)
        settings += f" precond=amg precond.cycle={cycle} precond.precision={precision}"
        solver, x = Solver.create(matrix.operator, settings), Vector.create(matrix.rows, a.dtype)
        solver.set_null_space(world.vector(matrix.rows, np.ones(len(b))))
        report = world.outcome(solver, world.vector(matrix.rows, b, a.dtype), x)
        return world.gather(x).ravel(), report

    line, answer = poisson(4, fixed=False), pytest.approx([1.5, 0.5, -0.5, -1.5])
    assert solve(line, [1, 0, 0, -1])[0] == answer
    assert solve(line, [2, 1, 1, 0])[1]["reason"] == "inconsistent"
    assert solve(line, [2, 1, 1, 0], "inconsistent=project")[0] == answer
    x, report = solve(poisson(64, 64, fixed=False), np.repeat([1, *[0] * 62, -1], 64))
    assert report["converged"] and report["iterations"] <= 20
    assert x == pytest.approx(np.repeat(31.5 - np.arange(64), 64), abs=1e-5)


@pytest.mark.sweep(ranks=[1, 3], way=["operator", "after a solve", "method=none"])
@each(precision=["auto", "matrix"], hint=["constants", "declared", "singular"])
def test_a_singular_preconditioner_applied_alone_is_bounded(world, way, precision, hint):
    a = poisson(40, 40, fixed=False)
    scales = np.ones(1600) if hint == "constants" else np.linspace(1, 1.0001, 1600)
    a, null = canonical(sp.diags_array(scales) @ a @ sp.diags_array(scales)), 1 / scales
    settings = {"precond": "amg", "precond_precision": precision}
    if hint == "declared":
        settings["null_space"] = share(world, null)
    if hint == "singular":
        settings["precond_singular"] = True
    solver = solver_for(world, a, method="none" if way == "method=none" else "cg", **settings)
    b = a @ np.random.default_rng(0).standard_normal(1600)
    if way == "after a solve":
        assert attempt(world, solver, b)[1]["converged"]
        assert ("precond.coarse=none" in solver.report["chosen"]) == (hint == "singular")

    def precondition(r):
        apply = solver.solve if way == "method=none" else solver.preconditioner.matvec
        return joined(world, apply(share(world, r)))

    least_eigenvalue = (np.pi / 40) ** 2
    assert np.linalg.norm(precondition(null)) < 10 / least_eigenvalue * np.linalg.norm(null)
    inverse = sla.LinearOperator(a.shape, precondition, dtype=float)
    x, failed = sla.cg(a, b, rtol=1e-8, maxiter=20, M=inverse)
    assert not failed and np.linalg.norm(b - a @ x) <= 2e-8 * np.linalg.norm(b)


@pytest.mark.sweep(ranks=[1])
def test_a_coarse_solver_that_was_named_stays_when_applied_alone(world):
    solver = solver_for(world, poisson(40, 40, fixed=False), precond="amg", precond_coarse="sgs")
    solver.preconditioner.matvec(np.ones(1600))
    assert "precond.coarse=sgs" in solver.report["chosen"]


def half_identity(pattern):
    a = poisson(30, 30, 30)
    kept = {"first": np.arange(27000) >= 13500, "alternate": np.arange(27000) % 2 > 0}[pattern]
    return canonical(sp.diags_array(1.0 * kept) @ a + sp.diags_array(1.0 * ~kept))


@pytest.mark.sweep(ranks=[1, 2], rows=["all", "first", "alternate"])
def test_case_29_identity_rows(world, rows):
    a = canonical(sp.eye_array(200_000)) if rows == "all" else half_identity(rows)
    b, context = np.ones(a.shape[0]), world.new_context()
    x, report = world.solve(a, b, "precond=amg", context=context)
    assert_solves(a, b, x, report)
    assert report["iterations"] <= 20 and context.report["peak_bytes"] < 700 * len(b)


@pytest.mark.sweep(ranks=[1, 2])
def test_case_30_the_same_bits_every_time(world, full):
    a, answers = rough(*[64 if full else 24] * 3), set()
    for poison in ("no", "yes"):
        matrix = world.matrix(a, context=world.new_context(f"poison={poison}"))
        x, b = matrix.create_vectors()
        b.fill(1)
        for _ in range(5 if full else 2):
            report = world.outcome(Solver.create(matrix.operator, "precond=amg"), b, x)
            assert report["converged"]
            answers.add((report["iterations"], world.gather(x).tobytes()))
    assert len(answers) == 1


@pytest.mark.sweep(ranks=[(1, 2)], method=["cg", "bicgstab", "gmres"])
def test_case_31_scales_beyond_single_precision(world, method):
    a, b, settings = poisson(20, 20, 20), np.ones(8000), f"method={method} precond=amg"
    usual = world.solve(a, b, settings)[1]["iterations"]
    for scale in (2.0**200, 2.0**-200):
        for left, right in ((scale, 1), (scale, scale), (1, scale)):
            x, report = world.solve(left * a, right * b, settings)
            assert_solves(left * a, right * b, x, report)
            assert abs(report["iterations"] - usual) <= 1


@pytest.mark.sweep(ranks=[1, 2], size=[4, 400], reuse=choices_of("reuse"))
def test_case_32_new_values_are_noticed(world, size, reuse):
    matrix, place = world.matrix(tridiagonal(size)), np.arange(1, size + 1)
    x, b = matrix.create_vectors()
    b.fill(1)
    solver = Solver.create(matrix.operator, f"precond=amg reuse={reuse}")
    for factor in (1, 2):
        world.assemble(matrix, factor * tridiagonal(size))
        solver.solve(b, x)
        assert factor * world.gather(x).ravel() == pytest.approx(place * place[::-1] / 2)


@pytest.mark.sweep(ranks=[1, 2])
def test_case_33_rounds_leak_nothing(world, full):
    matrix, states = world.matrix(poisson(12, 12)), set()
    x, b = matrix.create_vectors()
    b.fill(1)
    for _ in range(1000 if full and world.ranks == 1 else 10):
        solver = Solver.create(matrix.operator, "precond=amg")
        solver.set_up()
        once = world.bytes_held()
        solver.set_up()
        assert world.bytes_held() == once
        solver.solve(b, x)
        solver.destroy()
        states.add(world.bytes_held())
    assert len(states) == 1


VARIANTS = ["plain", "modes", "refresh"]


def shares_on(backend):
    """The allocations are dealt among short tests. Ranks that share a GPU take turns at it."""
    return range(32 if backend.name == "cuda" else 8)


def usual_shares(backend):
    return shares_on(backend)[: None if backend.name == "cpu" else 1]


def other_shares(backend):
    return shares_on(backend)[len(usual_shares(backend)) :]


def check_failing_allocations(world, variant, share, shares):
    matrix = world.matrix(poisson(12, 12))
    x, b = matrix.create_vectors()
    b.fill(1)
    points = world.vector(world.layout(72), np.indices((12, 6)).reshape(2, -1).T, np.float64)
    settings = "precond.cycle=k precond.smoother=sgs" if variant == "modes" else ""

    def work():
        solver = Solver.create(matrix.operator, f"precond=amg {settings}")
        if variant == "modes":
            solver.set_coordinates(points)
        if variant == "refresh":
            solver.set_up()
            matrix.call("borrow")
            matrix.call("give_back")
        solver.solve(b, x)

    work()  # so that the matrix has its halo buffers
    fail_each_allocation(world, work, 1 + share, shares)


@pytest.mark.sweep(variant=VARIANTS)
def test_case_34_allocations_fail_on_one_rank(world, variant):
    check_failing_allocations(world, variant, 0, 32 if world.backend.name == "cuda" else 1)


@pytest.mark.sweep(ranks=[2], variant=InTurn(VARIANTS), share=usual_shares)
def test_case_34_allocations_fail(world, variant, share):
    check_failing_allocations(world, variant, share, len(shares_on(world.backend)))


@pytest.mark.full
@pytest.mark.sweep(ranks=[2], variant=VARIANTS, share=other_shares)
def test_case_34_the_other_allocations_fail(world, variant, share):
    check_failing_allocations(world, variant, share, len(shares_on(world.backend)))
