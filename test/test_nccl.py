"""Iterations whose halos and sums are queued on the stream. The checking plugin acts NCCL out."""

import os
from unittest import mock

import numpy as np
import pytest

import spargo
import test_coupled
from spargo import Status
from support.elliptic import poisson, rough
from support.launch import BUILD, CHECKING, CPU, SPARGO
from support.public import share, solver_for
from support.solving import METHODS, assert_solves, each, naming, system_for
from support.world import SCALARS, random_values, refused


def on_gpus(*ranks):
    return lambda backend: [] if backend == CPU else [ranks]


def acted_out(*ranks):
    return lambda backend: [ranks] * (backend == CHECKING)


def queued(world, **options):
    world = world.having(halo_transport="nccl", **options)
    assert world.report["halo_transport"] == "nccl"
    return world


@pytest.mark.sweep(ranks=on_gpus(2, 3), scalar=SCALARS)
def test_each_method_solves_as_over_mpi_and_repeats_its_bits(world, scalar):
    over_nccl = queued(world)
    for method in METHODS:
        a = system_for(method, scalar)
        b, settings = random_values(a.shape[0], scalar), naming(method, "jacobi")
        x, report = over_nccl.solve(a, b, settings, partition="uneven")
        assert_solves(a, b, x, report)
        assert np.array_equal(x, over_nccl.solve(a, b, settings, partition="uneven")[0])
        usual = world.solve(a, b, settings, partition="uneven")[1]["iterations"]
        assert abs(report["iterations"] - usual) <= 2 + usual // 10


@pytest.mark.sweep(ranks=on_gpus(2, 3), partition=["even", "listed"])
@each(precond=["amg cycle=v", "amg cycle=k", "schwarz", "fsai", "ic"])
def test_preconditioners_are_replayed_too(world, partition, precond):
    a, b = rough(24, 20), np.ones(480)
    settings = f"precond={precond.replace(' ', ' precond.')} precond.coarse_size=10"
    x, report = queued(world).solve(a, b, settings, partition=partition)
    assert_solves(a, b, x, report)
    usual = world.solve(a, b, settings, partition=partition)[1]["iterations"]
    assert abs(report["iterations"] - usual) <= 1


@pytest.mark.sweep(ranks=on_gpus(2, 3))
def test_coupled_systems_take_new_values(world):
    test_coupled.test_a_time_loop_stays_right(queued(world), "auto")


@pytest.mark.sweep(ranks=acted_out(3, 4))
def test_the_leaders_of_pools_use_nccl(world):
    a, b = rough(24, 20), np.ones(480)
    world = world.having(halo_transport="nccl", pool_ranks="auto")
    assert_solves(a, b, *world.solve(a, b, "precond=amg precond.coarse_size=10"))
    assert (world.report["halo_transport"] == "nccl") == (world.report["solves_on"] == world.rank)


@pytest.mark.sweep(ranks=on_gpus(2, 3))
def test_one_ranks_monitor_stops_all(world):
    solver = solver_for(queued(world), poisson(40, 40), precond="jacobi")
    with pytest.raises(spargo.NotConverged, match="interrupted") as caught:
        solver.solve(
            share(world, np.ones(1600)), monitor=lambda _, i, __: i == 5 and world.rank == 1
        )
    assert 5 <= world.agreed(caught.value.report["iterations"]) <= 32


@pytest.mark.parametrize("launch", [1, 3])
def test_a_launch_that_fails_on_one_rank_ends_the_solve_on_all(launch):
    fails = (
        f'[ $OMPI_COMM_WORLD_RANK = 1 ] && export SPARGO_CHECKING_FAILED_LAUNCH={launch}; exec "$@"'
    )
    flags = "--problem poisson2d:60 --precond jacobi --set halo_transport=nccl --set pool_ranks=no"
    result = CHECKING.run(
        "sh", "-c", fails, "sh", SPARGO, "solve", *flags.split(), ranks=3, status=3
    )
    assert "made to fail" in result.stderr and "on rank 1" in result.stderr


@pytest.mark.sweep(ranks=acted_out(2))
def test_naming_nccl_where_one_rank_lacks_it_is_an_error_on_all(world):
    lacks = mock.patch.dict(os.environ, SPARGO_CHECKING_NO_NCCL=str(world.rank))
    with lacks, refused("cannot start NCCL.*libnccl", Status.UNSUPPORTED):
        queued(world)


@pytest.mark.sweep(ranks=lambda backend: [2] * (backend == CPU))
def test_nccl_needs_a_gpu(world):
    with refused("needs a GPU", Status.UNSUPPORTED):
        queued(world)


@pytest.mark.large
@pytest.mark.sweep(ranks=acted_out(2), is_installed=[True, False])
def test_auto_moves_to_nccl_once_the_waits_have_cost_its_start(world, is_installed):
    world = world.having()
    a, b = poisson(20, 20), np.ones(400)
    with mock.patch.dict(os.environ, SPARGO_CHECKING_NO_NCCL=str(int(not is_installed))):
        assert_solves(a, b, *world.solve(a, b, "precond=jacobi"))
        assert world.report["halo_transport"] == "host staging"
        world.solve(
            a, b, naming("richardson", "none") + " method.damping=1e-6 max_iterations=16000"
        )
        assert_solves(a, b, *world.solve(a, b, "precond=jacobi"))
    assert world.report["halo_transport"] == ("nccl" if is_installed else "host staging")
    assert ("waited" if is_installed else "libnccl") in world.report["halo_transport_reason"]


def test_the_host_waits_for_nothing_in_an_iteration():
    result = CHECKING.run(BUILD / "test/reductions", "backend=cuda halo_transport=nccl", ranks=2)
    assert result.stdout == "passed\n" * 2


@pytest.mark.sweep(ranks=on_gpus(1), transport=["nccl", "staging"])
@each(precond=["jacobi", "amg"])
def test_a_rank_that_is_its_own_neighbour_solves_alike(world, transport, precond):
    a, b = rough(24, 20), np.ones(480)
    settings = f"precond={precond}"
    usual_x, usual = world.solve(a, b, settings)
    x, report = world.having(own_neighbour="yes", halo_transport=transport).solve(a, b, settings)
    assert report["iterations"] == usual["iterations"]
    np.testing.assert_allclose(x, usual_x, rtol=1e-6)


@pytest.mark.sweep(ranks=on_gpus(2))
def test_halo_buffers_stay_while_a_graph_holds_them(world):
    a, b = rough(24, 20), np.ones(480)
    solver = solver_for(queued(world, free_halo_buffers="yes"), a, precond="jacobi")
    first = solver.solve(share(world, b))
    assert np.array_equal(solver.solve(share(world, b)), first)
