"""precond=direct. test_parts.py tries it in every slot, and test_floating_point.py under traps."""

import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from scipy.sparse.linalg import splu

import spargo
from spargo import Status
from support.elliptic import convection, poisson, rough
from support.launch import BUILD, SPARGO, WITH_TESTS, preloading, run
from support.partitions import HAS_METIS
from support.public import applied, attempt, context_of, matrix_of, share, solver_for
from support.solving import each, needs_direct
from support.structures import canonical
from support.world import SCALARS, is_complex, random_values, refused, widened

pytestmark = needs_direct

SHARINGS = ("one", "all")
ORDERINGS = ("minimum_degree", *["nested_dissection"] * HAS_METIS)
FORMS = ("definite", "indefinite", "symmetric", "saddle", "general", "shuffled")


def system(form, scalar, grid=(9, 10)):
    """The first two are Hermitian, and the next two equal their transposes."""
    a = rough(*grid)
    size = a.shape[0]
    identity = sp.eye_array(size)
    phases = sp.diags_array(np.exp(1j * np.arange(size))) if is_complex(scalar) else identity
    if form in ("definite", "indefinite"):
        a = phases @ (a - 1.3 * (form == "indefinite") * identity) @ phases.conj()
    elif form == "symmetric":
        a = phases @ a @ phases
    elif form == "saddle":
        constraints = (identity - sp.eye_array(size, k=1)).tocsr()[::3] @ phases
        a = sp.block_array([[a, constraints.T], [constraints, None]])
    else:
        a = (phases @ convection(*grid)).tocsr()
        a = a[np.random.default_rng(0).permutation(size)] if form == "shuffled" else a
    return canonical(a).astype(scalar)


def assert_matches_scipy(a, b, x):
    """Within what a backward stable solver promises."""
    whole = widened(a)
    expected = splu(whole.tocsc()).solve(widened(b))
    bound = 10 * np.finfo(a.dtype).eps * np.linalg.cond(whole.toarray(), np.inf)
    assert x.dtype == a.dtype and abs(x - expected).max() <= bound * abs(expected).max()


def direct_for(world, a, **settings):
    return solver_for(world, a, precond="direct", **settings)


def assert_inverts(world, solver, a):
    """With no iteration to mend a wrong factor, and more columns than are solved at once."""
    b = random_values((a.shape[0], 18), a.dtype)
    assert_matches_scipy(a, b, applied(world, solver.preconditioner, b))
    assert_matches_scipy(a.conj().T, b, applied(world, solver.preconditioner.H, b))


@pytest.mark.sweep(ranks=[1, 3], scalar=SCALARS, sharing=SHARINGS, ordering=ORDERINGS)
@each(form=FORMS)
def test_it_and_its_adjoint_invert_every_form(world, scalar, sharing, ordering, form):
    a = system(form, scalar)
    solver = direct_for(world, a, precond_ranks=sharing, precond_fill_ordering=ordering)
    assert_inverts(world, solver, a)


@pytest.mark.sweep(ranks=[1, 3], scalar=SCALARS, partition=["uneven", "listed"], sharing=SHARINGS)
@each(form=["definite", "saddle", "shuffled"])
def test_solves_take_any_layout_and_several_columns(world, scalar, partition, sharing, form):
    a = system(form, scalar)
    b = a @ random_values((a.shape[0], 3), scalar)
    x, report = world.solve(a, b, f"precond=direct precond.ranks={sharing}", partition=partition)
    assert report["converged"] and report["iterations"] <= 2
    assert report["setup_on_host"] == (world.backend.name != "cpu")
    assert_matches_scipy(a, b, x)


@pytest.mark.sweep(ranks=[1, 4], sharing=SHARINGS, ordering=ORDERINGS)
@each(size=[0, 1, 2, 50])
def test_diagonal_systems_down_to_fewer_rows_than_ranks(world, sharing, ordering, size):
    diagonal = np.arange(2.0, size + 2)
    settings = f"precond=direct precond.ranks={sharing} precond.fill_ordering={ordering}"
    a = sp.csr_array(np.diag(diagonal))
    x, report = world.solve(a, np.ones((size, 1)), settings)
    assert report["converged"] and x[:, 0] == pytest.approx(1 / diagonal, rel=1e-14)


@pytest.mark.full
@pytest.mark.sweep(ranks=[3, 4], scalar=[np.float64, np.complex128], form=FORMS)
def test_fronts_large_enough_for_ranks_to_share(world, scalar, form):
    a = system(form, scalar, (20, 21, 22))
    exact = random_values(a.shape[0], scalar)
    solver = direct_for(world, a, precond_ranks="all")
    for inverse, matrix in (solver.preconditioner, a), (solver.preconditioner.H, a.conj().T):
        assert abs(applied(world, inverse, matrix @ exact[:, None])[:, 0] - exact).max() < 1e-7


@pytest.mark.sweep(ranks=[1, 3], sharing=SHARINGS, ordering=ORDERINGS)
@each(form=["definite", "saddle", "shuffled"])
def test_new_values_reuse_the_analysis(world, sharing, ordering, form):
    a = system(form, np.float64)
    settings = {"precond_ranks": sharing, "precond_fill_ordering": ordering, "reuse": "refresh"}
    solver = direct_for(world, a, method="fgmres", **settings)
    solver.set_up()
    scales = sp.diags_array(random_values(a.shape[0], np.float64))
    for new in 1e30 * scales @ a @ scales, -1e-30 * a:
        solver.matrix.update(share(world, canonical(new)))
        assert_inverts(world, solver, new)
        assert solver.report["setup_reason"].startswith("Refreshed")


@pytest.mark.sweep(ranks=[1, 3], sharing=SHARINGS)
def test_values_that_lose_their_symmetry_get_a_new_analysis(world, sharing):
    solver = direct_for(world, rough(9, 10), precond_ranks=sharing, reuse="refresh")
    solver.set_up()
    solver.matrix.update(share(world, convection(9, 10)))
    assert_inverts(world, solver, convection(9, 10))


@pytest.mark.sweep(ranks=[1, 3], sharing=SHARINGS)
def test_as_a_coarse_solver_it_does_what_the_dense_inverse_does(world, sharing):
    a, b = rough(30, 31), random_values((930, 1), np.float64)
    amg = {"kind": "amg", "precision": "matrix", "coarse_size": 200, "ranks": sharing}
    solvers = [solver_for(world, a, precond=amg | {"coarse": c}) for c in ("direct", "dense")]
    for factor in 1, 3:
        for solver in solvers:
            solver.matrix.update(share(world, factor * a))
        ours, dense = (applied(world, solver.preconditioner, b) for solver in solvers)
        assert abs(ours - dense).max() < 1e-12 * abs(dense).max()
    assert solvers[0].parts[-1]["kind"] == "direct" and solvers[0].parts[-1]["rows"] > 20


@pytest.mark.sweep(ranks=[3], scalar=[np.float32, np.complex128], sharing=SHARINGS)
def test_as_a_subdomains_solver_it_inverts_the_block(world, scalar, sharing):
    a = system("general", scalar)
    blocks = canonical(sp.block_diag([a[k : k + 30, k : k + 30] for k in (0, 30, 60)]))
    for overlap, inverted in (0, blocks), ("all", a):
        precond = {"kind": "schwarz", "local": "direct", "overlap": overlap, "ranks": sharing}
        assert_inverts(world, solver_for(world, a, precond=precond), inverted)


def singular_matrices():
    a = rough(9, 10).tolil()
    empty_row, repeated_row, null_block = a.copy(), a.copy(), a.copy()
    empty_row[80] = 0
    repeated_row[80] = a[79]
    null_block[80:, :] = null_block[:, 80:] = 0
    null_block[80:, 80:] = np.ones((10, 10))
    return [canonical(one) for one in (empty_row, repeated_row, null_block)]


@pytest.mark.sweep(ranks=[1, 3], sharing=SHARINGS, scalar=[np.float32, np.complex128])
def test_a_singular_matrix_is_refused_on_every_rank(world, sharing, scalar):
    for a in singular_matrices():
        with refused("precond=direct meets a singular matrix"):
            direct_for(world, a.astype(scalar), precond_ranks=sharing).set_up()


@pytest.mark.sweep(ranks=[1, 3], sharing=SHARINGS)
def test_a_matrix_with_no_entries_is_an_error(world, sharing):
    with pytest.raises(spargo.Error, match=r"singular|inconsistent"):
        direct_for(world, sp.csr_array((5, 5)), precond_ranks=sharing).solve(
            share(world, np.ones(5))
        )


@pytest.mark.sweep(ranks=[3])
def test_one_singular_subdomain_is_refused_on_every_rank(world):
    precond = {"kind": "schwarz", "local": "direct", "overlap": 0}
    with refused("precond.local=direct meets a singular matrix"):
        solver_for(world, singular_matrices()[0], precond=precond).set_up()


@pytest.mark.sweep(ranks=[1, 3], sharing=SHARINGS)
def test_a_solver_outlives_values_that_are_singular_or_not_finite(world, sharing):
    a, b = convection(9, 10), np.ones(90)
    solver = direct_for(world, a, precond_ranks=sharing, reuse="refresh")
    for bad in 0, np.nan, np.inf:
        flawed = a.copy()
        flawed.data[a.indptr[80] : a.indptr[81]] = bad
        solver.matrix.update(share(world, flawed))
        with pytest.raises(spargo.Error, match="singular" if bad == 0 else "finite|NaN"):
            solver.solve(share(world, b))
        solver.matrix.update(share(world, a))
        assert_matches_scipy(a, b, attempt(world, solver, b)[0])


@pytest.mark.sweep(ranks=[1, 3], sharing=SHARINGS)
def test_a_matrix_that_is_singular_but_for_rounding_gives_no_false_answer(world, sharing):
    a = poisson(12, 13, fixed=False) @ sp.diags_array(random_values(156, np.float64))
    solver = direct_for(world, a, precond_ranks=sharing)
    with pytest.raises(spargo.Error, match="singular"):
        solver.solve(share(world, np.ones(156)))


@pytest.mark.sweep(ranks=[1, 3], sharing=SHARINGS, scalar=SCALARS, ordering=ORDERINGS)
def test_a_declared_null_space_has_its_pivot_replaced(world, sharing, scalar, ordering):
    a = poisson(12, 13, fixed=False).astype(scalar)
    exact = random_values(156, scalar)
    settings = {"precond_ranks": sharing, "precond_fill_ordering": ordering}
    solver = direct_for(world, a, null_space=share(world, np.ones((156, 1))), **settings)
    x, report = attempt(world, solver, a @ exact)
    assert report["converged"] and report["iterations"] <= 2
    assert abs(x - (exact - exact.mean())).max() < 1e3 * np.finfo(scalar).eps


@pytest.mark.sweep(ranks=[1, 3], sharing=SHARINGS, ordering=ORDERINGS)
def test_consistent_singular_systems_are_solved_if_pivots_may_be_replaced(world, sharing, ordering):
    settings = {"precond_ranks": sharing, "precond_fill_ordering": ordering}
    for a in singular_matrices():
        b = a @ random_values(90, np.float64)
        x, report = attempt(world, direct_for(world, a, precond_singular=True, **settings), b)
        assert report["converged"] and report["iterations"] <= 2
        assert np.linalg.norm(b - a @ x) < 1e-12 * np.linalg.norm(b)


def predicted_bytes(world, a, **settings):
    with pytest.raises(spargo.OutOfMemory, match=r"precond\.memory is 1;") as caught:
        direct_for(world, a, precond_memory=1, **settings).set_up()
    return world.agreed(float(re.search(r"needs (\S+) bytes", str(caught.value))[1]))


@pytest.mark.sweep(ranks=[1, 3], sharing=["auto", *SHARINGS])
def test_the_analysis_refuses_too_little_memory_on_every_rank(world, sharing):
    a = rough(12, 13, 14)
    needed = predicted_bytes(world, a, precond_ranks=sharing)
    solver = direct_for(world, a, precond_ranks=sharing, precond_memory=2 * needed)
    assert attempt(world, solver, np.ones(a.shape[0]))[1]["converged"]


def arrow(size, diagonal):
    """Pivots that are small beside the border all wait for one dense last front."""
    border = sp.csr_array(np.ones((size, 1)))
    return canonical(sp.block_array([[diagonal * sp.eye_array(size), border], [border.T, [[1]]]]))


@pytest.mark.sweep()
def test_a_dense_row_or_column_leaves_the_factors_sparse(world):
    a = arrow(5000, 3)
    for part in a, sp.tril(a), sp.triu(a):
        assert predicted_bytes(world, canonical(part)) < 1e7


@pytest.mark.sweep()
def test_a_front_with_many_children_does_not_swallow_them(world):
    """Each leaf joins two hubs, so the factors hold little more than the hubs' dense block."""
    hubs, leaves = 2400, np.arange(2400, 60000)
    ends = np.append(leaves, np.random.default_rng(0).permutation(leaves)) % hubs
    links = sp.csr_array((np.ones(ends.size), (np.tile(leaves, 2), ends)), (60000, 60000))
    a = canonical(links + links.T + 100 * sp.eye_array(60000))
    assert predicted_bytes(world, a, precond_fill_ordering="minimum_degree") < 4 * 8 * hubs**2


@pytest.mark.sweep(ranks=[1, 3], sharing=SHARINGS)
def test_the_workspace_grows_for_delayed_pivots_as_far_as_the_memory_allows(world, sharing):
    a = arrow(1200, 1e-7)
    b = a @ random_values(1201, np.float64)
    settings = {"precond_ranks": sharing, "method": "fgmres"}
    ample = 4 * predicted_bytes(world, a, **settings)
    with refused("precond=direct ran out of memory", Status.OUT_OF_MEMORY):
        direct_for(world, a, precond_memory=ample, **settings).set_up()
    x, report = attempt(world, direct_for(world, a, **settings), b)
    assert report["converged"] and np.linalg.norm(b - a @ x) < 1e-8 * np.linalg.norm(b)


@pytest.mark.sweep(ranks=[1, 3], ordering=ORDERINGS)
@each(form=["definite", "shuffled"])
def test_the_bits_repeat_while_one_rank_factorises(world, ordering, form):
    a = system(form, np.float64, (12, 13, 14))
    b = random_values((a.shape[0], 1), np.float64)
    settings = {"precond_fill_ordering": ordering}
    first, *others = (
        applied(world, direct_for(world, a, **settings).preconditioner, b) for _ in range(4)
    )
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.sweep(ranks=[1, 2], sharing=SHARINGS)
def test_each_allocation_may_fail(world, sharing):
    context, a = context_of(world), system("shuffled", np.float64, (4, 5))
    matrix = matrix_of(world, a, context)
    settings = {"precond_ranks": sharing, "precond_fill_ordering": ORDERINGS[-1]}
    for countdown in range(1, 1000):
        solver = spargo.Solver(matrix, method="none", precond="direct", **settings)
        context.configure(fail_allocation=countdown)
        try:
            solver.set_up()
            break
        except spargo.OutOfMemory:
            pass
        finally:
            context.configure(fail_allocation=0)
    assert 10 < countdown < 999
    assert_inverts(world, solver, a)


@pytest.mark.sweep()
def test_threads_factorise_at_once(world):
    def solve(form):
        a = system(form, np.float64)
        b = random_values(a.shape[0], np.float64)
        for _ in range(3):
            x = spargo.solve(a, b, precond="direct", context=spargo.Context(backend="cpu"))
            assert_matches_scipy(a, b, x)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(solve, FORMS))


def test_serial_python_needs_no_mpi_and_hears_nothing():
    script = """
import ctypes, numpy as np, pytest, spargo, test_direct as cases
from spargo._library import load
context = spargo.Context(backend="cpu")
assert "mumps" not in open("/proc/self/maps").read()
def solve(a, **settings):
    return spargo.solve(a, a @ np.ones(a.shape[0]), precond="direct", context=context, **settings)
for form in cases.FORMS:
    assert abs(solve(cases.system(form, np.complex128), precond_ranks="all") - 1).max() < 1e-9
for a in cases.singular_matrices():
    pytest.raises(spargo.BadInput, spargo.Solver(a, precond="direct", context=context).set_up)
pytest.raises(spargo.OutOfMemory, solve, cases.arrow(1200, 1e-7), precond_memory=4e6)
started = ctypes.c_int(1)
load().MPI_Initialized(ctypes.byref(started))
assert not started.value
"""
    done = run(sys.executable, "-c", script, env=WITH_TESTS)
    assert done.stdout == done.stderr == ""


def solve_with(*command, sharing="auto", source="--problem=poisson2d:20", **options):
    words = source, "--precond=direct", "--backend=cpu", "--json", f"--set=precond.ranks={sharing}"
    return run(*command, "solve", *words, **options)


def test_ranks_that_share_the_work_print_nothing(tmp_path):
    scipy.io.mmwrite(tmp_path / "a.mtx", arrow(1200, 1e-7))
    done = solve_with(SPARGO, sharing="all", source=tmp_path / "a.mtx", ranks=3)
    assert json.loads(done.stdout)["converged"] and not done.stderr


def command_with(folder, *modules):
    """A copy that has only those modules."""
    (folder / "bin").mkdir()
    (folder / "lib").mkdir()
    for path in *BUILD.glob("lib/libspargo.so.?"), *(BUILD / "lib" / name for name in modules):
        shutil.copy(path, folder / "lib")
    return shutil.copy(SPARGO, folder / "bin")


@pytest.mark.parametrize(
    ("modules", "sharing", "lacking"),
    [((), "auto", "libspargo_mumps.so"), (("libspargo_mumps.so",), "all", "mumps_mpi.so")],
)
def test_a_missing_module_is_a_clear_error(tmp_path, modules, sharing, lacking):
    done = solve_with(command_with(tmp_path, *modules), sharing=sharing, ranks=2, status=None)
    assert done.returncode
    assert re.search(f"precond=direct cannot use MUMPS: .*{lacking}.*install MUMPS", done.stderr)


@pytest.mark.parametrize("module", ["libspargo_mumps.so", "libspargo_mumps_mpi.so"])
def test_either_module_is_enough(tmp_path, module):
    done = solve_with(command_with(tmp_path, module), ranks=2)
    assert json.loads(done.stdout)["iterations"] == 1


def test_a_blas_with_64_bit_integers_is_refused_where_mumps_would_call_it():
    done = solve_with(*preloading("wide_blas"), SPARGO, sharing="all", ranks=2, status=None)
    assert done.returncode and "exports a BLAS with 64-bit integers" in done.stderr
