"""The Python package, as its users call it."""

import contextlib
import copy
import gc
import os
import pickle
import signal
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as linalg

import spargo
from spargo import capi
from spargo._spare import SPARE
from support.launch import BUILD, ROOT, WITH_PACKAGE, run
from support.public import share
from support.structures import tridiagonal
from support.sweep import RANKS
from support.world import SCALARS, random_values

FORMATS = ("csr", "csc", "coo", "bsr", "dia", "lil", "dok")


def alone(world, **settings):
    return spargo.Context(backend=world.backend.setting, poison=True, **settings)


def together(world):
    return spargo.Context(world.communicator, backend=world.backend.setting, threads=1)


def skewed(size, scalar=np.float64):
    """Not symmetric, so that a transpose shows, and far from singular."""
    bands = [random_values(size - abs(offset), scalar, seed=offset + 3) for offset in (-3, 1)]
    return sp.diags_array([*bands, np.full(size, 6, scalar)], offsets=(-3, 1, 0), format="csr")


def assert_solves(a, b, x, rtol=1e-8):
    assert x.shape == b.shape
    assert (np.linalg.norm(b - a @ x, axis=0) <= rtol * np.linalg.norm(b, axis=0)).all()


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


@pytest.mark.sweep(scalar=[np.float64, np.complex128])
def test_a_matrix_is_a_linear_operator(world, scalar):
    a = skewed(12, scalar)[:9]
    matrix = spargo.Matrix(a, context=alone(world))
    x, y = random_values((12, 2), np.complex128), random_values(9, scalar)
    assert isinstance(matrix, linalg.LinearOperator)
    assert (matrix.to_scipy() != a).nnz == 0
    for ours, theirs in (
        (matrix @ x, a @ x),
        (matrix.matvec(x[:, 0].real), a @ x[:, 0].real),
        (matrix.H @ y, a.conj().T @ y),
        (matrix.T @ y, a.T @ y),
        (y @ matrix, y @ a),
        ((2 * matrix @ matrix.H) @ y, 2 * a @ a.conj().T @ y),
    ):
        np.testing.assert_allclose(ours, theirs, 1e-12)


@pytest.mark.sweep()
def test_a_solver_is_a_linear_operator(world):
    a, b, context = tridiagonal(200, np.float64), np.ones(200), alone(world)
    inverse = spargo.Solver(a, context=context, rtol=1e-10)
    (lowest,), _ = linalg.eigsh(a, 1, sigma=0, OPinv=inverse, v0=b)
    assert lowest == pytest.approx(4 * np.sin(np.pi / 402) ** 2, 1e-8)
    cycle = spargo.Solver(a, context=context, method="richardson", precond="ilu", max_iterations=1)
    x, status = linalg.cg(a, b, M=cycle.as_preconditioner(), rtol=1e-8, maxiter=3)
    assert status == 0
    assert_solves(a, b, x)
    sweep = spargo.Solver(
        a, context=context, method="richardson", precond="jacobi", max_iterations=1
    )
    with pytest.raises(spargo.NotConverged):
        sweep @ b
    np.testing.assert_allclose(sweep.as_preconditioner() @ b, b / 2)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_solver_of_any_context_preconditions(world):
    a, comm = tridiagonal(50, np.float64).tocsr(), world.communicator
    rows = np.array_split(np.arange(50), world.ranks)[world.rank]
    b, options = np.ones(rows.size), {"backend": world.backend.setting, "max_iterations": 2}
    whole, block = (
        spargo.Solver(a[rows], comm=comm, **options),
        spargo.Solver(a[rows][:, rows], **options),
    )
    for system in (a[rows], spargo.Matrix(a[rows], context=together(world))):
        for inner in (whole, block):
            solver = spargo.Solver(system, comm=comm, M=inner)
            np.testing.assert_allclose(solver.solve(b), (rows + 1) * (50 - rows) / 2, 1e-6)
            assert solver.report["method"] == "fgmres"


@pytest.mark.sweep()
def test_the_preconditioners_matrix_has_the_settings_and_takes_new_values(world):
    upper = sp.triu(tridiagonal(50, np.float64))
    options = {"symmetric": "upper", "precond": "ilu", "preconditioner_matrix": upper}
    solver = spargo.Solver(upper, context=alone(world), **options)
    for shift in (0, 1):
        for matrix in (solver.matrix, solver.preconditioner_matrix):
            matrix.update(upper + shift * sp.eye_array(50))
        solver.solve(np.ones(50))
        assert solver.report["iterations"] == 1
    assert solver.preconditioner_matrix.inspect()["symmetric"]


@pytest.mark.sweep()
def test_objects_are_not_copied_and_threads_take_turns(world):
    a, b = skewed(300), random_values((16, 300), np.float64)
    solver = spargo.Solver(a, context=alone(world))
    for ours in (solver, solver.matrix, solver.context):
        for duplicate in (copy.deepcopy, pickle.dumps):
            with pytest.raises(TypeError, match="pickle"):
                duplicate(ours)
    with ThreadPoolExecutor(4) as pool:
        for solve in (solver.solve, lambda column: spargo.solve(solver.matrix, column)):
            assert_solves(a, b.T, np.transpose(list(pool.map(solve, b))))


@pytest.mark.sweep()
def test_a_solver_follows_new_values(world):
    a, b = skewed(20), np.ones(20)
    solver = spargo.Solver(a, context=alone(world), precond="ilu")
    first = solver.solve(b)
    solver.matrix.update(2 * a)
    np.testing.assert_allclose(solver.solve(b), first / 2, 1e-7)
    with pytest.raises(spargo.BadInput, match="pattern"):
        solver.matrix.update(a.T)
    assert (solver.matrix.to_scipy() != 2 * a).nnz == 0


@pytest.mark.sweep()
def test_operators_and_preconditioners_may_be_python(world):
    a, b, context = skewed(40), np.ones(40), alone(world)
    inverse = np.linalg.inv(a.toarray())
    for method in ("gmres", "bicg"):
        x = spargo.solve(linalg.aslinearoperator(a), b, context=context, method=method)
        assert_solves(a, b, x)
    for options in (
        {"M": lambda r: inverse @ r},
        {"M": linalg.aslinearoperator(inverse)},
        {"M": inverse},
        {"M": spargo.Solver(a, context=context, rtol=1e-13)},
        {"M": spargo.Solver(a, context=alone(world), rtol=1e-13)},
        {"preconditioner_matrix": a, "precond": "ilu", "precond_fill_levels": 40},
    ):
        solver = spargo.Solver(linalg.aslinearoperator(a), context=context, **options)
        assert_solves(a, b, solver.solve(b))
        assert solver.report["iterations"] == 1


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


@pytest.mark.sweep()
def test_an_exception_keeps_no_memory(world):
    gc.disable()
    try:
        for b, monitor in ((np.ones(5), lambda *_: 1 / 0), (np.ones(4), None)):
            context = alone(world)
            with contextlib.suppress(ZeroDivisionError, spargo.BadInput):
                spargo.solve(skewed(5), b, context=context, monitor=monitor)
            context = weakref.ref(context)
            assert context() is None
    finally:
        gc.enable()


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


@pytest.mark.sweep(ranks=RANKS, listed=[False, True])
def test_ranks_give_their_own_rows(world, listed):
    a, b = skewed(50), random_values(50, np.float64)
    order = np.random.default_rng(1).permutation(50) if listed else np.arange(50)
    rows = np.split(order, [0, 20, 33][: world.ranks - 1])[world.rank]
    matrix = spargo.Matrix(a[rows], context=together(world), row_indices=rows if listed else None)
    assert (matrix.shape, matrix.global_shape) == ((rows.size, rows.size), (50, 50))
    assert (matrix.row_indices == rows).all()
    np.testing.assert_allclose(matrix @ b[rows], (a @ b)[rows], 1e-12)
    x = spargo.solve(matrix, b[rows], preconditioner_matrix=a[rows], precond="ilu", rtol=1e-12)
    np.testing.assert_allclose(x, linalg.spsolve(a, b)[rows], atol=1e-10)


@pytest.mark.sweep(ranks=[3])
def test_one_ranks_mistake_raises_on_all(world):
    context, wrong = together(world), world.rank == 1
    a, b = skewed(6)[2 * world.rank :][:2], np.ones(2)
    for pattern, arguments, options in (
        ("`b` has the shape", (a, b[wrong:]), {}),
        ("span all", (a[:, int(wrong) :], b), {}),
        ("two dimensions", (None if wrong else a, b), {}),
        ("unknown setting", (a, b), {"rtoll" if wrong else "rtol": 0.1}),
        ("all ranks or none", (a, b), {"row_indices": [2, 3] if wrong else None}),
        ("same on every rank", (a, b), {"method": "cg" if wrong else "gmres"}),
        ("same options", (a, b), {"null_space": b if wrong else None}),
        ("scalar type", (a, b * (1j if wrong else 1)), {}),
    ):
        with pytest.raises(spargo.BadInput, match=pattern):
            spargo.solve(*arguments, context=context, **options)
    matrix = spargo.Matrix(a, context=context)
    for pattern, x in (("complex on some", b * 1j), ("inhomogeneous", [1, [2]])):
        with pytest.raises(spargo.BadInput, match=pattern):
            matrix.matvec(x if wrong else b)
    tail = b.astype(np.float32) if world.rank == 0 else b * 1e-50
    assert spargo.solve(a, tail, context=context, scalar="real32").shape == (2,)


@pytest.mark.sweep(ranks=[1, 3])
def test_files_are_read_and_written(world, tmp_path):
    a, b, context = skewed(10), random_values(10, np.float64), together(world)
    rows = np.array_split(np.arange(10), world.ranks)[world.rank]
    written = spargo.Matrix(a[rows], context=context)
    written.write(tmp_path / "a.petsc")
    written.write_vector(tmp_path / "b.petsc", b[rows])
    matrix = spargo.read(tmp_path / "a.petsc", context=context, format="hll")
    assert (matrix.to_scipy() != a[matrix.row_indices]).nnz == 0
    assert (matrix.read_vector(tmp_path / "b.petsc") == b[matrix.row_indices]).all()
    assert spargo.read_system(tmp_path / "a.petsc", context=context)[1] is None
    if world.rank == 0:
        parts = [(tmp_path / name).read_bytes() for name in ("a.petsc", "b.petsc")]
        (tmp_path / "both").write_bytes(b"".join(parts))
    world.communicator.barrier()
    assert (
        spargo.read_system(tmp_path / "both", context=context)[1] == b[matrix.row_indices]
    ).all()


@pytest.mark.sweep()
def test_the_c_api_works_on_the_packages_objects(world):
    matrix = spargo.Matrix(tridiagonal(4, np.float64), context=alone(world))
    assert capi.matrix_shift(matrix, 1) is None
    assert capi.matrix_norm(matrix, capi.MATRIX_NORM_1) == 5
    rows, _, _ = capi.matrix_get_shape(matrix)
    with pytest.raises(spargo.BadInput, match="`local` must hold int64"):
        capi.layout_to_global(rows, 1, np.zeros(1, np.int32), np.zeros(1, np.int64))
    with pytest.raises(TypeError, match=r"matrix_shift takes \(a, alpha\)"):
        capi.matrix_shift(matrix)
    heard = []
    listener = capi.profile_callback(lambda user, moment, call, *_: heard.append(call))
    capi.profile_set_callback(matrix.context, listener, None)
    capi.event_destroy(capi.event_create(matrix.context))
    capi.profile_set_callback(matrix.context, None, None)
    assert heard[::2] == [b"spargo_event_create", b"spargo_event_destroy"]


@pytest.mark.sweep()
def test_thousands_of_small_matrices_live_at_once(world, full):
    """Each has its own context. The checking plugin is slow with many, so it gets fewer."""
    a = tridiagonal(4)
    count = {"checking": 100, "cpu": 2000 if full else 200}.get(world.backend.name, 2000)
    matrices = [spargo.Matrix(i * a, backend=world.backend.setting) for i in range(count)]
    assert [(matrix @ np.ones(4))[0] for matrix in matrices] == list(range(count))


def test_the_binding_has_every_call_of_the_library():
    symbols = run("nm", "-D", "--defined-only", BUILD / "lib" / "libspargo.so").stdout
    exported = {line.split()[-1] for line in symbols.splitlines()}
    assert len(exported) > 100
    assert exported <= {f"spargo_{name}" for name in dir(capi)}


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_sample_agrees_with_the_c_one(backend, ranks):
    arguments = "12", f"backend={backend.setting} precond=jacobi rtol=1e-4"
    options = {"ranks": ranks, "env": WITH_PACKAGE}
    ours = backend.run(sys.executable, ROOT / "samples" / "pde3d.py", *arguments, **options)
    assert ours.stdout == backend.run(BUILD / "samples" / "pde3d", *arguments, **options).stdout
    assert "iterations" in ours.stdout


@pytest.mark.sweep()
def test_solve_keeps_one_gpu_context_and_none_of_its_memory(world):
    a, b, backend = skewed(30), np.ones(30), world.backend.setting
    SPARE.clear()
    spargo.solve(a, b, backend=backend)
    first = list(SPARE.values())
    assert len(first) == (backend == "cuda")
    assert_solves(a, b, spargo.solve(a, b, backend=backend, precond="ilu"))
    assert list(SPARE.values()) == first
    for context in first:
        assert context.report["live_bytes"] == spargo.Context(backend=backend).report["live_bytes"]
    spargo.solve(a, b, backend=backend, threads=1)
    assert len(SPARE) == len(first) and not set(first) & set(SPARE.values())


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


@pytest.mark.sweep(ranks=[1, 2])
def test_a_bare_array_gives_new_values(world):
    ours = share(world, skewed(30))
    with pytest.raises(spargo.BadInput, match="updates=True"):
        spargo.Matrix(ours, context=together(world)).update(ours.data)
    matrix = spargo.Matrix(ours, context=together(world), updates=True)
    matrix.update(3 * ours.data)
    with pytest.raises(spargo.BadInput, match="entries were inserted"):
        matrix.update(ours.data[world.rank == 0 :])
    assert (matrix.to_scipy() != 3 * ours).nnz == 0


@pytest.mark.sweep(ranks=[1, 3], listed=[False, True])
def test_ranks_give_the_entries_of_their_own_elements(world, listed):
    def springs(cells):
        ends = np.stack([cells, cells + 1], 1)
        places = ends.repeat(2, 1).ravel(), np.tile(ends, 2).ravel()
        return sp.coo_array((np.outer(1 + cells, [2, -1, -1, 2]).ravel(), places), (21, 21))

    ours, whole = springs(np.arange(world.rank, 20, world.ranks)), springs(np.arange(20)).tocsr()
    rows = np.arange(21)[::-1][world.rank :: world.ranks] if listed else None
    matrix = spargo.Matrix(
        ours, context=together(world), row_indices=rows, summed=True, updates=True
    )
    for factor, given in (1, None), (2, 2 * ours), (3, 3 * ours.data):
        if given is not None:
            matrix.update(given)
        assert (matrix.to_scipy() != factor * whole[matrix.row_indices]).nnz == 0
    with pytest.raises(spargo.BadInput, match="should be"):
        matrix.update(sp.coo_array((21 - (world.rank == 0), 21)))
