"""The spargo command, and the samples that solve."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from support.file_forms import boeing_text, index_of
from support.launch import BUILD, CPU, SPARGO, start
from support.structures import tridiagonal

SOLVE_KEYS = {
    *("converged", "reason", "iterations", "relative_residual", "scaled_residual"),
    *("setup_seconds", "solve_seconds", "rhs", "method", "precond", "format", "backend"),
    *("ranks", "rows", "entries", "peak_bytes"),
}


def spargo(*words, backend=CPU, **options):
    finished = backend.run(SPARGO, *words, "--backend", backend.setting, "--json", **options)
    return json.loads(finished.stdout, parse_constant=pytest.fail)


def laplacian(side, dimensions):
    a = tridiagonal(side)
    for _ in range(dimensions - 1):
        a = sp.kronsum(a, tridiagonal(side))
    return sp.csr_array(a)


def save(path, matrix):
    scipy.io.mmwrite(path, matrix, symmetry="general")
    return path


def test_solve_with_files_for_b_the_guess_and_x(backend, tmp_path):
    a, b = laplacian(6, 2), np.random.default_rng(1).standard_normal((36, 2))
    exact = np.linalg.solve(a.toarray(), b)
    np.savetxt(tmp_path / "b.txt", b)
    save(tmp_path / "a.mtx", a)
    save(tmp_path / "x.mtx", exact + 1e-3)
    words = "solve a.mtx --rhs b.txt --guess x.mtx --output x.mtx --rtol 1e-12 --repeat 2"
    result = spargo(*words.split(), "--format", "hll", backend=backend, ranks=2, cwd=tmp_path)
    expected = {"converged": True, "rhs": "b.txt", "rhs_columns": 2, "format": "hll", "ranks": 2}
    assert result.items() >= (expected | {"backend": backend.setting, "entries": a.nnz}).items()
    assert result.keys() >= SOLVE_KEYS
    assert result["peak_bytes"] > 12 * a.nnz
    np.testing.assert_allclose(scipy.io.mmread(tmp_path / "x.mtx"), exact, atol=1e-10)
    assert sorted(os.listdir(tmp_path)) == ["a.mtx", "b.txt", "x.mtx"]


def test_solve_names_its_right_hand_side(tmp_path):
    a, b = tridiagonal(5), np.arange(5.0)[:, None]
    (tmp_path / "t.rua").write_text(boeing_text(a, "RUA", b))
    save(tmp_path / "t_b.mtx", 2 * b)
    save(tmp_path / "t.mtx", a)
    for words, rhs, nearby, expected in [
        (["t.rua"], "t.rua", "t_b.mtx", b),
        (["t.mtx"], "ones", "t_b.mtx", np.ones((5, 1))),
        (["t.rua", "--rhs", "rowsums"], "rowsums", None, a @ np.ones((5, 1))),
    ]:
        result = spargo("solve", *words, "--output", "x.mtx", cwd=tmp_path)
        assert (result["rhs"], result.get("unused_rhs")) == (rhs, nearby)
        np.testing.assert_allclose(a @ scipy.io.mmread(tmp_path / "x.mtx"), expected, atol=1e-7)


def test_not_converging_exits_1_with_a_report():
    words = "solve --problem convection3d:8 --max-iterations 2 --method gmres --backend cpu"
    finished = CPU.run(SPARGO, *words.split(), ranks=2, status=1)
    assert re.search(r"^converged +no\n", finished.stdout, re.MULTILINE)
    assert finished.stderr.count("not converged after 2 iterations (limit)") == 1


def test_history_plot_and_a_status_for_each_column(backend, tmp_path):
    save(tmp_path / "a.mtx", tridiagonal(20))
    np.savetxt(tmp_path / "b.txt", np.column_stack([np.ones(20), np.arange(20), np.zeros(20)]))
    words = "solve a.mtx --rhs b.txt --method cg --precond none --max-iterations 15 --repeat 2"
    words += " --history h.csv --plot p.svg"
    result = spargo(*words.split(), backend=backend, ranks=2, cwd=tmp_path, status=1)
    ends = [(column["reason"], column["iterations"]) for column in result["columns"]]
    assert ends == [("converged", 10), ("limit", 15), ("converged", 0)]
    history = np.genfromtxt(tmp_path / "h.csv", delimiter=",", names=True)
    assert history["column"].tolist() == [0] * 11 + [1] * 16 + [2]
    assert history["iteration"].tolist() == [*range(11), *range(16), 0]
    assert history["residual"][-2] == pytest.approx(result["relative_residual"])
    curves = ElementTree.parse(tmp_path / "p.svg").findall("{*}polyline")
    points = np.array([point.split(",") for point in curves[1].get("points").split()], float)
    assert len(curves) == 3 and (np.diff(points[:, 0]) > 0).all()
    assert np.corrcoef(points[:, 1], np.log(history["residual"][11:27]))[0, 1] < -0.999
    assert sorted(os.listdir(tmp_path)) == ["a.mtx", "b.txt", "h.csv", "p.svg"]


def test_solve_with_a_null_space(tmp_path):
    save(tmp_path / "a.mtx", tridiagonal(4) - sp.diags_array([1.0, 0, 0, 1]))
    np.savetxt(tmp_path / "b.txt", [2, 1, 1, 0])
    words = "solve a.mtx --rhs b.txt --null-space ones --output x.mtx"
    assert spargo(*words.split(), cwd=tmp_path, status=1)["reason"] == "inconsistent"
    spargo(*words.split(), "--set", "inconsistent=project", cwd=tmp_path)
    np.testing.assert_allclose(scipy.io.mmread(tmp_path / "x.mtx").ravel(), [1.5, 0.5, -0.5, -1.5])


ENDLESS = (
    "solve --problem poisson2d:30 --method richardson --precond none --set method.damping=1e-9 "
    "--max-iterations 1e12 --repeat 9 --backend cpu --json --output x.mtx"
)


def assert_interrupted(output, folder):
    result = json.loads(output)
    assert result["reason"] == "interrupted"
    x = scipy.io.mmread(folder / "x.mtx").ravel()
    residual = np.linalg.norm(1 - laplacian(30, 2) @ x) / 30
    assert residual == pytest.approx(result["relative_residual"], rel=1e-12)


def interrupted_on_a_terminal(words, folder):
    """The first line of progress, the rest of the screen, and the standard output."""
    screen, terminal = pty.openpty()
    options = {"cwd": folder, "stdout": subprocess.PIPE, "stderr": terminal}
    with start([SPARGO, *words.split()], None, folder, None, **options) as process:
        os.close(terminal)
        try:
            assert select.select([screen], [], [], 30)[0]
            line = os.read(screen, 4096)
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate(timeout=30)
        finally:
            process.kill()
    rest = os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 1
    return line, rest, output


def test_a_terminal_shows_progress_and_ctrl_c_reports(tmp_path):
    line, rest, output = interrupted_on_a_terminal(ENDLESS, tmp_path)
    assert re.match(rb"\riteration \d+, residual 1.00e\+00, about \d+ s left", line)
    assert b"\r\033[Kspargo: not converged" in rest
    assert_interrupted(output, tmp_path)


def test_the_time_left_is_each_columns_own(tmp_path):
    """By the zero column's residual, only the limit would end the other."""
    (tmp_path / "b.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n1000000 2 1\n500500 1 1\n"
    )
    words = "solve --problem poisson2d:1000 --rhs b.mtx --method cg --precond none --backend cpu"
    line, _, _ = interrupted_on_a_terminal(f"{words} --max-iterations 1e15", tmp_path)
    assert int(re.match(rb"\rcolumn 1/2, .*? about (\d+) s left", line)[1]) < 10**6


def solving_ranks(launcher):
    """Those of its children that have begun to catch Ctrl-C."""
    children = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()
    masks = (
        re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{child}/status").read_text())[1]
        for child in children
    )
    return [
        int(child)
        for child, mask in zip(children, masks, strict=True)
        if int(mask, 16) >> signal.SIGINT - 1 & 1
    ]


@pytest.mark.parametrize("target", ["launcher", "one rank"])
def test_a_signal_stops_every_rank(target, tmp_path):
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start([SPARGO, *ENDLESS.split()], 2, tmp_path, None, **options) as process:
        try:
            deadline = time.monotonic() + 30
            while len(ranks := solving_ranks(process.pid)) < 2:
                assert time.monotonic() < deadline
                time.sleep(0.2)
            time.sleep(0.5)  # long enough for a progress line, which must not show
            os.kill(process.pid if target == "launcher" else ranks[1], signal.SIGUSR1)
            output, errors = process.communicate(timeout=30)
        finally:
            process.terminate()
    assert process.returncode == 1 and b"\r" not in errors
    assert_interrupted(output, tmp_path)


def solve_within_count(backend, matrices, row, ranks):
    words = ["--method", "cg", "--precond", "jacobi", "--rhs", "rowsums", "--set", "scaled_test=no"]
    result = spargo(
        "solve", matrices / row["file"], *words, backend=backend, ranks=ranks, timeout=300
    )
    assert result["relative_residual"] <= 1e-8, row["file"]
    assert result["iterations"] <= 1.1 * int(row["cg_jacobi"]) + 2, row["file"]


def test_one_public_system_takes_the_reference_iterations(backend, matrices):
    (row,) = (row for row in index_of(matrices) if "nos3" in row["file"])
    solve_within_count(backend, matrices, row, 3)


@pytest.mark.full
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_public_systems_take_the_reference_iterations(backend, matrices, ranks):
    rows = [row for row in index_of(matrices) if row["cg_jacobi"].isdigit()]
    assert rows
    for row in rows:
        solve_within_count(backend, matrices, row, ranks)


def test_spmv_times_or_refuses_every_format(backend):
    words = ["spmv", "--problem", "diffusion3d:9", "--format", "all", "--columns", "2"]
    result = spargo(*words, backend=backend)
    timed = {item["format"]: item for item in result["results"]}
    refused = {item["format"]: item["reason"] for item in result["refused"]}
    assert timed.keys() >= {"auto", "csr", "hll"}
    assert "cusparse_csr" in (timed if backend.name == "cuda" else refused)
    assert not timed.keys() & refused.keys() and all(refused.values())
    assert timed["auto"]["bytes"] == timed[timed["auto"]["chosen"]]["bytes"]
    for item in timed.values():
        assert item["relative_error"] < 1e-14
        assert item["seconds"] > 0 and item["convert_seconds"] >= 0


def test_spargo_options_overrides_a_flag_but_not_a_list_of_formats():
    problem, options = ["--problem", "poisson2d:8"], {"env": {"SPARGO_OPTIONS": "format=ell"}}
    assert spargo("solve", *problem, "--format", "hll", **options)["format"] == "ell"
    results = spargo("spmv", *problem, "--format", "csr,hll", **options)["results"]
    assert [item["chosen"] for item in results] == ["csr", "hll"]


def test_spmv_checks_a_complex_oblong_file_in_single_precision(backend, tmp_path):
    a = sp.random_array((50, 31), density=0.2, random_state=1) * (1 + 2j)
    words = ["spmv", save(tmp_path / "a.mtx", a), "--format", "hll,csr", "--scalar", "complex64"]
    results = spargo(*words, backend=backend, ranks=2)["results"]
    assert [item["format"] for item in results] == ["hll", "csr"]
    assert all(1e-10 < item["relative_error"] < 1e-6 for item in results)


def test_info_and_the_drawing(backend, tmp_path):
    a = np.array([[4.0, -1, 0, 0], [0, 0, 2, 0], [0, 0, 0, 0], [1, 0, 1, -2]])
    save(tmp_path / "a.mtx", sp.coo_array(a))
    result = spargo("info", "a.mtx", "--spy", "a.svg", backend=backend, ranks=2, cwd=tmp_path)
    expected = {"rows": 4, "cols": 4, "entries": 6, "scalar": "real64", "symmetric": False}
    expected |= {"diagonal_dominance": "none", "dominant_rows": 2, "missing_diagonals": 2}
    expected |= {"shortest_row": 0, "mean_row": 1.5, "longest_row": 3, "empty_rows": 1}
    expected |= {"lower_bandwidth": 3, "upper_bandwidth": 1, "largest_halo": 1, "total_halo": 2}
    assert {key: result[key] for key in expected} == expected
    assert {item["format"]: item["bytes"] for item in result["formats"]}["csr"] >= 6 * 12
    drawn = np.zeros((4, 4), bool)
    for path in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}path"):
        for x, y, run in (
            map(int, run) for run in re.findall(r"M(\d+) (\d+)h(\d+)", path.get("d"))
        ):
            drawn[y, x : x + run] = True
    np.testing.assert_array_equal(drawn, a != 0)


def test_built_in_problems(tmp_path):
    def generate(name, ranks=None):
        spargo("convert", "--problem", f"{name}:5", tmp_path / "a.mtx", ranks=ranks)
        return scipy.io.mmread(tmp_path / "a.mtx").toarray()

    np.testing.assert_array_equal(generate("poisson2d"), laplacian(5, 2).toarray())
    np.testing.assert_array_equal(generate("poisson3d", 3), laplacian(5, 3).toarray())
    diffusion, convection = generate("diffusion3d"), generate("convection3d")
    np.testing.assert_array_equal(diffusion, diffusion.T)
    assert np.linalg.eigvalsh(diffusion)[0] > 0 and len(np.unique(diffusion)) > 300
    wind = convection - diffusion
    assert np.allclose(np.triu(wind, 1), 0) and wind[1, 0] == pytest.approx(-0.5)


def test_convert_keeps_the_right_hand_side_and_odd_names(tmp_path):
    a, b = tridiagonal(5) / 3, np.arange(5.0)[:, None] / 7
    name = os.fsdecode('a "\\\té <&>'.encode() + b"\xff.rua")
    (tmp_path / name).write_text(boeing_text(a, "RUA", b))
    (tmp_path / "kept.mtx").touch(0o600)
    (tmp_path / "a.mtx").symlink_to("kept.mtx")
    result = spargo("convert", name, "a.mtx", "--rhs-output", "b.mtx", cwd=tmp_path)
    assert result["matrix"] == 'a "\\\té <&>\ufffd.rua'
    assert scipy.io.mminfo(tmp_path / "kept.mtx")[3:] == ("coordinate", "real", "general")
    assert (tmp_path / "kept.mtx").stat().st_mode & 0o777 == 0o600
    np.testing.assert_array_equal(scipy.io.mmread(tmp_path / "kept.mtx").toarray(), a.toarray())
    np.testing.assert_array_equal(scipy.io.mmread(tmp_path / "b.mtx"), b)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.petsc").write_text("old")
    words = [SPARGO, "convert", "--problem", "poisson3d:70", "a.petsc", "--backend", "cpu"]
    finished = CPU.run("prlimit", f"--fsize={20 << 20}", *words, cwd=tmp_path, status=3)
    assert "cannot write a.petsc: File too large" in finished.stderr
    assert os.listdir(tmp_path) == ["a.petsc"] and (tmp_path / "a.petsc").read_text() == "old"


BAD_USES = {
    "": "start with a command",
    "slove a.mtx": "unknown command 'slove'",
    "solve": "usage: spargo solve MATRIX",
    "solve a.mtx a.mtx": "unexpected argument 'a.mtx'",
    "solve a.mtx --colour": "unknown flag '--colour'",
    "solve a.mtx --max 5": "did you mean --max-iterations?",
    "solve a.mtx --meth=cg": "did you mean --method?",
    "solve a.mtx --rtol": "--rtol needs NUMBER",
    "solve a.mtx --rtol 1,5": "rtol cannot be '1,5'",
    "solve a.mtx --method lu": "choose from auto|cg",
    "solve a.mtx --set colour=red": "unknown setting 'colour'",
    "solve a.mtx --repeat 0": "--repeat cannot be '0'",
    "solve --problem poisson4d:3": "poisson2d, poisson3d",
    "solve missing.mtx --output x.mtx": "cannot open missing.mtx",
    "solve cut.mtx --output x.mtx": "cut.mtx, line 3",
    "solve oblong.mtx --output x.mtx": "only a square system",
    "solve a.mtx --rhs oblong.mtx --output x.mtx": "a vector of 4 rows",
    "solve a.mtx --guess a.mtx --output x.mtx": "has 4 columns",
    "solve a.mtx --output nowhere/x.mtx": "cannot write nowhere/x.mtx",
    "convert a.mtx a.csv": "end its name with .mtx",
    "spmv a.mtx --format csr,yale": "format cannot be 'yale'",
    "spmv a.mtx --format cusparse_csr --backend cpu": "need a GPU",
    "solve a.mtx --history a.mtx": "end its name with .csv",
    "solve a.mtx --history h.csv --plot nowhere/p.svg": "cannot write nowhere/p.svg",
    "solve a.mtx --null-space oblong.mtx": "oblong.mtx",
    "info a.mtx --spy a.mtx": "end its name with .svg",
}


@pytest.mark.parametrize("words", BAD_USES)
def test_bad_input_gives_one_message_and_no_output(words, tmp_path):
    text = save(tmp_path / "a.mtx", tridiagonal(4)).read_text()
    (tmp_path / "cut.mtx").write_text(text[: text.rindex("\n", 0, -1)])
    save(tmp_path / "oblong.mtx", np.ones((3, 2)))
    each_rank = ["sh", "-c", '"$@"; echo "exit $?" >&2', "sh", SPARGO]
    finished = CPU.run(
        *each_rank, *words.split(), ranks=2, cwd=tmp_path, env={"SPARGO_OPTIONS": "backend=cpu"}
    )
    message, *exits = sorted(finished.stderr.splitlines(), reverse=True)
    assert message.startswith("spargo: ") and BAD_USES[words] in message
    assert exits == ["exit 2"] * 2 and not finished.stdout
    assert sorted(os.listdir(tmp_path)) == ["a.mtx", "cut.mtx", "oblong.mtx"]


def test_help_fits_a_screen_and_lists_the_settings_on_request():
    text = CPU.run(SPARGO, "solve", "--help", ranks=2).stdout
    assert [text.count(word) for word in ("--rhs ", "max_iterations=10000", "--spy")] == [1, 0, 0]
    assert text.count("\n") < 45
    assert CPU.run(SPARGO, "--help-settings", ranks=2).stdout.count("max_iterations=10000") == 1
    assert re.fullmatch(r"spargo \d+\.\d+\.\d+\n", CPU.run(SPARGO, "--version").stdout)


def test_pde3d_sample(backend):
    finished = backend.run(BUILD / "samples" / "pde3d", 10, f"backend={backend.setting}", ranks=2)
    assert float(finished.stdout.split()[-1]) < 1e-9


def test_file_solve_sample(backend, tmp_path):
    words = [save(tmp_path / "a.mtx", tridiagonal(4)), tmp_path / "x.mtx"]
    backend.run(BUILD / "samples" / "file_solve", *words, f"backend={backend.setting}", ranks=2)
    np.testing.assert_allclose(scipy.io.mmread(words[1]).ravel(), [2, 3, 3, 2])
