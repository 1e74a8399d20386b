"""Ranks that share a GPU leave their solves to one of them, and the caller sees no difference."""

import json
import os
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla

import spargo
import test_coupled
from spargo._handles import Solver
from support.coupled import check_answer, flow, solver_of
from support.elliptic import convection, elasticity, poisson, rough
from support.launch import CHECKING, SPARGO
from support.life_cycle import fail_each_allocation
from support.public import applied, attempt, context_of, joined, matrix_of, share, solver_for
from support.solving import COUPLED, assert_solves, each
from support.structures import canonical
from support.world import PARTITIONS, SCALARS, random_values, refused

SEVERAL = [(2, 3, 4)]


def pooled(world):
    return world.having(pool_ranks="yes")


def on_one_device():
    return mock.patch.dict(os.environ, SPARGO_CHECKING_DEVICES="1")


def without_times(report):
    return {key: value for key, value in report.items() if "seconds" not in key and key != "bytes"}


@pytest.mark.sweep(ranks=[2, 4])
def test_only_ranks_that_share_a_gpu_pool_unasked(world):
    report = world.having(pool_ranks="auto").report
    sharers = [int(rank) for rank in report["shared_with"].split(",") if rank]
    assert report["solves_on"] == min([world.rank, *sharers])
    assert world.report["solves_on"] == world.rank
    with refused("pool_ranks cannot change"):
        world.context.configure("pool_ranks=yes")


@pytest.mark.kernels
@pytest.mark.sweep(ranks=SEVERAL, scalar=SCALARS, partition=PARTITIONS)
def test_the_leaders_have_the_whole_matrix_also_after_new_values(world, scalar, partition):
    world = pooled(world)
    a = sp.random_array((150, 150), density=0.1, rng=1, format="csr") + sp.eye_array(150)
    a = canonical(a).astype(scalar)
    b = random_values((150, 2), scalar)
    matrix = world.matrix(a, partition=partition)
    solver = Solver.create(matrix.operator, "method=gmres precond=jacobi")
    for seed in (1, 2):
        a.data = random_values(a.nnz, scalar, seed)
        a.setdiag(20)
        world.assemble(matrix, a)
        x = world.vector(matrix.columns, 0 * b)
        report = world.outcome(solver, world.vector(matrix.rows, b), x)
        assert report["setups"] == seed
        for column, ours in enumerate(world.gather(x).T):
            assert_solves(a, b[:, column], ours, dict(solver.column_report(column)))


@pytest.mark.sweep(ranks=SEVERAL)
def test_one_pool_gives_the_bits_and_the_reports_of_one_rank(world):
    a, points = elasticity(11, 5, 4)
    b, settings = np.ones(a.shape[0]), {"precond": "amg", "precond_coarse_size": 20}
    nodes = share(world, np.arange(len(points)))
    rows = slice(3 * nodes[0], 3 * nodes[-1] + 3)
    with on_one_device():
        context = context_of(pooled(world))
        alone = spargo.Context(backend=world.backend.setting, threads=1)
    ours = spargo.Solver(a[rows], context=context, coordinates=points[nodes], **settings)
    theirs = spargo.Solver(a, context=alone, coordinates=points, **settings)
    assert np.array_equal(joined(world, ours.solve(b[rows])), theirs.solve(b))
    assert without_times(ours.report) == without_times(theirs.report)
    assert list(map(without_times, ours.parts)) == list(map(without_times, theirs.parts))
    for level, which in ((0, "prolongator"), (1, "matrix"), (1, "restrictor")):
        whole = joined(world, ours.level(level, which).to_scipy())
        assert (whole != theirs.level(level, which).to_scipy()).nnz == 0
    with refused("no multigrid level 30"):
        ours.level(30)


@pytest.mark.sweep(ranks=SEVERAL, scalar=[np.float64, np.complex64])
def test_coupled_systems_keep_their_hints_and_adjoints(world, scalar):
    test_coupled.test_each_solves_in_each_type_and_has_its_adjoint(pooled(world), scalar)


@pytest.mark.sweep(ranks=[3], kind=COUPLED)
def test_a_rank_may_own_nothing(world, kind):
    test_coupled.test_rows_may_be_dealt_out_in_any_way(pooled(world), kind)


@pytest.mark.sweep(ranks=[4], devices=lambda backend: ["in order", "dealt"] * (backend == CHECKING))
def test_a_schur_complement_follows_however_the_ranks_share_gpus(world, devices):
    device = world.rank // 2 if devices == "in order" else world.rank % 2
    system = flow(4)
    world = world.having(pool_ranks="auto", device=device)
    solver = solver_of(world, system, precond="schur", schur_complement=system.pressure_mass)
    check_answer(system, attempt(world, solver, system.b)[0], 1e-6)
    x, report = world.solve(a := rough(9, 8), b := np.ones(72), "precond=amg")
    assert_solves(a, b, x, report)


@pytest.mark.sweep(ranks=SEVERAL)
def test_null_spaces_guesses_and_a_matrix_for_the_preconditioner_follow(world):
    world = pooled(world)
    weights = 1 + np.arange(80) % 3
    a = canonical(sp.diags_array(1.0 * weights) @ poisson(10, 8, fixed=False))
    exact = random_values(80, np.float64)
    exact -= exact.mean()
    spaces = {"null_space": np.ones(80), "left_null_space": 1 / weights}
    solver = solver_for(
        world,
        a,
        preconditioner_matrix=share(world, canonical(a + sp.eye_array(80) / 100)),
        **{name: share(world, vector) for name, vector in spaces.items()},
    )
    x, report = attempt(world, solver, a @ exact)
    assert abs(x - exact).max() < 1e-6
    solver.solve(share(world, a @ exact), share(world, exact))
    assert solver.report["iterations"] == 0 < report["iterations"]
    assert attempt(world, solver, np.ones(80))[1]["reason"] == "inconsistent"


@pytest.mark.sweep(ranks=SEVERAL)
def test_every_rank_hears_each_iteration_and_any_can_stop_the_solve(world):
    world, heard = pooled(world), []
    solver = solver_for(world, poisson(40, 40), precond="jacobi")

    def monitor(*call):
        heard.append(call)
        return call[1] == 5 and world.rank == world.ranks - 1

    with pytest.raises(spargo.NotConverged, match="interrupted") as caught:
        solver.solve(share(world, np.ones(1600)), monitor=monitor)
    assert [call[1] for call in world.agreed(heard)] == list(range(len(heard)))
    assert 5 <= caught.value.report["iterations"] == len(heard) - 1 < 30


@pytest.mark.sweep(ranks=[2, 3])
def test_an_error_reads_as_on_one_rank_and_the_solver_survives(world):
    a = poisson(6, 5)
    flawed = a.copy()
    flawed[29, 29] = 0
    with on_one_device():
        solver = solver_for(pooled(world), flawed, precond="jacobi")
    with refused(r"diagonal entry in row 29\b(?!.*on rank)"):
        solver.set_up()
    solver.matrix.update(share(world, a))
    assert_solves(a, np.ones(30), *attempt(world, solver, np.ones(30)))


@pytest.mark.sweep(ranks=[2])
def test_a_refused_solve_leaves_nothing_of_the_last_ones_report(world):
    world = pooled(world)
    matrix = world.matrix(poisson(6, 5))
    solver = Solver.create(matrix.operator)
    solver.solve(*(world.vector(matrix.rows, np.ones((30, 3))) for _ in "bx"))
    matrix.insert_triplets(1, np.zeros(1, int), np.zeros(1, int), np.ones(1))
    with refused("assemble"):
        solver.solve(*matrix.create_vectors())
    world.assemble(matrix, poisson(6, 5))
    solver.set_up()
    assert not solver.report["converged"] and solver.report["iterations"] == 0


@pytest.mark.sweep(ranks=SEVERAL)
@each(inner=["a function", "a solver"])
def test_a_preconditioner_of_the_callers_still_works(world, inner):
    world, a, b = pooled(world), convection(12, 10), np.ones(120)
    matrix, diagonal = matrix_of(world, a), share(world, a.diagonal())
    given = sla.LinearOperator((len(diagonal),) * 2, lambda r: r.ravel() / diagonal, dtype=float)
    if inner == "a solver":
        given = spargo.Solver(matrix, precond="amg", rtol=1e-2)
    assert_solves(a, b, *attempt(world, spargo.Solver(matrix, M=given), b))


@pytest.mark.sweep(ranks=[2])
def test_the_callers_matrix_takes_its_format_at_its_first_product(world):
    a, x = poisson(60, 60), random_values((3600, 1), np.float64)
    with on_one_device():
        matrix = matrix_of(pooled(world), a)
    assert matrix.report["format"] == "csr" and "first product" in matrix.report["format_reason"]
    assert applied(world, matrix, x) == pytest.approx(a @ x)
    usual = matrix_of(world, a).report
    assert matrix.report["format"] == usual["format"]
    assert "first product" not in matrix.report["format_reason"]


@pytest.mark.large
@pytest.mark.sweep(ranks=[3])
def test_more_than_the_window_holds_passes_in_turns(world):
    a = canonical(poisson(300, 300) + sp.eye_array(90000))
    b = random_values(90000, np.float64)
    assert_solves(a, b, *pooled(world).solve(a, b, "precond=jacobi"))


@pytest.mark.sweep(ranks=[(2, 3)], failing=["leader", "member"])
def test_any_allocation_may_fail(world, failing):
    world, a = pooled(world), rough(5, 4)
    matrix = world.matrix(a, partition="listed")
    x, b = matrix.create_vectors()
    b.fill(1)

    def work():
        solver = Solver.create(matrix.operator, "precond=jacobi method=cg")
        solver.set_near_null_space(b)
        solver.solve(b, x)

    rank = 0 if failing == "leader" else world.ranks - 1
    fail_each_allocation(world, work, failing_rank=rank)
    assert abs(a @ world.gather(x) - 1).max() < 1e-6


def test_the_command_pools_unasked_and_takes_the_iterations_of_one_rank():
    words = (SPARGO, "solve", "--problem", "diffusion3d:20", "--precond", "amg", "--json")
    env = {"SPARGO_CHECKING_DEVICES": "1"}
    alone, shared = (
        json.loads(CHECKING.run(*words, "--profile", ranks=ranks, env=env).stdout)
        for ranks in (1, 3)
    )
    for key in ("iterations", "relative_residual", "levels", "format"):
        assert shared[key] == alone[key]
