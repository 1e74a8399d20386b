"""Checks Spargo's products against SciPy's."""

import numpy as np
import scipy.sparse as sp

from spargo._handles import Transpose
from support.launch import CUDA
from support.world import assert_within, choices_of, in_type, random_values, widened

FORMATS = choices_of("format")
OWN_FORMATS = tuple(name for name in FORMATS if not name.startswith("cusparse"))
VENDOR_FORMATS = tuple(name for name in FORMATS if name not in OWN_FORMATS)
UNREPEATABLE_FORMATS = ("cusparse_csr_alg1",)


def formats(backend):
    return FORMATS if backend == CUDA else OWN_FORMATS


def suited(a, format):
    """ELL pads every row to the longest, so it gets only as many rows as it would not refuse."""
    most_rows = 1_000_000 // np.diff(a.indptr).max()
    return a[:most_rows] if format == "ell" and a.shape[0] > most_rows else a


def product_and_bound(a, x, y, alpha, beta):
    """Rounding errors of mixed sign grow no faster than the root of a row's length."""
    a, epsilon = sp.csr_array(a), np.finfo(x.dtype).eps
    size = abs(alpha) * (abs(widened(a)) @ abs(widened(x))) + abs(beta * y)
    bound = 4 * epsilon * np.sqrt(np.diff(a.indptr) + 2)[:, None] * size
    return alpha * (widened(a) @ widened(x)) + beta * widened(y), bound


def check_product(
    world, matrix, a, transpose=Transpose.NO, alpha=1 + 0j, beta=0j, columns=1, twice=False
):
    """With beta zero, y starts as NaN. With `twice`, a second product must give the same bits."""
    alpha, beta = in_type(alpha, a.dtype), in_type(beta, a.dtype)
    sources, targets = (matrix.columns, matrix.rows)[:: -1 if transpose else 1]
    a = a.T if transpose else a
    a = a.conj() if transpose == Transpose.CONJUGATE else a
    x_values = random_values((a.shape[1], columns), a.dtype, seed=1)
    y_values = random_values((a.shape[0], columns), a.dtype, seed=2)
    x, results = world.vector(sources, x_values), []
    for _ in range(1 + twice):
        y = world.vector(targets, y_values if beta else y_values * np.nan)
        matrix.multiply(x, y, alpha, beta, transpose)
        results.append(world.gather(y))
    assert_within(results[0], *product_and_bound(a, x_values, y_values, alpha, beta))
    if twice:
        assert np.array_equal(*results), "a second product gave other bits"
