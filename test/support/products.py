"""Checks Spargo's products against SciPy's."""

import numpy as np
import scipy.sparse as sp

from spargo import Transpose
from support.launch import CUDA
from support.world import assert_within, in_type, random_values, widened

OWN_FORMATS = (
    "auto",
    "csr",
    "ell",
    "hll",
    "hdia",
    "tiles",
    "dia",
    "symmetric_dia",
    "repeated_rows",
)
UNREPEATABLE_FORMATS = ("cusparse_csr_alg1", "cusparse_coo")
VENDOR_FORMATS = ("cusparse_csr", "cusparse_sell", "cusparse_bsr", *UNREPEATABLE_FORMATS)


def formats(backend):
    return OWN_FORMATS + VENDOR_FORMATS if backend == CUDA else OWN_FORMATS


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
