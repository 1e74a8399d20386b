"""Checks a solve against its contract."""

import functools
import inspect
import itertools

import numpy as np
import pytest

from support.launch import BUILD
from support.structures import diffusion
from support.world import choices_of, widened

METHODS = tuple(name for name in choices_of("method") if name not in ("auto", "none"))
INNER_METHODS = tuple(name for name in METHODS if name != "chebyshev")
HAS_DIRECT = all((BUILD / f"lib/libspargo_{name}.so").exists() for name in ("mumps", "mumps_mpi"))
COUPLED = ("split", "schur", "cpr", "maxwell")  # which refuse a scalar problem
PARTS = tuple(
    kind
    for kind in choices_of("precond.local")
    if kind not in COUPLED and (HAS_DIRECT or kind != "direct")
)
PRECONDITIONERS = ("none", "jacobi")
HERMITIAN_METHODS = ("cg", "fcg", "pipecg", "minres", "chebyshev")
needs_direct = pytest.mark.skipif(not HAS_DIRECT, reason="this build lacks a MUMPS")


def each(**axes):
    """Runs a test for the whole product of the axes within one case, which costs far less."""

    def decorate(test):
        @functools.wraps(test)
        def looped(*arguments, **given):
            for values in itertools.product(*axes.values()):
                chosen = dict(zip(axes, values, strict=True))
                try:
                    test(*arguments, **given, **chosen)
                except BaseException as error:
                    error.add_note(f"with {chosen}")
                    raise

        left = [one for one in inspect.signature(test).parameters.values() if one.name not in axes]
        looped.__signature__ = inspect.Signature(left)
        return looped

    return decorate


def naming(method, precond="auto"):
    """Settings for them. With no preconditioner, Richardson needs damping."""
    damping = 0.2 if precond == "none" else 1
    return f"method={method} precond={precond} method.damping={damping}"


def system_for(method, scalar, **options):
    return diffusion(scalar, wind=0 if method in HERMITIAN_METHODS else 0.5, **options)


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


def on_a_cpu(backend):
    """The ranks of a test whose sizes are for the costs of a CPU."""
    return [1, 3] if backend.name == "cpu" else []
