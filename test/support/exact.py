"""Seeded systems that are hard to solve rightly, and their solutions in exact arithmetic."""

from fractions import Fraction

import numpy as np
import scipy.sparse as sp

from support.world import is_complex


def exact_solution(a, b):
    """Of the stored numbers, by elimination over the integers. None if there is no single one."""
    a, b = a.toarray().astype(complex), np.asarray(b, complex)
    if a.imag.any() or b.imag.any():
        parts = exact_solution(
            sp.csr_array(np.kron(a.real, np.eye(2)) + np.kron(a.imag, [[0, -1], [1, 0]])),
            b.view(float),
        )
        return None if parts is None else parts.view(complex)
    rows = [
        {j: Fraction(value) for j, value in enumerate(row) if value}
        for row in np.column_stack([a.real, b.real])
    ]
    size = len(rows)
    for k in range(size):
        pivot = next((i for i in range(k, size) if k in rows[i]), None)
        if pivot is None:
            return None
        rows[k], rows[pivot] = rows[pivot], rows[k]
        for row in rows[k + 1 :]:
            if k in row:
                factor = row[k] / rows[k][k]
                for j, value in rows[k].items():
                    row[j] = row.get(j, 0) - factor * value
                    if not row[j]:
                        del row[j]
    x = {}
    for k in reversed(range(size)):
        known = sum(value * x[j] for j, value in rows[k].items() if k < j < size)
        x[k] = (rows[k].get(size, 0) - known) / rows[k][k]
    return np.array([float(x[k]) for k in range(size)])


def exact_residual(a, b, x):
    """|b - A x| / |b|, with each row summed exactly."""

    def parts(number):
        return Fraction(float(number.real)), Fraction(float(number.imag))

    sums, entries = [list(parts(number)) for number in b], sp.coo_array(a)
    for i, j, value in zip(entries.row, entries.col, entries.data, strict=True):
        (p, q), (u, v) = parts(value), parts(x[j])
        sums[i][0] -= p * u - q * v
        sums[i][1] -= p * v + q * u
    return np.linalg.norm(np.array(sums, float)) / np.linalg.norm(np.asarray(b, complex))


def network(left, right, weights, anchors):
    """Springs between the nodes, and from each to the ground."""
    size = len(anchors)
    links = sp.coo_array((weights, (left, right)), (size, size))
    links = links + links.T
    return sp.csr_array(sp.diags_array(links.sum(axis=1) + anchors) - links)


def grid_edges(height, width):
    nodes = np.arange(height * width).reshape(height, width)
    return (
        np.concatenate([nodes[:-1].ravel(), nodes[:, :-1].ravel()]),
        np.concatenate([nodes[1:].ravel(), nodes[:, 1:].ravel()]),
    )


def some_grid(rng, most_nodes):
    width = rng.integers(1, 5)
    height = rng.integers(4, most_nodes // width + 1)
    return height, width, *grid_edges(height, width)


def high_contrast(rng, digits, most_nodes):
    """Layers, thin barriers or scattered weak links, between two walls at different potentials."""
    height, width, left, right = some_grid(rng, most_nodes)
    weak, size = 10 ** -rng.uniform(1, min(digits + 2, 12)), height * width
    weights = rng.uniform(0.5, 2, len(left))
    marked = rng.random(height) < 0.3
    kind = rng.integers(3)
    if kind == 0:
        weights[marked[left // width] | marked[right // width]] *= weak
    elif kind == 1:
        weights[marked[left // width] & (right - left == width)] *= weak
    else:
        weights *= weak ** rng.random(len(left))
    anchors, b = np.zeros((2, size))
    anchors[:width] = anchors[-width:] = 1
    b[:width], b[-width:] = rng.uniform(0, 1), rng.uniform(1, 2)
    return network(left, right, weights, anchors), b


def badly_scaled(rng, digits, most_nodes):
    """A well-conditioned system with a penalty, identity rows, or wild units."""
    height, width, left, right = some_grid(rng, most_nodes)
    size, spread = height * width, rng.uniform(1, 1.5 * digits)
    wall = np.arange(size) < width
    weights, b = rng.uniform(0.5, 2, len(left)), 1e-3 * rng.random(size)
    kind = rng.integers(5)
    if kind == 0:
        return network(left, right, weights, 10**spread * wall), b + 300 * 10**spread * wall
    a = network(left, right, weights, 1.0 * wall)
    if kind == 1:
        unit = 10 ** (spread * rng.choice([-1, 1]))
        a = sp.diags_array(unit * ~wall) @ a + sp.diags_array(1.0 * wall)
        return a, np.where(wall, 300, unit * b)
    rows, columns = 10 ** (spread * rng.uniform(-0.5, 0.5, (2, size)))
    rows, columns = [(rows, np.ones(size)), (np.ones(size), columns), (rows, rows)][kind - 2]
    b = rows * (b + wall) * (rng.random(size) < rng.choice([0.5, 1])) + rows * wall
    return sp.diags_array(rows) @ a @ sp.diags_array(columns), b


def singular(rng, digits, most_nodes):
    """A floating body, alone or beside a held one, under a load that may be in balance."""
    height, width, left, right = some_grid(rng, most_nodes)
    size = height * width
    first = rng.choice([0, width * rng.integers(1, height - 1)])
    kept = (left < first) == (right < first)
    weights = rng.integers(1, 9, kept.sum()) * rng.choice([1, 0.1])
    a = network(left[kept], right[kept], weights, 1.0 * (np.arange(size) < first))
    b = rng.normal(size=size)
    b[first:] += rng.choice([0, 1, 10 ** -rng.uniform(0, digits / 2)]) - b[first:].mean()
    rows = 2.0 ** rng.integers(-2, 3, size) if rng.integers(2) else np.ones(size)
    return sp.diags_array(rows) @ a, rows * b


KINDS = {kind.__name__: kind for kind in (high_contrast, badly_scaled, singular)}


def draw(kind, scalar, seed, most_nodes=24):
    """A complex one has a phase on each unknown, or one on the whole matrix."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    a, b = KINDS[kind](rng, np.finfo(scalar).precision, most_nodes)
    if is_complex(scalar) and rng.integers(2):
        phases = sp.diags_array(1j ** rng.integers(4, size=len(b)))
        a, b = phases @ a @ phases.conj(), phases @ b
    elif is_complex(scalar):
        a, b = (1 + 0.5j) * a, (0.5 - 1j) * b
    a = sp.csr_array(a, dtype=scalar)
    a.sort_indices()
    return a, b.astype(scalar)
