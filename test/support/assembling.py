"""What the tests of assembly, updates and constraints share."""

import contextlib

import numpy as np

from spargo import capi
from spargo._handles import Matrix
from support.launch import CUDA
from support.structures import canonical
from support.world import SCALARS


def thinned(values, *on_gpu):
    """An axis of a sweep that is shorter on the GPU, where cases are slow."""
    return lambda backend: on_gpu if backend == CUDA else tuple(values)


TWO_SCALARS = thinned(SCALARS, np.float32, np.complex128)


def assert_holds(world, matrix, expected):
    """The same pattern, sorted, with the same bits."""
    actual, expected = world.gather_matrix(matrix), canonical(expected)
    assert np.array_equal(actual.indptr, expected.indptr)
    assert np.array_equal(actual.indices, expected.indices)
    assert np.array_equal(actual.data, expected.data)
    assert matrix.report["entries"] == expected.nnz


def empty_matrix(world, size, settings="", scalar=np.float64, partition="even"):
    layout = world.layout(size, partition)
    return Matrix.create(layout, layout, scalar, settings)


def insert(matrix, *triplets):
    rows, columns, values = map(np.array, zip(*triplets, strict=True))
    matrix.insert_triplets(len(triplets), rows, columns, values.astype(float))


def set_values(world, matrix, a, space="device"):
    """For a matrix that `world` assembled with updates=yes."""
    values = a[world.owned(matrix.rows)].data
    matrix.call("set_values", values.size, world.placed(values, space))


def write_slots(world, matrix, a):
    """As a caller's kernel would."""
    ours = a[world.owned(matrix.rows)].tocoo()
    slots, values = np.empty(ours.nnz, np.int32), np.empty(ours.nnz, a.dtype)
    matrix.call("find_slots", ours.nnz, world.owned(matrix.rows)[ours.row], ours.col, slots)
    values[slots] = ours.data
    world.store(matrix.call("borrow").data, values)
    matrix.call("give_back")


def assemble(world, matrix, a):
    world.assemble(matrix, a)


UPDATES = (set_values, write_slots, assemble)


@contextlib.contextmanager
def no_allocation(world):
    world.context.configure("fail_allocation=1")
    try:
        yield
        assert world.context.settings["fail_allocation"] == 1
    finally:
        world.context.configure("fail_allocation=0")


def constrain(matrix, indices, kind=capi.CONSTRAIN_ROWS_AND_COLUMNS):
    matrix.call("constrain", kind, len(indices), np.array(indices, np.int64))
