"""Small tetrahedral meshes, for the generators of bench/applications.py."""

import itertools

import numpy as np
import scipy.sparse

import applications

applications.xp, applications.sparse = np, scipy.sparse  # even where there is CuPy


def bar(*cells, jitter=0.2):
    """Of 4 x 1 x 1. Each brick is cut into six, and the inner points are moved at random."""
    shape = np.add(cells, 1)
    places = np.indices(shape).reshape(3, -1).T
    is_inner = ((places > 0) & (places < cells)).all(axis=1, keepdims=True)
    moves = np.random.default_rng(0).uniform(-jitter, jitter, places.shape) * is_inner
    corners = np.arange(len(places)).reshape(shape)[:-1, :-1, :-1].ravel()
    strides = [shape[1] * shape[2], shape[2], 1]
    paths = [np.cumsum([0, *order]) for order in itertools.permutations(strides)]
    tetrahedra = (corners[:, None, None] + paths).reshape(-1, 4).astype(np.int32)
    points = (places + moves) / cells * (4, 1, 1)
    return applications.Mesh(points, tetrahedra, np.zeros(len(tetrahedra), np.int32))


def quadratic(mesh):
    """Numbered so that each rank gets a compact piece."""
    return applications.renumbered(applications.with_midpoints(mesh))


def flattened(mesh, factor):
    """Askew, so that no axis of the bricks lies along the anisotropy."""
    across = np.array([0, 0.6, 0.8])
    return mesh._replace(
        points=mesh.points - (1 - 1 / factor) * np.outer(mesh.points @ across, across)
    )
