"""Iterations with Jacobi: SciPy's where it has the method, and else a textbook form's."""

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as sla


def spectrum_of(a):
    """The ends of the Jacobi-preconditioned spectrum of a Hermitian matrix."""
    scale = 1 / np.sqrt(a.diagonal().real)
    return np.linalg.eigvalsh(scale[:, None] * a.toarray() * scale)[[0, -1]]


def richardson(a, b, jacobi):
    x = np.zeros_like(b)
    while True:
        x = x + jacobi @ (b - a @ x)
        yield x


def chebyshev(a, b, jacobi):
    """By the three-term recurrence of the polynomials."""
    lowest, highest = spectrum_of(a)
    center, radius = (highest + lowest) / 2, (highest - lowest) / 2
    old, x, ratio = np.zeros_like(b), jacobi @ b / center, radius / center
    while True:
        yield x
        following = 1 / (2 * center / radius - ratio)
        step = following * (ratio * (x - old) + 2 / radius * (jacobi @ (b - a @ x)))
        old, x, ratio = x, x + step, following


def minres(a, b, jacobi):
    """By its definition, since SciPy's is real and stops on another norm."""
    weights = np.sqrt(abs(jacobi.diagonal()))
    basis = (jacobi @ b)[:, None]
    while True:
        basis = np.linalg.qr(basis)[0]
        yield basis @ np.linalg.lstsq(weights[:, None] * (a @ basis), weights * b)[0]
        basis = np.column_stack([basis, jacobi @ (a @ basis[:, -1])])


def bicgstabl(a, b, jacobi, degree):
    matrix, y, rho, alpha, omega = a @ jacobi, np.zeros_like(b), 1, 0, 1
    r, u = np.zeros((2, degree + 1, len(b)), b.dtype)
    r[0] = b
    while True:
        rho *= -omega
        for j in range(degree):
            old, rho = rho, np.vdot(b, r[j])
            u[: j + 1] = r[: j + 1] - alpha * rho / old * u[: j + 1]
            u[j + 1] = matrix @ u[j]
            alpha = rho / np.vdot(b, u[j + 1])
            r[: j + 1] -= alpha * u[1 : j + 2]
            r[j + 1] = matrix @ r[j]
            y = y + alpha * u[0]
            if j + 1 < degree:
                yield jacobi @ y
        gamma = np.linalg.lstsq(r[1:].T, r[0])[0]
        y, omega = y + gamma @ r[:-1], gamma[-1]
        r[0] -= gamma @ r[1:]
        u[0] -= gamma @ u[1:]
        yield jacobi @ y


def reference_iterations(method, a, b, rtol=1e-8, restart=30, degree=2):
    jacobi = sp.diags_array(1 / a.diagonal())
    forms = {
        "richardson": richardson,
        "chebyshev": chebyshev,
        "minres": minres,
        "bicgstabl": lambda *system: bicgstabl(*system, degree),
    }
    if method in forms:
        residuals = (np.linalg.norm(b - a @ x) for x in forms[method](a, b, jacobi))
        return next(i for i, r in enumerate(residuals, 1) if r <= rtol * np.linalg.norm(b))
    # These are the same in exact arithmetic, with a fixed preconditioner.
    method = {"fcg": "cg", "pipecg": "cg", "fgmres": "gmres", "gcr": "gmres"}.get(method, method)
    steps, options = [], {"M": jacobi}
    if method == "gmres":  # SciPy's preconditions on the left, and ours on the right
        a, options = a @ jacobi, {"callback_type": "pr_norm", "restart": restart}
    _, failed = getattr(sla, method)(a, b, rtol=rtol, callback=steps.append, **options)
    assert not failed
    return len(steps)
