"""PETSc's binary files, in double precision with 32-bit indices."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
import scipy.sparse as sp

MATRIX_ID, VECTOR_ID = 1211216, 1211214


def write(path: Path, a: sp.csr_array, rhs: np.ndarray | None = None) -> None:
    a.sort_indices()
    with path.open("wb") as file:
        for integers in ([MATRIX_ID, *a.shape, a.nnz], np.diff(a.indptr), a.indices):
            np.asarray(integers).astype(">i4").tofile(file)
        a.data.astype(">f8").tofile(file)
        if rhs is not None:
            np.array([VECTOR_ID, len(rhs)], ">i4").tofile(file)
            rhs.astype(">f8").tofile(file)


def take(file: BinaryIO, kind: str, count: int) -> np.ndarray:
    return np.fromfile(file, f">{kind}", count).astype(kind)


def take_vector(file: BinaryIO) -> np.ndarray:
    _, size = take(file, "i4", 2)
    return take(file, "f8", size)


def read_vector(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        return take_vector(file)


def read_system(path: Path) -> tuple[sp.csr_array, np.ndarray]:
    """b is all ones if the file holds none."""
    with path.open("rb") as file:
        _, rows, columns, entries = take(file, "i4", 4)
        offsets = np.r_[0, take(file, "i4", rows).cumsum()].astype(np.int32)
        indices = take(file, "i4", entries)
        a = sp.csr_array((take(file, "f8", entries), indices, offsets), (rows, columns))
        return a, take_vector(file) if file.tell() < path.stat().st_size else np.ones(rows)
