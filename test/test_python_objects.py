"""The life of Python's objects, and their use in the C API."""

import contextlib
import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spargo
from spargo import capi
from spargo._spare import SPARE
from support.launch import BUILD, run
from support.public import alone, assert_solves, skewed
from support.structures import tridiagonal
from support.world import random_values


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
