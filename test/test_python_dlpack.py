"""The arrays of other libraries, through DLPack. JAX's tests skip where it is missing."""

import importlib.util
import sys

import numpy as np
import pytest
import scipy.sparse as sp

import spargo
from spargo._arrays import viewed
from support.elliptic import poisson
from support.launch import WITH_PACKAGE, run
from support.public import Bare, alone, assert_solves, share, skewed, together
from support.world import SCALARS, random_values


def test_an_array_is_seen_where_it_lies():
    values = np.arange(12.0).reshape(4, 3)[::2]
    assert np.shares_memory(viewed(Bare(values)), values)


@pytest.mark.sweep(scalar=SCALARS)
def test_dlpack_alone_serves_for_vectors_and_values(world, scalar):
    a, b, context = skewed(30, scalar), random_values((30, 2), scalar), alone(world)
    x = spargo.solve(Bare(a.toarray()), Bare(b), context=context, rtol=1e-5)
    assert x.dtype == scalar
    assert_solves(a, b, x, 1.1e-5)
    solver = spargo.Solver(a, context=context, updates=True, rtol=1e-4, M=Bare)
    solver.matrix.update(Bare(2 * a.data))
    solver.solve(Bare(b), Bare(x / 2))
    assert solver.report["iterations"] == 0
    assert_solves(2 * a, b, solver @ Bare(b), 1.1e-4)
    assert_solves(2 * a.conj(), b, solver.T.rmatmat(Bare(b)), 1.1e-4)
    assert (solver.matrix @ Bare(b) == solver.matrix @ b).all()
    fit = spargo.least_squares(a[:, :9], Bare(b), Bare(x[:9]), context=context)
    assert (fit == spargo.least_squares(a[:, :9], b, x[:9], context=context)).all()


@pytest.mark.sweep(ranks=[1, 2])
def test_dlpack_alone_serves_for_hints(world):
    a, context = share(world, sp.kron(poisson(8, 8), np.eye(2), "csr")), together(world)
    b, rows = np.ones(a.shape[0]), share(world, np.arange(128))
    for name, hint in (
        ("coordinates", share(world, np.indices((8, 8)).reshape(2, -1).T * 1.0)),
        ("near_null_space", np.stack([rows % 2, 1 - rows % 2], 1)),
        ("fields", rows % 2),
        ("row_indices", rows),
    ):
        options = {"context": context, "precond": "amg", "precond_coarse_size": 10}
        plain, bare = (spargo.solve(a, b, **options, **{name: x}) for x in (hint, Bare(hint)))
        assert (plain == bare).all()
    values, vectors = spargo.eigen(a, 4, context=context)
    rest, _ = spargo.eigen(
        a, 2, Bare(vectors[:, 2:]), constraints=Bare(vectors[:, :2]), context=context
    )
    assert rest == pytest.approx(values[2:])


class Unwilling(Bare):
    def __dlpack__(self, **options):
        raise BufferError("not today")


@pytest.mark.sweep(ranks=[1, 2])
def test_an_array_that_cannot_be_taken_raises_on_all_ranks(world):
    a, context = share(world, skewed(6).toarray()), together(world)
    b, solver = np.ones(len(a)), spargo.Solver(a, context=context)
    for values, use in (
        (b, solver.solve),
        (b, solver.matrix.matvec),
        (b, lambda x0: spargo.eigen(a, 1, x0, context=context)),
        (a, solver.matrix.update),
        (a, lambda a: spargo.Matrix(a, context=context)),
        (a, lambda a: spargo.Solver(a, context=context)),
    ):
        with pytest.raises(spargo.BadInput, match="through DLPack: not today"):
            use(Unwilling(values) if world.rank == 0 else values)


# In a process of its own, since JAX's threads do not survive the forks of other tests.
WITH_JAX = """
import jax, jax.numpy as jnp, numpy as np, pytest, scipy.sparse, spargo

a = scipy.sparse.diags_array([-1.0, 3, -1], offsets=[-1, 0, 1], shape=(30, 30), format="csr")
for is_double, dtype in (False, jnp.float32), (True, jnp.float64):
    jax.config.update("jax_enable_x64", is_double)
    b = jnp.arange(60.0).reshape(30, 2)
    exact = np.linalg.solve(a.toarray(), b)
    solver = spargo.Solver(a, updates=True, near_null_space=jnp.ones(30), precond="jacobi")
    solver.matrix.update(jnp.asarray(2 * a.data))
    with pytest.raises(spargo.NotConverged) as caught:
        solver.solve(b, max_iterations=1)
    traced = jax.jit(lambda b: jax.pure_callback(solver.solve, b, b))
    values, vectors = spargo.eigen(a, 2, b)
    for ours, theirs in (
        (spargo.solve(a, b), exact),
        (spargo.solve(jnp.asarray(a.toarray()), b[:, 1] * (1 + 1j)).imag, exact[:, 1]),
        (spargo.solve(a, b, M=lambda r: jnp.asarray(r) / 3, method="fgmres"), exact),
        (solver.solve(b, caught.value.x), exact / 2),
        (solver.T @ b, exact / 2),
        (traced(b), exact / 2),
        (solver.matrix @ b, 2 * a @ b),
        (spargo.least_squares(a, b), exact),
        (values, np.linalg.eigvalsh(a.toarray())[:2]),
        (vectors * values, a @ vectors),
    ):
        assert isinstance(ours, jax.Array) and ours.dtype == dtype
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert isinstance(caught.value.x, jax.Array)
for refused in lambda: solver.solve(b.astype(jnp.bfloat16)), lambda: jax.jit(solver.solve)(b):
    with pytest.raises(spargo.BadInput, match="DLPack"):
        refused()
print("passed")
"""


def test_jax_gets_its_own_arrays_back():
    if not importlib.util.find_spec("jax"):
        pytest.skip("JAX is not installed")
    env = WITH_PACKAGE | {"JAX_PLATFORMS": "cpu"}
    assert run(sys.executable, "-c", WITH_JAX, env=env, timeout=120).stdout == "passed\n"
