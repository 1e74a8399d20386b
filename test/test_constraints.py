"""Dirichlet constraints."""

import numpy as np
import pytest
import scipy.sparse as sp

from spargo import capi
from spargo._handles import Matrix, Solver, Transpose
from spargo._library import call
from support import structures
from support.assembling import TWO_SCALARS, UPDATES, assert_holds, constrain, no_allocation, thinned
from support.distribution import redistribute_matrix
from support.products import check_product
from support.structures import canonical, made, tridiagonal, with_random_values
from support.world import PARTITIONS, SPACES, assert_within, random_values, refused


def constrained(a, fixed, kind):
    entries = a.tocoo(copy=True)
    rows, columns = np.isin(entries.row, fixed), np.isin(entries.col, fixed)
    diagonal = entries.row == entries.col
    entries.data[(rows | columns & (kind == capi.CONSTRAIN_ROWS_AND_COLUMNS)) & ~diagonal] = 0
    entries.data[rows & diagonal & (entries.data == 0)] = 1
    return canonical(entries)


@pytest.mark.sweep(ranks=[1, 2, 4], update=UPDATES)
def test_case_8_constraints_outlive_new_values(world, update):
    matrix = world.matrix(tridiagonal(4), "updates=yes")
    constrain(matrix, [0] if world.rank == world.ranks - 1 else [])
    solver = Solver.create(matrix.operator, "rtol=1e-12")
    for _ in range(2):
        x, b = world.vector(matrix.rows, [1.0, 0, 0, 0]), world.vector(matrix.rows, np.zeros(4))
        matrix.call("correct_rhs", x, b)
        solver.solve(b, x)
        assert_within(world.gather(x)[:, 0], np.array([1, 0.75, 0.5, 0.25]), 1e-10)
        matrix.inspect()
        assert matrix.report["symmetric"]
        update(world, matrix, 2 * tridiagonal(4))


@pytest.mark.kernels
@pytest.mark.sweep(
    ranks=[1, 2, 3],
    scalar=TWO_SCALARS,
    partition=thinned(PARTITIONS, "listed"),
    kind=[capi.CONSTRAIN_ROWS, capi.CONSTRAIN_ROWS_AND_COLUMNS],
    space=thinned(SPACES, "device"),
)
def test_the_matrix_and_b_match_an_elimination(world, scalar, partition, kind, space):
    pattern = made(structures.unstructured, np.float64)
    size, rng = pattern.shape[0], np.random.default_rng(0)
    a = with_random_values(canonical(abs(pattern) + sp.eye_array(size)), scalar)
    listed = rng.integers(size, size=600).astype(np.int32)
    a[listed[0], listed[0]] = 0
    fixed = np.unique(listed)
    matrix = world.matrix(a, partition=partition)
    ours = np.append(listed[world.rank :: world.ranks], np.int32(-1))
    matrix.call("constrain", kind, ours.size, world.placed(ours, space))
    expected = constrained(a, fixed, kind)
    assert_holds(world, matrix, expected)
    check_product(world, matrix, expected)

    x, b = np.zeros((size, 2), scalar), random_values((size, 2), scalar)
    x[fixed] = random_values((fixed.size, 2), scalar, seed=1)
    corrected = b - a @ x if kind == capi.CONSTRAIN_ROWS_AND_COLUMNS else b.copy()
    corrected[fixed] = expected.diagonal()[fixed, None] * x[fixed]
    bound = 8 * np.finfo(scalar).eps * (abs(b) + abs(a) @ abs(x))
    rhs = world.vector(matrix.rows, b)
    matrix.call("correct_rhs", world.vector(matrix.rows, np.where(x == 0, np.nan, x), scalar), rhs)
    assert_within(world.gather(rhs), corrected, bound)


@pytest.mark.sweep(ranks=[1, 3])
def test_constraints_hide_values_until_replaced_or_removed(world):
    a = tridiagonal(9)
    matrix = world.matrix(a)
    constrain(matrix, [2, 3])
    matrix.call("set_insert_mode", capi.INSERT_ADD)
    world.assemble(matrix, a)
    assert_holds(world, matrix, constrained(2 * a, [2, 3], capi.CONSTRAIN_ROWS_AND_COLUMNS))
    matrix.call("scale", 4)
    assert_holds(world, matrix, constrained(8 * a, [2, 3], capi.CONSTRAIN_ROWS_AND_COLUMNS))
    matrix.call("scale", 0.25)
    matrix.call("set_indexing", capi.INDICES_GLOBAL, 1)
    constrain(matrix, [6], capi.CONSTRAIN_ROWS)
    assert_holds(world, matrix, constrained(2 * a, [5], capi.CONSTRAIN_ROWS))
    constrain(matrix, [])
    assert_holds(world, matrix, 2 * a)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_constrained_update_keeps_its_format_and_allocates_nothing(world):
    a, fixed = made(structures.symmetric_stencil, np.float64), np.arange(0, 1001, 7)
    matrix = world.matrix(a, "format=symmetric_dia updates=yes")
    constrain(matrix, fixed)
    values = world.placed(3 * a[world.owned(matrix.rows)].data, "device")
    x, b = matrix.create_vectors()
    with no_allocation(world):
        matrix.call("set_values", values.like.size, values)
        matrix.call("correct_rhs", x, b)
    check_product(world, matrix, constrained(3 * a, fixed, capi.CONSTRAIN_ROWS_AND_COLUMNS))


@pytest.mark.sweep(ranks=[1, 2])
def test_bad_constraints_are_refused_and_keep_the_old(world):
    a = canonical(sp.csr_array(tridiagonal(6).toarray() - np.diag([0, 0, 0, 0, 2, 0])))
    matrix = world.matrix(a)
    constrain(matrix, [1])
    with refused("unknown 4 .*diagonal"):
        constrain(matrix, [4])
    with refused("index 6 "):
        constrain(matrix, [6 * (world.rank == 0)])
    with refused("kind"):
        constrain(matrix, [0], 2 if world.ranks == 1 else world.rank)
    with refused("share their layout"):
        constrain(world.matrix(a[:4]), [0])
    assert_holds(world, matrix, constrained(a, [1], capi.CONSTRAIN_ROWS_AND_COLUMNS))


def redistributed(world, matrix):
    layout = world.layout(matrix.rows.global_size, "listed")
    return redistribute_matrix(matrix, layout, layout)


def copied(world, matrix):
    return Matrix(matrix.call("create_transpose", Transpose.NO, ""))


@pytest.mark.sweep(
    ranks=[1, 3],
    scalar=TWO_SCALARS,
    kind=[capi.CONSTRAIN_ROWS, capi.CONSTRAIN_ROWS_AND_COLUMNS],
    copy_of=[redistributed, copied],
)
def test_constraints_travel_with_a_copy(world, scalar, kind, copy_of):
    size = 26
    a, fixed = tridiagonal(size, scalar), [0, size - 1]
    matrix = world.matrix(a, partition="uneven")
    constrain(matrix, fixed, kind)
    copy = copy_of(world, matrix)
    for each in (matrix, copy):
        assert_holds(world, each, constrained(a, fixed, kind))
    del matrix, each

    line = np.linspace(100, 0, size).astype(scalar)
    x, b = world.vector(copy.rows, line), world.vector(copy.rows, 0 * line)
    copy.call("correct_rhs", x, b)
    x.fill(0)
    Solver.create(copy.operator, "method=gmres precond=none restart=30").solve(b, x)
    assert_within(world.gather(x)[:, 0], line, 0.05)
    constrain(copy, [])
    assert_holds(world, copy, a)


@pytest.mark.sweep(ranks=[1, 3])
def test_a_transpose_keeps_constraints_of_rows_and_columns(world):
    a = with_random_values(tridiagonal(9), np.complex128)
    matrix = world.matrix(a)
    constrain(matrix, [2, 6])
    adjoint = Matrix(matrix.call("create_transpose", Transpose.CONJUGATE, ""))
    assert_holds(world, adjoint, constrained(a.conj().T, [2, 6], capi.CONSTRAIN_ROWS_AND_COLUMNS))
    constrain(adjoint, [])
    assert_holds(world, adjoint, a.conj().T)


@pytest.mark.sweep(ranks=[1, 2])
def test_constraints_that_cannot_travel_are_not_dropped_silently(world):
    plain, matrix = world.matrix(tridiagonal(8)), world.matrix(tridiagonal(8))
    constrain(matrix, [0], capi.CONSTRAIN_ROWS)
    unmatched = redistribute_matrix(matrix, matrix.rows, world.layout(8, "listed"))
    assert_holds(world, unmatched, constrained(tridiagonal(8), [0], capi.CONSTRAIN_ROWS))
    refreshed = Matrix(plain.call("create_product", plain, ""))
    plain.call("refresh_product", matrix, refreshed)
    band = Matrix(matrix.call("create_band", -1, 1, ""))
    for result in (
        Matrix(call("matrix_create_sum", 1, plain, 1, matrix, "")),
        Matrix(plain.call("create_product", matrix, "")),
        Matrix(matrix.call("create_galerkin", plain, Transpose.PLAIN, "")),
        Matrix(matrix.call("create_transpose", Transpose.PLAIN, "")),
        Matrix(matrix.call("create_without_zeros", 0, "")),
        redistributed(world, band),
        copied(world, band),
        unmatched,
        refreshed,
        band,
    ):
        x, b = result.create_vectors()
        with refused("computed from a constrained"):
            result.call("correct_rhs", x, b)
    constrain(band, [0], capi.CONSTRAIN_ROWS)
    x.fill(100)
    band.call("correct_rhs", x, b)
    assert world.gather(b)[:, 0].tolist() == [200] + [0] * 7
