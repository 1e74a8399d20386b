"""The files that the command names: none is lost, and each means what its author meant."""

import json
import os

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from support.file_forms import petsc_bytes
from support.file_jobs import BAD_INPUT
from support.launch import CPU, SPARGO
from support.structures import tridiagonal

A, X = tridiagonal(4), np.array([2.0, 3, 3, 2])


def spargo(words, folder, backend=CPU, **options):
    return backend.run(SPARGO, *words.split(), "--backend", backend.setting, cwd=folder, **options)


def snapshot(folder):
    return {
        path: os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
        for path in folder.rglob("*")
    }


@pytest.fixture
def folder(tmp_path):
    scipy.io.mmwrite(tmp_path / "a.mtx", A)
    scipy.io.mmwrite(tmp_path / "b.mtx", np.ones((4, 1)))
    np.savetxt(tmp_path / "b.csv", np.ones(4))
    (tmp_path / "system.petsc").write_bytes(petsc_bytes(A) + petsc_bytes(np.ones(4)))
    (tmp_path / "inner").mkdir()
    (tmp_path / "here").symlink_to(".")
    (tmp_path / "soft.mtx").symlink_to("a.mtx")
    (tmp_path / "soft.svg").symlink_to(tmp_path / "soft.mtx")
    (tmp_path / "hard.mtx").hardlink_to(tmp_path / "a.mtx")
    (tmp_path / "inner/dangling.svg").symlink_to("../new.mtx")
    return tmp_path


@pytest.mark.parametrize(
    ("words", "ranks"),
    [
        ("solve a.mtx --output a.mtx", 2),
        ("solve a.mtx --output soft.mtx", None),
        ("solve soft.mtx --output hard.mtx", None),
        ("solve a.mtx --rhs b.mtx --output inner/../b.mtx", None),
        ("solve a.mtx --rhs b.mtx --guess b.mtx --output b.mtx", None),
        ("solve a.mtx --null-space b.mtx --output b.mtx", None),
        ("solve a.mtx --near-null-space b.mtx --output b.mtx", None),
        ("solve a.mtx --coordinates b.mtx --output b.mtx", None),
        ("solve a.mtx --fields b.mtx --output b.mtx", None),
        ("solve a.mtx --rhs b.csv --history b.csv", None),
        ("solve a.mtx --guess b.csv --history b.csv", None),
        ("solve a.mtx --plot soft.svg", None),
        ("solve a.mtx --output new.mtx --plot inner/dangling.svg", 2),
        ("solve a.mtx --output new.csv --history new.csv", None),
        ("info a.mtx --spy soft.svg", None),
        ("convert system.petsc system.petsc", None),
        ("convert system.petsc new.mtx --rhs-output system.petsc", None),
        ("convert system.petsc new.mtx --rhs-output here/new.mtx", None),
        ("convert system.petsc a.mtx --rhs-output hard.mtx", None),
    ],
)
def test_an_output_never_replaces_another_named_file(words, ranks, folder):
    before = snapshot(folder)
    finished = spargo(words, folder, ranks=ranks, status=BAD_INPUT)
    assert finished.stderr.count("it needs another file") == 1 and not finished.stdout
    assert snapshot(folder) == before


def test_one_name_in_two_folders_is_two_files(folder):
    spargo("convert system.petsc new.mtx --rhs-output inner/new.mtx", folder)
    np.testing.assert_array_equal(scipy.io.mmread(folder / "new.mtx").toarray(), A.toarray())
    np.testing.assert_array_equal(scipy.io.mmread(folder / "inner/new.mtx"), np.ones((4, 1)))


def test_outputs_are_checked_before_the_matrix_is_read(folder):
    finished = spargo("info missing.mtx --spy nowhere/a.svg", folder, status=BAD_INPUT)
    assert "cannot write nowhere/a.svg" in finished.stderr


def test_links_to_files_that_do_not_exist_yet_are_followed(folder):
    (folder / "x.mtx").symlink_to("inner/next.mtx")
    (folder / "inner/next.mtx").symlink_to("solution")
    spargo("solve a.mtx --output x.mtx --plot inner/dangling.svg", folder, ranks=2)
    assert (folder / "x.mtx").is_symlink() and (folder / "inner/dangling.svg").is_symlink()
    np.testing.assert_allclose(np.loadtxt(folder / "inner/solution", skiprows=2), X)
    assert (folder / "new.mtx").read_text().startswith("<svg")


@pytest.mark.parametrize(("name", "delimiter"), [("x.csv", ","), ("x.txt", None)])
@pytest.mark.parametrize("factors", [[1, 2], [1j, 2 - 3j]])
def test_x_is_written_as_plain_columns_and_resumed_from(name, delimiter, factors, folder):
    b = np.outer(np.ones(4), factors)
    np.savetxt(folder / "b.csv", b, delimiter=",")
    words = f"solve a.mtx --rhs b.csv --output {name} --json"
    words += " --scalar complex128" * np.iscomplexobj(b)
    spargo(words, folder, ranks=3)
    x = np.loadtxt(folder / name, b.dtype, delimiter=delimiter)
    np.testing.assert_allclose(x, np.outer(X, factors), rtol=1e-12)
    assert json.loads(spargo(f"{words} --guess {name}", folder).stdout)["iterations"] == 0


@pytest.mark.parametrize(("block_size", "ranks"), [(1, None), (1, 3), (2, 3)])
def test_solve_asks_whether_a_petsc_triangle_is_half_of_the_matrix(block_size, ranks, tmp_path):
    block = np.eye(block_size) + 1
    whole, upper = (sp.kron(a, block).tocsr() for a in (A, sp.triu(A)))
    (tmp_path / "a.petsc").write_bytes(petsc_bytes(upper))
    words = "solve a.petsc --output x.txt"
    message = spargo(words, tmp_path, ranks=ranks, status=BAD_INPUT).stderr
    for setting, a in [("symmetric=upper", whole), ("petsc_triangular=yes", upper)]:
        assert setting in message
        spargo(f"{words} --set {setting}", tmp_path, ranks=ranks)
        np.testing.assert_allclose(a @ np.loadtxt(tmp_path / "x.txt"), 1, rtol=1e-7)


def test_other_triangles_and_diagonals_solve_unasked(tmp_path):
    (tmp_path / "upper.petsc").write_bytes(petsc_bytes(sp.triu(A)))
    spargo("convert upper.petsc upper.mtx", tmp_path)
    blocks = sp.block_diag([A.toarray() + 0.5] * 2)
    matrices = {"lower.petsc": sp.tril(A), "diagonal.petsc": 2 * sp.eye(4), "blocks.petsc": blocks}
    for name, a in matrices.items():
        (tmp_path / name).write_bytes(petsc_bytes(a))
    for name, a in (matrices | {"upper.mtx": sp.triu(A)}).items():
        spargo(f"solve {name} --output x.txt", tmp_path)
        np.testing.assert_allclose(a @ np.loadtxt(tmp_path / "x.txt"), 1, rtol=1e-7)


def test_flat_coordinates_may_have_a_third_column(backend, tmp_path):
    line = tridiagonal(30)
    scipy.io.mmwrite(tmp_path / "a.mtx", sp.kron(sp.kronsum(line, line), np.eye(2) + 0.5))
    points = np.indices((30, 30)).reshape(2, -1).T / 8
    words = "solve a.mtx --precond amg --set block_size=2 --coordinates nodes.csv --output x.txt"

    def solve(*columns, status=0):
        np.savetxt(tmp_path / "nodes.csv", np.column_stack(columns), delimiter=",")
        finished = spargo(words, tmp_path, backend, ranks=2, status=status)
        return finished.stderr or (tmp_path / "x.txt").read_text()

    assert solve(points, np.zeros(900)) == solve(points)
    assert "third column that varies" in solve(np.arange(900), points, status=BAD_INPUT)
    assert "has 4 columns" in solve(points, points, status=BAD_INPUT)


def test_ranks_that_see_different_files_of_one_size_are_refused(tmp_path):
    for rank, value in enumerate((2, 3)):
        (tmp_path / str(rank)).mkdir()
        scipy.io.mmwrite(tmp_path / f"{rank}/a.mtx", value * sp.eye(4))
    script = f'cd "$OMPI_COMM_WORLD_RANK" && exec "{SPARGO}" solve a.mtx --backend cpu'
    finished = CPU.run("sh", "-c", script, ranks=2, cwd=tmp_path, status=BAD_INPUT)
    assert "not the same file on every rank" in finished.stderr


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_right_hand_side_that_single_precision_would_lose_is_refused(tmp_path, ranks):
    words = "solve --problem poisson2d:3 --scalar real32 --rhs b.txt"
    (tmp_path / "b.txt").write_text("1e-50\n" * 9)
    assert "too small for real32" in spargo(words, tmp_path, ranks=ranks, status=BAD_INPUT).stderr
    (tmp_path / "b.txt").write_text("1e-50\n" * 8 + "1\n")
    spargo(words, tmp_path, ranks=ranks)
