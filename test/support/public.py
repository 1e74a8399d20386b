"""The public Python API on a world's ranks, with whole arrays on the test's side."""

import numpy as np
import scipy.sparse as sp

import spargo
from support.world import random_values

FORMATS = ("csr", "csc", "coo", "bsr", "dia", "lil", "dok")


def context_of(world, **settings):
    options = world.options | {"threads": 1, "poison": True} | settings
    return spargo.Context(world.communicator, **options)


def share(world, whole):
    """This rank's rows."""
    ends = np.linspace(0, whole.shape[0], world.ranks + 1).astype(int)
    return whole[ends[world.rank] : ends[world.rank + 1]]


def own_rows(world, size):
    return np.array_split(np.arange(size), world.ranks)[world.rank]


def joined(world, ours):
    parts = world.communicator.allgather(ours)
    return sp.vstack(parts, format="csr") if sp.issparse(ours) else np.concatenate(parts)


def matrix_of(world, a, context=None):
    return spargo.Matrix(share(world, sp.csr_array(a)), context=context or context_of(world))


def solver_for(world, a, **settings):
    return spargo.Solver(matrix_of(world, a), **settings)


def applied(world, operator, x):
    return joined(world, operator.matmat(share(world, x)))


def as_dense(world, operator, size):
    return applied(world, operator, np.eye(size, dtype=operator.dtype))


def attempt(world, solver, b):
    """x and the report, however the solve ends."""
    try:
        return joined(world, solver.solve(share(world, b))), solver.report
    except spargo.NotConverged as error:
        return joined(world, error.x), error.report


def alone(world, **settings):
    return spargo.Context(backend=world.backend.setting, poison=True, **settings)


def together(world):
    return spargo.Context(world.communicator, backend=world.backend.setting, threads=1)


def skewed(size, scalar=np.float64):
    """Not symmetric, so that a transpose shows, and far from singular."""
    bands = [random_values(size - abs(offset), scalar, seed=offset + 3) for offset in (-3, 1)]
    return sp.diags_array([*bands, np.full(size, 6, scalar)], offsets=(-3, 1, 0), format="csr")


def assert_solves(a, b, x, rtol=1e-8):
    assert x.shape == b.shape
    assert (np.linalg.norm(b - a @ x, axis=0) <= rtol * np.linalg.norm(b, axis=0)).all()


class Bare:
    """An array that offers DLPack and nothing else."""

    def __init__(self, values):
        self._values = values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()
