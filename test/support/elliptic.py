"""Discretised elliptic equations, whose smooth errors only a coarse level can remove."""

import functools
import itertools

import numpy as np
import scipy.sparse as sp

from support.structures import canonical, remembered


def finite_volumes(k, weights=(1, 1, 1), fixed=True):
    """-div(k W grad u) on the cells of `k`. The boundary is fixed, or else insulated."""
    total = 0
    for axis, side in enumerate(k.shape):
        parts = [sp.eye_array(length) for length in k.shape]
        parts[axis] = sp.eye_array(side + 1, side) - sp.eye_array(side + 1, side, k=-1)
        if not fixed:
            parts[axis] = parts[axis].tocsr()[1:-1]
        gradient = functools.reduce(functools.partial(sp.kron, format="csr"), parts)
        cells = abs(gradient)
        harmonic = cells.sum(axis=1) / (cells @ (1 / k.ravel()))
        total += weights[axis] * gradient.T @ sp.diags_array(harmonic) @ gradient
    return canonical(total)


@remembered
def poisson(*grid, fixed=True):
    return finite_volumes(np.ones(grid), fixed=fixed)


@remembered
def rough(*grid):
    return finite_volumes(np.exp(np.random.default_rng(0).standard_normal(grid)))


def checkerboard(grid, width, contrast):
    return np.where(sum(np.indices(grid) // width) % 2, float(contrast), 1.0)


@remembered
def convection(*grid, wind=0.5):
    upwind = sp.eye_array(np.prod(grid)) - sp.eye_array(np.prod(grid), k=-np.prod(grid[1:]))
    return canonical(rough(*grid) + wind * upwind)


def elasticity(*grid):
    """Multilinear elements, clamped at one end. Returns the matrix and the nodes' coordinates."""
    axes = len(grid)

    def integral(p, q):
        """Of the derivatives along p and along q, from those in one dimension."""
        parts = []
        for axis, side in enumerate(grid):
            left, right = (sp.eye_array(side, side + 1, k=k, format="csr") for k in (0, 1))
            mean, slope = (left + right) / 2, right - left
            test, trial = (slope if along == axis else mean for along in (p, q))
            parts.append(test.T @ trial + (axis not in (p, q)) * slope.T @ slope / 12)
        return functools.reduce(functools.partial(sp.kron, format="csr"), parts)

    a = 0
    for p, q in itertools.product(range(axes), repeat=2):
        block = np.outer(np.eye(axes)[p], np.eye(axes)[q])
        a += sp.kron(integral(p, q), 1.5 * block + block.T + (p == q) * np.eye(axes), format="csr")
    coordinates = np.indices(np.add(grid, 1)).reshape(axes, -1).T
    free = np.repeat(coordinates[:, 0] > 0, axes)
    a = a[free][:, free]
    return canonical((a + a.T) / 2), coordinates[coordinates[:, 0] > 0].astype(float)


def rigid_modes(points):
    """The translations and then the rotations, for unknowns that are in order of node."""
    axes = points.shape[1]
    modes = [np.tile(row, len(points)) for row in np.eye(axes)]
    for first in range(axes):
        for second in range(first):
            turn = np.zeros(points.shape)
            turn[:, first], turn[:, second] = points[:, second], -points[:, first]
            modes.append(turn.ravel())
    return np.column_stack(modes)
