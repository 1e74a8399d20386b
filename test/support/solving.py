"""Checks a solve against its contract."""

import numpy as np

from support.structures import diffusion
from support.world import choices_of, widened

METHODS = tuple(name for name in choices_of("method") if name != "auto")
PRECONDITIONERS = ("none", "jacobi")


def system_for(method, scalar, **options):
    return diffusion(scalar, wind=0 if method == "cg" else 0.5, **options)


def assert_solves(a, b, x, report, rtol=None):
    """The solver's residual is in the system's precision, so rounding parts it from ours."""
    epsilon = np.finfo(a.dtype).eps
    rtol = rtol or (1e-5 if epsilon > 1e-10 else 1e-8)
    a, b, x = widened(a), widened(b), widened(x)
    residual = np.linalg.norm(b - a @ x) / np.linalg.norm(b)
    rounding = 2 * epsilon * np.linalg.norm(abs(a) @ abs(x)) / np.linalg.norm(b)
    assert report["converged"], report
    assert report["relative_residual"] <= rtol
    assert abs(report["relative_residual"] - residual) <= rounding
