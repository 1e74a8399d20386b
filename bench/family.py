"""A seeded family of systems, on which choices.py holds `auto` against the named choices."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from scipy.sparse.csgraph import minimum_spanning_tree

SIZES = [10**3, 10**4, 10**5, 10**6]
PATCHES = 8  # of constant material, along each side
POINTS_IN_A_WAVE = 12  # where it is shortest

Stencil = dict[tuple[int, ...], Any]


@dataclass
class Member:
    """`block_size` and `coordinates` are hints. The flags only say which methods could apply."""

    a: sp.csr_array
    b: np.ndarray
    is_hermitian: bool = True
    is_definite: bool = True
    block_size: int = 1
    coordinates: np.ndarray | None = None


def grid(nodes: float, dimensions: int) -> tuple[int, ...]:
    return (max(3, round(nodes ** (1 / dimensions))),) * dimensions


def patchwork(shape: tuple[int, ...], contrast: float, rng: Generator) -> np.ndarray:
    """A coefficient that jumps between patches, log-uniform from 1 to `contrast`."""
    patches = contrast ** rng.random((PATCHES,) * len(shape))
    return patches[np.ix_(*(np.arange(side) * PATCHES // side for side in shape))]


def shifted(padded: np.ndarray, offset: tuple[int, ...]) -> np.ndarray:
    """Each point's neighbour, from an array with one more layer on every side."""
    ends = zip(offset, padded.shape, strict=True)
    return padded[tuple(slice(1 + step, side - 1 + step) for step, side in ends)]


def faces(dimensions: int) -> list[tuple[int, ...]]:
    offsets = itertools.product((-1, 0, 1), repeat=dimensions)
    return [offset for offset in offsets if sum(map(abs, offset)) == 1]


def assemble(shape: tuple[int, ...], stencil: Stencil, block_size: int = 1) -> sp.csr_array:
    """Neighbours beyond the grid are dropped, which makes a Dirichlet boundary."""
    nodes, offsets = int(np.prod(shape)), sorted(stencil)
    numbers = np.pad(np.arange(nodes, dtype=np.int32).reshape(shape), 1, constant_values=-1)
    columns = np.stack([shifted(numbers, offset).ravel() for offset in offsets], axis=1)
    inside = columns >= 0
    starts = np.concatenate([[0], np.cumsum(inside.sum(axis=1))]).astype(np.int32)
    blocks = [stencil[offset].reshape(nodes, block_size, block_size) for offset in offsets]
    return sp.bsr_array((np.stack(blocks, axis=1)[inside], columns[inside], starts)).tocsr()


def diffusion_stencil(conductivity: np.ndarray) -> Stencil:
    """Finite volumes, with the harmonic mean on each face."""
    resistivity = np.pad(1 / conductivity, 1, mode="edge")
    centre = (0,) * conductivity.ndim
    stencil = {
        offset: -2 / (shifted(resistivity, centre) + shifted(resistivity, offset))
        for offset in faces(conductivity.ndim)
    }
    return stencil | {centre: -sum(stencil.values())}


def diffusion(dimensions: int, rows: int, rng: Generator) -> Member:
    """Conductivity that jumps by up to 1e4, and random sources."""
    shape = grid(rows, dimensions)
    a = assemble(shape, diffusion_stencil(patchwork(shape, 1e4, rng)))
    return Member(a, rng.standard_normal(a.shape[0]))


def convection(dimensions: int, rows: int, rng: Generator) -> Member:
    """An upwinded vortex, with a drift along its axis in 3D. The Peclet number is about 1,000."""
    shape = grid(rows, dimensions)
    x, y = np.pi * (np.indices(shape)[:2] + 0.5) / shape[0]
    wind = [np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), np.full(shape, 0.3)][:dimensions]
    stencil = diffusion_stencil(patchwork(shape, 4, rng) * shape[0] / 2000)
    for offset in faces(dimensions):
        inflow = np.maximum(-np.tensordot(offset, wind, axes=1), 0)
        stencil[offset] -= inflow
        stencil[(0,) * dimensions] += inflow
    a = assemble(shape, stencil)
    return Member(a, rng.random(a.shape[0]), is_hermitian=False, is_definite=False)


def elastic_element(corners: np.ndarray) -> np.ndarray:
    """K[i, j, p, q] of a multilinear unit cell, with a Poisson ratio of 0.3."""
    count, dimensions = corners.shape
    gauss = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)
    products = np.zeros((count, count, dimensions, dimensions))
    for point in itertools.product(gauss, repeat=dimensions):
        hats = np.where(corners == 1, point, 1 - np.array(point))
        gradients = hats.prod(axis=1, keepdims=True) / hats * (2 * corners - 1)
        products += np.einsum("ip,jq->ijpq", gradients, gradients) / count
    shear = products.swapaxes(2, 3) + np.einsum("ijkk,pq->ijpq", products, np.eye(dimensions))
    element: np.ndarray = 1.5 * products + shear
    return element


def elasticity(dimensions: int, rows: int, rng: Generator) -> Member:
    """A block whose stiffness jumps by up to 10, clamped on one side, under an uneven weight."""
    shape = grid(rows / dimensions, dimensions)
    corners = np.array(list(itertools.product((0, 1), repeat=dimensions)))
    element = elastic_element(corners)
    # Empty cells leave a side free. The first layer joins the block to the wall.
    cells = patchwork((shape[0], *(side - 1 for side in shape[1:])), 10, rng)
    cells = np.pad(cells, [(0, 1), *[(1, 1)] * (dimensions - 1)])
    stencil: Stencil = {}
    for (i, own), (j, other) in itertools.product(enumerate(corners), repeat=2):
        stiffness = cells[tuple(slice(1 - at, 1 - at + shape[0]) for at in own)]
        offset = tuple(other - own)
        stencil[offset] = stencil.get(offset, 0) + np.multiply.outer(stiffness, element[i, j])
    coordinates = np.indices(shape, dtype=float).reshape(dimensions, -1).T
    load = np.zeros(coordinates.shape)
    load[:, -1] = -rng.uniform(0.5, 1.5, len(load))
    a = assemble(shape, stencil, dimensions)
    return Member(a, load.ravel(), block_size=dimensions, coordinates=coordinates)


def plate(rows: int, rng: Generator) -> Member:
    """The 13-point biharmonic operator of a clamped plate, under an uneven pressure."""
    side = grid(rows, 2)[0]
    second = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    laplacian = sp.kronsum(second, second, format="csr")
    # A zero slope mirrors the first row of points to beyond the edge.
    mirrored = np.zeros(side)
    mirrored[[0, -1]] = 2
    a = laplacian @ laplacian + sp.diags_array(np.add.outer(mirrored, mirrored).ravel())
    return Member(sp.csr_array(a), rng.uniform(0.5, 1.5, side**2))


def helmholtz(dimensions: int, rows: int, rng: Generator, *, absorbs: bool) -> Member:
    """A point source in an uneven medium, so finer grids hold more waves.

    Walls that reflect make it real and indefinite. Walls that absorb make it complex symmetric.
    """
    shape, centre = grid(rows, dimensions), (0,) * dimensions
    wave_numbers = 2 * np.pi / POINTS_IN_A_WAVE / patchwork(shape, 1.5, rng)
    stencil = diffusion_stencil(np.ones(shape))
    stencil[centre] -= wave_numbers**2
    if absorbs:
        outside = np.pad(np.zeros(shape), 1, constant_values=1)
        walls = sum(shifted(outside, offset) for offset in faces(dimensions))
        stencil[centre] = stencil[centre] - walls / (1 - 1j * wave_numbers)
    a = assemble(shape, stencil)
    source = np.zeros(shape, a.dtype)
    source[tuple(rng.integers(shape[0] // 4, 3 * shape[0] // 4, dimensions))] = 1
    return Member(a, source.ravel(), is_hermitian=not absorbs, is_definite=False)


def network(links: sp.sparray, rng: Generator) -> Member:
    """The Laplacian of a connected graph, grounded at its first node, with balanced currents."""
    weights = links + links.T
    degrees = weights.sum(axis=1)
    degrees[0] += 1
    currents = rng.standard_normal(len(degrees))
    return Member(sp.csr_array(sp.diags_array(degrees) - weights), currents - currents.mean())


def powerlaw(rows: int, rng: Generator) -> Member:
    """Each node links to 4 earlier ones, with the odds of preferential attachment."""
    later = np.repeat(np.arange(1, rows, dtype=np.int32), 4)
    earlier = (later * rng.random(len(later)) ** 2).astype(np.int32)
    weights = rng.uniform(0.5, 1.5, len(later))
    return network(sp.csr_array((weights, (later, earlier)), (rows, rows)), rng)


def roads(rows: int, rng: Generator) -> Member:
    """A random spanning tree of a grid, and a fifth of its other edges: planar, of degree 2.4."""
    shape = grid(rows, 2)
    nodes = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    starts = np.concatenate([nodes[:-1].ravel(), nodes[:, :-1].ravel()])
    ends = np.concatenate([nodes[1:].ravel(), nodes[:, 1:].ravel()])
    streets = sp.csr_array((1 + rng.random(len(starts)), (starts, ends)), (nodes.size,) * 2)
    tree = sp.csr_array(minimum_spanning_tree(streets))
    streets.data *= rng.random(streets.nnz) < 0.2
    links = streets.maximum(tree)
    links.data = rng.lognormal(size=links.nnz)
    return network(links, rng)


MEMBERS: dict[str, Callable[[int, Generator], Member]] = {
    "diffusion2d": partial(diffusion, 2),
    "diffusion3d": partial(diffusion, 3),
    "elasticity2d": partial(elasticity, 2),
    "elasticity3d": partial(elasticity, 3),
    "convection2d": partial(convection, 2),
    "convection3d": partial(convection, 3),
    "plate": plate,
    "helmholtz2d": partial(helmholtz, 2, absorbs=False),
    "helmholtz3d": partial(helmholtz, 3, absorbs=True),
    "powerlaw": powerlaw,
    "roads": roads,
}


def member(name: str, rows: int, seed: int) -> Member:
    """It has about that many rows."""
    made = MEMBERS[name](rows, np.random.default_rng(seed))
    made.a.sort_indices()
    return made
