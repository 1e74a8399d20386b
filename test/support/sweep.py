"""Chooses the cases of a sweep: the whole product of its axes, or a cover of every pair."""

import itertools
import random
from typing import NamedTuple

import pytest

from support.launch import Backend

RANKS = (1, 2, 3, 4)


class Place(NamedTuple):
    """Stands for the `world` argument until the test reaches its ranks."""

    backend: Backend
    ranks: int


def pairs_of(case):
    """`case` is (axis, value) in the order of the axes."""
    return set(itertools.combinations(case, 2))


def pairwise_cover(sizes, seed=0):
    """Tuples of indices below `sizes`, in which any two values of any two axes meet."""
    if len(sizes) < 3 or 0 in sizes:
        return list(itertools.product(*map(range, sizes)))
    rng = random.Random(seed)
    axes = [[(axis, value) for value in range(size)] for axis, size in enumerate(sizes)]
    wanted = {pair for two in itertools.combinations(axes, 2) for pair in itertools.product(*two)}
    cover = []
    while wanted:
        case = dict(rng.choice(sorted(wanted)))
        for axis in sorted(set(range(len(sizes))) - set(case)):
            gains = [
                (len(pairs_of(sorted([*case.items(), choice])) & wanted), rng.random(), choice[1])
                for choice in axes[axis]
            ]
            case[axis] = max(gains)[2]
        wanted -= pairs_of(sorted(case.items()))
        cover.append(tuple(value for _, value in sorted(case.items())))
    return sorted(cover)


def sweep_cases(backend, axes, whole, most_ranks):
    """An axis is a sequence, or a function from the backend to one. `ranks` defaults to 1."""
    axes = {"ranks": [1]} | axes
    axes["ranks"] = [ranks for ranks in axes["ranks"] if ranks <= most_ranks]
    values = [list(axis(backend) if callable(axis) else axis) for axis in axes.values()]
    sizes = list(map(len, values))
    for case in itertools.product(*map(range, sizes)) if whole else pairwise_cover(sizes):
        ranks, *others = (axis[index] for axis, index in zip(values, case, strict=True))
        words = [str(getattr(value, "__name__", value)) for value in others]
        name = "-".join([backend.name, f"ranks{ranks}", *words])
        yield pytest.param(Place(backend, ranks), *others, id=name)
