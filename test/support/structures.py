"""Seeded matrices, one for each kind of structure that a format treats in its own way."""

import functools
import itertools

import numpy as np
import scipy.sparse as sp

from support.world import in_type, random_values, widened

FACES = [(0, 0, 0), *(sign * step for step in np.eye(3, dtype=int) for sign in (-1, 1))]
BOX = list(itertools.product((-1, 0, 1), repeat=3))
GRID = (7, 11, 13)  # no multiple of a warp, a slice or a SIMD width


def remembered(build):
    """SciPy takes longer to build a small system than Spargo to solve it. Callers get copies."""
    cached = functools.lru_cache(maxsize=8)(build)
    return functools.wraps(build)(lambda *given, **named: cached(*given, **named).copy())


@remembered
def tridiagonal(size, scalar=np.float64):
    bands = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(size, size))
    return sp.csr_array(bands, dtype=scalar)


def canonical(a):
    a = sp.csr_array(a)
    a.sum_duplicates()
    return a


def shuffled(a):
    """Renumbered at random, so that it has no bands and most entries join two ranks."""
    order = np.random.default_rng(0).permutation(a.shape[0])
    return canonical(a[order][:, order])


def stencil(grid, neighbours=FACES, weights=None):
    weights = np.ones(len(neighbours)) if weights is None else weights
    numbers = np.arange(np.prod(grid), dtype=np.int32).reshape(grid)
    padded = np.pad(numbers, 1, constant_values=-1)
    shifted = (np.roll(padded, np.negative(step), (0, 1, 2)) for step in neighbours)
    columns = np.column_stack([each[1:-1, 1:-1, 1:-1].ravel() for each in shifted])
    inside = columns >= 0
    offsets = np.r_[0, inside.sum(axis=1).cumsum()].astype(np.int32)
    values = np.broadcast_to(widened(weights), columns.shape)[inside]
    return canonical(sp.csr_array((values, columns[inside], offsets), (numbers.size,) * 2))


def with_random_values(pattern, scalar, seed=0):
    a = canonical(pattern)
    return sp.csr_array((random_values(a.nnz, scalar, seed), a.indices, a.indptr), a.shape)


def from_entries(rows, columns, shape):
    return sp.coo_array((np.ones(len(rows)), (rows, columns)), shape)


def constant_stencil(scalar, grid=GRID):
    return stencil(grid, weights=random_values(len(FACES), scalar)).astype(scalar)


def variable_stencil(scalar, grid=GRID):
    return with_random_values(stencil(grid), scalar)


def symmetric_stencil(scalar, grid=GRID):
    a = variable_stencil(scalar, grid)
    return canonical(a + a.T)


def hermitian_stencil(scalar):
    a = with_random_values(stencil(GRID, BOX), scalar)
    return canonical(a + a.T.conj())


def block_stencil(scalar):
    """Exactly symmetric, with 99 diagonals."""
    a = with_random_values(sp.kron(stencil((5, 6, 7), BOX), np.ones((3, 3)), format="csr"), scalar)
    return canonical(a + a.T)


def with_odd_rows(a, seed=0):
    """A few rows, the first and last among them, gain entries anywhere."""
    rng, size = np.random.default_rng(seed), a.shape[0]
    rows = np.repeat([0, size - 1, *rng.integers(size, size=4)], [1, 3, 2, 9, 40, 150])
    extra = from_entries(rows, rng.integers(size, size=rows.size), a.shape)
    return canonical(a + with_random_values(extra, a.dtype))


def constant_odd_rows(scalar):
    return with_odd_rows(constant_stencil(scalar))


def symmetric_odd_rows(scalar):
    return with_odd_rows(symmetric_stencil(scalar))


def unstructured(scalar, size=4099):
    """Rows of 1 to 20 entries, most of them near the diagonal."""
    rng = np.random.default_rng(1)
    rows = np.repeat(np.arange(size), rng.integers(1, 21, size))
    columns = (rows + 60 * rng.standard_cauchy(rows.size)).astype(np.int64) % size
    return with_random_values(from_entries(rows, columns, (size, size)), scalar)


def large_unstructured(scalar):
    return unstructured(scalar, 110_000)


def power_law(scalar, size=3001):
    """Most rows are empty or short, and a few hold thousands of entries."""
    rng = np.random.default_rng(2)
    lengths = rng.permutation(np.r_[size, 2500, 1025, 1500 // np.arange(2, size - 1)])
    columns = np.concatenate([rng.choice(size, length, replace=False) for length in lengths])
    rows = np.repeat(np.arange(size), lengths)
    return with_random_values(from_entries(rows, columns, (size, size)), scalar)


def scattered(scalar, shape, entries):
    rng = np.random.default_rng(3)
    rows, columns = (rng.integers(size, size=entries) for size in shape)
    return with_random_values(from_entries(rows, columns, shape), scalar)


def wide(scalar):
    """More columns than 16 bits can name, and more in a tile than shared memory can stage."""
    return scattered(scalar, (601, 66000), 30000)


def tall(scalar):
    return scattered(scalar, (1537, 33), 4000)


def long_band(scalar, size=400_009):
    """Symmetric, with a handful of distinct rows, so that no format refuses it."""
    main, side = (np.resize(random_values(period, scalar), size) for period in (3, 5))
    return sp.csr_array(sp.diags_array([side[1:], main, side[1:]], offsets=[-1, 0, 1]))


def tiny(scalar):
    """Fewer rows than the most ranks."""
    return with_random_values(np.ones((3, 3)), scalar)


EDGE_SIZES = (1, 2, 5, 31, 32, 33, 64, 223, 225, 256, 511, 512, 513, 1025)


def drawn(scalar, seed):
    """Random bands of few or many values, with random holes and extras, at the edges of slices,
    chunks and tiles."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice(EDGE_SIZES, 2)
    shape = (rows, columns if rng.random() < 0.3 else rows)
    offsets = np.unique(rng.integers(1 - shape[0], shape[1], rng.choice([1, 4, 40])))
    weights = random_values(offsets.size, scalar, seed)
    a = sp.csr_array(sp.diags_array(list(weights), offsets=offsets, shape=shape, dtype=scalar))
    a = with_random_values(a, scalar) if rng.random() < 0.5 else a
    a.data[rng.random(a.nnz) < rng.choice([0, 0.02, 0.5])] = 0
    if shape[0] == shape[1] and rng.random() < 0.5:
        a = a + (a.T.conj() if rng.random() < 0.5 else a.T)
    return canonical(a + scattered(scalar, shape, rng.choice([0, 3, 300])))


STRUCTURES = (
    constant_odd_rows,
    symmetric_odd_rows,
    variable_stencil,
    hermitian_stencil,
    block_stencil,
    unstructured,
    power_law,
    wide,
    tall,
    tiny,
)


@functools.cache
def made(structure, scalar):
    """Shared between tests, so never to be modified."""
    return structure(scalar)


@remembered
def diffusion(scalar, grid=(5, 6, 7), wind=0):
    """Positive definite, with a varying diagonal. Hermitian unless there is wind."""
    upper = sp.triu(abs(variable_stencil(np.float64, grid)), 1) * in_type(-1 + 0.1j, scalar)
    a = upper + (1 + wind) * upper.T.conj()
    return canonical(a + sp.diags_array(1.05 * abs(a).sum(axis=1))).astype(scalar)


def odd_links(a):
    """Adding these gives `a` a few odd rows, and keeps it Hermitian and definite if it is."""
    size = a.shape[0]
    links = from_entries([0, 0, 0, 31], [size - 1, size // 2, 77, size - 9], a.shape)
    links = links + links.T
    return (sp.diags_array(links.sum(axis=1)) - links).astype(a.dtype)
