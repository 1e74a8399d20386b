"""Arithmetic on matrices, against SciPy. Most values are small integers, so results are exact."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp

from spargo import Error, Status
from spargo._handles import Layout, Matrix, Solver, Transpose, Vector
from spargo._library import function
from support import algebra, structures
from support.algebra import HIGHEST, LOWEST, MatrixNorm
from support.life_cycle import fail_each_allocation
from support.products import check_product
from support.structures import canonical, from_entries, tridiagonal
from support.sweep import RANKS
from support.world import PARTITIONS, SCALARS, assert_within, in_type, refused, widened

SHAPES = {"square": (61, 61), "wide": (23, 70), "tall": (70, 3)}
# The last gives rows and columns, and each operand, a layout of its own.
LAYOUTS = (*PARTITIONS, "mixed")


def integers(size, scalar, seed=0):
    parts = np.random.default_rng(seed).choice([-3, -2, -1, 1, 2, 3], (2, size))
    return in_type(parts[0] + 1j * parts[1], scalar).astype(scalar)


def with_integers(pattern, scalar, seed=0):
    a = canonical(pattern)
    return sp.csr_array((integers(a.nnz, scalar, seed), a.indices, a.indptr), a.shape)


def scattered(shape, scalar, seed=0, entries=None):
    """Has empty rows and columns, and stored zeros."""
    rng = np.random.default_rng(seed)
    rows, columns = (rng.integers(size, size=entries or 2 * max(shape)) for size in shape)
    a = with_integers(from_entries(rows, columns, shape), scalar, seed)
    a.data[::11] = 0
    return a


def scalar_for(world, layouts):
    """Spreads the types over a sweep, where their whole product would show no more."""
    return SCALARS[(world.ranks + LAYOUTS.index(layouts)) % len(SCALARS)]


def distributed(world, a, layouts="even", turn=0, settings=""):
    if layouts != "mixed":
        return world.matrix(a, settings, layouts)
    rows, columns = (world.layout(a.shape[i], PARTITIONS[(turn + i) % 3]) for i in range(2))
    matrix = Matrix.create(rows, columns, a.dtype, settings)
    world.assemble(matrix, a)
    return matrix


def ones(a):
    return sp.csr_array((np.ones(a.nnz), a.indices, a.indptr), a.shape)


def check_equal(world, matrix, expected, pattern=None):
    """SciPy's arithmetic drops zeros, so `pattern` then says what must be stored."""
    actual, pattern = (
        world.gather_matrix(matrix),
        canonical(expected if pattern is None else pattern),
    )
    assert actual.shape == pattern.shape and matrix.report["entries"] == pattern.nnz
    assert np.array_equal(actual.indptr, pattern.indptr)
    assert np.array_equal(actual.indices, pattern.indices)
    assert (actual != expected).nnz == 0
    check_product(world, matrix, actual)


def keeping(a, kept):
    a = a.tocoo()
    return sp.csr_array((a.data[kept], (a.row[kept], a.col[kept])), a.shape)


def check_sums_and_norms(world, a, layouts):
    matrix, dense = distributed(world, a, layouts), widened(a).toarray()
    close = {"rel": 4 * float(np.finfo(a.dtype).eps), "abs": 0}
    diagonal = np.r_[a.diagonal(), np.zeros(a.shape[0] - min(a.shape))]
    assert np.array_equal(world.gather(algebra.diagonal(matrix)).ravel(), diagonal)
    for sums, axis in ((algebra.row_sums, 1), (algebra.column_sums, 0)):
        assert np.array_equal(world.gather(sums(matrix)).ravel(), dense.sum(axis))
        magnitudes = world.gather(sums(matrix, magnitudes=True)).ravel()
        assert magnitudes == pytest.approx(abs(dense).sum(axis), **close)
    norms = [abs(dense).max(), *(np.linalg.norm(dense, kind) for kind in (1, np.inf, "fro"))]
    actual = world.agreed([algebra.norm(matrix, kind) for kind in MatrixNorm])
    assert actual == pytest.approx(norms, rel=1e-14)


def check_changes_in_place(world, a, layouts):
    scalar = a.dtype
    a = with_integers(ones(a) + sp.eye_array(*a.shape), scalar)
    matrix, alpha, pattern = distributed(world, a, layouts), in_type(2 - 1j, scalar), a
    left, right = (integers(size, scalar, seed) for seed, size in enumerate(a.shape))
    by_rows, by_columns = world.vector(matrix.rows, left), world.vector(matrix.columns, right)
    left, right = sp.diags_array(left), sp.diags_array(right)
    check_product(world, matrix, a, Transpose.PLAIN)  # stores a transpose, which must not last
    algebra.scale(matrix, alpha)
    algebra.shift(matrix, alpha)
    a = alpha * (a + sp.eye_array(*a.shape, dtype=scalar))
    check_equal(world, matrix, a, pattern)
    for vectors in ((by_rows, by_columns), (by_rows, None), (None, by_columns)):
        algebra.scale_by_vectors(matrix, *vectors)
    a = left @ left @ a @ right @ right
    check_equal(world, matrix, a, pattern)
    check_product(world, matrix, a.astype(scalar), Transpose.PLAIN)


def check_sum_and_transposes(world, a, layouts):
    b, (alpha, beta) = scattered(a.shape, a.dtype, 1), in_type(np.array([2, -1 + 3j]), a.dtype)
    first, second = distributed(world, a, layouts), distributed(world, b, layouts, 1)
    total = algebra.add(first, second, alpha, beta)
    check_equal(world, total, alpha * a + beta * b, ones(a) + ones(b))
    check_equal(world, algebra.add(first, first, 1, -1), 0 * a, a)
    for kind, expected in zip(Transpose, (a, a.T, a.T.conj()), strict=True):
        check_equal(world, algebra.transpose(first, kind), expected)


def check_parts(world, a, layouts):
    matrix, entries = distributed(world, a, layouts), a.tocoo()
    offsets = entries.col.astype(np.int64) - entries.row
    for lowest, highest in ((LOWEST, 0), (1, HIGHEST), (-9, -2)):
        kept = (offsets >= lowest) & (offsets <= highest)
        check_equal(world, algebra.band(matrix, lowest, highest), keeping(a, kept))
    for tolerance in (0, 2):
        kept = abs(entries.data) > tolerance
        check_equal(world, algebra.without_zeros(matrix, tolerance), keeping(a, kept))
    lists = [np.random.default_rng(n).integers(a.shape[0], size=n) for n in (90, 0, 1, 17)]
    ours = world.placed(lists[world.rank].astype(np.int32), "device")
    chosen = algebra.rows(matrix, len(lists[world.rank]), ours)
    check_equal(world, chosen, a[np.concatenate(lists[: world.ranks])])


def check_products(world, a, layouts):
    p = scattered((a.shape[1], 19), a.dtype, 1)
    square = scattered((a.shape[1],) * 2, a.dtype, 2)
    first, second = distributed(world, a, layouts), distributed(world, p, layouts, 2)
    check_equal(world, algebra.product(first, second), a @ p, ones(a) @ ones(p))
    pattern, middle = ones(p).T @ ones(square) @ ones(p), distributed(world, square, layouts)
    for kind, left in ((Transpose.PLAIN, p.T), (Transpose.CONJUGATE, p.T.conj())):
        check_equal(world, algebra.galerkin(middle, second, kind), left @ square @ p, pattern)


def check_refreshed_products(world, a, layouts):
    b = scattered((a.shape[1], 19), a.dtype, 1)
    first, second = distributed(world, a, layouts), distributed(world, b, layouts, 2)
    kept, a = algebra.product(first, second), with_integers(a, a.dtype, 5)
    world.assemble(first, a)
    algebra.refresh_product(first, second, kept)
    check_equal(world, kept, a @ b, ones(a) @ ones(b))
    mask = scattered((a.shape[0], 19), a.dtype, 3, entries=200)
    masked = Matrix.create(first.rows, second.columns, a.dtype)
    world.assemble(masked, mask)
    algebra.refresh_product(first, second, masked)
    check_equal(world, masked, (a @ b).multiply(ones(mask)), mask)
    square = scattered((a.shape[0],) * 2, a.dtype, 4)
    algebra.refresh_product(distributed(world, square, layouts), first, first)
    check_equal(world, first, (square @ a).multiply(ones(a)), a)


CHECKS = (
    check_sums_and_norms,
    check_changes_in_place,
    check_sum_and_transposes,
    check_parts,
    check_products,
    check_refreshed_products,
)


@pytest.mark.sweep(ranks=[1, RANKS[1:]], layouts=LAYOUTS, check=CHECKS)
def test_against_scipy(world, layouts, check):
    for shape in SHAPES.values():
        check(world, scattered(shape, scalar_for(world, layouts)), layouts)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1], scalar=SCALARS, check=CHECKS)
def test_more_rows_than_one_thread_takes(world, scalar, check):
    check(world, scattered((1301, 1100), scalar), "even")


@pytest.mark.sweep(ranks=[1, 3], shape=[(0, 0), (3, 0), (0, 3), (3, 3)])
def test_no_entries(world, shape):
    a = sp.csr_array(shape)
    matrix, square = world.matrix(a), sp.csr_array((shape[0],) * 2)
    transposed = algebra.transpose(matrix)
    check_equal(world, transposed, a.T)
    check_equal(world, algebra.product(matrix, transposed), square)
    check_equal(world, algebra.galerkin(world.matrix(square), matrix), a.T @ a)
    check_equal(world, algebra.add(matrix, algebra.band(matrix)), a)
    assert [algebra.norm(matrix, kind) for kind in MatrixNorm] == [0] * 4
    assert not world.gather(algebra.column_sums(matrix)).any()


def rows_of_lengths(lengths, columns, seed):
    rng = np.random.default_rng(seed)
    indices = np.concatenate([rng.choice(columns, length, replace=False) for length in lengths])
    return from_entries(
        np.repeat(np.arange(len(lengths)), lengths), indices, (len(lengths), columns)
    )


def stencils():
    return [structures.stencil(structures.GRID)] * 2


def blocks():
    return [structures.block_stencil(np.float64)] * 2


def power_laws():
    return structures.power_law(np.float64, 2600), structures.unstructured(np.float64, 2600)


def every_length():
    """Rows of the product on both sides of each power of two, among many short ones."""
    lengths = [
        n + step
        for n in (3, *2 ** np.arange(2, 13), *3 * 2 ** np.arange(1, 11))
        for step in (-1, 0, 1)
    ]
    b = rows_of_lengths(lengths + [1] * 9000, 5000, 1)
    return sp.vstack([sp.eye_array(b.shape[0]), rows_of_lengths([2] * 50, b.shape[0], 2)]), b


def far_columns():
    """Long rows that span more columns than a GPU marks at once."""
    return rows_of_lengths([700, 0, 3, 40], 700, 1), rows_of_lengths([90] * 700, 1_500_000, 2)


def few_long_sums():
    """As on a coarse level of multigrid."""
    return rows_of_lengths([900] * 40, 2000, 1), rows_of_lengths([25] * 2000, 60, 2)


def near_diagonal(rows, length, reach, seed):
    numbers = np.repeat(np.arange(rows), length)
    steps = np.random.default_rng(seed).integers(reach, size=len(numbers))
    return canonical(from_entries(numbers, (numbers + steps) % rows, (rows, rows)))


def many_short_rows():
    """So many that a GPU gives each row one lane."""
    return near_diagonal(140_000, 3, 6, 1), near_diagonal(140_000, 2, 4, 2)


def rows_with_hubs():
    """Teams of a few lanes, among rows that are too long for them in a, in b and in the product."""
    a, b = near_diagonal(40_000, 6, 12, 1), near_diagonal(40_000, 5, 20, 2)
    hubs = rows_of_lengths([30, 97, 300, 900], 40_000, 3)
    return sp.vstack([a, hubs]), sp.vstack([hubs, b[4:]])


OPERANDS = (
    *(stencils, blocks, power_laws, every_length, far_columns, few_long_sums),
    *(many_short_rows, rows_with_hubs),
)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1], operands=OPERANDS, scalar=SCALARS)
def test_products_of_each_structure(world, operands, scalar):
    a, b = (with_integers(pattern, scalar, seed) for seed, pattern in enumerate(operands()))
    result = algebra.product(world.matrix(a), world.matrix(b), "format=csr")
    check_equal(world, result, a @ b, ones(a) @ ones(b))
    a = with_integers(a, scalar, 2)
    algebra.refresh_product(world.matrix(a), world.matrix(b), result)
    check_equal(world, result, a @ b, ones(a) @ ones(b))


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 2])
def test_a_sum_tells_one_pattern_from_two_of_the_same_size(world):
    a = with_integers(rows_of_lengths([1, 0, 0, 2, 0, 3], 6, 1), np.float64)
    for pattern in (a, rows_of_lengths([1, 0, 0, 2, 0, 3], 6, 2), a[[0, 1, 3, 2, 4, 5]]):
        b = with_integers(pattern, np.float64, 1)
        total = algebra.add(world.matrix(a), world.matrix(b), 2, -3)
        check_equal(world, total, 2 * a - 3 * b, ones(a) + ones(b))


@pytest.mark.sweep(ranks=[1, 3], operands=[blocks, few_long_sums], scalar=SCALARS[1:3])
def test_products_round_well_and_repeat_their_bits(world, operands, scalar):
    a, b = (structures.with_random_values(pattern, scalar) for pattern in operands())
    left, right = world.matrix(a), world.matrix(b)
    first, second = (world.gather_matrix(algebra.product(left, right)) for _ in range(2))
    assert np.array_equal(first.data, second.data)
    a, b = widened(a), widened(b)
    bound = 8 * np.finfo(scalar).eps * (abs(a) @ abs(b)).toarray()
    assert_within(first.toarray(), (a @ b).toarray(), bound)


@pytest.mark.sweep()
def test_scratch_does_not_grow_with_the_partial_products(world):
    matrix = world.matrix(sp.csr_array(np.ones((200, 200))), "format=csr")
    world.context.reset_peak()
    before = world.report["live_bytes"]
    algebra.product(matrix, matrix, "format=csr")
    assert world.report["peak_bytes"] - before < 2 * matrix.report["bytes"] + (1 << 20)


@pytest.mark.sweep(ranks=[1, 3])
def test_case_6_a_vast_product_is_refused(world):
    size = 46341
    rows = Layout.from_count(world.context, size * (world.rank == world.ranks - 1))
    column = Matrix.create(rows, world.layout(1), np.float64)
    world.assemble(column, np.ones((size, 1)))
    row = algebra.transpose(column)
    world.context.reset_peak()
    with refused("at least 2147488281 entries", Status.UNSUPPORTED):
        algebra.product(column, row)
    assert world.report["peak_bytes"] - world.report["live_bytes"] < 200 * size
    check_equal(world, algebra.product(row, column), sp.csr_array([[float(size)]]))


@pytest.mark.kernels
@pytest.mark.sweep()
def test_one_long_row_is_refused_at_once_only_if_many_rows_use_it(world):
    size = 400_000
    everything, zeros = np.arange(size), np.zeros(size, int)
    b = world.matrix(canonical(from_entries(zeros, everything, (size, size))), "format=csr")
    with refused(f"at least {size**2} entries", Status.UNSUPPORTED):
        algebra.product(algebra.transpose(b, settings="format=csr"), b)
    assert algebra.product(b, b, "format=csr").report["entries"] == size


@pytest.mark.sweep(ranks=[1, 3], settings=["", "updates=yes reorder=rcm"])
def test_constraints_outlive_changes_and_lent_values_are_refused(world, settings):
    a = tridiagonal(7)
    matrix = algebra.transpose(world.matrix(a), settings=settings)
    matrix.call("constrain", 1, 1, np.array([3]))
    algebra.scale(matrix, 3)
    algebra.shift(matrix, 1)
    changed = 3 * a + sp.eye_array(7)
    fixed = changed.toarray()
    fixed[3, [2, 4]] = fixed[[2, 4], 3] = 0
    check_equal(world, matrix, sp.csr_array(fixed), a)
    check_equal(world, algebra.without_zeros(matrix), sp.csr_array(fixed))
    matrix.call("constrain", 1, 0, None)
    check_equal(world, matrix, changed)
    matrix.call("borrow")
    with refused("lent"):
        algebra.scale(matrix, 2)
    matrix.call("give_back")
    check_equal(world, matrix, changed)


@pytest.mark.sweep(ranks=[1, 2])
def test_numbers_at_the_ends_of_the_range(world):
    a = tridiagonal(9)
    for factor in (1e-200, 1e200):
        assert algebra.norm(world.matrix(factor * a)) / factor == pytest.approx(np.sqrt(52))
    single = world.matrix((1e38 * a).astype(np.float32))
    assert algebra.norm(single, MatrixNorm.ONE) == pytest.approx(4e38)
    a.data[-2] = np.nan
    matrix = world.matrix(a)
    assert np.isnan([algebra.norm(matrix, kind) for kind in MatrixNorm]).all()
    assert algebra.without_zeros(matrix, np.inf).report["entries"] == 1


@pytest.mark.sweep(ranks=[1, 3])
def test_results_take_settings_and_new_values(world):
    a = with_integers(structures.stencil((4, 5, 6)), np.float64)
    p = scattered((a.shape[0], 30), np.float64)
    matrix, prolongator = world.matrix(a), world.matrix(p)
    coarse = algebra.galerkin(matrix, prolongator, settings="symmetric=average format=hll")
    assert coarse.report["format"] == "hll"
    check_equal(world, coarse, p.T @ (a + a.T) @ p / 2, ones(p).T @ ones(a) @ ones(p))
    copy = algebra.transpose(matrix)
    world.assemble(copy, 2 * a)
    check_equal(world, copy, 2 * a)
    mirroring = world.new_context("symmetric=upper")
    upper = algebra.band(world.matrix(a, context=mirroring), 0)
    check_equal(world, upper, sp.triu(a))


@pytest.mark.sweep(ranks=[1, 2], format=["auto", "symmetric_dia", "repeated_rows", "hll"])
def test_solvers_and_formats_notice_changes_in_place(world, format):
    matrix = world.matrix(tridiagonal(4), f"format={format}")
    x, b = matrix.create_vectors()
    solver = Solver.create(matrix.operator, "method=gmres precond=jacobi")
    b.fill(1)
    solver.solve(b, x)
    algebra.scale(matrix, 2)
    solver.solve(b, x)
    assert world.gather(x).ravel() == pytest.approx([1, 1.5, 1.5, 1])
    matrix.inspect()
    assert matrix.report["symmetric"]
    algebra.scale_by_vectors(matrix, world.vector(matrix.rows, [1.0, 2, 3, 4]), None)
    matrix.inspect()
    assert not matrix.report["symmetric"]
    check_equal(world, matrix, sp.diags_array([2.0, 4, 6, 8]) @ tridiagonal(4))


@pytest.mark.sweep(ranks=[1, 3])
def test_bad_input_is_refused_on_every_rank_and_loses_nothing(world):
    a = keeping(tridiagonal(6), np.arange(16) != 12)
    matrix, tall = world.matrix(a), world.matrix(scattered((7, 6), np.float64))
    last = world.rank == world.ranks - 1
    unassembled = Matrix.create(matrix.rows, matrix.rows, np.float64)
    single = world.matrix(a.astype(np.float32))
    stranger = world.matrix(a, context=world.new_context())
    x, long = Vector.create(matrix.rows, np.float64), Vector.create(tall.rows, np.float64)
    cases = {
        "row 4 stores no diagonal": lambda: algebra.shift(matrix, 1),
        "alpha": lambda: algebra.scale(matrix, 1j if last else 2),
        "beta": lambda: algebra.add(matrix, matrix, 1, 1j),
        "left": lambda: algebra.scale_by_vectors(matrix, long if last else x, x),
        "right": lambda: algebra.scale_by_vectors(matrix, x, long),
        "diagonal": lambda: matrix.call("get_diagonal", None if last else x),
        "sums": lambda: tall.call("sum_columns", 0, long),
        "`sum` must": lambda: matrix.call("sum_rows", 2, x),
        "`norm` must": lambda: algebra.norm(matrix, 4),
        r"A \+ B from matrices of 6 x 6 and 7 x 6": lambda: algebra.add(matrix, tall),
        "A B from": lambda: algebra.product(matrix, tall),
        "row layout of `a`": lambda: algebra.refresh_product(tall, matrix, matrix),
        "A P from": lambda: algebra.galerkin(tall, matrix),
        "`transpose` must": lambda: algebra.galerkin(matrix, matrix, Transpose.NO),
        "`transpose` cannot": lambda: algebra.transpose(matrix, 3),
        "not assembled": lambda: algebra.product(matrix, unassembled),
        "call spargo_matrix_assemble": lambda: algebra.norm(unassembled),
        "is null": lambda: algebra.add(matrix, None if last else matrix),
        "real64, and the other real32": lambda: algebra.product(matrix, single),
        "different contexts": lambda: algebra.add(matrix, stranger),
        "above its highest": lambda: algebra.band(matrix, 1, 0),
        "tolerance.*-1": lambda: algebra.without_zeros(matrix, -1),
        "tolerance.*nan": lambda: algebra.without_zeros(matrix, np.nan),
        "index 6 is outside": lambda: algebra.rows(matrix, 1, np.array([6 if last else 0])),
        "index -1 is outside": lambda: algebra.rows(matrix, 1, np.array([-1])),
        "`rows` is null": lambda: algebra.rows(matrix, 1, None),
        "cannot be -1": lambda: algebra.rows(matrix, -1, None),
        "colour": lambda: algebra.transpose(matrix, settings="colour=red"),
    }
    if world.ranks > 1:
        cases["some ranks only"] = lambda: algebra.scale_by_vectors(matrix, x, x if last else None)
    for message, case in cases.items():
        with refused(message):
            case()
    assert function("matrix_norm")(matrix.handle, 0, None) == Status.BAD_INPUT
    assert function("matrix_create_transpose")(matrix.handle, 1, b"", None) == Status.BAD_INPUT
    check_equal(world, matrix, a)


ALLOCATING = {
    "norm": lambda a, b: algebra.norm(a, MatrixNorm.ONE),
    "sum": algebra.add,
    "band": lambda a, b: algebra.band(a, -3, 5, "symmetric=upper"),
    "rows": lambda a, b: algebra.rows(a, 3, np.array([8, 0, 8])),
    "galerkin": algebra.galerkin,
}


@pytest.mark.sweep(ranks=[1, 2], operation=tuple(ALLOCATING))
def test_case_34_allocations_fail(world, operation):
    a = tridiagonal(9)
    first, second = world.matrix(a), world.matrix(a, partition="listed")
    fail_each_allocation(world, lambda: ALLOCATING[operation](first, second))
    check_equal(world, first, a)


CHANGES = {
    "scale": (lambda c, a, x: algebra.scale_by_vectors(c, x, x), lambda a: 4 * a),
    "shift": (lambda c, a, x: algebra.shift(c, 1), lambda a: a + sp.eye_array(9)),
    "refresh": (lambda c, a, x: algebra.refresh_product(a, a, c), lambda a: (a @ a) * ones(a)),
}


@pytest.mark.sweep(ranks=[1, 2], change=tuple(CHANGES))
def test_case_34_a_failed_change_is_whole_or_absent_on_every_rank(world, change):
    a, (run, changed) = tridiagonal(9), CHANGES[change]
    operand = world.matrix(a)
    x = world.vector(operand.rows, np.full(9, 2.0))
    for count in itertools.count(1):
        matrix = world.matrix(a)
        world.context.configure(f"fail_allocation={count * (world.rank == world.ranks - 1)}")
        try:
            run(matrix, operand, x)
            status = Status.SUCCESS
        except Error as error:
            status = error.status
        unspent = world.context.settings["fail_allocation"]
        world.context.configure("fail_allocation=0")
        if world.agreed(status) == Status.SUCCESS:
            assert world.communicator.allreduce(unspent), f"allocation {count} failed unnoticed"
            break
        assert status == Status.OUT_OF_MEMORY
        algebra.scale(matrix, 1)  # rebuilds the format, if that is what failed
        kept = (world.gather_matrix(matrix) != a).nnz == 0
        check_equal(world, matrix, a if kept else changed(a), a)
    check_equal(world, matrix, changed(a), a)
