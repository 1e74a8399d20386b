"""The readers and writers. A test queues many jobs, and runs them in one launch."""

import ctypes
import decimal
import gzip
import io
import platform
import tarfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from support.file_forms import boeing_text, from_petsc, index_of, petsc_bytes, supplement_text
from support.file_jobs import COMPLEX64, COMPLEX128, REAL64, Jobs, succeeded
from support.launch import CPU, ROOT, run


def random_matrix(rows, columns, density=0.3, kind=float, seed=1):
    rng = np.random.default_rng(seed)
    parts = rng.standard_normal((rows, columns, 2)) * 10.0 ** rng.integers(
        -9, 9, (rows, columns, 2)
    )
    values = parts[..., 0] + 1j * parts[..., 1] if kind is complex else parts[..., 0]
    return sp.csr_array(values * (rng.random((rows, columns)) < density))


A = random_matrix(11, 11)
Z = random_matrix(11, 11, kind=complex)
B = random_matrix(11, 3, 1.0).toarray()


def market_text(matrix, symmetry="general"):
    buffer = io.BytesIO()
    scipy.io.mmwrite(buffer, matrix, precision=17, symmetry=symmetry)
    return buffer.getvalue().decode()


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path)


@pytest.mark.parametrize("ranks", [pytest.param(1, marks=pytest.mark.full), 3])
def test_public_files_read_to_their_check_values(jobs, matrices, backend, ranks):
    def checker(row):
        def check(status, message, output):
            assert status == 0, message
            a = from_petsc(output.read_bytes())
            assert (*a.shape, a.nnz) == tuple(int(row[key]) for key in ("rows", "cols", "entries"))
            assert np.iscomplexobj(a) == (row["field"] == "complex")
            assert np.linalg.norm(a.data) == pytest.approx(float(row["frobenius"]), 1e-12)
            x, w = 1 + np.arange(a.shape[1]) % 7, 1 + np.arange(a.shape[0]) % 5
            if np.isfinite(a.data).all():
                probe = complex(float(row["probe_real"]), float(row["probe_imag"]))
                assert abs(w @ (a @ x) - probe) <= 1e-13 * (w @ (abs(a) @ x))
            has_rhs = "right-hand side" in row["notes"] or "follow the matrix" in row["notes"]
            assert output.with_name(output.name + ".rhs.mtx").exists() == has_rhs

        return check

    for row in index_of(matrices):
        jobs.add(
            row["file"],
            matrices / row["file"],
            checker(row),
            argument="format=csr",
            ending=".petsc",
        )
    jobs.run(backend, ranks)


def add_formats(jobs):
    lower, complex_lower = sp.tril(A), sp.tril(Z, -1)
    strict = sp.tril(A, -1)
    for name, code, stored, whole in [
        ("general", "RUA", A, A),
        ("general", "rra", A[:, :4], A[:, :4]),
        ("general", "CUA", Z, Z),
        ("symmetric", "RSA", lower, lower + strict.T),
        ("symmetric", "CSA", complex_lower, complex_lower + complex_lower.T),
        ("skew-symmetric", "RZA", strict, strict - strict.T),
        ("hermitian", "CHA", complex_lower, complex_lower + complex_lower.conj().T),
    ]:
        jobs.accept(f"{code}.mtx", market_text(whole, name), whole)
        jobs.accept(f"{code}.array.mtx", market_text(whole.toarray(), name), whole)
        jobs.accept(f"{code}.hb", boeing_text(stored, code), whole)
    jobs.accept("pattern.hb", boeing_text(A, "PUA", B), A != 0, rhs=B)
    jobs.accept("dense_rhs.hb", boeing_text(A, "RUA", B), A, rhs=B)
    jobs.accept("sparse_rhs.hb", boeing_text(Z, "CUA", Z[:, :2]), Z, rhs=Z[:, :2])
    scipy.io.hb_write(jobs.folder / "scipy.hb", sp.csc_matrix(A))
    jobs.accept("scipy.hb", None, A)

    b = B[:, 0].copy()
    for integer in (">i4", ">i8"):
        both = petsc_bytes(A, integer) + petsc_bytes(b, integer)
        jobs.accept(f"{integer[1:]}.petsc", both, A, rhs=B[:, :1])
        jobs.accept(f"{integer[1:]}.petsc.gz", gzip.compress(both), A, rhs=B[:, :1])
        jobs.accept(f"{integer[1:]}.complex.petsc", petsc_bytes(Z, integer), Z)
    jobs.accept("other_vector.petsc", petsc_bytes(A) + petsc_bytes(b[:5]), A)
    single = A.astype(np.float32).astype(float)
    jobs.accept("single.petsc", petsc_bytes(A, real=">f4"), single, argument="scalar=real32")
    jobs.accept("to_single.mtx", market_text(A), single, argument="scalar=complex64")
    jobs.accept("blocks.petsc", petsc_bytes(A[:10, :6]), A[:10, :6], argument="block_size=2")
    jobs.accept(
        "by_setting.mtx", market_text(A), sp.triu(A) + sp.triu(A, 1).T, argument="symmetric=upper"
    )


def add_vectors(jobs):
    real, complex_values = {"kind": "vector", "argument": f"11 {REAL64}"}, Z[:, :2].toarray()
    plain = "# b\n" + "".join("\t".join(map(repr, row)) + "\r\n" for row in B.tolist())
    jobs.accept("array.mtx", market_text(B), B, **real)
    jobs.accept("sparse_vector.mtx", market_text(A[:, :2]), A[:, :2], **real)
    jobs.accept("plain.txt", plain, B, **real)
    jobs.accept("plain.txt.gz", gzip.compress(plain.encode()), B, **real)
    jobs.accept(
        "column.txt", "\ufeff" + "\n".join(map(str, range(11))), np.arange(11)[:, None], **real
    )
    jobs.accept("vector.petsc", petsc_bytes(B[:, 0].copy()), B[:, :1], **real)
    jobs.accept("dense.petsc", petsc_bytes(B), B, **real)
    jobs.accept("sparse_vector.petsc", petsc_bytes(A[:, :2]), A[:, :2], **real)
    jobs.accept("its_rhs.hb", boeing_text(A, "RUA", B), B, **real)
    jobs.accept("dense.rb", supplement_text(B), B, **real)
    jobs.accept("sparse.rb", supplement_text(A[:, :3]), A[:, :3], **real)
    jobs.accept(
        "complex_vector.mtx",
        market_text(complex_values),
        complex_values,
        kind="vector",
        argument=f"11 {COMPLEX128}",
    )
    jobs.refuse("short.txt", "1\n2\n", "2 by 1, but a vector of 11 rows", **real)
    jobs.refuse("ragged.txt", "1 2\n3 4\n5\n", "too few", 3, **real)
    jobs.refuse("comma.txt", "1,5\n" * 11, "decimal point", 1, **real)
    jobs.refuse("complex_rhs.mtx", market_text(complex_values), "scalar=complex128", **real)
    jobs.refuse(
        "pairs.txt",
        "1 2\n" * 11,
        "one complex value or two",
        1,
        kind="vector",
        argument=f"11 {COMPLEX128}",
    )


def same_bytes(expected, unpack=bytes):
    def check(status, message, output):
        assert status == 0, message
        assert unpack(output.read_bytes()) == expected

    return check


def add_writes(jobs):
    for kind in ("matrix", "dealt"):
        jobs.add(f"{kind}.mtx", market_text(Z), same_bytes(petsc_bytes(Z)), kind, ending=".petsc")
        jobs.accept(f"{kind}.gz.mtx", market_text(A), A, kind=kind, ending=".mtx.gz")
    jobs.add(
        "packed.mtx", market_text(A), same_bytes(petsc_bytes(A), gzip.decompress), ending=".BIN.gz"
    )
    for name, values in [("one", np.array([-0.0, *B[1:, 0]])), ("three", B)]:
        data = petsc_bytes(values)
        jobs.add(f"{name}.petsc", data, same_bytes(data), "vector", f"11 {REAL64}", ".petsc")


def add_habits(jobs):
    """Files as people and other programs save them."""
    whole = A + A.T
    clean = market_text(whole, "symmetric")
    banner, _, sizes, *lines = clean.splitlines()

    def with_lines(change):
        changed = (change(i, *line.split()) for i, line in enumerate(lines))
        return "\n".join([banner, sizes, *map(" ".join, changed)])

    for name, text in {
        "crlf": clean.replace("\n", "\r\n"),
        "cr": clean.replace("\n", "\r"),
        "mark": "\ufeff" + clean,
        "tabs": clean.replace(" ", "\t"),
        "padded": "\n" + clean.replace("\n", "  \n\n \t\n   "),
        "long_comment": clean.replace("\n", "\n%" + "é" * (9 << 20) + "\n", 1),
        "comments": "% first\n" + clean.replace("\n", " % why\n% more\n"),
        "glued_comments": with_lines(lambda _, i, j, v: (i, j, v + "#why")),
        "capitals": clean.upper(),
        "small_letters": clean.lower(),
        "no_last_newline": clean.rstrip(),
        "d_exponents": with_lines(lambda _, i, j, v: (i, j, v.replace("e", "D"))),
        "plus": with_lines(lambda _, *words: [w if w[0] == "-" else "+" + w for w in words]),
        "real_indices": with_lines(lambda _, i, j, v: (f"{int(i):e}", f"{j}.0", v)),
        "upper": with_lines(lambda _, i, j, v: (j, i, v)),
        "either_side": with_lines(lambda k, i, j, v: (j, i, v) if k % 2 else (i, j, v)),
    }.items():
        jobs.accept(f"{name}.mtx", text, whole)
    jobs.accept("gzipped_unmarked.mtx", gzip.compress(clean.encode()), whole)
    boeing = boeing_text(A, "RUA", B)
    for name, text in {
        "crlf": "\ufeff" + boeing.replace("\n", "\r\n"),
        "padded": boeing.replace("\n", "   \n\n"),
        "untitled": "\n" + boeing.split("\n", 1)[1].rstrip(),
        "blank_exponent": boeing.replace("D+", "D ").lower(),
    }.items():
        jobs.accept(f"{name}.hb", text, A, rhs=B)


def add_faults(jobs):
    banner = "%%MatrixMarket matrix coordinate real general\n"
    start = banner + "% comment\n3 3 3\n1 1 1\n2 2 2\n"
    for name, last, cause in [
        ("zero", "0 1 1", "row index 0 .* from 1 to 3"),
        ("beyond", "1 4 1", "column index 4"),
        ("wrapped", "18446744073709551617 1 1", "row index 18446744073709551617"),
        ("fraction", "1.5 1 1", "'1.5' is not a whole number"),
        ("word", "3 3 three", "'three' is not"),
        ("suffix", "3 3 1.5x", "'1.5x' is not"),
        ("cut_exponent", "3 3 1.5e", "'1.5e' is not"),
        ("overflow", "3 3 1e999", "'1e999' is not"),
        ("comma", "3 3 1,5", "'1,5'.* decimal point"),
        ("minus", "3 3 \u22121", r"\\xE2\\x88\\x921"),
        ("windows_inf", "3 3 1.#INF", "'1.#INF' is not .* write inf"),
        ("percentage", "3 3 1.5%", "'1.5%' is not .* percentage"),
        ("few", "3 3", "too few"),
        ("many", "3 3 1 0", "too many"),
    ]:
        jobs.refuse(f"{name}.mtx", start + last + "\n", cause, 6)
    jobs.refuse("crlf_fault.mtx", (start + "x").replace("\n", "\r\n"), "'x'", 6)
    jobs.refuse("cut.mtx", start, "promises 3 entries, but the file has 2", 3)
    jobs.refuse("extra.mtx", start + "3 3 3\n1 2 1\n", "the file has 4", 3)
    jobs.refuse("claim.mtx", banner + f"3 3 {10**15}\n1 1 1\n", f"promises {10**15}", 2)
    jobs.refuse("claim.mtx.gz", gzip.compress(f"{banner}3 3 {10**15}\n".encode()), "promises", 2)
    jobs.refuse("vast.mtx", banner + f"{10**15} 3 0\n", "limit", 2)
    jobs.refuse("negative.mtx", banner + "-3 3 0\n", "not a size", 2)
    jobs.refuse("no_sizes.mtx", banner, "ends before", 2)
    jobs.refuse("two_sizes.mtx", banner + "3 3\n", "3 sizes", 2)
    jobs.refuse("field.mtx", banner.replace("real", "rael"), "'rael'", 1)
    jobs.refuse("no_banner.mtx", "3 3 1\n1 1 1\n", "%%MatrixMarket", 1)
    symmetric, skew = (banner.replace("general", word) for word in ("symmetric", "skew-symmetric"))
    jobs.refuse("both.mtx", symmetric + "3 3 3\n2 1 5\n3 3 1\n1 2 5\n", r"both \(2, 1\)", 1)
    jobs.refuse("oblong.mtx", symmetric + "3 2 0\n", "square", 2)
    jobs.refuse("skew.mtx", skew + "3 3 1\n2 2 1\n", "row 2 is not zero", 1)
    jobs.refuse("as_real.mtx", market_text(Z), "complex values", argument="scalar=real64")
    jobs.refuse("as_single.mtx", start + "3 3 1e39", "too large", argument="scalar=real32")
    jobs.refuse("tiny_row.mtx", start + "3 3 1e-42", "too small", argument="scalar=real32")
    jobs.refuse("odd.mtx", market_text(A), "block_size=2", argument="block_size=2")

    packed = gzip.compress(market_text(A).encode())
    jobs.refuse("cut.mtx.gz", packed[:-20], "cut short")
    jobs.refuse("damaged.mtx.gz", packed[:-8] + bytes(4) + packed[-4:], "damaged")
    jobs.refuse("missing.mtx", None, "No such file")
    jobs.refuse(jobs.folder.name, jobs.folder, "folder")
    jobs.refuse("empty.mtx", "", "is empty")
    jobs.refuse("wide.mtx", start.encode("utf-16"), "UTF-16")
    with tarfile.open(jobs.folder / "a.tar.gz", "w:gz") as archive:
        archive.add(jobs.folder / "cut.mtx", "a/a.mtx")
    jobs.refuse("a.tar.gz", None, "tar xf")
    scipy.io.savemat(jobs.folder / "a.mat", {"a": A})
    jobs.refuse("a.mat", None, "loadmat")

    boeing = boeing_text(A, "RUA").splitlines(keepends=True)
    jobs.refuse("cut.hb", "".join(boeing[:-2]), "ends after .* values", len(boeing) - 1)
    jobs.refuse("elements.hb", "".join(boeing).replace("RUA", "RUE"), "elemental", 3)
    jobs.refuse("format.hb", "".join(boeing).replace("(9I2)", "(0I2)"), r"\(0I2\)", 4)
    jobs.refuse("index.hb", "".join([*boeing[:6], " 0" + boeing[6][2:], *boeing[7:]]), "1 to 11", 7)
    jobs.refuse("claim.hb", "".join(boeing).replace(f"{A.nnz:14}", f" {10**15}", 1), "promises")

    data = petsc_bytes(A)
    for length in (10, 30, len(data) - 4 * A.nnz, len(data) - 1):
        jobs.refuse(f"cut{length}.petsc", data[:length], "cut short|bytes can hold")
    jobs.refuse("cut_rhs.petsc", data + petsc_bytes(np.ones(11))[:-8], "cut short")
    jobs.refuse("lengths.petsc", data[:16] + bytes(44) + data[60:], "add up to 0")
    jobs.refuse("column.petsc", data[:60] + b"\0\0\0\x0b" + data[64:], "column index 11")


@pytest.mark.parametrize("ranks", [1, 3])
def test_forms_habits_and_case_36_faults(jobs, backend, ranks):
    for add in (add_formats, add_vectors, add_writes, add_habits, add_faults):
        add(jobs)
    jobs.run(backend, ranks)


@pytest.mark.parametrize("settings", ["format=csr", pytest.param("", marks=pytest.mark.full)])
def test_petsc_integers_have_64_bits_when_a_size_needs_them(jobs, settings):
    """The choice of a format takes time and memory for each of these columns."""
    a = sp.csr_array(([1.5, -2.5], [0, 2**31 + 5], [0, 1, 2]), (2, 2**31 + 7))

    def check(status, message, output):
        assert status == 0, message
        assert output.read_bytes() == petsc_bytes(a, ">i8")

    jobs.add("wide.mtx", market_text(a), check, argument=settings, ending=".petsc")
    jobs.add("wide.petsc", petsc_bytes(a, ">i8"), check, argument=settings, ending=".petsc")
    jobs.run(CPU, 2)


def hard_numbers():
    rng = np.random.default_rng(2)
    values = rng.integers(0, 0x7FE << 52, 20_000).view(float).tolist()
    words = [form % value for value in values for form in ("%r", "%.16e", "%.24e", "%.5g")]
    with decimal.localcontext(prec=800):
        for value in [*values[:500], *rng.random(5000).tolist(), 0.0, 2.0**53]:
            middle = (decimal.Decimal(value) + decimal.Decimal(np.nextafter(value, np.inf))) / 2
            words += [f"{middle:e}", f"{middle:.18e}", f"{middle:.20e}"]
    return [*words, "1" + "0" * 300, "0." + "0" * 300 + "7", "-inf", "NaN", "1e-999", "1.", ".5"]


def test_numbers_round_correctly(jobs):
    words = hard_numbers()
    expected = [*map(float, words), 2.5e-120, -1e100]
    text = "\n".join([*words, "0.25-119", "-1.0+100"])
    jobs.accept(
        "numbers.txt",
        text,
        np.array(expected)[:, None],
        kind="vector",
        argument=f"{len(expected)} {REAL64}",
    )
    jobs.run(CPU, None)


@pytest.mark.parametrize("bits", [64, 128])
def test_numbers_round_correctly_with_the_long_double_of_other_platforms(tmp_path, bits):
    """That of aarch64 has 128 bits on Linux, and 64 on macOS."""
    flags = [f"-mlong-double-{bits}"] if platform.machine() == "x86_64" else []
    flags += ["-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT}/include"]
    run("mpicc", *flags, ROOT / "base/io/numbers.c", "-lm", "-o", tmp_path / "numbers.so")
    parse, value = ctypes.CDLL(tmp_path / "numbers.so").parse_fortran_real, ctypes.c_double()

    def read(word):
        nothing_implied = ctypes.c_int64(0)
        parse(word.encode() + bytes(8), nothing_implied, ctypes.byref(value))
        return value.value

    words = hard_numbers()
    np.testing.assert_array_equal([*map(read, words)], [*map(float, words)])


def diagonal_text(form, *lines):
    """Harwell-Boeing for a diagonal of four values."""
    header = ["A title", f"{2 + len(lines)} 1 1 {len(lines)}", "RUA 4 4 4", f"(5I2.1) (4I2) {form}"]
    return "\n".join([*header, " 1 2 3 4 5", " 1 2 3 4", *lines])


@pytest.mark.parametrize("ranks", [1, 4])
def test_boeing_fields_mean_what_fortran_reads(jobs, ranks):
    for name, form, lines, values in [
        ("implied", "(2F8.3)", ["    1500      -7", "    2.25    15E2"], [1.5, -0.007, 2.25, 1.5]),
        ("touching", "(4F4.1)", ["1234-567   1  .5"], [123.4, -56.7, 0.1, 0.5]),
        ("left", "(1F8.3)", ["1500", "25", "1.", "3"], [1.5, 0.025, 1, 0.003]),
        ("implied_e", "(4E8.3)", ["    1500  1500E1     2.5       0"], [1.5, 15, 2.5, 0]),
        ("scaled", "(1P,4E9.2)", ["    15.00 1.50E+01      150    1.5D0"], [1.5, 15, 0.15, 1.5]),
        ("scaled_f", "(-2P4F6.1)", ["   1.5    15  -0.1 1.0E0"], [150, 150, -10, 1]),
        (
            "scaled_g",
            "(1P2G9.2)",
            ["      15. 1.50E+01", "      2.5      3.5"],
            [1.5, 15, 0.25, 0.35],
        ),
        ("free", "(1P,3E20.12)", ["4 -1 2.5", "7"], [4, -1, 2.5, 7]),
        ("free_f", "(1P,3F20.2)", ["40.0 -10.0 25", "70.0"], [4, -1, 2.5, 7]),
    ]:
        jobs.accept(f"{name}.hb", diagonal_text(form, *lines), np.diag(values))
    printed = "".join(f"{value:20.12g}" for value in (2.5, 4, 1e-20, 1))
    jobs.refuse("printed.hb", diagonal_text("(4E20.12)", printed), r"4e-12.*\(4F20.0\)", 7)
    jobs.accept("as_advised.hb", diagonal_text("(4F20.0)", printed), np.diag([2.5, 4, 1e-20, 1]))
    jobs.run(CPU, ranks)


@pytest.mark.parametrize("ranks", [1, 3])
def test_petsc_complex_singles_are_not_taken_for_real_doubles(jobs, ranks):
    z, b = Z.astype(np.complex64), (B[:, :1] * (1 + 2j)).astype(np.complex64)
    vector = petsc_bytes(b.astype(complex).ravel(), real=">f4")
    singles = petsc_bytes(z.astype(complex), real=">f4") + vector
    single, double = (f"scalar=complex64 petsc_precision={each}" for each in ("single", "double"))
    jobs.refuse("a.petsc", singles, "petsc_precision=single", argument="scalar=complex64")
    jobs.refuse(
        "b.petsc", vector, "petsc_precision=single", kind="vector", argument=f"11 {COMPLEX64}"
    )
    waves = petsc_bytes(np.exp(1j * np.arange(60)), real=">f4")
    jobs.refuse("unasked.petsc", waves, "seems to hold complex singles")
    as_doubles = np.frombuffer(waves, ">f8", offset=8)[:, None]
    jobs.accept("insisted.petsc", waves, as_doubles, argument="petsc_precision=double")
    # The low halves of these are far from random.
    steps = np.arange(1.0, 201).reshape(100, 2)
    for name, values in {
        "tenths": steps / 10,
        "thirds": steps / 3,
        "rounded": 0.3 + steps * 2.0**-54,
        "noisy": 0.3 + steps * 2.0**-37,
        "shifted": 0.3 + steps / 1024 + steps * 2.0**-54,
        "whole": steps * 1234567,
        "widened": (steps / 7).astype(np.float32).astype(float),
    }.items():
        jobs.accept(f"{name}_doubles.petsc", petsc_bytes(values), values)
    jobs.accept("single.petsc", singles, z, rhs=b, argument=single)
    jobs.accept("widened.petsc", singles, z, rhs=b, argument="petsc_precision=single")
    jobs.accept("double.petsc", petsc_bytes(A), A.astype(np.float32), argument=double)
    jobs.accept("complex128.petsc", petsc_bytes(Z), z, argument="scalar=complex64")
    jobs.accept("still_complex128.petsc", petsc_bytes(Z), z, argument=single)
    empty = petsc_bytes(sp.csr_array((11, 11))) + petsc_bytes(B[:, 0] * 1j)
    jobs.accept(
        "empty.petsc", empty, np.zeros((11, 11)), rhs=B[:, :1] * 1j, argument="scalar=complex128"
    )
    jobs.run(CPU, ranks)


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_written_vector_reads_back(jobs, ranks):
    special = np.array([[np.nan, -0.0], [np.inf, 5e-324], [-np.inf, 1.7976931348623157e308]])
    for name, values in {
        "wide": np.arange(3 * 1025.0).reshape(3, 1025) / 7,
        "whole_numbers": np.array([[1.0, 5], [2, 500], [3, 7]]),
        "one_row": np.array([[1.0, 2, 3]]),
        "special": special,
        "complex": np.array([[1.5 + 100j, 0], [1e-9 - 1e20j, 2]]),
        "special_complex": special.view(complex),
    }.items():
        kind = COMPLEX128 if np.iscomplexobj(values) else REAL64
        options = {"kind": "vector", "argument": f"{len(values)} {kind}"}
        data = petsc_bytes(values[:, 0].copy() if values.shape[1] == 1 else values)
        for ending in (".mtx", ".petsc", ".csv", ".txt", ".CSV.gz"):
            written = jobs.add(name + ending, data, succeeded, ending=ending, **options)
            jobs.add(written.name, None, same_bytes(data), ending=".petsc", **options)
    many_columns = market_text(sp.coo_array((3, 10**9)))
    jobs.refuse("sparse.mtx", many_columns, "1 to 1024", kind="vector", argument=f"3 {REAL64}")
    jobs.run(CPU, ranks)


@pytest.mark.parametrize("ranks", [1, 4])
def test_a_file_of_many_blocks(jobs, ranks):
    a = random_matrix(1200, 1200, 0.2)
    lines = market_text(a).splitlines()
    lines[5000::997] = [f"{line}\r\n% a comment\r\n" for line in lines[5000::997]]
    text = "\r\n".join(lines)
    options = {"ending": ".petsc", "load": lambda path: from_petsc(path.read_bytes())}
    jobs.accept("large.mtx", text, a, **options)
    jobs.accept("large.mtx.gz", gzip.compress(text.encode(), 1), a, **options)
    jobs.accept("large.petsc", petsc_bytes(a), a, **options)
    jobs.refuse("late_fault.mtx", text + "?", "is not a", text.count("\n") + 1)
    jobs.run(CPU, ranks)


def test_running_out_of_memory_on_one_rank(jobs):
    strict = sp.tril(A, -1)
    either_side = sp.coo_array(strict[:6].toarray().tolist() + [[0] * 11] * 5)
    either_side = either_side + (strict - either_side).T
    text = market_text(either_side).replace("general", "symmetric")
    jobs.accept("a.mtx", text, strict + strict.T, kind="starved")
    jobs.accept("a.hb", boeing_text(A, "RUA", B), A, rhs=B, kind="starved")
    jobs.accept("a.petsc", petsc_bytes(A), A, kind="starved", argument="petsc_triangular=no")
    jobs.run(CPU, 2)
