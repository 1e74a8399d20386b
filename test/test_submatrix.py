"""Submatrices against SciPy's indexing. Values are only copied, so they must match exactly."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp

import spargo
from spargo import _handles, capi
from support.structures import diffusion, scattered, with_random_values
from support.world import PARTITIONS, SCALARS, DeviceArray, random_values, refused

RANKS = (1, 2, 3)
SHAPES = {"square": (41, 41), "wide": (17, 50), "tall": (50, 7)}


def new_context(world, **settings):
    backend = world.backend.setting
    return spargo.Context(world.communicator, backend=backend, threads=2, poison=True, **settings)


def sample(scalar=np.float64, shape=SHAPES["square"]):
    """Has stored zeros, and a row with no entries."""
    a = scattered(scalar, shape, 5 * max(shape))
    a.data[a.indptr[3] : a.indptr[4]] = 0
    a.eliminate_zeros()
    a.data[::7] = 0
    return a


def distributed(world, a, partition="even", context=None, **settings):
    owned = world.owned(world.layout(a.shape[0], partition))
    listed = owned if partition == "listed" else None
    context = context or new_context(world)
    return spargo.Matrix(a[owned], context=context, row_indices=listed, **settings)


def share(world, indices):
    return np.array_split(np.asarray(indices, np.int64), world.ranks)[world.rank]


def joined(world, ours):
    return np.concatenate(world.communicator.allgather(np.asarray(ours, np.int64)))


def assert_is_submatrix(world, block, a, rows, columns):
    """`rows` and `columns` are this rank's lists."""
    all_rows, all_columns = joined(world, rows), joined(world, columns)
    expected, actual = a[np.asarray(rows, np.int64)][:, all_columns], block.to_scipy()
    expected.sort_indices()
    assert block.global_shape == (len(all_rows), len(all_columns))
    assert (block.shape, block.dtype) == ((len(rows), len(columns)), a.dtype)
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(actual, part), getattr(expected, part), part)
    # Products read the format and the halo, which `to_scipy` does not.
    x = random_values(a.shape[1], a.dtype)
    tolerance = 500 * np.finfo(a.dtype).eps
    np.testing.assert_allclose(block @ x[columns], expected @ x[all_columns], atol=tolerance)


def choose_lists(world, matrix, kind):
    """This rank's rows and columns."""
    height, width = matrix.global_shape
    rng = np.random.default_rng(5)
    rows, columns = rng.permutation(height), rng.permutation(width)
    first, last = world.rank == 0, world.rank == world.ranks - 1
    return {
        "own rows": (matrix.row_indices[::2], share(world, range(1, width, 2))),
        "permutation": (share(world, rows), share(world, columns)),
        "repeated rows": (share(world, rng.integers(height, size=70)), share(world, columns[2:])),
        "opposite ranks": (rows[2:] if first else [], columns[2:] if last else []),
        "no rows": ([], share(world, columns)),
        "no columns": (share(world, rows), []),
        "nothing": ([], []),
        "no entries": ([3], share(world, columns)),
    }[kind]


LISTS = ("own rows", "permutation", "repeated rows", "opposite ranks")
EMPTY_LISTS = ("no rows", "no columns", "nothing", "no entries")


def check_extraction_and_refresh(world, a, partition, lists):
    matrix = distributed(world, a, partition)
    rows, columns = choose_lists(world, matrix, lists)
    block = matrix.submatrix(rows, columns)
    assert_is_submatrix(world, block, a, rows, columns)
    changed = with_random_values(a, a.dtype, seed=9)
    matrix.update(changed[matrix.row_indices])
    assert_is_submatrix(world, block, a, rows, columns)
    matrix.refresh_submatrix(block)
    assert_is_submatrix(world, block, changed, rows, columns)


@pytest.mark.kernels
@pytest.mark.sweep(
    ranks=RANKS, scalar=SCALARS, shape=tuple(SHAPES), partition=PARTITIONS, lists=LISTS
)
def test_a_submatrix_matches_scipy_and_follows_new_values(world, scalar, shape, partition, lists):
    check_extraction_and_refresh(world, sample(scalar, SHAPES[shape]), partition, lists)


@pytest.mark.sweep(ranks=RANKS, partition=PARTITIONS, lists=EMPTY_LISTS)
def test_a_submatrix_may_be_empty(world, partition, lists):
    check_extraction_and_refresh(world, sample(), partition, lists)


@pytest.mark.sweep(ranks=[1, 2])
def test_lists_may_be_of_any_integer_type_and_in_either_memory(world):
    a = sample()
    matrix, ours = distributed(world, a), range(world.rank, 41, 3)
    strided = np.repeat(ours, 2)[::2]
    for form in (ours, tuple(ours), strided, np.array(ours, np.uint8), np.array(ours, ">i4")):
        assert_is_submatrix(world, matrix.submatrix(form), a, ours, ours)

    source, everyone = world.matrix(a), joined(world, ours)
    for dtype in (np.int32, np.int64):
        listed = len(ours), DeviceArray(world, np.array(ours, dtype))
        block = _handles.Matrix(capi.matrix_create_submatrix(source, *listed, *listed, ""))
        assert (world.gather_matrix(block) != a[everyone][:, everyone]).nnz == 0


@pytest.mark.sweep(ranks=[1, 3])
def test_a_solver_follows_a_refreshed_submatrix(world):
    a = sp.csr_array(diffusion(np.float64))
    matrix, ours = distributed(world, a), share(world, range(150, 30, -1))
    block, everyone = matrix.submatrix(ours), joined(world, ours)
    solver, x = spargo.Solver(block, rtol=1e-11), random_values(a.shape[0], np.float64)
    for shift in (0, 2):
        capi.matrix_shift(matrix, shift)
        matrix.refresh_submatrix(block)
        b = a[ours][:, everyone] @ x[everyone] + shift * x[ours]
        np.testing.assert_allclose(solver.solve(b), x[ours], 1e-7)


@pytest.mark.sweep(ranks=[1, 2])
def test_the_plan_survives_changes_of_format_and_passes_values_down_a_chain(world):
    a = sample()
    matrix, ours = distributed(world, a), share(world, range(40, 4, -1))
    block, inner = matrix.submatrix(ours, format="hll"), share(world, range(0, 36, 2))
    assert block.report["format"] == "hll"
    nested = block.submatrix(inner)
    matrix.configure(format="ell", reorder="rcm")
    block.configure(format="csr", reorder="rcm")
    capi.matrix_scale(matrix, 2)
    matrix.refresh_submatrix(block)
    del matrix
    block.refresh_submatrix(nested)
    assert_is_submatrix(world, block, 2 * a, ours, ours)
    in_source = joined(world, ours)[inner]
    assert_is_submatrix(world, nested, 2 * a, in_source, in_source)


@pytest.mark.sweep(ranks=[1, 2])
def test_only_the_call_gives_a_block_size_and_a_context_does_not_symmetrize(world):
    a, ours = sample(), share(world, range(12))
    context = new_context(world, symmetric="average", block_size=5)
    matrix = distributed(world, a, context=context, symmetric="no")
    for settings, expected in (({}, 1), ({"block_size": 3}, 3)):
        block = matrix.submatrix(ours, **settings)
        assert_is_submatrix(world, block, a, ours, ours)
        for layout in capi.matrix_get_shape(block)[:2]:
            assert capi.layout_get_sizes(layout)[2] == expected


@pytest.mark.sweep(ranks=[1, 2])
def test_a_submatrix_has_the_constrained_values_but_not_the_constraints(world):
    a = sp.csr_array(diffusion(np.float64))
    matrix, ours = distributed(world, a), share(world, range(60, 0, -1))
    earlier = matrix.submatrix(ours)
    capi.matrix_constrain(matrix, capi.CONSTRAIN_ROWS, 1, np.array([7]))
    matrix.refresh_submatrix(earlier)
    constrained = sp.vstack(world.communicator.allgather(matrix.to_scipy()), format="csr")
    assert (constrained != a).nnz
    for block in (earlier, matrix.submatrix(ours)):
        assert_is_submatrix(world, block, constrained, ours, ours)
        with refused("computed from a constrained one"):
            capi.matrix_correct_rhs(block, None, None)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_submatrix_keeps_its_own_constraints_through_a_refresh(world):
    matrix, ours = distributed(world, sp.csr_array(diffusion(np.float64))), share(world, range(60))
    kind, fixed = capi.CONSTRAIN_ROWS_AND_COLUMNS, np.array([7, 31])
    refreshed = matrix.submatrix(ours)
    capi.matrix_constrain(refreshed, kind, len(fixed), fixed)
    capi.matrix_scale(matrix, 3)
    matrix.refresh_submatrix(refreshed)
    fresh, constrained = matrix.submatrix(ours), matrix.submatrix(ours)
    capi.matrix_constrain(constrained, kind, len(fixed), fixed)
    assert (refreshed.to_scipy() != constrained.to_scipy()).nnz == 0
    capi.matrix_constrain(refreshed, kind, 0, None)
    assert (refreshed.to_scipy() != fresh.to_scipy()).nnz == 0


@pytest.mark.sweep(ranks=RANKS, partition=["even", "listed"])
def test_one_ranks_bad_list_is_refused_on_every_rank(world, partition):
    a = sample()
    matrix, good = distributed(world, a, partition), [world.rank + 10]
    last, held = world.rank == world.ranks - 1, matrix.context.report["live_bytes"]
    cases = [
        (r"rows\[1\] is 41, and the matrix has 41 rows", [0, 41], good),
        (r"rows\[0\] is -1", [-1], good),
        (r"columns\[0\] is 1099511627776", good, [2**40]),
        (r"columns\[1\] is -2", good, [0, -2]),
        ("column 5 is listed twice", good, [5, 40, 5]),
        ("`rows` must be a list of integers", [1.5], good),
        ("`rows` must be a list of integers", slice(3), good),
        ("`columns` must be a list of integers", good, [True, False]),
        ("`columns` must be a list of integers", good, [[1, 2]]),
        ("`rows` has masked entries", np.ma.array([1, 2], mask=[0, 1]), good),
    ]
    if world.ranks > 1:
        cases.append(("column 10 is listed twice", good, [10]))  # which rank 0 lists too
    for message, *lists in cases:
        with refused(message):
            matrix.submatrix(*(lists if last else (good, good)))
    for message, settings in (
        ("takes no `symmetric`", {"symmetric": "upper"}),
        ("`scalar` cannot change", {"scalar": "real32"}),
        ("block", {"block_size": 2}),
        ("colour", {"colour": "red"}),
    ):
        with refused(message):
            matrix.submatrix(good, **settings)
    with refused("`columns` is null"):
        capi.matrix_create_submatrix(matrix, 0, None, int(last), None, "")
    assert matrix.context.report["live_bytes"] == held
    assert_is_submatrix(world, matrix.submatrix(good), a, good, good)


@pytest.mark.sweep(ranks=RANKS)
def test_only_its_source_refreshes_a_submatrix(world):
    a, ours = sample(), share(world, range(30, 0, -1))
    matrix = distributed(world, a)
    twin, block = distributed(world, 2 * a, context=matrix.context), matrix.submatrix(ours)
    last = world.rank == world.ranks - 1
    for message, source, target in (
        ("not the matrix that the submatrix was made from", twin, block),
        ("not the matrix that the submatrix was made from", block, block),
        ("was not made by", matrix, twin if last else block),
        ("must be a Matrix", matrix, a if last else block),
    ):
        with refused(message):
            source.refresh_submatrix(target)
    assert_is_submatrix(world, block, a, ours, ours)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_failed_allocation_fails_every_rank_and_leaks_nothing(world, full):
    a, ours = sample(), share(world, range(30, 0, -1))
    matrix = distributed(world, a)
    context, last = matrix.context, world.rank == world.ranks - 1

    def bytes_held():
        return context.report["live_bytes"], context.report["host_bytes"]

    held = bytes_held()
    for count in itertools.count(1, 1 if full or world.ranks == 1 else 5):
        context.configure(fail_allocation=count if last else 0)
        try:
            block = matrix.submatrix(ours)
        except spargo.OutOfMemory:
            block = None
        unspent = context.settings["fail_allocation"]
        context.configure(fail_allocation=0)
        if world.agreed(block is not None):
            assert unspent or not last, f"allocation {count} failed unnoticed"
            break
        assert bytes_held() == held, count
    assert count > 1
    assert_is_submatrix(world, block, a, ours, ours)
