"""Chooses the cases of a sweep: the whole product of its axes, or a cover of every pair."""

import itertools
import random
from typing import NamedTuple

import pytest

from support.launch import CPU, CUDA, Backend

RANKS = (1, 2, 3, 4)
ONE_AND_SEVERAL = (1, (2, 3, 4))
FEWEST_SHARED = 6  # cases


class Place(NamedTuple):
    """Stands for the `world` argument until the test reaches its ranks."""

    backend: Backend
    ranks: int


class InTurn(tuple):
    """An axis whose values take turns as one, unless the sweep is whole or on a GPU."""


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


def rank_groups(counts, apart, most_ranks):
    groups = [group if isinstance(group, tuple) else (group,) for group in counts]
    groups = [[ranks for ranks in group if ranks <= most_ranks] for group in groups]
    return [[ranks] for group in groups for ranks in group] if apart else list(filter(None, groups))


def sweep_cases(backend, axes, whole, most_ranks):
    """An axis is a sequence, or a function from the backend to one. `ranks` defaults to 1.

    Counts of ranks in a tuple take turns as one value, and the two host backends start at different
    ones. A whole sweep, and any on a GPU, takes each count as a value.
    """
    axes = {"ranks": [1]} | axes
    counts = axes["ranks"](backend) if callable(axes["ranks"]) else axes["ranks"]
    are_apart = whole or backend == CUDA

    def turns_of(group):
        return itertools.cycle(group if backend == CPU else group[1:] + group[:1])

    def choices_of(axis):
        if isinstance(axis, InTurn) and not are_apart:
            return [turns_of(axis)]
        return [itertools.repeat(value) for value in (axis(backend) if callable(axis) else axis)]

    values = [list(map(turns_of, rank_groups(counts, are_apart, most_ranks)))]
    values += [choices_of(axis) for name, axis in axes.items() if name != "ranks"]
    sizes = list(map(len, values))
    for case in itertools.product(*map(range, sizes)) if whole else pairwise_cover(sizes):
        ranks, *others = (next(axis[index]) for axis, index in zip(values, case, strict=True))
        words = [str(getattr(value, "__name__", value)) for value in others]
        name = "-".join([backend.name, f"ranks{ranks}", *words])
        yield pytest.param(Place(backend, ranks), *others, id=name)


def share_between_hosts(by_backend):
    """The two host backends run the same kernels, so each takes half of a long sweep's cover. The
    halves follow the parity of the case's bits, which no axis alternates with."""
    if len(by_backend.get("cpu", ())) >= FEWEST_SHARED and "checking" in by_backend:
        for parity, name in enumerate(("cpu", "checking")):
            numbered = enumerate(by_backend[name])
            by_backend[name] = [case for k, case in numbered if k.bit_count() % 2 == parity]
