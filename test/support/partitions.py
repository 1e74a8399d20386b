"""Seeded layouts and ghosts, and whether the build can partition a graph."""

import numpy as np
import pytest

from spargo._handles import Layout
from spargo._library import load
from support.distribution import layout_from_owners

HAS_METIS = hasattr(load(), "METIS_PartGraphKway")
needs_metis = pytest.mark.skipif(not HAS_METIS, reason="this build has no METIS")


def random_layout(world, size, seed):
    """By turns from lists, an owner map and counts. Shares are uneven, and one may be empty."""
    rng = np.random.default_rng(seed)
    shares = rng.uniform(0.2, 1, world.ranks)
    if world.ranks > 1 and seed % 2:
        shares[rng.integers(world.ranks)] = 0
    owners = rng.choice(world.ranks, size, p=shares / shares.sum())
    owned = rng.permutation(size)
    owned = owned[owners[owned] == world.rank]
    if seed % 3 == 0:
        return Layout.from_indices(world.context, owned.size, owned)
    if seed % 3 == 1:
        whole = owners[: size if world.rank == 0 else 0]
        return layout_from_owners(world.context, 0, whole.size, whole)
    return Layout.from_count(world.context, owned.size)


def random_ghosts(world, layout, seed):
    """Most of the other ranks' indices, shuffled. Now and then a rank has none."""
    others = np.setdiff1d(np.arange(layout.global_size), world.owned(layout))
    count = 0 if (seed + world.rank) % 5 == 4 else 3 * others.size // 4
    return np.random.default_rng([seed, world.rank]).permutation(others)[:count]
