"""Vectors as spreadsheets, NumPy and MATLAB save them."""

import gzip

import numpy as np
import pytest

from support.file_forms import saved
from support.file_jobs import COMPLEX128, REAL64, Jobs
from support.launch import CPU

B = np.array([[1.5, -20], [0, 1234.25], [-3e-7, 0.125], [4, 1e6]])
COLUMN = B[:, :1]
on_ranks = pytest.mark.parametrize("ranks", [1, 3])


class VectorJobs(Jobs):
    def reads(self, name, text, expected, scalar=REAL64):
        expected = np.reshape(expected, (len(expected), -1))
        self.accept(name, text, expected, kind="vector", argument=f"{len(expected)} {scalar}")

    def refuses(self, name, text, cause, line=None, rows=2):
        self.refuse(name, text, cause, line, kind="vector", argument=f"{rows} {REAL64}")


@pytest.fixture
def jobs(tmp_path):
    return VectorJobs(tmp_path)


def text_of(values, separator=",", form="{:.10g}", marks=".,"):
    """`marks` are those of decimals and of thousands."""
    table = str.maketrans(".,", marks)
    rows = (separator.join(form.format(x).translate(table) for x in row) for row in values)
    return "\n".join(rows) + "\n"


@on_ranks
def test_each_dialect_gives_the_clean_values(jobs, backend, ranks):
    commas, semicolons = text_of(B), text_of(B, ";", marks=",.")
    for name, text in {
        "commas": commas,
        "spaced": text_of(B, ", "),
        "numpy": saved(B, delimiter=",", header="x,y"),
        "matlab_ascii": text_of(B, "", "{:16.7e}"),
        "semicolons": semicolons,
        "semicolons_and_points": text_of(B, ";"),
        "tabs_and_decimal_commas": text_of(B, "\t", marks=",."),
        "quotes": text_of(B, ",", '"{}"'),
        "quoted_decimal_commas": text_of(B, ",", '"{}"', ",."),
        "thousands": text_of(B, ",", '"{:,.7f}"'),
        "thousands_with_points": text_of(B, ";", "{:,.7f}", ",."),
        "header": "load 1,load 2\n" + commas,
        "title": '\ufeff"Loads, in kN (2024)",\n,\n"x","y"\n' + commas,
        "hint": "sep=;\n3D beam;\nx;y\n" + semicolons,
        "latin_header": "Kraft/µN;Fläche\n".encode("latin-1") + semicolons.encode(),
        "empty_rows": commas.replace("\n", '\r\n,\r\n\r\n"",""\r\n'),
        "margins": ",,x,y,\n" + "".join(f",,{line},,\n" for line in commas.split()),
        "comments": "% made by; me\n" + commas.replace("\n", " # a; b\n"),
        "gzipped": gzip.compress(("x;y\r" + semicolons.replace("\n", "\r")).encode()),
    }.items():
        jobs.reads(name, text, B)
    for name, text in {
        "decimal_commas": text_of(COLUMN, marks=",."),
        "named": "Load, kN\n" + text_of(COLUMN, marks=",."),
        "line": text_of(COLUMN.T),
        "line_of_blanks": saved(COLUMN, newline=" "),
        "line_of_semicolons": "b\n" + text_of(COLUMN.T, ";", marks=",."),
        "row.mtx": "%%MatrixMarket matrix array real general\n1 4\n" + text_of(COLUMN),
    }.items():
        jobs.reads(name, text, COLUMN)
    jobs.reads("pairs_with_header", "x,y\n1,5\n2,5\n", [[1, 5], [2, 5]])
    jobs.reads("triples", "1,5,0\n2,500,100\n", [[1, 5, 0], [2, 500, 100]])
    jobs.reads("blanks", "1 234,5\n2 34,5\n", [[1, 234.5], [2, 34.5]])
    jobs.reads("blanks_and_points", "1 234.5\n2 345.5\n", [[1, 234.5], [2, 345.5]])
    jobs.reads("leading_zero", "1,05\n2,50\n", [1.05, 2.5])
    jobs.reads("three_decimals", "1,234;2\n2,500;3\n", [[1.234, 2], [2.5, 3]])
    jobs.reads("late_evidence", "1,5\n" * 50 + "2,-5\n", [[1, 5]] * 50 + [[2, -5]])
    jobs.run(backend, ranks)


@on_ranks
def test_complex_values_as_numpy_and_matlab_write_them(jobs, ranks):
    z = np.array([[1.5 + 100j, -2e-9 - 3e-9j], [4j, 5]])
    jobs.reads("numpy", saved(z), z, COMPLEX128)
    jobs.reads("numpy_commas", saved(z, delimiter=","), z, COMPLEX128)
    jobs.reads("matlab", "1.5+100i,-2e-09-3e-09i\n4i,5\n", z, COMPLEX128)
    jobs.reads("real_line", "1.5,2\n", [1.5, 2], COMPLEX128)
    jobs.refuses("as_real", "1\n2+3i\n", "scalar=complex128", 2)
    jobs.run(CPU, ranks)


@on_ranks
def test_a_doubtful_file_is_refused_with_its_cause(jobs, ranks):
    for name, text, cause, line in [
        ("comma", "b\n1,5\n2,5\n", "'1,5' may be one number or two.*ambiguous_comma", 2),
        ("comma_and_point", "1,234.5\n2,345.5\n", "one number or two", 1),
        ("thousands", '7\n"1,234"\n', "'1,234' may divide thousands", 2),
        ("thousands_point", "1,5;1\n1.234;2\n", "'1.234' may divide thousands", 2),
        ("mixed_marks", "1,5;1\n2.5;2\n", "'2.5' is not a number with a decimal comma", 2),
        ("windows", "-1.#IND\n1.#INF\n", "'1.#INF' is not .* write inf", 2),
        ("late_windows", "1\n-1.#IND\n", "'-1.#IND' is not .* write inf", 2),
        ("percentages", "1.5%\n50%\n", "'50%' is not .* percentage", 2),
        ("spaced_percentage", "1\n1.5 %\n", "percentage", 2),
        ("first_row", "1.5x\n2\n", "'1.5x' is not a number.* 1 of the 2 rows", 1),
        ("labels", "a,1.5\nb,2.5\n", "'b' is not a number", 2),
        ("error", "1\n#N/A\n2\n", "'#N/A' is not .* spreadsheet", 2),
        ("error_column", "1\t#DIV/0!\n2\t#DIV/0!\n", "'#DIV/0!' is not .* spreadsheet", 2),
        ("hole", "1.0,2,3\n4,,6\n", "a cell is empty", 2),
        ("shifted", "1.5,\n,2.5\n", "a cell is empty", 2),
        ("short", "1.5,2\n3\n", "too few", 2),
        ("long", "1.5,2\n3,4,5\n", "too many", 2),
        ("total", "1.5\n2.5\nTotal 4\n", "'Total' is not", 3),
        ("row_numbers", ",b\n0,1.5\n1,2.5\n", "row numbers", 2),
        ("lying", "1 2\n3 4\n5 6\n", "3 by 2.* transpose", None),
        ("words", "x,y\n", "no line holds numbers alone", 1),
        ("comments", "# x,y\n", "holds no numbers", None),
        ("notes", "x,note\n1.5,checked\n2,checked\n", "'checked' is not .* numbers alone", 3),
        ("first_error", "b\n#DIV/0!\n2\n", "'#DIV/0!' is not .* spreadsheet", 2),
        ("first_missing", "n/a\n2\n", "'n/a' is not .* heading.* 1 of the 2 rows", 1),
        ("first_hole", "x,y\n1.5,\n2.5,3\n", "the first row, '1.5,', has 1", 3),
        ("numbered_header", "0\n1.5\n2.5\n", "3 rows.* header", 1),
        ("plain_spaces", "1 234,5\n-12 000,0\n", "'1 234,5' may be one number or two", 1),
        ("minus_sign", "1\n\u22122\n", "typographic minus", 2),
        ("spaced_thousands", "1,5;2\n1\u00a0234,5;3\n", "no-break space", 2),
        ("narrow_thousands", "1,5;2\n1\u202f234,5;3\n", "no-break space", 2),
    ]:
        jobs.refuses(name, text, cause, line)
    jobs.run(CPU, ranks)


def test_the_setting_makes_a_doubtful_comma_decimal(jobs):
    jobs.reads("column", "1,5\n2,500\n", [1.5, 2.5])
    jobs.reads("quoted", '7\n"1,234"\n', [7, 1.234])
    jobs.reads("thousands", "1,5;1\n1.234;2\n", [[1.5, 1], [1234, 2]])
    jobs.reads("no_doubt", "1.125,2.5\n", [1.125, 2.5])
    jobs.run(CPU, 2, "ambiguous_comma=decimal")


def test_the_setting_makes_a_doubtful_comma_a_separator(jobs):
    jobs.reads("pairs", "1,5\n2,500\n", [[1, 5], [2, 500]])
    jobs.reads("quoted", '7\n"1,234"\n', [7, 1234])
    jobs.reads("no_doubt", "1,5;2,5\n", [1.5, 2.5])
    jobs.run(CPU, 2, "ambiguous_comma=separator")


def test_one_line_of_over_16_mebibytes(jobs):
    values = np.random.default_rng(1).random(200_000)
    jobs.reads("line.csv", text_of([values], ",", "{!s:>90}"), values)
    jobs.run(CPU, 2)
