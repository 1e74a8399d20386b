"""Assemblies with nothing inserted, and insertions with no assembly."""

import numpy as np
import pytest
import scipy.sparse as sp

from spargo import capi
from spargo._handles import Solver, Transpose
from support.assembling import assert_holds, empty_matrix, insert, set_values
from support.distribution import redistribute_matrix
from support.structures import tridiagonal
from support.world import assert_within, refused


@pytest.mark.sweep(ranks=[1, 3], settings=["", "symmetric=upper", "updates=yes"])
def test_an_assembly_with_nothing_inserted_changes_nothing(world, settings):
    a = tridiagonal(9)
    matrix = world.matrix(a, settings)
    matrix.assemble()
    matrix.insert_triplets(0, None, None, None)
    matrix.assemble()
    assert_holds(world, matrix, a)
    if settings == "updates=yes":
        set_values(world, matrix, 2 * a)
        assert_holds(world, matrix, 2 * a)


@pytest.mark.sweep(ranks=[1, 3])
def test_empty_rows_are_values_of_zero(world):
    matrix = world.matrix(tridiagonal(9))
    world.assemble(matrix, sp.csr_array((9, 9)))
    assert_holds(world, matrix, 0 * tridiagonal(9))


@pytest.mark.sweep(ranks=[1, 3], assembled=[False, True])
def test_a_retry_does_not_succeed_without_the_entries_that_were_dropped(world, assembled):
    a = tridiagonal(9)
    matrix = world.matrix(a) if assembled else empty_matrix(world, 9)
    if world.rank == 0:
        insert(matrix, (0, 0, 5), (9, 0, 1))
    with refused("row"):
        matrix.assemble()
    for _ in range(2):
        with refused("dropped its entries; insert them again"):
            matrix.assemble()
    world.assemble(matrix, 2 * a)
    matrix.assemble()
    assert_holds(world, matrix, 2 * a)


@pytest.mark.sweep(ranks=[1, 3], settings=["", "symmetric=upper"])
def test_an_assembly_refused_for_lent_values_keeps_its_entries(world, settings):
    a = tridiagonal(9)
    matrix = world.matrix(a, settings)
    matrix.call("set_insert_mode", capi.INSERT_ADD)
    if world.rank == 0:
        insert(matrix, (8, 8, 5))
    matrix.call("borrow")
    with refused("lent"):
        matrix.assemble()
    matrix.call("give_back")
    matrix.assemble()
    a[8, 8] += 5
    assert_holds(world, matrix, a)


@pytest.mark.sweep(ranks=[1, 3], count=[1, 2000], precond=["jacobi", "amg"])
def test_entries_that_one_rank_has_not_assembled_stop_every_rank(world, count, precond, tmp_path):
    a = tridiagonal(9)
    matrix, other = world.matrix(a, "updates=yes"), world.matrix(a)
    solver = Solver.create(matrix.operator, f"precond={precond} rtol=1e-12")
    x, b = matrix.create_vectors()
    b.fill(1)
    solver.solve(b, x)
    matrix.call("set_insert_mode", capi.INSERT_ADD)
    if world.rank == world.ranks - 1:
        insert(matrix, *[(0, 0, 1)] * count)
    for attempt in (
        lambda: solver.solve(b, x),
        lambda: solver.operator.apply(b, x),
        lambda: Solver.create(matrix.operator).set_up(),
        lambda: matrix.multiply(b, x),
        lambda: matrix.multiply(b, x, transpose=Transpose.PLAIN),
        lambda: matrix.operator.apply(b, x),
        lambda: matrix.call("correct_rhs", x, b),
        lambda: matrix.call("norm", capi.MATRIX_NORM_1),
        lambda: matrix.call("shift", 1),
        lambda: other.call("create_product", matrix, ""),
        lambda: set_values(world, matrix, a),
        lambda: redistribute_matrix(matrix, other.rows, other.rows),
        lambda: matrix.write(tmp_path / "a.mtx"),
        matrix.inspect,
    ):
        with refused("inserted since .* spargo_matrix_assemble"):
            attempt()
    matrix.configure("format=hll")
    matrix.assemble()
    a[0, 0] += count
    solver.solve(b, x)
    assert_within(world.gather(x)[:, 0], np.linalg.solve(a.toarray(), np.ones(9)), 1e-9)


@pytest.mark.sweep(ranks=[3])
def test_an_argument_refused_on_one_rank_fails_a_product_or_a_reduction_on_all(world):
    matrix = world.matrix(tridiagonal(9))
    x, y = matrix.create_vectors()
    solver = Solver.create(matrix.operator)
    x.fill(1)
    if world.rank == 1:
        x.call("borrow")
    for attempt in (
        lambda: matrix.multiply(x, y),
        lambda: matrix.operator.apply(x, y),
        lambda: solver.operator.apply(x, y),
        lambda: matrix.call("correct_rhs", x, y),
        lambda: y.dot(x),
        x.norm,
        x.maximum,
    ):
        with refused("borrowed.*on rank 1"):
            attempt()
    if world.rank == 1:
        x.call("give_back")
    matrix.multiply(x, y)
    assert y.sum()[0] == 2
