"""Who owns which indices."""

import numpy as np
import pytest

from spargo import Error, Status
from spargo._handles import Layout
from support.sweep import RANKS
from support.world import PARTITIONS, SPACES, refused


@pytest.mark.sweep(ranks=RANKS)
def test_even_ranges_hold_whole_blocks(world):
    for blocks, block_size in ((0, 1), (1, 1), (2, 5), (10, 1), (11, 3)):
        layout = Layout.create(world.context, blocks * block_size, block_size)
        assert (layout.global_size, layout.block_size) == (blocks * block_size, block_size)
        assert layout.local_size == len(layout.range)
        assert layout.local_size % block_size == 0
        ranges = world.communicator.allgather(layout.range)
        assert [index for owned in ranges for index in owned] == list(range(layout.global_size))
        assert max(map(len, ranges)) - min(map(len, ranges)) <= block_size


@pytest.mark.sweep(ranks=RANKS)
def test_counts_give_consecutive_ranges(world):
    counts = [6, 0, 2, 4][: world.ranks]
    layout = Layout.from_count(world.context, counts[world.rank], block_size=2)
    assert layout.global_size == sum(counts)
    assert layout.range.start == sum(counts[: world.rank])
    assert layout.range.stop == sum(counts[: world.rank + 1])


@pytest.mark.sweep(ranks=RANKS, index_type=[np.int32, np.int64], space=SPACES)
def test_a_list_is_the_local_order(world, index_type, space):
    shuffled = np.random.default_rng(0).permutation(257).astype(index_type)
    owned = np.split(shuffled, [100, 100, 101][: world.ranks - 1])[world.rank]
    layout = Layout.from_indices(world.context, owned.size, world.placed(owned, space))
    assert (layout.local_size, layout.global_size) == (owned.size, 257)
    assert np.array_equal(world.owned(layout), owned)
    with refused():
        _ = layout.range


@pytest.mark.sweep(ranks=RANKS, partition=PARTITIONS)
def test_translations_and_owners_agree(world, partition):
    layout = world.layout(101, partition)
    owners, places = np.empty((2, 101), int)
    for rank, owned in enumerate(world.communicator.allgather(world.owned(layout))):
        owners[owned], places[owned] = rank, np.arange(owned.size)
    # Rank 0 asks for nothing in company, and the others repeat themselves.
    asked = np.random.default_rng(world.rank).integers(
        101, size=300 * (world.rank or world.ranks == 1)
    )
    assert np.array_equal(layout.find_owners(asked), [owners[asked], places[asked]])
    assert np.array_equal(layout.to_local(range(101)), np.where(owners == world.rank, places, -1))


@pytest.mark.sweep(ranks=[3])
def test_case_5_more_rows_than_32_bits_hold(world):
    before = sum(world.bytes_held())
    layout = Layout.from_count(world.context, 1_500_000_000)
    assert layout.global_size == 4_500_000_000
    assert np.array_equal(layout.find_owners([4_000_000_000]), [[2], [1_000_000_000]])
    assert layout.to_local([4_000_000_000])[0] == (1_000_000_000 if world.rank == 2 else -1)
    assert layout.to_global([7])[0] == world.rank * 1_500_000_000 + 7
    assert sum(world.bytes_held()) - before < 1e5


@pytest.mark.sweep(ranks=[1, 3])
def test_bad_sizes_are_refused_on_every_rank(world):
    last = world.rank == world.ranks - 1
    for global_size, block_size in ((-1, 1), (10, 0), (10, 3)):
        with refused():
            Layout.create(world.context, global_size, block_size)
    for count, block_size in ((-2, 1), (3, 2)):
        with refused():
            Layout.from_count(world.context, count if last else 4, block_size)
    with pytest.raises(Error) as caught:
        Layout.from_count(world.context, 2**31 if last else 1)
    assert world.agreed(caught.value.status) in (Status.BAD_INPUT, Status.UNSUPPORTED)


@pytest.mark.sweep(ranks=[2])
def test_ranks_must_ask_for_the_same_layout(world):
    with refused():
        Layout.create(world.context, 10 + world.rank)
    with refused():
        Layout.from_count(world.context, 6, block_size=2 + world.rank)


@pytest.mark.sweep(ranks=[1, 3])
def test_lists_must_hold_each_index_once(world):
    for wrong in (0, -1, 2 * world.ranks):
        owned = np.arange(2) + 2 * world.rank
        if world.rank == world.ranks - 1:
            owned[1] = wrong
        with refused():
            Layout.from_indices(world.context, 2, owned)
    for not_indices in (np.arange(2.0) + 2 * world.rank, None):
        with refused():
            Layout.from_indices(world.context, 2, not_indices)


@pytest.mark.sweep(ranks=[1, 2], partition=["even", "listed"])
def test_indices_out_of_range_are_refused(world, partition):
    layout = world.layout(20, partition)
    for local in (-1, layout.local_size):
        with refused():
            layout.to_global([local])
    for index in (-1, 20):
        with refused():
            layout.find_owners([index if world.rank == 0 else 3])
