"""Each preconditioner against its definition, and the triangular solves that carry them."""

import itertools

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

from spargo._handles import Applicable, Layout, Matrix, Solver, Vector
from spargo._library import call
from support.life_cycle import fail_each_allocation
from support.public import applied, attempt, share, solver_for
from support.solving import INNER_METHODS, METHODS, PARTS, assert_solves, each
from support.structures import canonical, diffusion, power_law, tridiagonal, unstructured
from support.world import DOUBLES, SCALARS, choices_of, random_values, refused, widened

LOCAL = tuple(kind for kind in PARTS if kind not in ("none", "schwarz", "amg", *INNER_METHODS))
KINDS = (*LOCAL, "schwarz")
HERMITIAN = tuple(kind for kind in LOCAL if kind != "ilut")


class Triangular(Applicable):
    kind = "triangular"


def dominant(a):
    return canonical(a + sp.diags_array(abs(a).sum(axis=1) + 1)).astype(a.dtype)


TRIANGLES = {
    "stencil": lambda scalar: diffusion(scalar, (45, 44, 43), wind=0.5),
    "chain": lambda scalar: dominant(tridiagonal(3000, scalar)),
    "unstructured": lambda scalar: dominant(unstructured(scalar)),
    "long rows": lambda scalar: dominant(power_law(scalar)),
    "dense": lambda scalar: dominant(sp.csr_array(random_values((150, 150), scalar))),
}


@pytest.mark.kernels
@pytest.mark.sweep(scalar=SCALARS, structure=list(TRIANGLES))
def test_triangular_solves(world, scalar, structure):
    a = TRIANGLES[structure](scalar)
    a = canonical(sp.diags_array(2 / abs(a.diagonal())) @ a / 4).astype(scalar)
    matrix, b = world.matrix(a), random_values((a.shape[0], 2), scalar)
    for lower, unit in itertools.product((0, 1), repeat=2):
        solve = Triangular(call("triangular_create", matrix, lower, unit))
        x = Vector.create(matrix.rows, scalar, 2)
        solve.operator.apply(world.vector(matrix.rows, b), x)
        t = sp.tril(a, -1) if lower else sp.triu(a, 1)
        t = widened(t + sp.diags_array(np.ones(len(b)) if unit else a.diagonal()))
        x = world.gather(x)
        assert (abs(t @ x - b) <= 50 * np.finfo(scalar).eps * (abs(t) @ abs(x))).all()


@pytest.mark.kernels
@pytest.mark.sweep(scalar=[np.float32, np.complex128])
def test_a_triangular_solve_passes_on_any_nan(world, scalar):
    """The GPU marks an unsolved entry by setting all of its bits."""
    matrix, b = world.matrix(tridiagonal(600, scalar)), np.ones(600, scalar)
    b[300:301].view(np.uint8)[:] = 0xFF
    solve = Triangular(call("triangular_create", matrix, 1, 1))
    x = Vector.create(matrix.rows, scalar)
    solve.operator.apply(world.vector(matrix.rows, b), x)
    x = world.gather(x).ravel()
    assert x[:300].tolist() == list(range(1, 301)) and np.isnan(x[300:]).all()


@pytest.mark.sweep(ranks=[2])
def test_a_triangular_solve_stays_within_its_rank_and_refuses_bad_input(world):
    matrix = world.matrix(tridiagonal(4))
    x, b = matrix.create_vectors()
    b.fill(1)
    Triangular(call("triangular_create", matrix, 1, 1)).operator.apply(b, x)
    assert world.gather(x).ravel().tolist() == [1, 2, 1, 2]
    with refused("`triangle`"):
        call("triangular_create", matrix, 2, 0)
    with refused("square"):
        call("triangular_create", world.matrix(sp.eye_array(3, 4)), 0, 0)
    with refused(r"row 2\b"):
        call("triangular_create", world.matrix(sp.diags_array([1.0, 1, 0, 1])), 0, 0)


def incomplete_inverse(a, most_level=0):
    """The textbook's ILU(k), in dense arrays."""
    lu, levels = a.copy(), np.where(a != 0, 0, np.inf)
    for k in range(len(a)):
        rest = slice(k + 1, None)
        for line in (np.s_[rest, k], np.s_[k, rest]):
            dropped = levels[line] > most_level
            lu[line][dropped], levels[line][dropped] = 0, np.inf
        lu[rest, k] /= lu[k, k]
        lu[rest, rest] -= np.outer(lu[rest, k], lu[k, rest])
        made = levels[rest, k, None] + levels[k, rest] + 1
        levels[rest, rest] = np.minimum(levels[rest, rest], made)
    return np.linalg.inv((np.tril(lu, -1) + np.eye(len(a))) @ np.triu(lu))


def factored_inverse(a, width=16):
    g, h = np.zeros_like(a), np.zeros_like(a)
    for i in range(len(a)):
        before = np.flatnonzero(a[i, :i])
        kept = [*before[np.argsort(-abs(a[i, before]))][: width - 1], i]
        inverse = np.linalg.inv(a[np.ix_(kept, kept)])
        g[i, kept], h[kept, i] = inverse[-1], inverse[:, -1] / inverse[-1, -1]
    return h @ g


def block_inverse(a, size):
    blocks = (a[i : i + size, i : i + size] for i in range(0, len(a), size))
    return scipy.linalg.block_diag(*map(np.linalg.inv, blocks))


DEFINITIONS = {
    "l1_jacobi": lambda a: np.diag(1 / abs(a).sum(axis=1)),
    "block_jacobi precond.width=7": lambda a: block_inverse(a, 7),
    "ilu": incomplete_inverse,
    "ic": incomplete_inverse,
    "ilu precond.fill_levels=2": lambda a: incomplete_inverse(a, 2),
    "ilut precond.drop=0 precond.fill_limit=100": np.linalg.inv,
    "fsai": factored_inverse,
    "fsai precond.width=3": lambda a: factored_inverse(a, 3),
}


def check_application(world, a, settings, inverse):
    """One step of GMRES gives the best multiple of M b."""
    b = random_values(a.shape[0], a.dtype)
    x, report = world.solve(a, b, f"method=gmres max_iterations=1 precond={settings}")
    z = inverse @ b
    expected = z * np.vdot(a @ z, b) / np.vdot(a @ z, a @ z)
    assert np.linalg.norm(x - expected) <= 200 * np.finfo(a.dtype).eps * np.linalg.norm(x)
    return report


@pytest.mark.kernels
@pytest.mark.sweep(scalar=SCALARS, settings=list(DEFINITIONS))
def test_an_application_fits_the_definition(world, scalar, settings):
    a = diffusion(scalar, (3, 4, 5), wind=0.5)
    report = check_application(world, a, settings, DEFINITIONS[settings](widened(a.toarray())))
    on_host = "ilut" in settings or "levels" in settings
    assert report["setup_on_host"] == (on_host and world.backend.name != "cpu")


@pytest.mark.sweep(ranks=[3], overlap=[0, 1, 2, "all"])
def test_schwarz_fits_its_definition(world, overlap):
    a = diffusion(np.complex128, (3, 4, 5), wind=0.5)
    dense, inverse = a.toarray(), np.zeros(a.shape, a.dtype)
    for owned in np.split(np.arange(60), 3):
        rows = owned
        for _ in range(60 if overlap == "all" else overlap):
            rows = np.flatnonzero(dense[rows].any(axis=0))
        local = np.linalg.inv(dense[np.ix_(rows, rows)])
        inverse[np.ix_(owned, rows)] = local[np.isin(rows, owned)]
    exact = "precond.local=ilut precond.drop=0 precond.fill_limit=100"
    check_application(world, a, f"schwarz precond.overlap={overlap} {exact}", inverse)


@pytest.mark.sweep(
    ranks=[1, 2], precond=["block_jacobi", "sgs", "ilu", "ilut precond.drop=0.6", "fsai", "schwarz"]
)
def test_the_adjoint_lets_bicg_end_within_the_size(world, precond):
    rng = np.random.default_rng(0)
    a = random_values((10, 10), np.complex128) * (rng.random((10, 10)) < 0.3)
    a, b = sp.csr_array(a + (2 + 1j) * np.eye(10)), random_values(10, np.complex128)
    x, report = world.solve(a, b, f"method=bicg precond={precond}")
    assert_solves(a, b, x, report)
    assert 2 < report["iterations"] <= 10


@pytest.mark.kernels
@pytest.mark.sweep(scalar=DOUBLES)
def test_gauss_seidel_sweeps_by_colours(world, scalar):
    """With disjoint pairs, M is known but for which of the two comes first."""
    pair = np.array([[2, -1], [-1, 2]], scalar)
    a = sp.block_diag([pair] * 500, format="csr")
    x, _ = world.solve(a, np.ones(1000), "method=gmres max_iterations=1 precond=sgs")
    x = x.real.reshape(-1, 2)
    assert x.max(axis=1) / x.min(axis=1) == pytest.approx(np.full(500, 7 / 6))
    assert 100 < (x[:, 0] > x[:, 1]).sum() < 400


@pytest.mark.kernels
@pytest.mark.sweep(scalar=DOUBLES, degree=[1, 4, 25])
def test_chebyshev_is_its_polynomial(world, scalar, degree):
    """The first degree, M = 3 D⁻¹ / (2 highest), shows the bound that all of them take."""
    a = tridiagonal(40, scalar)
    values, vectors = np.linalg.eigh(a.toarray() / 2)
    first = Solver.create(
        world.matrix(a).operator, "method=none precond=chebyshev precond.degree=1"
    )
    x, b = (world.vector(world.layout(40), np.ones(40), scalar) for _ in "xb")
    first.solve(b, x)
    highest = 0.75 / world.gather(x)[0, 0].real
    assert values[-1] < highest < 1.15 * values[-1]
    lowest, polynomial = highest / (3 * degree**2), np.polynomial.Chebyshev.basis(degree)
    error = polynomial((highest + lowest - 2 * values) / (highest - lowest))
    error /= polynomial((highest + lowest) / (highest - lowest))
    inverse = vectors * ((1 - error) / values) @ vectors.conj().T
    check_application(world, a, f"chebyshev precond.degree={degree}", inverse)


@pytest.mark.sweep(ranks=[1, 3], precond=HERMITIAN, scalar=[np.float32, np.complex128])
def test_cg_takes_the_hermitian_ones(world, precond, scalar):
    a = diffusion(scalar, (9, 10, 11))
    b = random_values(a.shape[0], scalar)
    x, report = world.solve(a, b, f"precond={precond}", partition="listed")
    assert_solves(a, b, x, report)
    method = "fgmres" if precond == "direct" else "cg"
    assert (report["method"], report["precond"]) == (method, precond)
    _, plain = world.solve(a, b, "method=cg precond=none")
    assert report["iterations"] < plain["iterations"]


@pytest.mark.sweep(ranks=[3], local=LOCAL, partition=["uneven", "listed"])
def test_schwarz_over_each(world, local, partition):
    a = diffusion(np.float64, wind=0.5)
    b = random_values(a.shape[0], np.float64)
    settings = f"method=bicgstab precond=schwarz precond.local={local}"
    assert_solves(a, b, *world.solve(a, b, settings, partition=partition))


@pytest.mark.sweep(precond=["ilu", "sgs", "ilu precond.ordering=multicolor"])
def test_wide_levels_give_the_same_bits_every_time(world, precond):
    a = diffusion(np.float64, (45, 44, 43), wind=0.5)
    b = random_values(a.shape[0], np.float64)
    (x, report), (again, _) = (
        world.solve(a, b, f"method=bicgstab precond={precond}") for _ in "12"
    )
    assert_solves(a, b, x, report)
    assert x.tobytes() == again.tobytes() and report["iterations"] < 30


def upwinded(flows, scalar):
    """Transport on a grid, given the flows through the faces across each axis. Downstream
    couplings are stored zeros."""
    cells = np.arange(60 * 60).reshape(60, 60)
    left, right = (np.r_[cells[part].ravel(), cells[:, part].ravel()] for part in np.s_[:-1, 1:])
    flow = np.concatenate([each.ravel() for each in flows])
    forth, back, cells = flow.clip(0), (-flow).clip(0), cells.ravel()
    values = np.r_[forth, -forth, back, -back, np.full(len(cells), 1e-3)].astype(scalar)
    rows, columns = np.r_[left, right, right, left, cells], np.r_[left, left, right, right, cells]
    return canonical(sp.coo_array((values, (rows, columns))))


@pytest.mark.kernels
@pytest.mark.sweep(scalar=SCALARS)
def test_downwind_is_exact_for_a_flow_with_no_loops_and_follows_it_when_it_turns(world, scalar):
    y, x = np.indices((60, 60))
    head, b = np.cos(x / 9) + np.sin(y / 13 + x / 20), random_values(3600, scalar)
    there, back = (upwinded([np.diff(h, axis=k) for k in (0, 1)], scalar) for h in (head, -head))
    solver = solver_for(world, there, precond="downwind", reuse="refresh")
    for a in there, back:
        solver.matrix.update(share(world, a))
        x = applied(world, solver.preconditioner, b)
        assert (abs(a @ x - b) <= 50 * np.finfo(scalar).eps * (abs(a) @ abs(x))).all()


@pytest.mark.sweep(ranks=[1, 3])
def test_downwind_cuts_the_loops_of_a_vortex(world):
    y, x = np.indices((60, 60)) / 59 - 0.5
    a, b = upwinded([x[1:], -y[:, 1:]], np.float64), random_values(3600, np.float64)
    settings = "method=gmres restart=200 precond="
    (x, report), (again, _), (_, natural) = (
        world.solve(a, b, settings + kind) for kind in ("downwind", "downwind", "ilu")
    )
    assert_solves(a, b, x, report)
    assert x.tobytes() == again.tobytes() and report["iterations"] <= natural["iterations"]


@pytest.mark.sweep()
def test_ic_shifts_where_a_pivot_would_change_sign(world):
    """Kershaw's matrix is positive definite, and its last incomplete pivot is -5."""
    a = sp.csr_array([[3.0, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]])
    b = np.array([1.0, 2, 3, 4])
    assert_solves(a, b, *world.solve(a, b, "method=cg precond=ic"))
    assert world.solve(a, b, "method=cg precond=ilu")[1]["reason"] == "indefinite"


@pytest.mark.sweep(scalar=DOUBLES, seed=range(3))
def test_ilut_undoes_shuffling_and_scaling(world, scalar, seed):
    rng = np.random.default_rng(seed)
    rows, columns = (sp.diags_array(10 ** rng.uniform(-4, 4, 300)) for _ in "12")
    a = canonical((rows @ dominant(unstructured(scalar, 300)) @ columns)[rng.permutation(300)])
    b = a @ np.ones(300)
    x, report = world.solve(a, b, "method=gmres precond=ilut scaled_test=no")
    assert_solves(a, b, x, report)
    assert report["iterations"] <= 10


@pytest.mark.sweep(scalar=[np.float32, np.float64], seed=range(2))
def test_real_ilut_drops_and_pivots_as_complex_ilut_does(world, scalar, seed):
    rows = np.random.default_rng(seed).permutation(300)
    a, b = canonical(dominant(unstructured(scalar, 300))[rows]), random_values((300, 1), scalar)
    precond = {"kind": "ilut", "drop": 0.01, "fill_limit": 1.5}
    ours, theirs = (
        applied(world, solver_for(world, one, precond=precond).preconditioner, b)
        for one in (a, a.astype(np.complex128))
    )
    assert abs(ours - theirs).max() < 100 * np.finfo(scalar).eps * abs(theirs).max()


@pytest.mark.sweep(ranks=[1, 3], precond=["ilut", "schwarz"], scalar=DOUBLES)
@each(budget=[{"precond_fill_limit": 1.5}, {"precond_memory": 3e4}])
def test_tried_says_when_a_budget_has_cut_ilut_short_on_any_rank(world, precond, scalar, budget):
    """Only the last rank's block fills in, and only while its values are large."""
    grid = diffusion(scalar, wind=0.5)
    size = grid.shape[0]
    a = canonical(sp.block_diag([sp.eye_array(2 * size), grid]))
    weak = canonical(1e-9 * a + sp.eye_array(3 * size))
    settings = {"precond": precond, "precond_local": "ilut", "precond_drop": 1e-6}

    def is_cut_short(solver):
        return world.agreed("cut short" in attempt(world, solver, np.ones(3 * size))[1]["tried"])

    assert not is_cut_short(solver_for(world, a, precond_fill_limit=1e4, **settings))
    solver = solver_for(
        world, a, reuse="refresh", **settings, **{"precond_fill_limit": 1e4} | budget
    )
    assert is_cut_short(solver)
    solver.matrix.update(share(world, weak))
    assert not is_cut_short(solver)


@pytest.mark.sweep()
def test_ilut_exchanges_a_pivot_that_cancels_and_survives_a_singular_matrix(world):
    a = sp.csr_array([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])
    assert world.solve(a, [1, 2, 3], "precond=ilut")[1]["iterations"] == 1
    a = sp.csr_array([[1.0, 1, 0], [1, 1, 0], [0, 0, 0]])
    assert_solves(a, np.array([2.0, 2, 0]), *world.solve(a, [2, 2, 0], "precond=ilut"))


@pytest.mark.sweep(ranks=[4], precond=KINDS)
def test_case_1_empty_ranks(world, precond, full):
    """Short of a full run, the two host backends divide the methods between them."""
    turn = (KINDS.index(precond) + (world.backend.name == "checking")) % 2
    methods = METHODS if full or world.backend.name == "cuda" else METHODS[turn::2]
    layout = Layout.from_count(world.context, [0, 3, 0, 1][world.rank])
    matrix = Matrix.create(layout, layout, np.float64)
    world.assemble(matrix, tridiagonal(4))
    x, b = matrix.create_vectors()
    b.fill(1)
    for method in methods:
        solver = Solver.create(matrix.operator, f"method={method} precond={precond}")
        assert world.outcome(solver, b, x)["converged"], method
        assert world.gather(x).ravel() == pytest.approx([2, 3, 3, 2], abs=1e-6), method


@pytest.mark.sweep(ranks=[1, 2], precond=KINDS)
def test_case_20_no_stored_diagonal(world, precond):
    a, settings = sp.csr_array([[0.0, 1], [1, 0]]), f"method=gmres precond={precond}"
    if precond in ("ilut", "dense", "direct") or (precond == "block_jacobi" and world.ranks == 1):
        assert world.solve(a, [1, 2], settings)[0] == pytest.approx([2, 1])
    else:
        with refused(r"row [01]\b" if precond == "sgs" else r"row 0\b"):
            world.solve(a, [1, 2], settings)


@pytest.mark.sweep(precond=["ilu", "ic", "ilut"], reuse=["refresh", "rebuild"])
def test_case_21_columns_in_reverse(world, precond, reuse):
    a, layout = tridiagonal(5), world.layout(5)
    order = np.concatenate([np.arange(*ends)[::-1] for ends in itertools.pairwise(a.indptr)])
    matrix = Matrix.create(layout, layout, np.float64)
    b, x = world.vector(layout, [0.0, 0, 0, 0, 6]), Vector.create(layout, np.float64)
    solver = Solver.create(matrix.operator, f"method=gmres precond={precond} reuse={reuse}")
    for factor in (1, 2):
        columns, values = a.indices[order], factor * a.data[order]
        matrix.insert_rows(a.indptr, columns, values)
        matrix.assemble()
        assert world.outcome(solver, b, x)["iterations"] == 1
        assert factor * world.gather(x).ravel() == pytest.approx([1, 2, 3, 4, 5])
        assert (columns == a.indices[order]).all() and (values == factor * a.data[order]).all()


@pytest.mark.sweep(ranks=[1, 2], precond=KINDS)
def test_case_32_and_reuse(world, precond):
    """After new values, refresh and rebuild give the bits of a new solver, and keep does not."""
    a, b = tridiagonal(4), np.ones(4)
    settings, answers = f"method=gmres precond={precond}", {}
    changed = canonical(a + sp.diags_array([1.0, 5, 2, 9]))
    for reuse in choices_of("reuse"):
        matrix = world.matrix(a)
        x, ones = Vector.create(matrix.rows, np.float64), world.vector(matrix.rows, b)
        solver = Solver.create(matrix.operator, f"{settings} reuse={reuse}")
        for factor in (1, 2):
            world.assemble(matrix, factor * a)
            solver.solve(ones, x)
            assert factor * world.gather(x).ravel() == pytest.approx([2, 3, 3, 2])
        world.assemble(matrix, changed)
        solver.configure("max_iterations=1")
        world.outcome(solver, ones, x)
        answers[reuse] = world.gather(x).tobytes()
    fresh, _ = world.solve(changed, b, f"{settings} max_iterations=1")
    assert answers["auto"] == answers["refresh"]
    assert answers["refresh"] == answers["rebuild"] == fresh.tobytes() != answers["keep"]


@pytest.mark.sweep(precond=KINDS)
def test_case_26_a_nan_in_the_matrix(world, precond):
    for spoiled in ((3, 3), (3, 2)):
        a = tridiagonal(8)
        a[spoiled] = np.nan
        x, report = world.solve(a, np.ones(8), f"precond={precond}")
        assert report["reason"] == "non-finite" and np.isfinite(x).all()


@pytest.mark.sweep(precond=["l1_jacobi", "ilu", "chebyshev"])
def test_from_a_matrix_of_less_precision(world, precond):
    a, b = diffusion(np.float64, wind=0.5), random_values(210, np.float64)
    matrix = world.matrix(a)
    solver = Solver.create(matrix.operator, f"method=bicgstab precond={precond}")
    solver.set_preconditioner_matrix(world.matrix(a.astype(np.float32)))
    x = Vector.create(matrix.rows, np.float64)
    report = world.outcome(solver, world.vector(matrix.rows, b), x)
    assert_solves(a, b, world.gather(x).ravel(), report)


@pytest.mark.sweep()
def test_a_new_setting_of_a_part_sets_up_anew(world):
    matrix = world.matrix(diffusion(np.float64, wind=0.5))
    x, b = matrix.create_vectors()
    b.fill(1)
    solver = Solver.create(matrix.operator, "method=gmres precond=ilu")
    assert world.outcome(solver, b, x)["iterations"] > 5
    solver.configure("precond.fill_levels=100")
    assert world.outcome(solver, b, x)["iterations"] == 1


@pytest.mark.sweep(
    ranks=[2],
    settings=[
        "method=cg precond=chebyshev",
        "method=bicg precond=fsai",
        "method=bicg precond=ilu precond.fill_levels=1 precond.ordering=multicolor",
        "method=gmres precond=schwarz precond.local=ilut precond.overlap=all",
        "",
    ],
)
def test_case_34_allocations_fail_in_set_up_and_between_tries(world, settings):
    a = tridiagonal(8) if settings else canonical(tridiagonal(8) - 1.2 * sp.eye_array(8))
    matrix = world.matrix(a)
    x, b = matrix.create_vectors()
    b.fill(1)

    def work():
        Solver.create(matrix.operator, settings).solve(b, x)

    work()  # so that the matrix already holds its transpose
    fail_each_allocation(world, work, may_recover=not settings)  # auto moves on from direct
