"""Solves from Python, as its users call them."""

import os
import pickle
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as linalg

import spargo
from support.launch import WITH_PACKAGE
from support.public import FORMATS, alone, assert_solves, skewed
from support.structures import tridiagonal
from support.world import SCALARS, random_values


@pytest.mark.sweep(scalar=SCALARS)
def test_every_scipy_format_is_solved_and_left_alone(world, scalar):
    a, b, context = skewed(30, scalar), random_values(30, scalar), alone(world)
    forms = [kind(a).asformat(name) for kind in (sp.csr_array, sp.csr_matrix) for name in FORMATS]
    for form in [*forms, a.toarray()]:
        x = spargo.solve(form, b, context=context, rtol=1e-5)
        assert x.dtype == scalar
        assert_solves(a, b, x, 1.1e-5)
        assert (sp.csr_array(form) != a).nnz == 0


@pytest.mark.sweep()
def test_types_and_shapes_follow_numpy(world):
    a, context = tridiagonal(4, np.float64), alone(world)
    for kind, b, dtype in (
        (int, [1, 1, 1, 1], np.float64),
        (np.float32, np.ones(4), np.float64),
        (np.float32, np.ones(4, np.float16), np.float32),
        (np.float64, np.ones(4, np.complex64), np.complex128),
        (np.float64, np.ones(8)[::-2], np.float64),
        (np.float64, np.ones(4, ">f8"), np.float64),
        (np.float64, np.ones((4, 1), bool), np.float64),
    ):
        x = spargo.solve(a.astype(kind), b, context=context)
        assert (x.dtype, x.shape) == (dtype, np.shape(b))
        np.testing.assert_allclose(x.ravel(), [2, 3, 3, 2], 1e-4)
    b = random_values((4, 3), np.float64)
    assert_solves(a, b, spargo.solve(a, b, context=context))
    twice = sp.coo_array(([1, 1, 4], ([0, 0, 1], [0, 0, 1])))
    np.testing.assert_allclose(spargo.solve(twice, [2, 2], context=context), [1, 0.5])


@pytest.mark.sweep()
def test_not_converged_carries_x_and_the_report(world):
    a, b = tridiagonal(100, np.float64), np.ones(100)
    solver = spargo.Solver(a, context=alone(world), method="cg", precond="none", max_iterations=5)
    with pytest.raises(spargo.NotConverged, match="after 5 iterations") as caught:
        solver.solve(b)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.report["reason"] == "limit"
    assert np.linalg.norm(b - a @ error.x) / 10 == pytest.approx(error.report["relative_residual"])
    solver.configure(max_iterations=100)
    guess = error.x.copy()
    x = solver.solve(b, guess)
    assert_solves(a, b, x)
    assert (guess == error.x).all()
    solver.solve(b, x)
    assert solver.report["iterations"] == 0


@pytest.mark.sweep()
def test_settings_are_keywords(world):
    solver = spargo.Solver(
        skewed(20),
        backend=world.backend.setting,
        format="hll",
        precond="ilu",
        precond_fill_levels=np.int64(2),
        rtol=np.float64(1e-9),
        scaled_test=False,
    )
    settings = solver.settings
    assert (settings["precond_fill_levels"], settings["rtol"]) == (2, 1e-9)
    assert settings["scaled_test"] is False
    assert solver.matrix.report["format"] == "hll"
    assert solver.context.report["backend"] == world.backend.setting
    solver.configure(**settings)
    assert solver.settings == settings
    keywords = [setting.keyword for setting in spargo.describe_settings()]
    assert len(set(keywords)) == len(keywords)


@pytest.mark.sweep()
def test_bad_input_is_a_value_error_that_names_the_cause(world):
    a, b, context = skewed(5), np.ones(5), alone(world)
    matrix, broken, beyond = spargo.Matrix(a, context=context), a.copy(), a.copy()
    falling = a.copy()
    broken.indptr[-1], falling.indptr[1], beyond.indices[0] = 10**6, 9, 77
    for pattern, arguments, options in (
        ("unknown setting 'rtoll'.*rtol", (a, b), {"rtoll": 1}),
        ("method cannot be 'lu'", (a, b), {"method": "lu"}),
        ("give one word", (a, b), {"method": "cg rtol=1"}),
        ("give the guess as x0", (a, b), {"guess": "given"}),
        ("`backend` belongs to the context", (a, b), {"backend": "cpu"}),
        ("a Matrix keeps", (matrix, b), {"format": "csr"}),
        (r"`b` has the shape \(4,\)", (a, b[1:]), {}),
        (r"`b` has the shape \(5, 1, 1\)", (a, b[:, None, None]), {}),
        ("`x0` has the shape", (a, b, b[:, None]), {}),
        (r"`b` has the shape \(4,\)", (matrix, 1j * b[1:]), {}),
        (r"`x0` has the shape \(4,\)", (matrix, 1j * b, b[1:]), {}),
        ("`b` must be dense", (a, a), {}),
        ("least_squares", (linalg.aslinearoperator(a[1:]), b[1:]), {}),
        ("`x0` is complex", (matrix, b, b * 1j), {}),
        ("single or double precision", (a, b.astype(np.longdouble)), {}),
        ("single or double precision", (a, list("abcde")), {}),
        ("two dimensions", ("a.mtx", b), {}),
        ("too small for float32", (a, b * 1e-50), {"scalar": "real32"}),
        ("with `precond`", (a, b), {"M": "amg"}),
        ("square", (a[:, 1:], b), {}),
        ("index pointer", (broken, b), {}),
        ("row offsets", (falling, b), {}),
        ("77", (beyond, b), {}),
        ("`row_indices` must list", (a, b), {"row_indices": [0.5, 1, 2, 3, 4]}),
    ):
        with pytest.raises(spargo.BadInput, match=pattern) as caught:
            spargo.solve(*arguments, context=context, **options)
        assert isinstance(caught.value, ValueError)
    with pytest.raises(spargo.BadInput, match="communicator of mpi4py"):
        spargo.solve(a, b, comm=0)
    with pytest.raises(spargo.BadInput, match="null character"):
        spargo.read("a.mtx\0.gz", context=context)


@pytest.mark.sweep()
def test_exceptions_cross_the_library(world):
    def fail(*_):
        raise KeyError("mine")

    a, b, context = skewed(40), np.ones(40), alone(world)
    for options in ({"M": fail}, {"monitor": fail}):
        with pytest.raises(KeyError, match="mine"):
            spargo.solve(a, b, context=context, **options)
    with pytest.raises(spargo.BadInput, match=r"`matvec\(x\)` has the shape"):
        spargo.solve(a, b, context=context, M=lambda r: r[1:])
    with pytest.raises(spargo.NotConverged, match="interrupted"):
        spargo.solve(a, b, context=context, monitor=lambda *_: True)
    heard, solver = [], spargo.Solver(a, context=context)
    assert_solves(a, b, solver.solve(b, monitor=lambda *_: 12))  # as a file's write returns
    for change in (lambda: solver.solve(b), lambda: solver.matrix.update(a), solver.configure):
        with pytest.raises(spargo.BadInput, match="in use by the solve"):
            solver.solve(b, monitor=lambda *_, change=change: change())
    assert_solves(a, b, solver.solve(b, monitor=lambda *progress: heard.append(progress)))
    assert [iteration for _, iteration, _ in heard] == [*range(solver.report["iterations"] + 1)]


ENDLESS = """
import sys, threading, numpy, scipy.sparse, spargo
size = 200_000
a = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(size, size))
solver = spargo.Solver(a, backend=sys.argv[1], method="richardson", precond="jacobi")
solver.configure(max_iterations=10**12)
solver.set_up()
threading.Timer(0.3, print, ["solving"], {"flush": True}).start()
try:
    solver.solve(numpy.ones(size))
except KeyboardInterrupt:
    print(solver.report["reason"], solver.solve(numpy.zeros(size)).any(), "mpi4py" in sys.modules)
"""


def test_control_c_ends_a_solve_that_needed_no_mpi(backend):
    env = os.environ | backend.env | WITH_PACKAGE
    command = [sys.executable, "-c", ENDLESS, backend.setting]
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "text": True}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, **options) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0] == "interrupted False False\n"
        finally:
            process.kill()


@pytest.mark.sweep()
def test_null_spaces_and_coordinates_reach_the_solver(world):
    a, context = tridiagonal(4, np.float64).tolil(), alone(world)
    a[0, 0] = a[3, 3] = 1
    x = spargo.solve(a, [2, 1, 1, 0], context=context, null_space=[1] * 4, inconsistent="project")
    np.testing.assert_allclose(x, [1.5, 0.5, -0.5, -1.5], atol=1e-7)
    with pytest.raises(spargo.BadInput, match="near-null space is zero"):
        spargo.Solver(a, context=context, near_null_space=np.zeros((4, 2)))
    with pytest.raises(spargo.BadInput, match="3 nodes on this rank"):
        spargo.Solver(a, context=context, coordinates=np.eye(3, 2))


@pytest.mark.sweep()
def test_solve_takes_a_solvers_options_with_no_context(world):
    a, b = skewed(30), np.ones(30)
    for options in (
        {"M": linalg.splu(a.tocsc()), "max_iterations": 1},
        {"near_null_space": b, "fields": np.arange(30) % 2},
        {"preconditioner_matrix": a, "row_indices": np.arange(30)},
        {"comm": None, "context": None},
    ):
        assert_solves(a, b, spargo.solve(a, b, backend=world.backend.setting, **options))


@pytest.mark.sweep()
def test_one_solve_may_have_its_own_limits_and_a_complex_b(world):
    a, b = skewed(200), random_values((200, 2), complex)
    solver = spargo.Solver(a, context=alone(world), precond="jacobi")
    assert_solves(a, b, solver.solve(b, rtol=1e-2), 1e-2)
    loose = solver.report
    assert_solves(a, b[:, 0], solver.solve(b[:, 0], x0=b[:, 1].real))
    assert solver.report["iterations"] > loose["iterations"] and solver.report["setups"] == 1
    with pytest.raises(spargo.NotConverged) as caught:
        solver.solve(b, max_iterations=1)
    assert caught.value.x.shape == b.shape and solver.settings["max_iterations"] == 10000
    for scipys, ours in {"tol": "rtol", "maxiter": "max_iterations", "callback": "monitor"}.items():
        for solve in solver.solve, partial(spargo.solve, a):
            with pytest.raises(spargo.BadInput, match=f"Spargo's is {ours}"):
                solve(b, **{scipys: 1})
