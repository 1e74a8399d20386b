"""The files that the command names: none is lost, and each means what its author meant."""

import os

import numpy as np
import pytest
import scipy.io

from support.file_forms import petsc_bytes
from support.launch import CPU, SPARGO
from support.structures import tridiagonal

BAD_INPUT = 2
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
        ("solve a.mtx --rhs b.csv --history b.csv", None),
        ("solve a.mtx --guess b.csv --history b.csv", None),
        ("solve a.mtx --plot soft.svg", None),
        ("solve a.mtx --output new.mtx --plot inner/dangling.svg", 2),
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
