"""Choosing a format, changing it, and new values under it."""

import numpy as np
import pytest
import scipy.sparse as sp

from spargo import Status
from spargo._handles import Layout, Matrix, Transpose
from support import structures
from support.launch import CUDA
from support.products import OWN_FORMATS, VENDOR_FORMATS, check_product, formats
from support.structures import made, with_random_values
from support.world import SCALARS, refused


@pytest.mark.sweep(ranks=[1, 3], format=formats, scalar=[np.float32, np.complex128])
def test_new_values_reach_the_format_and_the_transpose(world, format, scalar):
    """All share a pattern. They break and restore repeated rows and symmetry, wholly or barely."""
    constant = made(structures.constant_stencil, scalar)
    symmetric = made(structures.symmetric_stencil, scalar)
    barely_constant, barely_symmetric = constant.copy(), symmetric.copy()
    barely_constant[500, 501] = barely_symmetric[501, 500] = 7
    general = made(structures.variable_stencil, scalar)
    matrix = world.matrix(constant, f"format={format}")
    for a in (2 * constant, barely_constant, symmetric, 3 * symmetric, barely_symmetric, general):
        world.assemble(matrix, a)
        check_product(world, matrix, a)
        check_product(world, matrix, a, Transpose.CONJUGATE)


@pytest.mark.sweep(ranks=[1, 2], structure=[structures.block_stencil, structures.unstructured])
def test_a_matrix_moves_between_formats_and_frees_the_old(world, structure):
    a = made(structure, np.float64)
    matrix = world.matrix(a, "format=csr")
    check_product(world, matrix, a)
    held = world.bytes_held()
    for format in (*formats(world.backend), "csr"):
        matrix.configure(f"format={format}")
        assert matrix.settings["format"] == format
        assert format in ("auto", matrix.report["format"])
        check_product(world, matrix, a)
    assert world.bytes_held() == held


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 2], format=formats)
def test_block_layouts(world, format):
    a = made(structures.block_stencil, np.float64)
    layout = Layout.create(world.context, a.shape[0], block_size=3)
    matrix = Matrix.create(layout, layout, a.dtype, f"format={format}")
    for values in (a, with_random_values(a, a.dtype, seed=5)):
        world.assemble(matrix, values)
        check_product(world, matrix, values, beta=2 + 0j)


COMPACT_FORMATS = {
    structures.constant_stencil: ["repeated_rows"],
    structures.symmetric_stencil: ["symmetric_dia"],
    structures.variable_stencil: ["dia", "hdia"],
}


@pytest.mark.sweep(ranks=[1, 2], structure=COMPACT_FORMATS)
def test_auto_finds_the_compact_layout(world, structure):
    """Both with odd rows and for a rank's local block. Odd rows cost a launch, which only a larger
    matrix repays."""
    if world.ranks == 1:
        a = structures.with_odd_rows(structure(np.float64, (79, 81, 83)))
    else:
        a = structure(np.float64, (94, 49, 51))
    matrix = world.matrix(a)
    report = dict(matrix.report)
    assert report["format"] in COMPACT_FORMATS[structure]
    assert report["format_reason"]
    check_product(world, matrix, a)
    matrix.configure("format=csr")
    assert report["bytes"] < 0.8 * matrix.report["bytes"]


@pytest.mark.kernels
@pytest.mark.sweep(format=formats)
def test_more_rows_than_a_device_has_threads(world, format):
    """Kernels that stride over the rows, and scans of many blocks, take several turns only here."""
    a = made(structures.long_band, np.float64)
    check_product(world, world.matrix(a, f"format={format}"), a, beta=1 + 0j)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_format_that_would_blow_up_is_refused_before_allocating(world):
    size = 100_000
    arrow = sp.vstack([np.ones((1, size)), sp.eye_array(size - 1, size, k=1)], format="csr")
    matrix = world.matrix(arrow, "format=csr")
    world.context.reset_peak()
    with refused(r"ell.*\d", Status.UNSUPPORTED):
        matrix.configure("format=ell")
    assert world.report["peak_bytes"] < 100e6
    assert matrix.report["format"] == matrix.settings["format"] == "csr"
    check_product(world, matrix, arrow)
    # Its transpose suits ELL, and must still give a transposed product.
    check_product(world, world.matrix(arrow.T, "format=ell"), arrow.T, Transpose.PLAIN)


@pytest.mark.sweep(format=["dia", "symmetric_dia", "repeated_rows"])
def test_a_compact_format_refuses_a_large_matrix_with_no_structure(world, format):
    matrix = world.matrix(made(structures.large_unstructured, np.float64), "format=csr")
    with refused(rf"{format}.*\d+ bytes", Status.UNSUPPORTED):
        matrix.configure(f"format={format}")


@pytest.mark.sweep(ranks=[2], format=lambda backend: [] if backend == CUDA else VENDOR_FORMATS)
def test_vendor_formats_need_a_gpu(world, format):
    a = structures.tridiagonal(9)
    matrix = world.matrix(a, "format=hll")
    with refused("GPU", Status.UNSUPPORTED):
        matrix.configure(f"format={format}")
    assert matrix.report["format"] == "hll"
    check_product(world, matrix, a)


@pytest.mark.sweep(ranks=[1, 2], format=OWN_FORMATS)
def test_products_allocate_nothing(world, format):
    matrix = world.matrix(made(structures.symmetric_odd_rows, np.float64), f"format={format}")
    x, y = matrix.create_vectors()
    world.context.configure("fail_allocation=1")
    try:
        matrix.multiply(x, y)
        assert world.context.settings["fail_allocation"] == 1
    finally:
        world.context.configure("fail_allocation=0")


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1], scalar=SCALARS)
def test_tiles_stage_lists_of_any_length(world, scalar):
    """Each tile has another number of distinct columns, up to more than it can stage."""
    lists = [0, 1, 511, 1024, 1025, 2496, 2497, 3072, 3073, 5504, 5505, 8192, 8193, 12000, 0]
    size, rng = 512 * 40, np.random.default_rng(1)
    rows, columns = [np.arange(size)], [np.arange(size)]
    for tile, count in enumerate(lists):
        outside = (512 * (tile + 1) + rng.permutation(size - 512)[:count]) % size
        rows.append(512 * tile + np.arange(2 * count) // 2 % 512 ^ np.arange(2 * count) % 2)
        columns.append(np.repeat(outside, 2))
    pattern = structures.from_entries(np.concatenate(rows), np.concatenate(columns), (size, size))
    a = structures.with_random_values(pattern, scalar)
    check_product(world, world.matrix(a, "format=tiles"), a)
