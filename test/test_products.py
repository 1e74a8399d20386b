"""y = alpha op(A) x + beta y in every format, against SciPy."""

import numpy as np
import pytest
import scipy.sparse as sp

from spargo._handles import Layout, Matrix, Transpose, Vector
from spargo._library import Array, Space, type_number
from support import structures
from support.products import (
    OWN_FORMATS,
    UNREPEATABLE_FORMATS,
    check_product,
    formats,
    product_and_bound,
    suited,
)
from support.structures import STRUCTURES, made, tridiagonal
from support.sweep import ONE_AND_SEVERAL, RANKS
from support.world import PARTITIONS, SCALARS, DeviceArray, assert_within, random_values, refused


@pytest.mark.kernels
@pytest.mark.sweep(ranks=RANKS, format=formats, scalar=SCALARS, structure=STRUCTURES)
def test_product(world, format, scalar, structure):
    a = suited(made(structure, scalar), format)
    matrix = world.matrix(a, f"format={format}")
    assert format in ("auto", matrix.report["format"])
    check_product(world, matrix, a, twice=format not in UNREPEATABLE_FORMATS)
    check_product(world, matrix, a, alpha=-0.75 + 0.5j, beta=1.5 - 2j, columns=3)


@pytest.mark.sweep(ranks=RANKS, format=formats, scalar=SCALARS)
def test_transposes_on_any_partition(world, format, scalar):
    """The structure and partition take turns, so that each meets each value of the axes."""
    turn = world.ranks + formats(world.backend).index(format) + 5 * SCALARS.index(scalar)
    a = suited(made(STRUCTURES[turn % len(STRUCTURES)], scalar), format)
    matrix = world.matrix(a, f"format={format}", PARTITIONS[turn % len(PARTITIONS)])
    check_product(world, matrix, a, alpha=2 - 1j, beta=1 + 0j)
    check_product(world, matrix, a, Transpose.PLAIN, twice=format not in UNREPEATABLE_FORMATS)
    check_product(world, matrix, a, Transpose.CONJUGATE, alpha=0.5 + 3j, beta=-1 + 1j, columns=2)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 2], format=formats, scalar=SCALARS)
def test_any_number_of_columns(world, format, scalar):
    structure = {"repeated_rows": structures.constant_odd_rows}.get(format)
    a = made(structure or structures.symmetric_odd_rows, scalar)
    matrix = world.matrix(a, f"format={format}")
    for columns in range(2, 12) if world.ranks == 1 else (11, 4):
        check_product(world, matrix, a, beta=complex(columns % 2), columns=columns)


@pytest.mark.sweep(ranks=ONE_AND_SEVERAL, scalar=SCALARS)
def test_random_structures(world, scalar):
    first = 100 * world.ranks + 10 * SCALARS.index(scalar)
    for seed in range(first, first + 6):
        a = structures.drawn(scalar, seed)
        matrix = world.matrix(a, partition=PARTITIONS[seed % len(PARTITIONS)])
        for format in formats(world.backend):
            print("seed", seed, format)
            matrix.configure(f"format={format}")
            check_product(world, matrix, a, beta=complex(seed % 2), columns=1 + seed % 5 // 3)


@pytest.mark.sweep(ranks=[1, 2], format=formats)
def test_alpha_zero_only_scales(world, format):
    a = made(structures.symmetric_odd_rows, np.float64)
    check_product(world, world.matrix(a, f"format={format}"), a, alpha=0j, beta=3 + 0j)


@pytest.mark.sweep(ranks=[2], format=formats)
def test_case_2_one_column_owned_by_one_rank(world, format):
    rows, columns = world.layout(4), Layout.from_count(world.context, world.rank)
    matrix = Matrix.create(rows, columns, np.float64, f"format={format}")
    world.assemble(matrix, np.array([[1.0], [2], [3], [4]]))
    x, y = matrix.create_vectors()
    x.fill(2)
    matrix.multiply(x, y)
    assert world.gather(y).ravel().tolist() == [2, 4, 6, 8]
    y.fill(1)
    matrix.multiply(y, x, transpose=Transpose.PLAIN)
    assert world.gather(x).ravel().tolist() == [10]


def wrapped(layout, memory, byte, scalar):
    return Vector.wrap(layout, Array(memory.address + byte, type_number(scalar), Space.DEVICE))


@pytest.mark.sweep(ranks=[1, 2], format=formats, scalar=SCALARS)
def test_case_17_unaligned_vectors_and_alternating_matrices(world, format, scalar):
    pair = [made(structures.symmetric_odd_rows, scalar), made(structures.constant_stencil, scalar)]
    matrices = [world.matrix(a, f"format={format}") for a in pair]
    layout, x_values = matrices[0].rows, random_values((pair[0].shape[0], 1), scalar)
    parts = x_values[world.owned(layout), 0].view(np.finfo(scalar).dtype)
    margin = 8 // parts.itemsize
    padded = np.pad(parts, margin, constant_values=np.nan)
    memories = [DeviceArray(world, padded), DeviceArray(world, padded)]
    x, y = (wrapped(layout, memory, 8, scalar) for memory in memories)
    for a, matrix in list(zip(pair, matrices, strict=True)) * 2:
        matrix.multiply(x, y)
        assert_within(world.gather(y), *product_and_bound(a, x_values, x_values, 1, 0))
    after = memories[1].read()
    assert np.isnan([after[:margin], after[-margin:]]).all(), "written outside y"


@pytest.mark.sweep(ranks=[1, 2], format=formats, scalar=[np.float32, np.complex128])
def test_a_vector_aligned_to_its_real_parts_spoils_nothing(world, format, scalar):
    a = made(structures.symmetric_odd_rows, scalar)
    matrix, part = world.matrix(a, f"format={format}"), np.finfo(scalar).dtype.itemsize
    x_values, y_values = (random_values((a.shape[0], 1), scalar, seed) for seed in (1, 2))
    owned = world.owned(matrix.rows)
    for starts in ((part, 0), (0, part), (part, part), (0, 0)):
        memories = [DeviceArray(world, np.zeros(owned.size + 1, scalar)) for _ in starts]
        x, y = (wrapped(matrix.rows, *pair, scalar) for pair in zip(memories, starts, strict=True))
        x.set_values(x_values[owned])
        y.set_values(y_values[owned])
        matrix.multiply(x, y, 2, -1)
        assert_within(world.gather(y), *product_and_bound(a, x_values, y_values, 2, -1))
    assert (world.gather_matrix(matrix) != a).nnz == 0


@pytest.mark.sweep(ranks=[1, 4], format=formats, scalar=SCALARS)
def test_case_18_beta_zero_never_reads_y(world, format, scalar):
    for a, expected in (
        (tridiagonal(3, scalar), [1, 0, 1]),
        (sp.csr_array((3, 3), dtype=scalar), [0, 0, 0]),
        (sp.csr_array((3, 0), dtype=scalar), [0, 0, 0]),
        (sp.csr_array((0, 3), dtype=scalar), []),
    ):
        matrix = world.matrix(a, f"format={format}")
        x, y = matrix.create_vectors()
        x.fill(1)
        y.fill(np.nan)
        matrix.multiply(x, y)
        assert world.gather(y).ravel().tolist() == expected


@pytest.mark.sweep(ranks=[1, 2], format=OWN_FORMATS, structure=STRUCTURES[:-1])
def test_case_19_padding_reads_nothing_into_a_row(world, format, structure):
    a = suited(made(structure, np.float64), format)
    matrix = world.matrix(a, f"format={format}")
    for columns in (1, 4):
        values = random_values((a.shape[1], columns), np.float64)
        # Padding tends to point at the first or last column, or at a missing neighbour.
        values[:: max(53, a.shape[1] // 30)], values[-1] = np.inf, np.nan
        y = Vector.create(matrix.rows, np.float64, columns)
        matrix.multiply(world.vector(matrix.columns, values), y)
        reached = abs(a) @ ~np.isfinite(values) > 0
        assert 0 < reached.sum() < reached.size
        assert np.array_equal(~np.isfinite(world.gather(y)), reached)


@pytest.mark.sweep(ranks=[1, 2])
def test_vectors_that_do_not_fit_are_refused(world):
    matrix = world.matrix(made(structures.tall, np.float64))
    x, y = matrix.create_vectors()
    for wrong_x, wrong_y in (
        (y, x),
        (Vector.create(matrix.columns, np.float64, 2), y),
        (Vector.create(matrix.columns, np.complex128), y),
        (x, Vector.create(matrix.rows, np.float32)),
        (x, None),
        (None, y),
    ):
        with refused():
            matrix.multiply(wrong_x, wrong_y)
    with refused():
        matrix.multiply(x, y, transpose=Transpose.PLAIN)
    with refused():
        matrix.multiply(x, y, transpose=3)
    with refused():
        matrix.multiply(x, y, alpha=1j)


@pytest.mark.sweep(ranks=[1, 2])
def test_product_in_place_or_before_assembly_is_refused(world):
    matrix = world.matrix(tridiagonal(6))
    x, y = matrix.create_vectors()
    with refused("overlap"):
        matrix.multiply(x, x)
    with refused("assembl"):
        Matrix.create(matrix.rows, matrix.columns, np.float64).multiply(x, y)
