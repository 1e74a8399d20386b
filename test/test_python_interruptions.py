"""The Python package beside forks, signals, callbacks that raise and freed communicators."""

import faulthandler
import gc
import multiprocessing
import os
import signal
import sys
import threading

import numpy as np
import pytest

import spargo
from spargo import capi
from support.launch import WITH_TESTS
from support.public import alone, assert_solves, own_rows, skewed, together
from support.structures import tridiagonal


def in_child(job):
    """What the job returns in a forked child, or the exception that it raises."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run():
        try:
            result = job()
        except Exception as error:
            result = error.with_traceback(None)
        sender.send(result)

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    try:
        assert receiver.poll(20), "the child hangs"
        return receiver.recv()
    finally:
        child.kill()
        child.join()


def solve_across_forks(backend):
    a, b = skewed(30_000), np.ones(30_000)
    kept = [spargo.Solver(a, backend=backend, threads=2)]
    x = kept[0].solve(b)
    assert_solves(a, b, in_child(lambda: spargo.solve(a, b, backend="cpu", threads=2)))
    assert in_child(lambda: spargo.Context(backend="cpu", threads=2).report["threads"]) == 1
    inherited = in_child(lambda: kept[0].solve(b))
    if backend == "cpu":
        assert (inherited == x).all()
    else:
        assert isinstance(inherited, spargo.Unsupported)
        assert "CUDA does not survive a fork" in str(inherited)
    if not isinstance(chosen := in_child(lambda: spargo.solve(a, b)), spargo.DeviceFailure):
        assert_solves(a, b, chosen)
    assert in_child(kept.clear) is None
    assert (kept[0].solve(b) == x).all()


def fork_beside_a_solve(backend):
    solver, b = spargo.Solver(skewed(50), backend=backend), np.ones(50)
    solving, forked = threading.Event(), threading.Event()

    def wait(*_):
        solving.set()
        forked.wait()

    thread = threading.Thread(target=solver.solve, args=[b], kwargs={"monitor": wait})
    thread.start()
    try:
        solving.wait()
        assert isinstance(in_child(lambda: solver.solve(b)), spargo.Unsupported)
    finally:
        forked.set()
        thread.join()


def fork_from_a_rank(backend):
    from mpi4py.MPI import COMM_WORLD as comm

    a, b = skewed(4), np.ones(4)
    mine = slice(2 * comm.rank, 2 * comm.rank + 2)
    kept = [spargo.Matrix(a[mine], comm=comm, backend=backend)]
    for job in (lambda: kept[0].inspect(), lambda: spargo.solve(a[mine], b[mine], comm=comm)):
        assert "does not survive a fork" in str(in_child(job))
    assert_solves(a, b, in_child(lambda: spargo.solve(a, b, backend="cpu")))
    assert in_child(kept.clear) is None
    np.testing.assert_allclose(kept[0] @ b[mine], (a @ b)[mine])


def exit_on_signals(backend):
    """The timer ends at every stage of a small solve, from its arguments to its destructors."""
    a, b = skewed(20), np.ones(20)
    context = spargo.Context(backend=backend)
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(3))
    for delay in np.linspace(1e-5, 5e-3, 200):
        with pytest.raises(SystemExit):
            signal.setitimer(signal.ITIMER_REAL, delay)
            for _ in range(2000):
                spargo.solve(a, b, context=context, M=lambda r: r)

    options = {"method": "richardson", "precond": "jacobi", "max_iterations": 10**12}
    endless = spargo.Solver(tridiagonal(50_000, np.float64), context=context, **options)
    with pytest.raises(SystemExit):
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        endless.solve(np.ones(50_000))
    assert not endless.solve(np.zeros(50_000)).any()


def exit_in_a_destructor(backend):
    """The matrix waits for the context, which another thread has, when the signal comes."""
    solver = spargo.Solver(skewed(20), backend=backend)
    kept = [spargo.Matrix(skewed(20), context=solver.context)]
    solving, ignored = threading.Event(), threading.Event()

    def wait(*_):
        solving.set()
        ignored.wait(1)

    thread = threading.Thread(target=solver.solve, args=[np.zeros(20)], kwargs={"monitor": wait})
    sys.unraisablehook = lambda _: ignored.set()
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(3))
    thread.start()
    solving.wait()
    with pytest.raises(SystemExit):
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        kept.clear()
        solver.solve(np.ones(20))
    thread.join()


def keep_handlers(backend):
    def first(*_):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)

    def send(*_):
        os.kill(os.getpid(), signal.SIGUSR1)

    a, b, heard = skewed(20), np.ones(20), []
    signal.signal(signal.SIGUSR1, first)
    signal.signal(signal.SIGTERM, second := lambda number, _: heard.append(number))
    reader, writer = os.pipe2(os.O_NONBLOCK)
    faulthandler.register(signal.SIGTERM, writer, chain=True)
    assert_solves(a, b, spargo.solve(a, b, backend=backend, monitor=send))
    assert signal.getsignal(signal.SIGUSR1) is signal.SIG_IGN
    assert signal.getsignal(signal.SIGTERM) is second
    signal.raise_signal(signal.SIGTERM)
    assert b"keep_handlers" in os.read(reader, 4096)
    assert heard == [signal.SIGTERM]


def in_own_process(backend, function, ranks=None):
    call = f"tests.{function.__name__}({backend.setting!r})"
    code = f"import {__name__} as tests; {call}; print(end='.')"
    result = backend.run(sys.executable, "-c", code, env=WITH_TESTS, ranks=ranks, timeout=120)
    assert result.stdout == "." * (ranks or 1)
    assert "Exception ignored" not in result.stderr


def test_a_forked_child_solves_on_the_cpu_and_refuses_the_parents_gpu(backend):
    in_own_process(backend, solve_across_forks)


def test_a_forked_child_refuses_a_context_that_was_in_use(backend):
    in_own_process(backend, fork_beside_a_solve)


def test_a_ranks_forked_child_solves_alone_and_refuses_the_communicator(backend):
    in_own_process(backend, fork_from_a_rank, ranks=2)


def test_no_exception_from_a_signal_handler_is_lost(backend):
    in_own_process(backend, exit_on_signals)


def test_a_handlers_exception_in_a_destructor_ends_the_next_call(backend):
    in_own_process(backend, exit_in_a_destructor)


def test_signal_handlers_are_as_the_program_left_them(backend):
    in_own_process(backend, keep_handlers)


@pytest.mark.sweep(ranks=[1, 3], source=["monitor", "M", "signal", "inner solver", "last monitor"])
def test_one_ranks_exception_is_an_error_on_the_others(world, source):
    a, rows = tridiagonal(60), own_rows(world, 60)
    is_failing = [world.rank == world.ranks - 1]
    inner = spargo.Solver(a, context=alone(world), precond="none", max_iterations=1)

    def fail(*_):
        if not is_failing[0]:
            return
        if source == "signal":
            signal.raise_signal(signal.SIGUSR1)
        elif source == "inner solver":
            inner.solve(np.ones(60))
        else:
            raise KeyError("mine")

    def precondition(r):
        fail()
        return r

    options = {"M": precondition} if source == "M" else {"precond": "none"}
    solver = spargo.Solver(a[rows], context=together(world), method="cg", **options)
    b = np.full(rows.size, source != "last monitor", float)  # zero converges whatever is asked
    kind = {"signal": SystemExit, "inner solver": spargo.NotConverged}.get(source, KeyError)
    expected, words = (kind, None) if is_failing[0] else (spargo.BadInput, f"2: {kind.__name__}")
    handler = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(3))
    try:
        with pytest.raises(expected, match=words) as caught:
            solver.solve(b, monitor=None if source == "M" else fail)
    finally:
        signal.signal(signal.SIGUSR1, handler)
    if expected is spargo.NotConverged:
        assert (caught.value.x.size, caught.value.report["reason"]) == (60, "limit")
    is_failing[0] = False
    np.testing.assert_allclose(solver.solve(np.ones(rows.size)), (rows + 1) * (60 - rows) / 2, 1e-6)


@pytest.mark.sweep()
def test_an_exception_from_a_callback_of_the_c_api_is_raised(world):
    context = alone(world)
    listener = capi.profile_callback(lambda *_: 1 / 0)
    capi.profile_set_callback(context, listener, None)
    with pytest.raises(ZeroDivisionError):
        capi.memory_trim(context)
    capi.profile_set_callback(context, None, None)


@pytest.mark.sweep(ranks=[1, 3])
def test_objects_outlive_their_communicator(world):
    a, rows, comm = tridiagonal(30), own_rows(world, 30), world.communicator.Dup()
    b, expected = np.ones(rows.size), (rows + 1) * (30 - rows) / 2
    solver = spargo.Solver(a[rows], comm=comm, backend=world.backend.setting)
    comm.Free()
    np.testing.assert_allclose(solver.solve(b), expected, 1e-6)
    solver.matrix.update(2 * a[rows])
    np.testing.assert_allclose(spargo.solve(solver.matrix, b), expected / 2, 1e-6)
    with pytest.raises(spargo.BadInput, match="has been freed"):
        spargo.solve(a[rows], b, comm=comm)


@pytest.mark.sweep(ranks=[2])
def test_a_dropped_context_frees_its_communicators(world):
    def next_handle():
        gc.collect()
        comm = world.communicator.Dup()
        handle = comm.py2f()
        comm.Free()
        return handle

    first = next_handle()
    for _ in range(10):
        together(world)
        gc.collect()
    assert next_handle() <= first + 1  # one waits for the next context to free it
