"""Inserting, assembling, reading back and inspecting matrices."""

import numpy as np
import pytest
import scipy.sparse as sp

from spargo import capi
from spargo._handles import Layout, Matrix
from spargo._library import call
from support import structures
from support.assembling import TWO_SCALARS, assert_holds, empty_matrix, insert, thinned
from support.products import check_product
from support.structures import canonical, made, tridiagonal
from support.sweep import RANKS
from support.world import (
    PARTITIONS,
    SCALAR_NAMES,
    SCALARS,
    SPACES,
    DeviceArray,
    in_type,
    refused,
)

INDEX_TYPES = (np.int32, np.int64)


@pytest.mark.kernels
@pytest.mark.sweep(
    ranks=RANKS, scalar=TWO_SCALARS, partition=thinned(PARTITIONS, "listed"), space=SPACES
)
def test_triplets_from_any_rank_are_summed(world, scalar, partition, space):
    """Small whole numbers sum exactly in any order."""
    shape, count, rng = (311, 197), 9000, np.random.default_rng(0)
    rows, columns = (rng.integers(-1, size, count) for size in shape)
    rows[:1500] = 17
    matrix = Matrix.create(*(world.layout(size, partition) for size in shape), scalar)
    for _ in range(2):
        values = in_type(rng.integers(-9, 10, count) + 1j * rng.integers(-9, 10, count), scalar)
        batches = np.array_split(rng.permutation(count), 2 * world.ranks)[world.rank :: world.ranks]
        for batch, index_type, value_type in zip(
            batches, INDEX_TYPES, (scalar, values.dtype), strict=True
        ):
            indices = (part[batch].astype(index_type) for part in (rows, columns))
            arrays = (*indices, values[batch].astype(value_type))
            matrix.insert_triplets(batch.size, *(world.placed(array, space) for array in arrays))
        matrix.assemble()
        kept = (rows >= 0) & (columns >= 0)
        expected = sp.coo_array((values[kept], (rows[kept], columns[kept])), shape, scalar)
        assert_holds(world, matrix, expected)
    check_product(world, matrix, canonical(expected))


@pytest.mark.kernels
@pytest.mark.sweep(
    ranks=RANKS,
    partition=thinned(PARTITIONS, "uneven"),
    index_type=INDEX_TYPES,
    space=thinned(SPACES, "device"),
)
def test_rows_in_any_order_leave_the_callers_arrays_alone(world, partition, index_type, space):
    a = made(structures.power_law, np.float64)
    layout = world.layout(a.shape[0], partition)
    ours = a[world.owned(layout)]
    order = np.lexsort((np.random.default_rng(0).random(ours.nnz), ours.tocoo().row))
    arrays = (
        ours.indptr.astype(index_type),
        ours.indices[order].astype(index_type),
        ours.data[order],
    )
    given = [world.placed(array.copy(), space) for array in arrays]
    matrix = Matrix.create(layout, layout, a.dtype)
    matrix.insert_rows(*given)
    matrix.assemble()
    assert_holds(world, matrix, a)
    for array, after in zip(arrays, given, strict=True):
        assert np.array_equal(array, after.read() if space == "device" else after)

    outputs = [DeviceArray(world, np.zeros_like(array)) for array in arrays]
    call("matrix_get_rows", matrix, *outputs)
    for output, expected in zip(outputs, (ours.indptr, ours.indices, ours.data), strict=True):
        assert np.array_equal(output.read(), expected)


def with_ghosts(world, layout, needed):
    """The layout with ghosts for the needed indices, and the global index of each local one."""
    ghosts = np.setdiff1d(needed, world.owned(layout))[::-1].copy()
    ghosted = Layout(call("layout_create_with_ghosts", layout, ghosts.size, ghosts))
    return ghosted, np.concatenate([world.owned(layout), ghosts])


@pytest.mark.kernels
@pytest.mark.sweep(
    ranks=[1, 3],
    form=["triplets", "rows", "blocks", "single blocks"],
    indexing=[capi.INDICES_GLOBAL, capi.INDICES_LOCAL],
    first=thinned([0, 1], 1),
    index_type=thinned(INDEX_TYPES, np.int32),
    space=SPACES,
)
def test_every_form_in_every_indexing(world, form, indexing, first, index_type, space):
    shape, block, count, rng = (83, 59), (3, 4), 120 * world.ranks, np.random.default_rng(0)
    indices = [rng.integers(-1, size, (count, n)) for size, n in zip(shape, block, strict=True)]
    values = rng.integers(-9, 10, (count, *block)).astype(float)
    rows, columns = np.broadcast_arrays(indices[0][:, :, None], indices[1][:, None, :])
    kept = (rows >= 0) & (columns >= 0)
    expected = canonical(sp.coo_array((values[kept], (rows[kept], columns[kept])), shape))
    sides = [with_ghosts(world, world.layout(size, "listed"), np.arange(size)) for size in shape]
    matrix = Matrix.create(sides[0][0], sides[1][0], np.float64)
    matrix.call("set_indexing", indexing, first)

    def given(numbers, side):
        numbers = numbers.ravel()
        converted = (
            np.argsort(sides[side][1])[numbers] if indexing == capi.INDICES_LOCAL else numbers
        )
        return world.placed(np.where(numbers < 0, -1, converted + first).astype(index_type), space)

    ours = np.arange(world.rank, count, world.ranks)
    if form == "rows":
        own = expected[world.owned(matrix.rows)]
        offsets = world.placed((own.indptr + first).astype(index_type), space)
        matrix.insert_rows(offsets, given(own.indices, 1), world.placed(own.data, space))
    elif form == "triplets":
        data = world.placed(values[ours].ravel(), space)
        matrix.insert_triplets(rows[ours].size, given(rows[ours], 0), given(columns[ours], 1), data)
    else:
        for part in [ours] if form == "blocks" else np.array_split(ours, 50):
            arrays = [given(indices[side][part], side) for side in (0, 1)]
            data = world.placed(values[part].ravel(), space)
            matrix.call("insert_blocks", part.size, *block, *arrays, data)
    matrix.call("set_indexing", capi.INDICES_GLOBAL, 0)
    matrix.assemble()
    assert_holds(world, matrix, expected)


@pytest.mark.sweep()
def test_blocks_that_straddle_the_batches_of_a_long_insertion(world):
    count, rng = 75_000, np.random.default_rng(0)
    rows, columns = rng.integers(99, size=(count, 3)), rng.integers(99, size=(count, 5))
    values = rng.integers(-9, 10, (count, 3, 5)).astype(float)
    matrix = empty_matrix(world, 99)
    matrix.call("insert_blocks", count, 3, 5, rows.ravel(), columns.ravel(), values.ravel())
    matrix.assemble()
    entries = (part.ravel() for part in np.broadcast_arrays(rows[:, :, None], columns[:, None, :]))
    assert_holds(world, matrix, sp.coo_array((values.ravel(), tuple(entries))))


@pytest.mark.sweep(ranks=[1, 2], symmetric=["no", "lower"])
def test_values_are_added_or_replaced(world, symmetric):
    matrix, expected = world.matrix(tridiagonal(4), f"symmetric={symmetric}"), tridiagonal(4)
    for mode, value in ((capi.INSERT_ADD, -1 + 3 + 5), (capi.INSERT_REPLACE, 5)):
        matrix.call("set_insert_mode", mode)
        if world.rank == 0:
            insert(matrix, (1, 0, 3), (2, 1, 3), (1, 0, 5), (2, 1, 5))
        matrix.assemble()
        expected[1, 0] = expected[2, 1] = value
        if symmetric == "lower":
            expected[0, 1] = expected[1, 2] = value
        assert_holds(world, matrix, expected)
    with refused("mode"):
        matrix.call("set_insert_mode", 3 if world.ranks == 1 else world.rank)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_wrong_index_is_named_as_it_was_given(world):
    matrix = empty_matrix(world, 6)
    past = matrix.rows.local_size
    for indexing, first, entry, message in (
        (capi.INDICES_GLOBAL, 1, (0, 1), "row 0 .* from 1"),
        (capi.INDICES_GLOBAL, 1, (1, 7), "column 7 .* 6 global"),
        (capi.INDICES_LOCAL, 0, (0, past), f"column {past} .* {past} owned and ghost"),
    ):
        matrix.call("set_indexing", indexing, first)
        insert(matrix, (*entry, 1))
        with refused(message):
            matrix.assemble()


@pytest.mark.sweep(ranks=RANKS, scalar=TWO_SCALARS)
def test_the_report_describes_the_matrix(world, scalar):
    a = made(structures.wide, scalar)
    matrix = world.matrix(a)
    ours = a[world.owned(matrix.rows)]
    expected = {
        "rows": a.shape[0],
        "cols": a.shape[1],
        "entries": a.nnz,
        "local_entries": ours.nnz,
        "halo_columns": np.setdiff1d(ours.indices, world.owned(matrix.columns)).size,
        "scalar": SCALAR_NAMES[scalar],
    }
    assert {key: matrix.report[key] for key in expected} == expected
    assert world.agreed(matrix.report["bytes"]) > a.data.nbytes
    assert matrix.dtype == scalar


@pytest.mark.sweep(ranks=[1, 2])
def test_a_pattern_first_and_values_later(world):
    a, matrix = tridiagonal(9).tocoo(), empty_matrix(world, 9)
    if world.rank == 0:
        matrix.insert_triplets(a.nnz, a.row, a.col, None)
    matrix.assemble()
    assert_holds(world, matrix, a * 0)
    world.assemble(matrix, a)
    assert_holds(world, matrix, a)
    insert(matrix, (8, 7, 5))
    matrix.assemble()
    a.data = np.where((a.row == 8) & (a.col == 7), 5.0 * world.ranks, 0)
    assert_holds(world, matrix, a)


@pytest.mark.sweep()
def test_many_small_batches_in_order(world):
    a, matrix = tridiagonal(700).tocoo(), empty_matrix(world, 700)
    for batch in np.array_split(np.arange(a.nnz), 37):
        matrix.insert_triplets(batch.size, a.row[batch], a.col[batch], a.data[batch])
    matrix.assemble()
    assert_holds(world, matrix, a)


@pytest.mark.sweep(ranks=[2])
def test_case_4_elements_that_share_a_node(world):
    matrix, (i, j) = empty_matrix(world, 3), (world.rank, world.rank + 1)
    insert(matrix, (i, i, 1), (i, j, -1), (j, i, -1), (j, j, 1))
    insert(matrix, (2 * world.rank, 2 * world.rank, 1))
    matrix.assemble()
    assert_holds(world, matrix, tridiagonal(3))

    cancelled = empty_matrix(world, 3)
    insert(cancelled, (0, 2, 1 - 2 * world.rank), (2, 1, 0))
    cancelled.assemble()
    assert_holds(world, cancelled, sp.coo_array(([0.0, 0.0], ([0, 2], [2, 1])), (3, 3)))


@pytest.mark.kernels
@pytest.mark.sweep(ranks=RANKS)
def test_case_9_an_entry_outside_the_pattern(world):
    a = tridiagonal(4)
    matrix = world.matrix(a)
    insert(matrix, (1, 1, 5))
    if world.rank == world.ranks - 1:
        insert(matrix, (0, 3, 1))
    with refused(r"\(0, ?3\)"):
        matrix.assemble()
    assert_holds(world, matrix, a)
    check_product(world, matrix, a)

    insert(matrix, (-1, 3, 9), (0, -1, 9))
    world.assemble(matrix, 2 * a)
    assert_holds(world, matrix, 2 * a)


@pytest.mark.sweep(ranks=[1, 3])
def test_an_index_out_of_range_fails_the_assembly_everywhere(world):
    for wrong in ((6, 0, 1), (0, 6, 1), (0, 2**32, 1)):
        matrix = empty_matrix(world, 6)
        if world.rank == world.ranks - 1:
            insert(matrix, wrong)
        with refused(str(max(wrong))):
            matrix.assemble()
        world.assemble(matrix, tridiagonal(6))
        assert_holds(world, matrix, tridiagonal(6))


@pytest.mark.sweep(space=SPACES)
def test_bad_offsets_are_refused(world, space):
    for offsets in ([0, 2, 1, 3], [0, 1, 2, -1], [-1, 1, 2, 3]):
        matrix = empty_matrix(world, 3)
        with refused():
            matrix.insert_rows(world.placed(offsets, space), np.arange(3), np.ones(3))
            matrix.assemble()


@pytest.mark.sweep(ranks=[1, 2])
def test_bad_arguments_are_refused(world):
    matrix, one = empty_matrix(world, 4), np.array([1])
    elsewhere = Layout.create(world.new_context(), 4)
    for attempt in (
        lambda: Matrix.create(matrix.rows, matrix.rows, np.int64),
        lambda: Matrix.create(matrix.rows, None, np.float64),
        lambda: Matrix.create(matrix.rows, elsewhere, np.float64),
        lambda: Matrix.create(matrix.rows, world.layout(5), np.float64, "symmetric=upper"),
        lambda: call("matrix_insert_triplets", matrix, -1, one, one, 1.0 * one),
        lambda: matrix.insert_triplets(1, None, one, 1.0 * one),
        lambda: matrix.insert_triplets(1, one, 1.0 * one, 1.0 * one),
        lambda: matrix.insert_triplets(1, one, one, 1j * one),
        lambda: matrix.call("insert_blocks", 1, -1, -1, one, one, 1.0 * one),
        lambda: matrix.call("insert_blocks", 2**62, 2, 2, one, one, 1.0 * one),
        lambda: matrix.call("set_indexing", capi.INDICES_GLOBAL, 2),
        lambda: matrix.call("set_indexing", 2, 0),
        matrix.get_rows,
        matrix.inspect,
    ):
        with refused():
            attempt()


@pytest.mark.kernels
@pytest.mark.sweep(
    ranks=RANKS,
    scalar=thinned(SCALARS, np.complex64),
    symmetric=["upper", "lower", "average"],
    hermitian=["no", "yes"],
)
def test_symmetric_assembly(world, scalar, symmetric, hermitian):
    a = made(structures.unstructured, scalar)
    a = canonical(a - sp.diags_array(a.diagonal() - a.diagonal().real))
    partition = PARTITIONS[world.ranks % len(PARTITIONS)]
    matrix = world.matrix(2 * a, f"symmetric={symmetric} hermitian={hermitian}", partition)
    half = {"upper": sp.triu(a, 1), "lower": sp.tril(a, -1), "average": a * scalar(0.5)}[symmetric]
    expected = half + (half.T.conj() if hermitian == "yes" else half.T)
    if symmetric != "average":
        expected += sp.diags_array(a.diagonal())
    assert_holds(world, matrix, 2 * expected)
    world.assemble(matrix, a)
    assert_holds(world, matrix, expected)
    matrix.inspect()
    assert matrix.report["hermitian" if hermitian == "yes" else "symmetric"]


FLAGS = ("symmetric", "symmetric_to_rounding", "hermitian", "hermitian_to_rounding")


def inspected(world, a, partition="even"):
    matrix = world.matrix(a, partition=partition)
    matrix.inspect()
    return dict(matrix.report)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=RANKS, scalar=SCALARS, partition=thinned(PARTITIONS, "listed"))
def test_inspection_finds_symmetry(world, scalar, partition):
    real = np.dtype(scalar).kind == "f"
    nearly = made(structures.hermitian_stencil, scalar).copy()
    nearly[1000, 999] *= 1 + 2 * np.finfo(scalar).eps
    for a, expected in (
        (made(structures.symmetric_stencil, scalar), [True, True, real, real]),
        (made(structures.hermitian_stencil, scalar), [real, real, True, True]),
        (nearly, [False, real, False, True]),
        (made(structures.symmetric_odd_rows, scalar), [False] * 4),
        (made(structures.tall, scalar), [False] * 4),
    ):
        report = inspected(world, a, partition)
        assert [report[flag] for flag in FLAGS] == expected


@pytest.mark.sweep(ranks=[1, 3])
def test_inspection_reads_the_diagonal(world):
    stored_zero, negative = tridiagonal(6), tridiagonal(6)
    stored_zero[5, 5], negative[4, 4] = 0, -2
    for a, expected in (
        (tridiagonal(6), (True, 0)),
        (negative, (False, 0)),
        (stored_zero, (False, 1)),
        (sp.eye_array(6, k=1), (False, 6)),
    ):
        report = inspected(world, a)
        assert (report["positive_diagonal"], report["zero_diagonals"]) == expected


@pytest.mark.sweep(ranks=[2])
def test_blocks_whose_values_abut_in_memory(world):
    """A GPU's pool rounds sizes to 512 bytes, so it may put the remote block just after these."""
    for half in range(64, 1025, 64):
        a = sp.diags_array([2.0, 3.0, 5.0], offsets=[-half, 0, half], shape=(2 * half, 2 * half))
        matrix = world.matrix(a)
        check_product(world, matrix, canonical(a))
        assert_holds(world, matrix, a)
