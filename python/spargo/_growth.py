"""A larger pattern. C's matrices keep their first, so a new one takes the old one's place."""

from collections.abc import Callable

import numpy as np

from . import _handles
from ._errors import BadInput
from ._handles import Indices, Transpose, Vector
from ._library import CONSTANTS

Insertion = Callable[[_handles.Matrix], None]


def assemble(matrix: _handles.Matrix, *insertions: Insertion) -> None:
    try:
        for insert in insertions:
            insert(matrix)
    finally:
        matrix.assemble()  # which tells every rank of a failed insertion


def fits(matrix: _handles.Matrix, insert: Insertion) -> bool:
    """If not, the matrix is as it was. Entries that no pattern could hold fail again in `grown`."""
    try:
        assemble(matrix, insert)
    except BadInput:
        return False
    return True


def grown(old: _handles.Matrix, settings: str, insert: Insertion) -> _handles.Matrix:
    """With these entries' values, on the union of their pattern and the old one."""

    def insert_old_pattern(matrix: _handles.Matrix) -> None:
        matrix.insert_rows(*old.get_rows()[:2], None)

    new = _handles.Matrix.create(old.rows, old.columns, old.dtype, settings)
    assemble(new, insert_old_pattern, insert)
    if new.settings["updates"]:
        assemble(new, insert)  # a bare array of values follows the last assembly's entries
    return new


def fixed_rows(matrix: _handles.Matrix, transpose: Transpose) -> tuple[Indices, bool]:
    """This rank's, and whether any rank has some. In a copy with no values, only they have a 1."""
    copy = _handles.Matrix(matrix.call("create_transpose", transpose, "format=csr symmetric=no"))
    offsets = np.zeros(copy.rows.local_size + 1, np.int64)
    assemble(copy, lambda copy: copy.insert_rows(offsets, offsets[:0], None))
    diagonal = Vector.create(copy.rows, copy.dtype)
    copy.call("get_diagonal", diagonal)
    return copy.rows.to_global(np.flatnonzero(diagonal.get_values())), bool(diagonal.norm()[0])


def copy_constraints(old: _handles.Matrix, new: _handles.Matrix) -> None:
    """A transpose keeps only those that are of rows and columns."""
    if old.rows.global_size != old.columns.global_size:
        return
    rows, has_any = fixed_rows(old, Transpose.NO)
    if has_any:
        kind = "ROWS_AND_COLUMNS" if fixed_rows(old, Transpose.PLAIN)[1] else "ROWS"
        new.call("constrain", CONSTANTS[f"CONSTRAIN_{kind}"], len(rows), rows)
