"""What other solvers and scripts dump: hypre's IJ files, AmgX's, triplets, and led vectors."""

import gzip
import json
import tempfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import spargo
from spargo._handles import Matrix
from support.file_forms import amgx_text, from_petsc, hypre_texts, saved, triplet_lines
from support.file_jobs import BAD_INPUT, REAL64, Jobs, succeeded
from support.launch import CPU, SPARGO

RNG = np.random.default_rng(19)
A = sp.csr_array(RNG.standard_normal((12, 12)) * (RNG.random((12, 12)) < 0.3) + 4 * np.eye(12))
Z = sp.csr_array(A + 1j * A.T)
B = RNG.standard_normal(12)
COLUMN = B[:, None]
VECTOR = {"kind": "vector", "argument": f"12 {REAL64}"}
on_ranks = pytest.mark.parametrize("ranks", [1, 3])


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path)


def text_of(*lines):
    return "\n".join(lines) + "\n"


def habits(text):
    """The same numbers, as editors and other programs leave them."""
    return {
        "clean": text,
        "windows": "\ufeff" + text.replace("\n", "\r\n"),
        "cr": text.replace("\n", "\r"),
        "tabs": text.replace(" ", "\t"),
        "padded": text.replace("\n", " \n\n  ") + "\n\n",
        "comments": text.replace("\n", " % why\n# more\n"),
        "no_last_newline": text.rstrip(),
        "gzipped": gzip.compress(text.rstrip().encode()),
    }


def spreadsheet_habits(text):
    return habits(text) | {
        "commas": text.replace(" ", ","),
        "spaced_commas": text.replace(" ", ", ").replace("\n", ",\n,,\n"),
        "semicolons": text.replace(" ", ";").replace(".", ","),
        "decimal_commas": text.replace(" ", "\t").replace(".", ","),
        "quotes": "".join('"' + line.replace(" ", '","') + '"\n' for line in text.splitlines()),
        "d_exponents": text.replace("e", "D"),
        "title": "Step 3, before the solve\n" + text,
    }


def save_set(folder, stem, texts, ending=""):
    """Leaves out a text that is None."""
    for number, text in enumerate(texts):
        if text is not None:
            data = text.encode() if isinstance(text, str) else text
            (folder / f"{stem}.{number:05}{ending}").write_bytes(data)


@on_ranks
def test_hypre_files_are_joined(jobs, backend, ranks):
    partitions = [0, 12], [0, 5, 12], [0, 0, 3, 3, 4, 9, 12, 12]
    for k, bounds in enumerate(partitions):
        for base in (0, 1):
            for name, item, expected, options in [
                ("square", A, A, {}),
                ("oblong", A[:, :5], A[:, :5], {}),
                ("complex", Z, Z, {}),
                ("vector", B, COLUMN, VECTOR),
            ]:
                stem = f"{name}{k}.{base}"
                save_set(jobs.folder, stem, hypre_texts(item, bounds, base))
                for path in (stem, f"{stem}.00000", f"{stem}.{len(bounds) - 2:05}"):
                    jobs.accept(path, None, expected, **options)
    jobs.run(backend, ranks)


@on_ranks
def test_hypre_files_as_people_keep_them(jobs, ranks):
    for name, item, expected, options in [("a", A, A, {}), ("b", B, COLUMN, VECTOR)]:
        forms = [spreadsheet_habits(text) for text in hypre_texts(item, [0, 7, 12])]
        for habit, text in spreadsheet_habits(*hypre_texts(item, [0, 12], 1)).items():
            jobs.accept(f"{name}_{habit}.txt", text, expected, **options)
            ending = ".gz" if habit == "gzipped" else ""
            save_set(jobs.folder, f"{name}_{habit}", [form[habit] for form in forms], ending)
            jobs.accept(f"{name}_{habit}", None, expected, **options)
        jobs.accept(f"{name}_gzipped.00001.gz", None, expected, **options)
    lines = triplet_lines(A, 0)
    jobs.accept("two_ranges", text_of("0 11", "0 11", *lines), A)
    jobs.accept("pattern", text_of("0 11 0 11", *triplet_lines(A, 0, "{} {}")), A != 0)
    jobs.accept("two_bases", "1 2 0 1\n1 0 5\n2 1 6\n", np.diag([5, 6]))
    save_set(jobs.folder, "others_rows", ["0 0 0 0\n0 0 1\n1 1 2\n", "1 1 1 1\n1 1 3\n"])
    jobs.accept("others_rows", None, np.diag([1, 5]))
    jobs.run(CPU, ranks)


@on_ranks
def test_an_incomplete_hypre_set_is_refused(jobs, ranks):
    a, b = hypre_texts(A, [0, 4, 8, 12]), hypre_texts(B, [0, 4, 8, 12])
    for stem, texts, cause, options in [
        ("last", a[:2], "line .* column index .* 0 to 7; the file of a later rank", {}),
        ("middle", [a[0], None, a[2]], "middle.00001 is missing", {}),
        ("stale", [*hypre_texts(A, [0, 6, 12]), a[2]], "stale.00002 starts at row 8.* another", {}),
        ("mixed", [a[0], b[1].replace(" ", " 1 ", 1), a[2]], "mixed.00001 does not start", {}),
        ("empty", [a[0], "", a[2]], "empty.00001 does not start", {}),
        ("word", [*a[:2], a[2].replace("\n", "\n8 8 x\n", 1)], "word.00002, line 2: 'x'", {}),
        ("vector", b, "vector.00000 is not a matrix in hypre's", {}),
        ("short", b[:2], "8 by 1, but a vector of 12 rows", VECTOR),
        ("cut", [b[0], b[1][:-26], b[2]], "cut.00001 promises 4 entries, but has 3", VECTOR),
    ]:
        save_set(jobs.folder, stem, texts)
        jobs.refuse(stem, None, cause, **options)
    jobs.refuse("first.00002", a[2], "first.00000 is missing")
    jobs.refuse("renamed.txt", a[1], "rows start at 4, not at 0 or 1")
    jobs.refuse("joined.txt", "".join(a), "out of range")
    jobs.refuse("vast.txt", f"0 {10**15} 0 3\n0 0 1\n", "limit")
    jobs.run(CPU, ranks)


@on_ranks
def test_plain_columns_that_start_like_a_dump_stay_columns(jobs, ranks):
    for name, values in {
        "points.txt": [[0, 1], [0, 0.5], [1, 2.5]],
        "points.00000": [[0, 0], [0, 0.5], [1, 2.5]],
        "countdown.txt": [[3], [2], [1]],
        "pairs.txt": [[3, 2], [2, 1], [1, 0]],
    }.items():
        jobs.accept(name, saved(values, fmt="%g"), values, kind="vector", argument=f"3 {REAL64}")
    jobs.accept("line.txt", "2 1\n", [[2], [1]], kind="vector", argument=f"2 {REAL64}")
    jobs.run(CPU, ranks)


@on_ranks
def test_a_header_must_name_a_fourth_column_as_imaginary(jobs, ranks):
    entries = "1,1,2.5,7\n2,2,4.5,8\n"
    jobs.refuse("numbered.csv", "row,col,value,id\n" + entries, "does not end with 'imag'", 1)
    jobs.accept("complex.csv", "row,col,real,imag\n" + entries, np.diag([2.5 + 7j, 4.5 + 8j]))
    jobs.run(CPU, ranks)


@on_ranks
def test_a_vector_may_be_led_by_its_length(jobs, ranks):
    points = np.stack([B, -B, 2 * B], 1)
    for name, text in spreadsheet_habits("12\n" + saved(points)).items():
        jobs.accept(f"points_{name}", text, points, **VECTOR)
    for name, text in habits("12\n" + saved(B)).items():
        jobs.accept(name, text, COLUMN, **VECTOR)
    jobs.accept("real_length", saved([12, *B]), COLUMN, **VECTOR)
    jobs.accept("one_line", "12\n" + saved([B]), COLUMN, **VECTOR)
    jobs.accept("both_sizes", "12 1\n" + saved(B), COLUMN, **VECTOR)
    jobs.accept("three_columns", "12 3\n" + saved(points), points, **VECTOR)
    jobs.refuse("cut", "12\n" + saved(B[:7]), "'12' seems .* size.* 7 by 1", 1, **VECTOR)
    jobs.refuse("narrow", "12 3\n" + saved(points[:, :2]), "12 by 2", 1, **VECTOR)
    numbered = "12\n" + "".join(f"{i} {value}\n" for i, value in enumerate(B))
    jobs.refuse("length_and_indices", numbered, "may hold row numbers", 2, **VECTOR)
    jobs.refuse("other_length", "11\n" + saved(B), "13 rows", 1, **VECTOR)
    jobs.run(CPU, ranks)


@on_ranks
def test_amgx_systems(jobs, backend, ranks):
    x, z, symmetric = B[::-1].copy(), B + 2j, A + A.T
    for lengths in (True, False):
        for name, matrix, words, vectors, options in [
            ("plain", A, "1 1 sorted", [], {}),
            ("zero", A, "base0 rhs", [B], {}),
            ("both", A, "rhs solution", [B, x], {}),
            ("solution", A, "solution", [x], {}),
            ("oblong", A[:, :5], "rhs solution", [B, x[:5]], {}),
            ("diagonal", A, "diagonal", [], {}),
            ("blocks", A, "3 3 diagonal sorted rhs solution", [B, x], {"block": 3}),
            ("complex", Z, "2 diagonal rhs", [z], {"block": 2}),
            ("half", symmetric, "2 2 diagonal rhs", [B], {"block": 2, "symmetry": "symmetric"}),
            ("no_entries", sp.diags_array(B), "diagonal rhs", [x], {}),
        ]:
            text = amgx_text(matrix, words, *vectors, lengths=lengths, **options)
            rhs = vectors[0][:, None] if "rhs" in words else None
            jobs.accept(f"{name}_{lengths}", text, matrix, rhs)
    system = amgx_text(A, "2 2 diagonal rhs solution", B, x, block=2)
    for name, text in habits(system).items():
        jobs.accept(name, text, A, COLUMN)
    jobs.accept("old_name", system.replace("AMGX", "NVAMG"), A, COLUMN)
    jobs.accept("as_vector", system, COLUMN, **VECTOR)
    jobs.accept("one_line", amgx_text(A, "rhs") + saved([B]), A, COLUMN)
    jobs.accept("no_trailer", amgx_text(A, "rhs"), A)
    jobs.accept("comment", amgx_text(A, "").replace("%%AMGX", "% AMGX base0 diagonal"), A)
    jobs.run(backend, ranks)


@on_ranks
def test_a_doubtful_amgx_file_is_refused(jobs, ranks):
    lines, length = amgx_text(A, "rhs", B).splitlines(), 4 + A.nnz
    for name, text, cause, line in [
        ("cut", text_of(*lines[:-3]), "promises 12 numbers .* has 10; it may have been cut", 2),
        ("cut_by_one", text_of(*lines[:-1]), "12 may be the length .* or its first value", length),
        ("cut_entries", text_of(*lines[:9]), "entries, but the file has 6", 3),
        ("extra", amgx_text(A, "rhs", B, B), "the file has 26", 2),
        ("length", text_of(*lines).replace("\n12\n", "\n11\n"), "it is 11, not 12", length),
        ("word", text_of(*lines[:-1], "1,5"), "'1,5' is not", len(lines)),
        ("twice", amgx_text(A, "rhs", B).replace("rhs", "diagonal"), "numbers after", 2),
        ("two_diagonals", amgx_text(A, "x").replace(" x", " diagonal") + saved(B), r"\(1, 1\)", 2),
        ("blocks", amgx_text(A, "5 5 diagonal"), "blocks of 5 by 5", 2),
        ("base", amgx_text(A, "x").replace(" x", " base0"), "index 12 .* from 0 to 11", None),
        ("binary", b"%%NVAMGBinary\n" + bytes(36), "matrix_writer", None),
    ]:
        jobs.refuse(name, text, cause, line)
    jobs.run(CPU, ranks)


@on_ranks
def test_triplets(jobs, backend, ranks):
    for base in (0, 1):
        for name, matrix in {"square": A, "oblong": A[:, :5], "complex": Z}.items():
            rows, columns = matrix.shape
            sizes = ["", f"{rows} {columns} {matrix.nnz}", f"{rows} {columns}", f"{matrix.nnz}"]
            sizes += [f"{rows} {matrix.nnz}", f"{rows}"] if rows == columns else []
            for k, line in enumerate(sizes):
                text = text_of(line, *triplet_lines(matrix, base))
                jobs.accept(f"{name}_{base}_{k}", text, matrix)
    lines = triplet_lines(A, form="{} {} {:.16e}")
    for k, text in enumerate([text_of(*lines), text_of(f"12 12 {A.nnz}", *lines)]):
        for name, form in spreadsheet_habits(text).items():
            jobs.accept(f"{name}_{k}", form, A)
    entries = np.loadtxt(lines)
    jobs.accept("numpy", saved(entries), A)
    jobs.accept("numpy_sizes", saved([[12, 12, A.nnz], *entries], delimiter=","), A)
    jobs.accept("matlab", saved(entries, fmt="%25.16e", delimiter=""), A)
    jobs.accept("header", "row,col,value\n" + saved(entries, fmt="%.17g", delimiter=","), A)
    jobs.accept("reversed", text_of(*triplet_lines(A / 3)[::-1]), A / 3)
    jobs.accept("spconvert", text_of(*lines, "13 14 0"), np.pad(A.toarray(), [(0, 1), (0, 2)]))
    jobs.accept("duplicates", text_of(*lines, *lines), 2 * A)
    jobs.accept("diagonal", "1 1 2\n2 2 3\n3 3 4\n", np.diag([2, 3, 4]))
    jobs.accept("whole", "1,1,3\n1,2,-1\n2,1,1\n2,2,5\n", [[3, -1], [1, 5]])
    jobs.accept("whole_sizes", "2 2 2\n1 1 3\n2 2 5\n", np.diag([3, 5]))
    jobs.accept("saddle", "2 2 3\n1 1 .5\n1 2 1\n2 1 1\n", [[0.5, 1], [1, 0]])
    jobs.accept("empty_end", "3 3 2\n0 0 3\n1 1 5\n", np.diag([3, 5, 0]))
    lower, solve = text_of(*triplet_lines(sp.tril(A))), "petsc_triangular=no"
    jobs.accept("triangle", lower, sp.tril(A))
    jobs.accept("half", lower, sp.tril(A) + sp.tril(A, -1).T, argument=f"{solve} symmetric=lower")
    jobs.refuse("doubted", lower, "only the lower triangle.* symmetric=lower", argument=solve)
    jobs.run(backend, ranks)


@on_ranks
def test_doubtful_triplets_are_refused(jobs, ranks):
    lines = triplet_lines(A)
    numbered = [f"{k} {line}" for k, line in enumerate(lines)]
    for name, text, cause, line in [
        ("cut", text_of(f"12 12 {A.nnz}", *lines[:9]), "has 9 more; it may have been cut", 1),
        ("cut_complex", text_of("12 12 50", *triplet_lines(Z)[:9]), "the file has 9", 1),
        ("cut_count", text_of(f"{A.nnz}", *lines[:9]), "neither the last row nor the count", 1),
        ("small", text_of(f"11 11 {A.nnz}", *lines), "from 1 to row 12 and column 12", 1),
        ("two_bases", "2 2 2\n0 0 1.5\n2 2 1\n", "from 0 to row 2", 1),
        ("either_base", "4 4 2\n1 1 1.5\n2 2 1\n", "may count from 0 or 1", 1),
        ("sizes_or_entry", "2 2 3\n2 1 1\n1 2 1\n1 1 4\n", "may be the sizes or an entry", 1),
        ("dense", "2 1 0\n1 2 1\n0 1 2\n", "rows of a dense matrix", 1),
        ("line_numbers", text_of(*numbered), "a line number", 1),
        ("pandas", text_of(" i j v", *numbered).replace(" ", ","), "no heading", 2),
        ("order", text_of("Col row value", *lines).replace(" ", ","), "starts with 'col'", 1),
        ("spoilt_first", text_of("1 1 n/a", *lines), "starts like an entry", 1),
        ("spoilt", text_of(*lines[:5], "1 1 n/a"), "'n/a' is not", 6),
        ("hole", "1,1,2.5\n2,,3\n", "too few", 2),
        ("long", "1;1;2\n2;2;3\n3;3;4;5\n", "too many", 3),
        ("negative", "1 1 2.5\n2 -1 3\n", "column index -1 is negative", 2),
        ("fraction", "1,1,2.5\n2.5,1,3\n", "'2.5' is not a whole number", 2),
        ("rounded", "1,1,2.5\n1.2346e+05,1,3\n", "1.2346e.05 has lost its last digits", 2),
        ("thousands", '1,1,2.5\n2,2,"1,234"\n', "may divide thousands", 2),
        ("vast", f"1 1 2.5\n{10**15} 1 3\n", "limit", None),
        ("pairs", "1 2\n2 3\n3 4\n", "nor lines of row, column and value", 1),
    ]:
        jobs.refuse(name, text, cause, line)
    jobs.run(CPU, ranks)


@pytest.mark.parametrize("ranks", [1, 4])
def test_dumps_that_threads_share(jobs, ranks):
    rng = np.random.default_rng(3)
    a = sp.csr_array(rng.standard_normal((400, 400)) * (rng.random((400, 400)) < 0.15))
    b = rng.standard_normal(400)
    options = {"ending": ".petsc", "load": lambda path: from_petsc(path.read_bytes())}
    text = text_of(f"400 400 {a.nnz}", *triplet_lines(a))
    jobs.accept("blanks", text, a, **options)
    jobs.accept("commas", text.replace(" ", ",").replace("1\n", "1\n,,\n"), a, **options)
    jobs.accept("amgx", amgx_text(a, "4 diagonal rhs", b, block=4), a, b[:, None], **options)
    save_set(jobs.folder, "hypre", hypre_texts(a, [0, 10, 300, 400]))
    jobs.accept("hypre", None, a, **options)
    jobs.refuse("late_fault", text.replace(" ", ",") + "1,1,?", "'.' is not", a.nnz + 2)
    jobs.run(CPU, ranks)


def test_running_out_of_memory_on_one_rank(jobs):
    save_set(jobs.folder, "hypre", hypre_texts(A, [0, 4, 8, 12]))
    jobs.accept("hypre", None, A, kind="starved")
    jobs.accept("amgx", amgx_text(A, "diagonal rhs", B), A, COLUMN, kind="starved")
    jobs.accept("triplets", text_of(*triplet_lines(A, form="{},{},{}")), A, kind="starved")
    jobs.run(CPU, 2)


def solve(folder, words, ranks=None, **options):
    words = ["solve", *words.split(), "--backend", "cpu", "--json"]
    return CPU.run(SPARGO, *words, cwd=folder, ranks=ranks, **options)


def test_the_command_solves_for_the_right_hand_side_in_an_amgx_file(tmp_path):
    (tmp_path / "system.mtx").write_text(amgx_text(A, "3 3 diagonal rhs", B, block=3))
    report = json.loads(solve(tmp_path, "system.mtx --output x.txt", 3).stdout)
    assert report["rhs"] == "system.mtx"
    np.testing.assert_allclose(A @ np.loadtxt(tmp_path / "x.txt"), B, atol=1e-6)


def test_python_reads_dumps(tmp_path):
    save_set(tmp_path, "a", hypre_texts(A, [0, 5, 12]))
    save_set(tmp_path, "b", hypre_texts(B, [0, 5, 12]))
    a = spargo.read(tmp_path / "a", backend="cpu")
    np.testing.assert_array_equal(a.read_vector(tmp_path / "b.00001"), B)
    np.testing.assert_allclose(a @ B, A @ B)


@pytest.mark.sweep(ranks=[3])
def test_amgx_blocks_are_not_split_between_ranks(world):
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(amgx_text(A, "6 6"))
        file.flush()
        for settings, block_size in {"": 6, "block_size=2": 2}.items():
            a = Matrix.read(world.context, file.name, settings)
            assert a.rows.block_size == block_size


def test_coordinates_from_a_file_for_each_axis(tmp_path):
    scipy.io.mmwrite(tmp_path / "a.mtx", A @ A.T)
    points = B.reshape(6, 2)
    for name, values in {"x.txt": points[:, 0], "y.txt": points[:, 1], "x,y": points}.items():
        np.savetxt(tmp_path / name, values)
    words = "a.mtx --precond amg --coordinates "
    solve(tmp_path, words + "x.txt,y.txt --output apart.txt", 2)
    solve(tmp_path, words + "x,y --output together.txt", 2)
    assert (tmp_path / "apart.txt").read_text() == (tmp_path / "together.txt").read_text()
    for rest, cause in {
        "x.txt,y.txt --output y.txt": "would replace --coordinates y.txt",
        "x.txt,z.txt": "cannot open z.txt",
        "x.txt,x.txt,x.txt,x.txt": "2 or 3 files",
    }.items():
        assert cause in solve(tmp_path, words + rest, status=BAD_INPUT).stderr


@on_ranks
@pytest.mark.parametrize(
    ("folder", "a", "b", "hints", "rows", "norms"),
    [
        ("beam", "A.IJ.00001", "b.IJ", "", 459, (897.9713247, 0.00375, 5.193488)),
        (
            "maxwell",
            "mfem.A",
            "mfem.b.00003",
            "--precond maxwell --gradient mfem.G --coordinates mfem.x,mfem.y,mfem.z",
            5080,
            (4264.001075, 13.42744747, 1.8515e7),
        ),
    ],
    ids=["beam", "maxwell"],
)
def test_systems_from_hypre_solve(jobs, matrices, folder, a, b, hints, rows, norms, ranks):
    folder = matrices.parent / "systems" / folder
    if not folder.is_dir():
        pytest.skip("there is no folder `systems` beside SPARGO_MATRICES")

    matrix = jobs.add(a, folder / a, succeeded, ending=".petsc")
    rhs = jobs.add(b, folder / b, succeeded, "vector", f"{rows} {REAL64}", ".txt")
    jobs.run(CPU, ranks)
    matrix = from_petsc(matrix.read_bytes())
    assert matrix.shape == (rows, rows)
    assert np.linalg.norm(matrix.data) == pytest.approx(norms[0], 1e-9)
    assert np.linalg.norm(np.loadtxt(rhs)) == pytest.approx(norms[1], 1e-9)
    solve(folder, f"{a} --rhs {b} {hints} --output {jobs.folder}/x.txt", ranks)
    assert np.linalg.norm(np.loadtxt(jobs.folder / "x.txt")) == pytest.approx(norms[2], 1e-4)
