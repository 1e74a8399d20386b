"""The public Python API on a world's ranks, with whole arrays on the test's side."""

import numpy as np
import scipy.sparse as sp

import spargo


def context_of(world, **settings):
    options = world.options | {"threads": 1, "poison": True} | settings
    return spargo.Context(world.communicator, **options)


def share(world, whole):
    """This rank's rows."""
    ends = np.linspace(0, whole.shape[0], world.ranks + 1).astype(int)
    return whole[ends[world.rank] : ends[world.rank + 1]]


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
