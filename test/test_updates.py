"""New values for an assembled matrix."""

import itertools
import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from spargo import Error, Status, capi
from spargo._handles import Matrix, Solver, Transpose
from support import structures
from support.assembling import (
    TWO_SCALARS,
    UPDATES,
    assemble,
    assert_holds,
    empty_matrix,
    insert,
    no_allocation,
    set_values,
    thinned,
    write_slots,
)
from support.launch import BUILD, CUDA
from support.products import check_product, formats
from support.structures import canonical, made, tridiagonal, with_random_values
from support.world import PARTITIONS, SPACES, assert_within, in_type, refused


@pytest.mark.kernels
@pytest.mark.sweep(format=formats, reorder=["none", "rcm"])
def test_values_that_fit_allocate_nothing(world, format, reorder):
    """Odd rows included. Scaling keeps what the compact formats rely on."""
    structure = (
        structures.constant_odd_rows if format == "repeated_rows" else structures.symmetric_odd_rows
    )
    a = made(structure, np.float64)
    matrix = world.matrix(a, f"format={format} reorder={reorder} updates=yes")
    values = world.placed(-2 * a.data, "device")
    with no_allocation(world):
        matrix.call("set_values", a.nnz, values)
    check_product(world, matrix, -2 * a)

    matrix.configure("updates=no")
    world.store(matrix.call("borrow").data, 4 * a.data)
    with no_allocation(world):
        matrix.call("give_back")
    check_product(world, matrix, 4 * a)


@pytest.mark.sweep(
    ranks=[1, 3],
    format=["auto", "dia", "symmetric_dia", "repeated_rows"],
    scalar=[np.float32, np.complex128],
    update=[set_values, write_slots],
)
def test_values_that_no_longer_fit_give_right_products(world, format, scalar, update):
    constant = made(structures.constant_stencil, scalar)
    symmetric = made(structures.symmetric_stencil, scalar)
    general = made(structures.variable_stencil, scalar)
    hermitian = canonical(general + general.T.conj())
    barely_constant, barely_symmetric, elsewhere = (
        constant.copy(),
        *(symmetric.copy() for _ in "ab"),
    )
    barely_constant[500, 501] = barely_symmetric[501, 500] = elsewhere[20, 21] = 7
    matrix = world.matrix(0 * constant, f"format={format} updates=yes")
    for a in (
        *(constant, 2 * constant, barely_constant, constant),
        *(symmetric, barely_symmetric, symmetric, elsewhere, hermitian, 2 * hermitian),
        general,
    ):
        update(world, matrix, a)
        check_product(world, matrix, a)
    check_product(world, matrix, a, Transpose.CONJUGATE)
    update(world, matrix, symmetric)
    check_product(world, matrix, symmetric, Transpose.CONJUGATE)


@pytest.mark.sweep(format=["symmetric_dia", "repeated_rows"], updates=["no", "yes"])
def test_a_stored_zero_with_no_mirror_may_become_a_value(world, format, updates):
    for part in (sp.triu, sp.tril):
        whole = tridiagonal(70).tocoo()
        kept = (np.minimum(whole.row, whole.col) != 40) | (whole.row == whole.col)
        lone = part(sp.coo_array(([1.0, 1.0], ([40, 41], [41, 40])), whole.shape))
        rows, columns = np.append(whole.row[kept], lone.row), np.append(whole.col[kept], lone.col)
        before, after = (
            canonical(sp.coo_array((np.append(whole.data[kept], value), (rows, columns))))
            for value in (0, 5)
        )
        matrix = world.matrix(before, f"format={format} updates={updates}")
        write_slots(world, matrix, after)
        check_product(world, matrix, after)


@pytest.mark.sweep()
def test_a_format_that_refuses_the_new_values_gives_way(world):
    a = structures.constant_stencil(np.float64, (61, 59, 53))
    matrix = world.matrix(a, "format=repeated_rows updates=yes")
    a = with_random_values(a, a.dtype)
    set_values(world, matrix, a)
    assert matrix.report["format"] != "repeated_rows"
    check_product(world, matrix, a)


@pytest.mark.kernels
@pytest.mark.sweep(
    ranks=[1, 2, 3],
    scalar=TWO_SCALARS,
    partition=thinned(PARTITIONS, "listed"),
    mode=[capi.INSERT_RENEW, capi.INSERT_ADD, capi.INSERT_REPLACE],
    space=thinned(SPACES, "device"),
)
def test_set_values_equals_inserting_again(world, scalar, partition, mode, space):
    """To the bit, with duplicates, skipped entries, other ranks' rows, and slots left out."""
    shape, count, rng = (61, 47), 3000, np.random.default_rng(world.rank)
    rows, columns = (rng.integers(-1, size, count) for size in shape)
    layouts = [world.layout(size, partition) for size in shape]
    planned, plain = (Matrix.create(*layouts, scalar, text) for text in ("updates=yes", ""))

    def draw():
        return in_type(rng.normal(size=count) + 1j * rng.normal(size=count), scalar).astype(scalar)

    def assemble_with(matrix, values):
        for batch in np.split(np.arange(count), [5, 2000, 2010]):
            matrix.insert_triplets(batch.size, rows[batch], columns[batch], values[batch])
        matrix.assemble()

    values = draw()
    for matrix in (planned, plain):
        world.assemble(matrix, np.ones(shape, scalar))
        matrix.call("set_insert_mode", mode)
        assemble_with(matrix, values)
    values = draw()
    given = world.placed(values, space)
    if space == "device":
        with no_allocation(world):
            planned.call("set_values", count, given)
    else:
        planned.call("set_values", count, given)
    assemble_with(plain, values)
    assert_holds(world, planned, world.gather_matrix(plain))


@pytest.mark.sweep(ranks=[1, 2])
def test_values_in_order_may_be_added_or_of_another_type(world):
    a = tridiagonal(50)
    matrix = world.matrix(a, "updates=yes")
    set_values(world, matrix, 2 * a.astype(np.float32), "host")
    assert_holds(world, matrix, 2 * a)
    matrix.call("set_insert_mode", capi.INSERT_ADD)
    set_values(world, matrix, a)
    assert_holds(world, matrix, 3 * a)


@pytest.mark.sweep(ranks=[1, 2])
def test_maps_are_kept_only_on_request(world):
    a = made(structures.symmetric_stencil, np.float64)
    matrix = world.matrix(a, "format=symmetric_dia")
    without = world.bytes_held()
    matrix.configure("updates=yes")
    world.assemble(matrix, a)
    assert world.bytes_held()[0] > without[0]
    matrix.configure("updates=no")
    assert world.bytes_held() == without


@pytest.mark.sweep(ranks=[1, 3], update=UPDATES)
def test_a_solver_notices_new_values(world, update):
    a = structures.diffusion(np.float64)
    matrix = world.matrix(a, "updates=yes")
    solver = Solver.create(matrix.operator, "method=cg precond=jacobi rtol=1e-12")
    b, x = (world.vector(matrix.rows, np.ones(a.shape[0])) for _ in range(2))
    solver.solve(b, x)
    first = world.gather(x)
    update(world, matrix, 2 * a)
    solver.solve(b, x)
    assert_within(world.gather(x), first / 2, 1e-9 * abs(first))


@pytest.mark.sweep(reorder=["none", "rcm"])
def test_a_recorded_product_follows_new_values_and_a_new_format(world, reorder):
    """A matrix that is the preconditioner causes no new set-up, so the solver's graph is replayed.
    CG takes a step for each distinct eigenvalue. The last values need a new format."""
    size = 64
    diagonal = np.tile([1.0, 2, 4, 8], size // 4)
    matrix = world.matrix(sp.diags_array(diagonal, format="csr"))
    inverse = world.matrix(
        sp.diags_array(diagonal, format="csr"),
        f"format=repeated_rows updates=yes reorder={reorder}",
    )
    solver = Solver.create(matrix.operator, "method=cg")
    solver.set_preconditioner(inverse.operator)
    b, x = (world.vector(matrix.rows, np.ones(size)) for _ in range(2))
    halves = np.repeat([1.0, 2], size // 2)
    for values, steps in ((np.ones(size), 4), (1 / diagonal, 1), (halves / diagonal, 2)):
        inverse.call("set_values", size, values)
        assert world.outcome(solver, b, x)["iterations"] == steps


@pytest.mark.sweep(ranks=[1, 2])
def test_slots_stay_where_they_are(world):
    matrix = world.matrix(tridiagonal(4), "format=symmetric_dia")
    address = matrix.call("borrow").data
    matrix.call("give_back")
    world.assemble(matrix, with_random_values(tridiagonal(4), np.float64))
    matrix.configure("format=hll")
    assert matrix.call("borrow").data == address
    matrix.call("give_back")

    slots = np.empty(5, np.int64)
    matrix.call("find_slots", 5, np.array([0, -1, 0, 9, 3]), np.array([3, 0, 9, 0, 3]), slots)
    assert list(slots[:4]) == [-1] * 4
    assert (slots[4] >= 0) == (world.rank == world.ranks - 1)


@pytest.mark.sweep(ranks=[1, 2])
def test_misuse_is_refused_on_every_rank_and_loses_nothing(world):
    a = tridiagonal(6)
    with refused("not assembled"):
        empty_matrix(world, 6).call("borrow")
    for settings in ("", "updates=yes symmetric=upper"):
        with refused("updates=yes"):
            set_values(world, world.matrix(a, settings), a)
    matrix = world.matrix(a, "updates=yes")
    count = matrix.report["local_entries"]
    with refused(f"{count + 1} values"):
        matrix.call("set_values", count + (world.rank == 0), np.ones(count + 1))
    with refused("complex"):
        matrix.call("set_values", count, np.ones(count, complex))
    with refused("not lent"):
        matrix.call("give_back")
    insert(matrix, (0, 5, 1))
    with refused("pattern"):
        matrix.assemble()

    x, y = matrix.create_vectors()
    matrix.call("borrow")
    for attempt in (
        lambda: matrix.call("borrow"),
        lambda: matrix.multiply(x, y),
        lambda: matrix.configure("format=hll"),
        lambda: set_values(world, matrix, a),
        matrix.assemble,
        matrix.get_rows,
    ):
        with refused("lent"):
            attempt()
    matrix.call("give_back")
    assert_holds(world, matrix, a)
    set_values(world, matrix, 2 * a)
    assert_holds(world, matrix, 2 * a)


@pytest.mark.sweep(ranks=[1, 2], update=[set_values, assemble])
def test_running_out_of_memory_never_gives_a_wrong_product(world, update):
    """The new values need another format. An assembly keeps the old; an update refuses products."""
    old = tridiagonal(40)
    new = with_random_values(old, old.dtype)
    values = world.placed(new[world.owned(world.layout(40))].data, "device")
    for allocation in itertools.count(1):
        matrix = world.matrix(old, "format=symmetric_dia updates=yes")
        if update is assemble:
            ours = new[world.owned(matrix.rows)]
            matrix.insert_rows(ours.indptr, ours.indices, ours.data)
        world.context.configure(f"fail_allocation={allocation * (world.rank == world.ranks - 1)}")
        try:
            if update is assemble:
                matrix.assemble()
            else:
                matrix.call("set_values", values.like.size, values)
            break
        except Error as error:
            assert error.status == Status.OUT_OF_MEMORY
        finally:
            world.context.configure("fail_allocation=0")
        if update is set_values:
            with refused("values again"):
                check_product(world, matrix, new)
            set_values(world, matrix, old)
        check_product(world, matrix, old)
    assert allocation > 5
    check_product(world, matrix, new)


@pytest.mark.parametrize("ranks", [1, 3])
def test_fem_heat_sample(backend, ranks, full):
    """Its elements hold the solution exactly, so only the solver's error is left."""
    settings = f"backend={backend.setting} threads=1 rtol=1e-12"
    side = 7 if full or ranks == 1 else 4
    finished = backend.run(BUILD / "samples" / "fem_heat", side, settings, ranks=ranks)
    assert finished.stdout.startswith("100 steps")
    assert float(finished.stdout.split()[-1]) < 1e-9


def test_the_update_benchmark_runs(backend, tmp_path):
    a = made(structures.symmetric_stencil, np.float64)
    scipy.io.mmwrite(tmp_path / "a.mtx", a)
    settings = f"backend={backend.setting} format=symmetric_dia"
    result = json.loads(backend.run(BUILD / "bench/update", tmp_path / "a.mtx", settings).stdout)
    assert (result["entries"], result["format"]) == (a.nnz, "symmetric_dia")
    assert result["set_values_seconds"] > 0
    assert ("cusparse_csr_product_seconds" in result) == (backend == CUDA)
