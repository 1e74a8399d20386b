"""Contexts side by side, destruction in any order, leaks, and allocations that fail."""

import contextlib
import itertools

import numpy as np
import pytest

from spargo import Error, Status
from spargo._handles import Context, Matrix, Solver, Transpose, Vector
from spargo._library import API, call, function
from support import structures
from support.life_cycle import SmallSystem, fail_each_allocation
from support.products import check_product, formats
from support.solving import METHODS
from support.sweep import InTurn
from support.world import refused


@pytest.mark.sweep(ranks=[4], destroyed_first=["older", "newer"])
def test_case_3_contexts_on_some_ranks_and_two_at_once(world, destroyed_first):
    half = world.communicator.Split(world.rank % 2)
    systems = []
    if world.rank % 2:
        systems.append(SmallSystem(world, Context.create(half, world.settings)))
        report = systems[0].context.report
        assert (report["rank"], report["ranks"]) == (world.rank // 2, 2)
        systems[0].solve()
    half.Free()  # the context has its own duplicate
    systems.append(SmallSystem(world, world.new_context()))
    for system in systems:
        system.solve()
    if destroyed_first == "newer":
        systems.reverse()
    if len(systems) == 2 or destroyed_first == "newer":
        systems.pop(0).destroy()
    for system in systems:
        system.solve()
        system.destroy()


@pytest.mark.sweep(ranks=[1, 2])
def test_objects_may_be_destroyed_in_any_order(world):
    for order in itertools.permutations(["context", "layout", "matrix"]):
        system = SmallSystem(world, world.new_context())
        for name in order:
            destroyed = getattr(system, name)
            destroyed.destroy()
            assert destroyed.handle is None
            destroyed.destroy()
            system.solve()


@pytest.mark.sweep()
def test_a_serial_context_solves(world):
    SmallSystem(world, Context.create(None, world.settings)).solve()


@pytest.mark.sweep(ranks=[1, 2])
def test_case_33_rounds_leak_nothing(world, full):
    """Open MPI gives a new communicator the lowest free number, so a leaked one shows."""

    def state():
        probe = world.communicator.Dup()
        number = probe.py2f()
        probe.Free()
        return number, world.bytes_held()

    states = set()
    # Ranks that share a GPU take turns at it, which makes a round of two ranks slow.
    for number in range(1000 if full and world.ranks == 1 else 30):
        context = world.new_context() if number % 10 == 1 else world.context
        system = SmallSystem(world, context, f"method={METHODS[number % len(METHODS)]}")
        system.solver.set_up()
        once = world.bytes_held()
        system.solver.set_up()
        assert world.bytes_held() == once
        system.solve()
        del system, context
        states.add(state())
    assert len(states) == 1


@pytest.mark.sweep(
    ranks=[(1, 2)], partition=["even", "listed"], symmetric=InTurn(["no", "average"])
)
def test_case_34_allocations_fail_in_assembly(world, partition, symmetric):
    a = structures.diffusion(np.float64).tocoo()

    def work():
        layout = world.layout(a.shape[0], partition)
        matrix = Matrix.create(layout, layout, a.dtype, f"symmetric={symmetric}")
        for _ in range(2):
            # Inserting is local, so its failure must come out of the assembly too.
            with contextlib.suppress(Error):
                matrix.insert_triplets(a.nnz, a.row, a.col, a.data)
            matrix.assemble()

    fail_each_allocation(world, work)


@pytest.mark.sweep(ranks=[2], format=formats)
def test_case_34_allocations_fail_in_a_change_of_format(world, format):
    a = structures.made(structures.symmetric_odd_rows, np.float64)
    matrix = world.matrix(a, "format=ell" if format == "csr" else "format=csr")
    fail_each_allocation(world, lambda: matrix.configure(f"format={format}"))
    check_product(world, matrix, a)


@pytest.mark.sweep(ranks=[2])
def test_case_34_allocations_fail_in_new_values_and_in_a_transpose(world):
    a = structures.diffusion(np.float64, wind=0.5)
    matrix = world.matrix(a)
    x, y = matrix.create_vectors()

    def assemble():
        with contextlib.suppress(Error):
            matrix.insert_rows(ours.indptr, ours.indices, 2 * ours.data)
        matrix.assemble()

    ours = a[world.owned(matrix.rows)]
    fail_each_allocation(world, assemble)
    fail_each_allocation(world, lambda: matrix.multiply(x, y, transpose=Transpose.PLAIN))
    check_product(world, matrix, 2 * a, Transpose.PLAIN)


@pytest.mark.sweep(ranks=[1, 2], method=(*METHODS, "auto"))
def test_case_34_allocations_fail_in_set_up_and_solve(world, method):
    """`auto` may go on with another preconditioner."""
    settings = "" if method == "auto" else f"method={method} precond=jacobi"
    system = SmallSystem(world, world.context, settings)
    system.solve()  # so that the matrix has its halo buffers, and for bicg its transpose

    def work():
        x = Vector.create(system.layout, np.float64)
        solver = Solver.create(system.matrix.operator, settings)
        solver.set_up()
        solver.solve(system.b, x)

    fail_each_allocation(world, work, may_recover=not settings)


@pytest.mark.sweep()
def test_null_handles_are_refused(world):
    for declared in API.functions.values():
        name = declared.name.removeprefix("spargo_")
        inputs = function(name).inputs
        if name.endswith("_destroy"):
            with refused():
                call(name, None)
        elif any(each.base in API.handles for each in inputs):
            no_number = ("spargo_array", *API.callbacks)
            nulls = [None if each.pointers or each.base in no_number else 0 for each in inputs]
            if function(name).gives_status:
                with refused():
                    call(name, *nulls)
            else:
                assert call(name, *nulls) is None


@pytest.mark.sweep()
def test_null_outputs_are_skipped_or_refused(world):
    system = SmallSystem(world, world.context)
    for name, subject in (
        ("layout_get_sizes", system.layout),
        ("vector_get_shape", system.x),
        ("matrix_get_shape", system.matrix),
    ):
        assert function(name)(subject.handle, None, None, None) == Status.SUCCESS
    assert function("matrix_create_vectors")(system.matrix.handle, None, None) == Status.SUCCESS
    assert function("layout_create")(world.context.handle, 4, 1, None) == Status.BAD_INPUT
    assert function("vector_dot")(system.x.handle, system.x.handle, None) == Status.BAD_INPUT


@pytest.mark.sweep()
def test_the_peak_follows_live_bytes(world):
    world.context.reset_peak()
    live = world.report["live_bytes"]
    assert world.report["peak_bytes"] == live
    Vector.create(world.layout(1000), np.complex128, 3)
    assert world.report["live_bytes"] == live
    assert 48000 <= world.report["peak_bytes"] - live < 50000
