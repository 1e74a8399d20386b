"""Layouts by owner map, grid and graph, and their ghosts."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

from spargo import Status
from spargo._handles import Layout, Matrix, Solver
from support import structures
from support.distribution import (
    box_of,
    ghosts_of,
    layout_from_graph,
    layout_from_grid,
    layout_from_owners,
    layout_with_ghosts,
    layout_with_overlap,
)
from support.partitions import HAS_METIS, needs_metis, random_ghosts, random_layout
from support.sweep import RANKS
from support.world import SPACES, refused


def in_blocks(blocks, block_size):
    return (np.asarray(blocks)[:, None] * block_size + np.arange(block_size)).ravel()


def matrix_over(world, a, rows, columns=None):
    matrix = Matrix.create(rows, columns or rows, a.dtype)
    world.assemble(matrix, a)
    return matrix


@pytest.mark.sweep(ranks=RANKS, space=SPACES)
def test_an_owner_map_comes_in_pieces_or_whole(world, space):
    for size, block_size, index_type in ((0, 1, np.int64), (2, 1, np.int32), (97, 3, np.int32)):
        owners = np.random.default_rng(size).integers(world.ranks, size=size).astype(index_type)
        expected = in_blocks(np.flatnonzero(owners == world.rank), block_size)
        backwards = np.array_split(np.arange(size), world.ranks)[-1 - world.rank]
        for piece in (backwards, np.arange(size if world.rank == world.ranks - 1 else 0)):
            first, given = piece[0] if piece.size else -7, world.placed(owners[piece], space)
            layout = layout_from_owners(world.context, int(first), piece.size, given, block_size)
            assert (layout.global_size, layout.block_size) == (size * block_size, block_size)
            assert np.array_equal(world.owned(layout), expected)
            found, _ = layout.find_owners(range(layout.global_size))
            assert np.array_equal(found, np.repeat(owners, block_size))


@pytest.mark.sweep(ranks=[2])
def test_bad_owner_maps_are_refused_on_every_rank(world):
    zeros = np.zeros(3, int)
    for pattern, first, owners, block_size in (
        ("two ranks give the owner of block 0", 0, zeros, 1),
        ("no rank gives the owner of block 3", 4, zeros, 1),
        ("cannot start at -3", -3, zeros, 1),
        ("block 4 is 2", 3, np.array([0, 2, 1]), 1),
        ("block 5 is -1", 3, np.array([0, 1, -1]), 1),
        ("int32 or int64", 3, np.zeros(3), 1),
        ("block size", 3, zeros, 0),
        ("block sizes", 3, zeros, 2),
    ):
        first, owners, block_size = (first, owners, block_size) if world.rank else (0, zeros, 1)
        with refused(pattern):
            layout_from_owners(world.context, first, 3, owners, block_size)
    with refused("limit"):
        layout_from_owners(world.context, 3 * world.rank, 3, zeros, 2**30)


@pytest.mark.sweep(ranks=RANKS)
def test_a_grid_is_cut_into_boxes(world):
    for points, block_size in (([11], 1), ([2], 2), ([9, 4], 3), ([5, 6, 7], 1), ([1, 1, 1], 2)):
        numbers = np.arange(math.prod(points)).reshape(points, order="F")
        every = itertools.product(range(1, world.ranks + 1), repeat=len(points))
        for parts in (parts for parts in every if math.prod(parts) == world.ranks):
            layout = layout_from_grid(world.context, points, parts, block_size)
            place = np.unravel_index(world.rank, parts, order="F")
            sides = [
                np.array_split(np.arange(length), count)[part]
                for length, count, part in zip(points, parts, place, strict=True)
            ]
            assert [list(side) for side in box_of(layout)] == [list(side) for side in sides]
            expected = in_blocks(numbers[np.ix_(*sides)].ravel(order="F"), block_size)
            assert np.array_equal(world.owned(layout), expected)
            assert layout.global_size == numbers.size * block_size


@pytest.mark.sweep(ranks=[4])
def test_a_grid_gets_the_smallest_cut(world):
    for points, parts, sides in (
        ([8, 8], None, [4, 4]),
        ([100, 8], None, [25, 8]),
        ([8, 8, 8], None, [8, 4, 4]),
        ([8, 8, 8], [0, 1, 0], [4, 8, 4]),
        ([4, 1, 1], None, [1, 1, 1]),
    ):
        assert list(map(len, box_of(layout_from_grid(world.context, points, parts)))) == sides
    before = sum(world.bytes_held())
    slabs = layout_from_grid(world.context, [1000, 1000, 8000])
    assert slabs.range == range(2 * 10**9 * world.rank, 2 * 10**9 * (world.rank + 1))
    assert sum(world.bytes_held()) - before < 1e5


@pytest.mark.sweep(ranks=[2])
def test_bad_grids_are_refused_on_every_rank(world):
    for pattern, points, parts in (
        ("1 to 3 axes", [], None),
        ("1 to 3 axes", [2] * 4, None),
        ("-4 points", [4, -4], None),
        ("-1 parts", [4, 4], [-1, -2]),
        ("multiply to the 2 ranks", [4, 4], [3, 0]),
        ("64 bits", [2**40, 2**40], None),
        ("`points` differs", [4, 5], None),
        ("`parts` differs", [4, 4], [2, 1]),
        ("axes differs", [4, 4, 1], None),
    ):
        with refused(pattern):
            layout_from_grid(world.context, *((points, parts) if world.rank else ([4, 4],)))
    with refused("limit"):
        layout_from_grid(world.context, [2**20, 2**20], [2, 1])
    with refused("block size"):
        layout_from_grid(world.context, [4, 4], [2, 1], 0)
    with refused("grid"):
        box_of(world.layout(4))


@needs_metis
@pytest.mark.sweep(ranks=RANKS, block_size=[1, 3])
def test_metis_finds_the_grid_in_a_shuffled_one(world, block_size):
    shuffle = np.random.default_rng(0).permutation(24 * 24)
    grid = structures.stencil((24, 24, 1))[shuffle][:, shuffle]
    # One triangle is the same graph.
    a = sp.csr_array(sp.kron(sp.triu(grid), np.ones((block_size, block_size))), dtype=np.float64)
    matrix = matrix_over(world, a, Layout.create(world.context, a.shape[0], block_size))
    layout = layout_from_graph(matrix)
    assert (layout.global_size, layout.block_size) == (a.shape[0], block_size)
    assert layout.local_size <= 1.04 * a.shape[0] / world.ranks
    owners = layout.find_owners(range(a.shape[0]))[0].reshape(-1, block_size)
    assert (owners == owners[:, :1]).all()
    rows, columns = sp.triu(grid).nonzero()
    assert np.count_nonzero(owners[rows, 0] != owners[columns, 0]) <= 1.5 * 24 * (world.ranks - 1)
    assert np.array_equal(world.owned(layout_from_graph(matrix)), world.owned(layout))


@needs_metis
@pytest.mark.sweep(ranks=[4])
def test_metis_takes_tiny_and_odd_graphs(world):
    star = structures.from_entries(np.zeros(200, int), np.arange(200), (200, 200))
    tiny = map(structures.tridiagonal, (1, 3, 31, 32))
    for a in (sp.csr_array((0, 0)), *tiny, sp.eye_array(40), star):
        layout = layout_from_graph(world.matrix(sp.csr_array(a, dtype=np.float64)))
        assert layout.global_size == a.shape[0]
        assert layout.local_size <= 1 + a.shape[0] / 3
    with refused("square"):
        layout_from_graph(world.matrix(structures.wide(np.float64)))


@needs_metis
@pytest.mark.sweep(ranks=[2])
def test_metis_gives_threads_the_partition_that_it_gives_one(world):
    a = structures.diffusion(np.float64, (24, 24, 24))
    matrices = [world.matrix(a, context=world.new_context()) for _ in range(2)]

    def partitions(matrix, count=4):
        return {world.owned(layout_from_graph(matrix)).tobytes() for _ in range(count)}

    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(partitions, matrices))
    assert found == [partitions(matrices[0], 1)] * 2


@pytest.mark.sweep(ranks=[] if HAS_METIS else [2])
def test_a_build_without_metis_says_so(world):
    with refused("no METIS", Status.UNSUPPORTED):
        layout_from_graph(world.matrix(structures.tridiagonal(100)))


@pytest.mark.sweep(ranks=[1, 3], space=SPACES)
def test_ghosts_follow_the_owned_indices(world, space):
    for seed in range(4):
        layout = random_layout(world, 60, seed)
        # Ghosts replace those of the original, which may go first.
        for ghosts in (random_ghosts(world, layout, seed + more) for more in (0, 10)):
            layout = layout_with_ghosts(layout, ghosts.size, world.placed(ghosts, space))
            known = np.concatenate([world.owned(layout), ghosts])
            assert np.array_equal(layout.to_global(range(known.size)), known)
            expected = np.full(60, -1)
            expected[known] = range(known.size)
            assert np.array_equal(layout.to_local(range(60)), expected)
            assert world.rank not in layout.find_owners(ghosts)[0]
            with refused():
                layout.to_global([known.size])
        y = world.vector(random_layout(world, 60, seed), np.zeros(60))
        y.copy_from(world.vector(layout, np.arange(60.0)))
        assert np.array_equal(world.gather(y)[:, 0], range(60))


@pytest.mark.sweep(ranks=[2])
def test_bad_ghosts_are_refused_on_every_rank(world):
    for pattern, ghosts in (
        ("ghost 2 is listed twice", [2, 0, 2]),
        ("ghost 7 is owned", [0, 7]),
        ("ghost 10 is outside", [10]),
        ("ghost -1 is outside", [-1]),
        ("int32 or int64", [1.0]),
    ):
        with refused(pattern):
            layout_with_ghosts(
                world.layout(10), len(ghosts) * world.rank, np.array(ghosts * world.rank)
            )


@pytest.mark.sweep(ranks=[3])
def test_case_5_ghosts_beyond_32_bits(world):
    layout = Layout.from_count(world.context, 1_500_000_000)
    ghost = 7 if world.rank == 2 else 4_000_000_000
    ghosted = layout_with_ghosts(layout, 1, np.array([ghost]))
    assert ghosted.to_local([ghost])[0] == 1_500_000_000
    assert ghosted.to_global([1_500_000_000])[0] == ghost
    assert ghosted.find_owners([4_000_000_000]) == [[2], [1_000_000_000]]


@pytest.mark.sweep(ranks=RANKS)
def test_overlap_grows_layer_by_layer(world):
    for seed, a in enumerate(
        (structures.scattered(np.float64, (90, 90), 130), structures.tridiagonal(30))
    ):
        matrix = matrix_over(
            world, a, *(random_layout(world, a.shape[0], k * seed) for k in (1, 2))
        )
        for layers in (0, 1, 2, 3, world.rank, 2**31 - 1):
            owned = newest = world.owned(matrix.rows)
            expected = []
            for _ in range(min(layers, a.shape[0])):
                newest = np.setdiff1d(a[newest].indices, [*owned, *expected])
                expected += list(newest)
            layout = layout_with_overlap(matrix, layers)
            assert np.array_equal(world.owned(layout), owned)
            assert np.array_equal(ghosts_of(layout), expected)
    with refused("-1 layers"):
        layout_with_overlap(matrix, -1 if world.rank == 0 else 1)
    with refused("square"):
        layout_with_overlap(world.matrix(structures.wide(np.float64)), 1)
    with refused("assemble"):
        layout_with_overlap(Matrix.create(layout, layout, np.float64), 1)


@pytest.mark.sweep(ranks=[(2, 3, 4)], seed=range(4))
def test_random_partitions_give_the_one_rank_answer(world, seed):
    a = structures.diffusion(np.float64, wind=0.5)
    b = np.random.default_rng(seed).uniform(1, 2, a.shape[0])

    def solve(world, rows):
        matrix = matrix_over(world, a, rows)
        x, y = matrix.create_vectors()
        solver = Solver.create(matrix.operator, "method=gmres precond=jacobi rtol=1e-10")
        matrix.multiply(world.vector(rows, b), y)
        iterations = world.outcome(solver, world.vector(rows, b), x)["iterations"]
        return world.gather(y), world.gather(x), iterations

    communicator = world.communicator.Split(world.rank)
    alone = type(world)(world.backend, communicator)
    expected = solve(alone, alone.layout(b.size))
    communicator.Free()
    for layout in (random_layout(world, b.size, seed), layout_from_grid(world.context, [7, 6, 5])):
        product, x, iterations = solve(world, layout)
        np.testing.assert_allclose(product, expected[0], rtol=0, atol=1e-14 * abs(a).max())
        np.testing.assert_allclose(x, expected[1], rtol=1e-9)
        assert abs(iterations - expected[2]) <= 1
