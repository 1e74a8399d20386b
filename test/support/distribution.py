"""More ways to make a layout, and the calls that move entries between ranks."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import DTypeLike

from spargo._handles import Context, Indices, Layout, Matrix, Object, Vector, require_size
from spargo._library import Data, call, type_number


class Direction(IntEnum):
    FORWARD = 0
    REVERSE = 1


def layout_from_owners(
    context: Context, first: int, count: int, owners: Data, block_size: int = 1
) -> Layout:
    piece = require_size(owners, count)
    return Layout(call("layout_create_from_owners", context, first, count, piece, block_size))


def layout_from_grid(
    context: Context, points: Sequence[int], parts: Sequence[int] | None = None, block_size: int = 1
) -> Layout:
    cuts = None if parts is None else require_size(np.array(parts, np.intc), len(points))
    sizes = np.array(points, np.int64)
    return Layout(call("layout_create_from_grid", context, sizes.size, sizes, cuts, block_size))


def layout_from_graph(matrix: Matrix) -> Layout:
    return Layout(call("layout_create_from_graph", matrix))


def layout_with_ghosts(original: Layout, count: int, ghosts: Data) -> Layout:
    return Layout(original.call("create_with_ghosts", count, require_size(ghosts, count)))


def layout_with_overlap(matrix: Matrix, layers: int) -> Layout:
    return Layout(call("layout_create_with_overlap", matrix, layers))


def ghosts_of(layout: Layout) -> Indices:
    return layout.to_global(layout.local_size + np.arange(layout.call("get_ghost_count")))


def box_of(layout: Layout) -> list[range]:
    """The rank's points along each axis of the grid."""
    firsts, ends = np.full((2, 3), -1, np.int64)
    layout.call("get_box", firsts, ends)
    return [range(first, end) for first, end in zip(firsts, ends, strict=True) if first >= 0]


class Halo(Object):
    kind = "halo"
    sizes: tuple[int, int]

    @classmethod
    def create(
        cls, layout: Layout, dtype: DTypeLike, width: int = 1, target: Layout | None = None
    ) -> "Halo":
        """With a `target`, the ghosts are the indices that this rank owns there."""
        if target is None:
            halo = cls(call("halo_create", layout, type_number(dtype), width))
        else:
            halo = cls(call("halo_create_between", layout, target, type_number(dtype), width))
        ghosts = layout.call("get_ghost_count") if target is None else target.local_size
        halo.sizes = (layout.local_size * width, ghosts * width)
        return halo

    def begin(self, direction: Direction, owned: Data, ghosts: Data) -> None:
        self.call("begin", direction, *map(require_size, (owned, ghosts), self.sizes))
        self.needs = [owned, ghosts]

    def end(self) -> None:
        self.call("end")
        self.needs = []


def gather_to_rank(vector: Vector, root: int, values: Data) -> None:
    size = vector.layout.global_size * vector.columns
    vector.call("gather_to_rank", root, require_size(values, size))


def scatter_from_rank(vector: Vector, root: int, values: Data) -> None:
    size = vector.layout.global_size * vector.columns
    vector.call("scatter_from_rank", root, require_size(values, size))


def redistribute_vector(x: Vector, y: Vector) -> None:
    x.call("redistribute", y)


def redistribute_matrix(matrix: Matrix, rows: Layout, columns: Layout) -> Matrix:
    return Matrix(matrix.call("create_redistributed", rows, columns))
