"""Right-hand sides that are solved together end as each would alone."""

import os
from unittest import mock

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg as sla

import spargo
from spargo._handles import Solver, Vector
from spargo._library import call
from spargo._reports import Report
from support import structures
from support.elliptic import checkerboard, finite_volumes, poisson, rough
from support.launch import BUILD, CHECKING, CPU, SPARGO
from support.life_cycle import fail_each_allocation
from support.products import OWN_FORMATS
from support.public import joined, share, solver_for
from support.solving import HAS_DIRECT, assert_solves, each, system_for
from support.structures import canonical
from support.sweep import ONE_AND_SEVERAL, InTurn
from support.world import PARTITIONS, SCALARS, random_values, widened

AMG = "precond=amg precond.coarse_size=10"


def solved(world, a, b, settings, guess=None, partition="even", monitor=None, format="auto"):
    """x, the report, and each column's."""
    matrix = world.matrix(a, f"format={format}", partition)
    solver = Solver.create(matrix.operator, settings + " guess=given" * (guess is not None))
    solver.set_monitor(monitor)
    x = world.vector(matrix.columns, np.zeros(b.shape) if guess is None else guess, a.dtype)
    report = world.outcome(solver, world.vector(matrix.rows, b, a.dtype), x)
    return world.gather(x), report, [dict(solver.column_report(k)) for k in range(b.shape[1])]


def uneven_columns(a, count):
    """They differ in size, and in the iterations that they need."""
    b = random_values((a.shape[0], count), a.dtype.type)
    b[:, 1] = a @ np.ones(a.shape[0]) * 1e6
    b[:, -1] = np.arange(a.shape[0]) == 3
    return b


def assert_ends_as_alone(world, a, b, settings, **options):
    x, report, columns = solved(world, a, b, settings, **options)
    alone_x, alone, alone_columns = solved(world, a, b, settings + " columns_together=1", **options)
    assert alone["columns_together"] == 1 < report["columns_together"]
    assert [each["reason"] for each in columns] == [each["reason"] for each in alone_columns]
    for ours, usual in zip(columns, alone_columns, strict=True):
        assert abs(ours["iterations"] - usual["iterations"]) <= 2 + usual["iterations"] // 4
    tolerance = 100 * np.finfo(a.dtype).eps ** 0.55 * np.linalg.norm(alone_x, axis=0)
    assert np.all(np.linalg.norm(x - alone_x, axis=0) <= tolerance)
    return x, report, columns


def assert_all_solved(a, b, x, columns):
    exact = sla.splu(sp.csc_array(widened(a))).solve(widened(b))
    errors = np.linalg.norm(x - exact, axis=0) / np.linalg.norm(exact, axis=0)
    assert max(errors) <= 100 * np.finfo(a.dtype).eps ** 0.55
    for k, column in enumerate(columns):
        assert_solves(a, b[:, k], x[:, k], column)


# Of columns: some fit one block, and some need two.
COUNTS = {"none": 7, "jacobi": 9, "amg": 6, "fsai": 8, "ilu": 6, "chebyshev": 12, "schwarz": 10}


@pytest.mark.kernels
@pytest.mark.sweep(ranks=ONE_AND_SEVERAL, scalar=SCALARS, method=["cg", "fcg", "bicgstab"])
@each(precond=COUNTS)
def test_each_method_and_preconditioner(world, scalar, method, precond):
    a = system_for(method, scalar)
    b = uneven_columns(a, COUNTS[precond])
    settings = f"method={method} precond={precond} precond.coarse_size=10"
    partition = PARTITIONS[COUNTS[precond] % len(PARTITIONS)]
    x, _, columns = assert_ends_as_alone(world, a, b, settings, partition=partition)
    assert_all_solved(a, b, x, columns)


CYCLES = ["cycle=w", "cycle=k", "precision=half", "precision=matrix", "sweeps=1", "coarse=none"]
CYCLES += [f"smoother={kind}" for kind in ("fsai", "sgs", "l1_jacobi", "schwarz")]
CYCLES += ["smoother.precond=ic"] + ["coarse=direct"] * HAS_DIRECT


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, (2, 3)], scalar=InTurn([np.float64, np.complex64]))
@each(cycle=CYCLES)
def test_each_kind_of_cycle(world, scalar, cycle):
    a = rough(37, 31).astype(scalar)
    b = uneven_columns(a, 5)
    x, _, columns = assert_ends_as_alone(world, a, b, f"method=fcg {AMG} precond.{cycle}")
    assert_all_solved(a, b, x, columns)


@pytest.mark.kernels
@pytest.mark.sweep(format=OWN_FORMATS, scalar=SCALARS)
def test_each_format_leaves_finished_columns_alone(world, format, scalar):
    a = structures.diffusion(scalar, grid=(11, 9, 13))
    if format == "repeated_rows":
        a = poisson(11, 9, 13).astype(scalar)
    b = uneven_columns(a, 7)
    b[:, 0] = b[:, 4] = 0
    x, _, columns = assert_ends_as_alone(world, a, b, "method=cg precond=jacobi", format=format)
    kept = [1, 2, 3, 5, 6]
    assert not x[:, [0, 4]].any()
    assert_all_solved(a, b[:, kept], x[:, kept], [columns[k] for k in kept])


@pytest.mark.sweep(ranks=ONE_AND_SEVERAL, method=["cg", "bicgstab"])
def test_a_column_that_fails_spoils_no_other(world, method):
    a = rough(24, 20)
    b, exact = random_values((480, 6), float), random_values((480, 6), float, seed=1)
    b[5, 0], b[:, 2], b[7, 5] = np.nan, 0, np.inf
    guess = np.zeros_like(b)
    guess[:, 3], b[:, 3] = exact[:, 3], a @ exact[:, 3]
    x, report, columns = assert_ends_as_alone(world, a, b, f"method={method} {AMG}", guess=guess)
    assert [each["reason"] for each in columns] == ["non-finite", *["converged"] * 4, "non-finite"]
    assert report["reason"] == "non-finite" and "NaN" in report["advice"]
    assert_all_solved(a, b[:, [1, 3, 4]], x[:, [1, 3, 4]], [columns[k] for k in (1, 3, 4)])
    sound_x = solved(world, a, np.nan_to_num(b, posinf=1), f"method={method} {AMG}", guess)[0]
    assert np.array_equal(x[:, 1:5], sound_x[:, 1:5])


@pytest.mark.sweep(ranks=[(1, 2)])
def test_python_says_which_column_failed(world):
    solver, b = solver_for(world, rough(9, 8)), random_values((72, 3), float)
    b[5, 1] = np.nan
    assert solver.columns == []
    with pytest.raises(spargo.NotConverged):
        solver.solve(share(world, b))
    assert [each["reason"] for each in solver.columns] == ["converged", "non-finite", "converged"]


@pytest.mark.sweep(ranks=ONE_AND_SEVERAL)
def test_each_column_has_its_own_limit(world):
    a = poisson(40)
    vectors = np.linalg.eigh(a.toarray())[1]
    b = np.column_stack([vectors[:, :count].sum(axis=1) for count in (1, 40, 3, 40)])
    settings = "method=cg precond=none max_iterations=9"
    _, report, columns = assert_ends_as_alone(world, a, b, settings)
    ends = [(each["reason"], each["iterations"]) for each in columns]
    assert ends == [("converged", 1), ("limit", 9), ("converged", 3), ("limit", 9)]
    assert report["reason"] == "limit"


@pytest.mark.sweep(ranks=ONE_AND_SEVERAL, inconsistent=InTurn(["report", "project"]))
def test_a_singular_system_judges_each_column(world, inconsistent):
    a, b = poisson(24, 20, fixed=False), random_values((480, 5), float)
    b[:, ::2] -= b[:, ::2].mean(axis=0)
    x, _, columns = assert_ends_as_alone(world, a, b, f"{AMG} inconsistent={inconsistent}")
    exact = np.linalg.pinv(a.toarray(), 1e-10) @ b
    for k, column in enumerate(columns):
        is_refused = k % 2 and inconsistent == "report"
        assert column["reason"] == ("inconsistent" if is_refused else "converged")
        assert x[:, k] == pytest.approx(0 if is_refused else exact[:, k], abs=1e-5)


@pytest.mark.sweep(ranks=[1, 2])
def test_columns_that_need_rounds_in_two_words_or_wider_levels(world):
    a = finite_volumes(checkerboard((32, 32), 4, 1e11))
    b = uneven_columns(a, 4)
    x, report, _ = solved(world, a, b, "precond=amg")
    alone_x, _, _ = solved(world, a, b, "precond=amg columns_together=1")
    assert report["converged"] and report["columns_together"] > 1
    assert max(np.linalg.norm(x - alone_x, axis=0) / np.linalg.norm(alone_x, axis=0)) < 1e-6


@pytest.mark.sweep(ranks=[1, 2])
def test_auto_moves_on_for_the_columns_that_need_it(world):
    """The first column lies in a block that any method solves, and the others in one that CG
    cannot."""
    easy, hard = sp.eye_array(30), poisson(20, 20) - 1.3 * sp.eye_array(400)
    a, b = canonical(sp.block_diag([easy, hard])), random_values((430, 6), float)
    b[30:, [0, 3]] = 0
    heard = [[] for _ in b.T]
    x, report, columns = solved(
        world, a, b, "precond=jacobi", monitor=lambda k, i, _: heard[k].append(i)
    )
    assert_all_solved(a, b, x, columns)
    assert report["method"] != "cg" and "cg+jacobi" in report["tried"]
    for iterations, column in zip(heard, columns, strict=True):
        assert iterations == list(range(column["iterations"] + 1))


@pytest.mark.sweep(ranks=[1, 2], limit=[100, 103])
def test_a_column_keeps_its_best_x_while_auto_moves_on_for_another(world, limit):
    a = canonical(sp.block_diag([poisson(20, 20) - 1.3 * sp.eye_array(400), poisson(60, 60)]))
    b = random_values((4000, 3), float)
    b[400:, 0] = b[:400, 1:] = 0
    x, _, _ = solved(world, a, b, f"precond=jacobi max_iterations={limit}")
    for k in 1, 2:
        first_try = sla.cg(a, b[:, k], maxiter=100)[0]
        residuals = [np.linalg.norm(b[:, k] - a @ each) for each in (x[:, k], first_try)]
        assert residuals[0] <= 1.01 * residuals[1]


@pytest.mark.sweep(ranks=[1, 2])
def test_a_monitor_stops_the_block_and_those_after_it(world):
    a, b, guess = poisson(40, 40), random_values((1600, 16), float), np.full((1600, 16), 1e-3)
    settings = "method=cg precond=jacobi on_failure=last"
    x, _, columns = solved(world, a, b, settings, guess, monitor=lambda k, i, _: (k, i) == (2, 5))
    assert {each["reason"] for each in columns} == {"interrupted"}
    assert all(5 <= each["iterations"] <= 32 for each in columns[:8])
    assert np.array_equal(x[:, 8:], guess[:, 8:])
    for k in range(8):
        exact = sla.cg(a, b[:, k], guess[:, k], rtol=0, maxiter=columns[k]["iterations"])[0]
        assert x[:, k] == pytest.approx(exact, abs=1e-9)


def calls_of_phases(world):
    count = call("profile_collect", world.context)
    phases = (Report(world.context, "profile_get_phase", k) for k in range(count))
    return {phase["phase"]: phase["calls"] for phase in phases}


@pytest.mark.sweep(ranks=[(2, 3)], method=["cg", "bicgstab"])
def test_a_block_takes_the_passes_and_messages_of_one_column(world, method):
    world = world.having(profile="yes")
    matrix = world.matrix(rough(60, 50))

    def more_calls(count):
        b = world.vector(matrix.rows, random_values((3000, count), float))
        solver, calls = Solver.create(matrix.operator, f"method={method} {AMG}"), []
        solver.set_up()
        for iterations in 2, 3:
            solver.configure(f"max_iterations={iterations} on_failure=last")
            call("profile_reset", world.context)
            world.outcome(solver, b, Vector.create(matrix.columns, np.float64, count))
            calls.append(calls_of_phases(world))
        return {
            key: calls[1][key] - calls[0][key] for key in ("product", "halo", "reduce", "cycle")
        }

    assert more_calls(8) == more_calls(1) and min(more_calls(1).values()) > 0


@pytest.mark.sweep(ranks=lambda backend: [] if backend == CPU else [(2, 3)])
def test_a_block_is_replayed_over_nccl(world):
    world, a = world.having(halo_transport="nccl"), rough(24, 20)
    b = uneven_columns(a, 6)
    for settings in "method=cg", "method=bicgstab", "precond.cycle=k":
        x, _, columns = assert_ends_as_alone(world, a, b, f"{AMG} {settings}")
        assert_all_solved(a, b, x, columns)


@pytest.mark.sweep(ranks=[(1, 3)], pool_ranks=["no", "yes"])
def test_blocks_of_any_width_follow_new_values_and_transposes(world, pool_ranks):
    a = structures.diffusion(np.complex128, wind=0.5)
    solver = solver_for(world.having(pool_ranks=pool_ranks), a, precond="amg", method="bicgstab")
    for count, together in (1, 1), (2, 2), (1, 1), (9, 5), (3, 3), (17, 6):
        b = random_values((a.shape[0], count), np.complex128, seed=count)
        for operator, dense in (solver, a.toarray()), (solver.H, a.toarray().conj().T):
            x = joined(world, operator.solve(share(world, b)))
            assert x == pytest.approx(np.linalg.solve(dense, b), abs=1e-6)
            assert solver.report["columns_together"] == together
        if count > 2:
            solver.matrix.update(share(world, a := canonical(a + sp.eye_array(a.shape[0]))))


@pytest.mark.sweep(ranks=[1, 2], mebibytes=lambda backend: [24] if backend == CHECKING else [])
def test_memory_bounds_the_block(world, mebibytes):
    size = 2**15 * world.ranks
    a = structures.tridiagonal(size)
    a.setdiag(4)
    b = random_values((size, 8), float)
    small = {"SPARGO_CHECKING_MEBIBYTES": str(mebibytes)} if world.rank == world.ranks - 1 else {}
    with mock.patch.dict(os.environ, small):
        x, report, columns = solved(world, a, b, "method=cg precond=jacobi")
    assert 1 < report["columns_together"] < 8
    assert_all_solved(a, b, x, columns)


@pytest.mark.sweep(ranks=[(1, 2)])
def test_allocations_fail_as_a_block_is_made(world, full):
    matrix = world.matrix(poisson(9, 8, fixed=False))
    b = world.vector(matrix.rows, random_values((72, 3), float))
    x = Vector.create(matrix.columns, np.float64, 3)
    matrix.multiply(b, x)  # which leaves its halo wide

    def work():
        solver = Solver.create(matrix.operator, f"{AMG} inconsistent=project")
        solver.solve(b, x)

    fail_each_allocation(world, work, stride=3 if full or world.ranks == 1 else 13)


def test_the_sample(backend):
    printed = backend.run(
        BUILD / "samples/load_cases", f"backend={backend.setting}", ranks=2
    ).stdout
    deflections = [float(line.split()[-1]) for line in printed.splitlines()]
    assert deflections == [place * (1000 - place) / 1000 for place in range(100, 1000, 100)]


def test_the_commands_history_keeps_each_column_in_one_piece(tmp_path):
    scipy.io.mmwrite(tmp_path / "b.mtx", random_values((400, 3), float))
    flags = "--problem poisson2d:20 --backend cpu --precond jacobi --rhs b.mtx --history steps.csv"
    CPU.run(SPARGO, "solve", *flags.split(), cwd=tmp_path)
    steps = np.loadtxt(tmp_path / "steps.csv", delimiter=",", skiprows=1)[:, :2].tolist()
    assert steps == sorted(steps) and {column for column, _ in steps} == {0, 1, 2}
