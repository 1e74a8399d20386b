"""Halos, gathers and redistribution."""

import numpy as np
import pytest

from spargo._handles import Layout, Matrix, Solver, Transpose, Vector
from support import structures
from support.assembling import constrain
from support.distribution import (
    Direction,
    Halo,
    gather_to_rank,
    ghosts_of,
    layout_from_graph,
    layout_from_grid,
    layout_with_ghosts,
    layout_with_overlap,
    redistribute_matrix,
    redistribute_vector,
    scatter_from_rank,
)
from support.life_cycle import fail_each_allocation
from support.partitions import HAS_METIS, random_ghosts, random_layout
from support.products import check_product
from support.sweep import RANKS
from support.world import SCALARS, SPACES, random_values, refused

TYPES = (*SCALARS, np.int32, np.int64)


def items(shape, dtype, seed):
    """Integers use every bit, so that many look like NaNs."""
    if np.dtype(dtype).kind != "i":
        return random_values(shape, dtype, seed)
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype)


def ghosted_layout(world, size, seed):
    layout = random_layout(world, size, seed)
    ghosts = random_ghosts(world, layout, seed)
    return layout_with_ghosts(layout, ghosts.size, ghosts)


class Field:
    """One device array, with the ghosts after the owned items."""

    def __init__(self, world, layout, dtype, width, seed):
        self.world, self.owned, self.ghosts = world, world.owned(layout), ghosts_of(layout)
        self.whole = items((layout.global_size, width), dtype, seed)
        self.theirs = items((self.ghosts.size, width), dtype, seed + 1 + world.rank)
        ours = self.whole[self.owned]
        self.array = world.placed(np.concatenate([ours, self.theirs]).ravel(), "device")
        self.parts = self.array.handle, self.array.starting_at(ours.nbytes)
        self.halo = Halo.create(layout, dtype, width)

    def check(self, direction):
        """To the bit."""
        if direction == Direction.FORWARD:
            self.theirs = self.whole[self.ghosts]
        else:
            for ghosts, values in self.world.communicator.allgather((self.ghosts, self.theirs)):
                self.whole[ghosts] += values
        expected = np.concatenate([self.whole[self.owned], self.theirs])
        assert np.array_equal(self.array.read(), expected.ravel())

    def exchange(self, direction):
        self.halo.begin(direction, *self.parts)
        self.halo.end()
        self.check(direction)


def check_exchanges(world, dtype, seed):
    for width, size in ((1, 3001), (3, 50), (2, 1)):
        field = Field(world, ghosted_layout(world, size, seed + width), dtype, width, seed)
        held = world.bytes_held()
        world.context.reset_peak()
        for direction in (Direction.REVERSE, Direction.FORWARD, Direction.REVERSE):
            field.exchange(direction)
        assert world.bytes_held() == held and world.report["peak_bytes"] == held[0]
        del field


@pytest.mark.sweep(ranks=RANKS, dtype=TYPES)
def test_forward_copies_and_reverse_adds_in_rank_order(world, dtype):
    check_exchanges(world, dtype, seed=TYPES.index(dtype))


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[2])
def test_exchanges_with_forced_staging(world):
    staged = world.having(halo_transport="staging")
    assert staged.report["halo_transport"] == "host staging"
    check_exchanges(staged, np.float64, seed=0)
    a = structures.diffusion(np.float64)
    check_product(staged, staged.matrix(a), a)
    with refused("cannot change"):
        staged.context.configure("halo_transport=auto")


@pytest.mark.sweep(ranks=[3])
def test_exchanges_under_way_together_stay_apart(world):
    layout = ghosted_layout(world, 200, seed=0)
    fields = [Field(world, layout, np.float64, 1, seed) for seed in (10, 20, 30)]
    directions = (Direction.FORWARD, Direction.REVERSE, Direction.FORWARD)
    a = structures.diffusion(np.float64)
    matrix = world.matrix(a)
    # The ranks post their messages in different orders.
    for number in np.roll(range(3), world.rank):
        fields[number].halo.begin(directions[number], *fields[number].parts)
    check_product(world, matrix, a)
    for field in fields:
        field.halo.end()
    for field, direction in zip(fields, directions, strict=True):
        field.check(direction)


@pytest.mark.sweep(ranks=[2], direction=list(Direction), size=[40, 50_000])
def test_a_rank_may_wait_for_its_neighbours_end_before_its_own(world, direction, size):
    field = Field(world, ghosted_layout(world, size, seed=0), np.float64, 1, seed=0)
    # Queued work keeps a GPU from packing at once.
    busy = Vector.create(world.layout(1 << 20), np.float64)
    for _ in range(20):
        busy.scale(2)
    field.halo.begin(direction, *field.parts)
    if world.rank == 1:
        world.communicator.recv(source=0)
    field.halo.end()
    if world.rank == 0:
        world.communicator.send("ended", dest=1)
    field.check(direction)


@pytest.mark.sweep(ranks=[2, 3])
def test_ranks_may_end_their_exchanges_in_different_orders(world):
    layout = ghosted_layout(world, 20_000, seed=0)
    fields = [Field(world, layout, np.float64, 1, seed) for seed in (10, 20, 30)]
    for field in fields:
        field.halo.begin(Direction.FORWARD, *field.parts)
    for number in np.roll(range(3), world.rank):
        fields[number].halo.end()
    for field in fields:
        field.check(Direction.FORWARD)


@pytest.mark.sweep(ranks=[2], direction=list(Direction), size=[40, 50_000])
def test_arrays_refused_on_one_rank_fail_its_neighbours_end(world, direction, size):
    even = world.layout(size)
    ghosts = np.setdiff1d(np.arange(size), world.owned(even))
    field = Field(world, layout_with_ghosts(even, ghosts.size, ghosts), np.float64, 1, seed=0)
    before = field.array.read()
    with refused("`ghosts` is null" if world.rank else "rank 1 sent no entries"):
        field.halo.begin(direction, field.parts[0], None if world.rank else field.parts[1])
        field.halo.end()
    assert np.array_equal(field.array.read(), before)
    field.exchange(direction)


@pytest.mark.sweep(ranks=[2])
def test_a_halo_may_be_destroyed_under_way(world):
    layout = ghosted_layout(world, 50_000, seed=0)
    dropped, kept = (Field(world, layout, np.float64, 1, seed) for seed in (10, 20))
    before = dropped.array.read()
    layout.destroy()
    dropped.halo.begin(Direction.FORWARD, *dropped.parts)
    dropped.halo.destroy()
    kept.exchange(Direction.FORWARD)
    assert np.array_equal(dropped.array.read(), before)


@pytest.mark.sweep(ranks=[2])
def test_misused_halos_are_refused_and_stay_usable(world):
    layout = ghosted_layout(world, 40, seed=0)
    for pattern, dtype, width in (("not 0", "f8", 0), ("differs", "f8", 2), ("differs", "i8", 1)):
        with refused(pattern):
            Halo.create(layout, *((dtype, width) if world.rank else ("f8", 1)))
    with refused("size of `target`"):
        Halo.create(layout, np.float64, target=world.layout(41))
    field = Field(world, layout, np.float64, 1, seed=0)
    halo, (owned, ghosts) = field.halo, field.parts
    with refused("no exchange"):
        halo.end()
    with refused("`direction`"):
        halo.begin(2, owned, ghosts)
    with refused("`ghosts` is null"):
        halo.begin(Direction.FORWARD, owned, None)
    with refused("is real32, but the halo is for real64"):
        halo.begin(Direction.FORWARD, owned, world.placed(np.zeros(40, np.float32), "device"))
    if world.backend.name != "cpu":
        with refused("host memory"):
            halo.begin(Direction.FORWARD, np.zeros(layout.local_size), ghosts)
    halo.begin(Direction.FORWARD, owned, ghosts)
    with refused("has not ended"):
        halo.begin(Direction.REVERSE, owned, ghosts)
    halo.end()
    field.check(Direction.FORWARD)


@pytest.mark.sweep(ranks=[1, 3])
def test_a_halo_between_layouts_goes_there_and_back(world):
    source, target = (random_layout(world, 77, seed) for seed in (0, 1))
    whole = items((77, 2), np.int32, seed=0)
    ours = world.placed(whole[world.owned(source)].ravel(), "device")
    moved = world.placed(np.zeros(2 * target.local_size, np.int32), "device")
    halo = Halo.create(source, np.int32, 2, target)
    for direction in Direction:
        halo.begin(direction, ours, moved)
        halo.end()
    assert np.array_equal(moved.read(), whole[world.owned(target)].ravel())
    assert np.array_equal(ours.read(), 2 * whole[world.owned(source)].ravel())


@pytest.mark.sweep(ranks=[1, 3], space=SPACES, scalar=[np.float32, np.complex128])
def test_gather_and_scatter_use_global_order(world, space, scalar):
    for seed, (size, columns) in enumerate(((101, 3), (40, 1), (0, 2))):
        layout, root = random_layout(world, size, seed), (seed + 1) % world.ranks
        whole, vector = (
            random_values((size, columns), scalar),
            Vector.create(layout, scalar, columns),
        )
        scatter_from_rank(vector, root, world.placed(whole, space) if world.rank == root else None)
        assert np.array_equal(world.gather(vector), whole)
        wider = np.zeros(whole.shape, np.complex128, order="F")
        gathered = world.placed(wider, space)
        gather_to_rank(vector, root, gathered)
        found = gathered.read() if space == "device" else gathered
        assert np.array_equal(found, whole * (world.rank == root))


@pytest.mark.sweep(ranks=[2])
def test_bad_gathers_and_redistributions_are_refused_on_every_rank(world):
    x = world.vector(world.layout(6), np.arange(6.0))
    for move in (gather_to_rank, scatter_from_rank):
        for pattern, root, values in (
            ("`root` is 2", 2, np.zeros(6)),
            ("`root` differs", world.rank, np.zeros(6)),
            ("`values` is null", 1, None),
        ):
            with refused(pattern):
                move(x, root, values)
    assert np.array_equal(world.gather(x)[:, 0], range(6))
    other = world.layout(6, "listed")
    for pattern, y in (
        ("is 7, but should be 6", Vector.create(world.layout(7), np.float64)),
        ("real32", Vector.create(other, np.float32)),
        ("columns", Vector.create(other, np.float64, 2)),
        ("another context", Vector.create(world.layout(6, context=world.new_context()), "f8")),
        ("overlap", x),
        ("null", None),
    ):
        with refused(pattern):
            redistribute_vector(x, y)
    matrix = world.matrix(structures.tridiagonal(6))
    with refused("`columns` is 7"):
        redistribute_matrix(matrix, other, world.layout(7))
    with refused("`rows` is null"):
        redistribute_matrix(matrix, None if world.rank else other, other)
    with refused("assemble"):
        redistribute_matrix(Matrix.create(other, other, np.float64), other, other)


@pytest.mark.sweep(ranks=RANKS, scalar=[np.float32, np.complex128])
def test_redistribution_keeps_every_entry(world, scalar):
    a = structures.scattered(scalar, (83, 120), 700)
    a.data[::7] = 0
    whole = random_values((120, 2), scalar)
    matrix = world.matrix(a, "format=hll")
    x = world.vector(matrix.columns, whole)
    for seed in range(3):
        rows, columns = random_layout(world, 83, seed), random_layout(world, 120, seed + 1)
        matrix, moved = (
            redistribute_matrix(matrix, rows, columns),
            Vector.create(columns, scalar, 2),
        )
        redistribute_vector(x, moved)
        x, found = moved, world.gather_matrix(matrix)
        assert np.array_equal(world.gather(x), whole)
        assert found.nnz == a.nnz and (found != a).nnz == 0
        assert np.array_equal(world.owned(matrix.rows), world.owned(rows))
        assert matrix.report["format"] == "hll"
    check_product(world, matrix, a)


@pytest.mark.sweep(ranks=[2])
def test_redistribution_does_not_mirror_again(world):
    a = structures.made(structures.symmetric_stencil, np.float64)
    layout = random_layout(world, a.shape[0], seed=0)
    matrix = world.matrix(a, "symmetric=upper")
    copy = redistribute_matrix(matrix, layout, layout)
    assert (world.gather_matrix(copy) != a).nnz == 0
    assert copy.settings["symmetric"] == "upper"


@pytest.mark.sweep(ranks=[3])
def test_a_redistributed_matrix_has_the_values_that_products_saw(world):
    a = structures.diffusion(np.float64, wind=0.5)
    matrix = world.matrix(a, "reorder=rcm updates=yes")
    constrain(matrix, np.array([0, 77]))
    seen = world.gather_matrix(matrix)
    assert (seen != a).nnz
    layout = random_layout(world, a.shape[0], seed=0)
    copy = redistribute_matrix(matrix, layout, layout)
    check_product(world, copy, seen)
    with refused("updates=yes"):
        copy.call("set_values", copy.report["local_entries"], copy.get_rows()[2])
    with refused("updates=yes"):
        copy.call("set_values", 0, None)
    world.assemble(copy, 2 * a)
    check_product(world, copy, 2 * seen)


@pytest.mark.sweep(ranks=[2])
def test_case_2_after_redistribution(world):
    a = structures.canonical(np.array([[1.0], [2], [3], [4]]))
    rows, columns = world.layout(4), Layout.from_count(world.context, world.rank)
    matrix = redistribute_matrix(world.matrix(a, partition="listed"), rows, columns)
    x, y = world.vector(columns, [2.0]), Vector.create(rows, np.float64)
    matrix.multiply(x, y)
    assert np.array_equal(world.gather(y)[:, 0], [2, 4, 6, 8])
    matrix.multiply(world.vector(rows, np.ones(4)), x, transpose=Transpose.PLAIN)
    assert world.gather(x)[0, 0] == 10


@pytest.mark.sweep(ranks=[2])
def test_case_7_after_redistribution(world):
    listed = Layout.from_indices(world.context, 2, np.array([[3, 0], [2, 1]][world.rank]))
    matrix = redistribute_matrix(world.matrix(structures.tridiagonal(4)), listed, listed)
    x, b = matrix.create_vectors()
    scatter_from_rank(b, 0, np.arange(1.0, 5))
    Solver.create(matrix.operator, "method=cg").solve(b, x)
    np.testing.assert_allclose(x.get_values()[:, 0], [[6, 4], [8, 7]][world.rank], rtol=1e-8)


@pytest.mark.sweep(ranks=[2])
def test_case_34_allocations_fail_in_partitions_and_moves(world):
    matrix = world.matrix(structures.tridiagonal(20))
    x, layout = world.vector(matrix.rows, np.arange(20.0)), random_layout(world, 20, seed=0)
    constrain(matrix, [3, 17])
    constrained = world.gather_matrix(matrix)
    for work in (
        lambda: random_layout(world, 20, seed=1),
        lambda: layout_from_grid(world.context, [10, 2]),
        lambda: Halo.create(layout_with_overlap(matrix, 2), np.float64, 2),
        lambda: gather_to_rank(x, 1, np.zeros(20)),
        lambda: redistribute_matrix(matrix, layout, layout),
        *[lambda: layout_from_graph(matrix)] * HAS_METIS,
    ):
        fail_each_allocation(world, work)
    assert (world.gather_matrix(matrix) != constrained).nnz == 0
