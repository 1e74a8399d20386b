"""Every format on every finite matrix of the public collection."""

import math

import numpy as np
import pytest

from spargo import Error, Status
from spargo._handles import Matrix, Transpose
from support.file_forms import index_of
from support.products import UNREPEATABLE_FORMATS, check_product, formats
from support.sweep import RANKS

SHARES = 6  # of the files, so that each test stays short


def check_file(world, folder, listed):
    matrix = Matrix.read(world.context, folder / listed["file"])
    a = world.gather_matrix(matrix)
    # The index's figures come from another reader, so SciPy is given the right matrix.
    assert a.nnz == int(listed["entries"])
    assert np.linalg.norm(a.data) == pytest.approx(float(listed["frobenius"]), rel=1e-12)
    check_product(world, matrix, a, Transpose.CONJUGATE)
    padded_bytes = a.shape[0] * np.diff(a.indptr).max(initial=0) * a.dtype.itemsize
    for format in formats(world.backend):
        if world.rank == 0:
            print(listed["file"], format)
        try:
            matrix.configure(f"format={format}")
        except Error as error:
            assert error.status == Status.UNSUPPORTED and padded_bytes > 10e6
        check_product(world, matrix, a, twice=format not in UNREPEATABLE_FORMATS)


@pytest.mark.sweep(ranks=[RANKS], share=range(SHARES))
def test_every_format_gives_scipys_product(world, share, matrices, full):
    """Short of a full run, the rank counts divide the files among them."""
    finite = [row for row in index_of(matrices) if math.isfinite(float(row["frobenius"]))]
    files = finite[share::SHARES]
    assert len(files) >= len(RANKS)
    for listed in files if full else files[world.ranks - 1 :: len(RANKS)]:
        check_file(world, matrices, listed)
