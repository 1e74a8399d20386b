"""Times `spargo.solve` with no settings beside SciPy's splu, on one core, for each square public
matrix. It writes the figures as JSON and prints their table.

With --page it also fills that page's regions, as in render.py. They are matrices and summary.
"""

import argparse
import csv
import json
import os
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import scipy
import scipy.sparse as sp
from scipy.sparse.linalg import splu

import spargo
from measure import LARGEST_RESIDUAL
from render import table, update_page
from worker import Lost, Worker

MOST_RUNS = 5
REPEAT_SECONDS = 1.0  # within which a solve runs again
# Libraries read these as they load, so they reach only the worker.
ONE_CORE = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "SPARGO_OPTIONS": "backend=cpu threads=1",
}


def square_matrices(folder: Path) -> dict[str, Path]:
    with (folder / "INDEX.tsv").open() as file:
        listed = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    files = [Path(each["file"]) for each in listed if each["rows"] == each["cols"]]
    return {path.name.split(".")[0]: folder / path for path in files if path.parts[0] == "real"}


def least_seconds(solve: Callable[[], object], first: float) -> float:
    times = [first]
    while len(times) < MOST_RUNS and sum(times) < REPEAT_SECONDS:
        start = time.process_time()
        solve()
        times.append(time.process_time() - start)
    return min(times)


def check(a: sp.sparray, b: np.ndarray, x: np.ndarray) -> dict[str, Any]:
    residual = float(np.linalg.norm(b - a @ x) / np.linalg.norm(b))
    if residual <= LARGEST_RESIDUAL:
        return {"outcome": "solved", "residual": residual}
    return {"outcome": "wrong", "note": f"a relative residual of {residual:.1e}"}


def time_spargo(a: sp.csr_array, b: np.ndarray) -> dict[str, Any]:
    """The first run makes its own solver, for the report that `spargo.solve` does not give."""
    start = time.process_time()
    try:
        solver = spargo.Solver(a)
        x = solver.solve(b)
    except spargo.NotConverged as error:
        report = error.report
        return {"outcome": report["reason"], "took": report["precond"], "note": report["tried"]}
    except spargo.Error as error:
        return {"outcome": "error", "note": str(error)}
    seconds = least_seconds(lambda: spargo.solve(a, b), time.process_time() - start)
    report = solver.report
    choice = {"took": report["precond"], "iterations": report["iterations"]}
    return {"seconds": seconds, **choice, "note": report["tried"], **check(a, b, x)}


def time_splu(a: sp.csr_array, b: np.ndarray) -> dict[str, Any]:
    by_columns = a.tocsc()
    start = time.process_time()
    try:
        x = splu(by_columns).solve(b)
    except RuntimeError as error:
        return {"outcome": "singular" if "singular" in str(error) else "error", "note": str(error)}
    seconds = least_seconds(lambda: splu(by_columns).solve(b), time.process_time() - start)
    return {"seconds": seconds, **check(a, b, x)}


def measure(paths: dict[str, Path], options: argparse.Namespace) -> None:
    os.environ.update(ONE_CORE)
    context = spargo.Context()
    matrices: dict[str, Any] = {}
    results = {"device": context.report["name"], "scipy": scipy.__version__, "seed": options.seed}
    with closing(Worker()) as worker:
        for name, path in paths.items():
            a = spargo.read(path, context=context).to_scipy()
            b = a @ np.random.default_rng(options.seed).standard_normal(a.shape[0])
            each = matrices[name] = {"rows": a.shape[0], "entries": a.nnz}
            for solver, timer in (("spargo", time_spargo), ("splu", time_splu)):
                try:
                    each[solver] = worker.call(timer, a, b, seconds=options.limit)
                except Lost as error:
                    each[solver] = {"outcome": str(error)}
            options.output.write_text(json.dumps(results | {"matrices": matrices}, indent=1) + "\n")
            print(*row(name, each), flush=True)


def is_solved(run: dict[str, Any]) -> bool:
    return bool(run["outcome"] == "solved")


def ratio(matrix: dict[str, Any]) -> float | None:
    ours, theirs = matrix["spargo"], matrix["splu"]
    return ours["seconds"] / theirs["seconds"] if is_solved(ours) and is_solved(theirs) else None


def row(name: str, matrix: dict[str, Any]) -> list[str]:
    times = [
        f"{1e3 * run['seconds']:,.1f}" if is_solved(run) else run["outcome"]
        for run in (matrix["spargo"], matrix["splu"])
    ]
    shown = f"{ratio(matrix):.2f}" if ratio(matrix) else ""
    return [name, f"{matrix['rows']:,}", matrix["spargo"].get("took", ""), *times, shown]


def summary(results: dict[str, Any]) -> str:
    matrices = results["matrices"].values()
    ours, theirs = (sum(is_solved(each[key]) for each in matrices) for key in ("spargo", "splu"))
    text = (
        f"{results['device']}, CPU time on one core, SciPy {results['scipy']}, `--seed "
        f"{results['seed']}`. Of {len(matrices)} systems Spargo solves {ours}, and splu {theirs}."
    )
    if ratios := list(filter(None, map(ratio, matrices))):
        text += (
            f" Spargo takes {geometric_mean(ratios):.2f} times as long as splu, as a geometric "
            f"mean over the {len(ratios)} that both solve."
        )
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("output", type=Path)
    add("names", nargs="*", metavar="NAME", help="only these matrices")
    add("--folder", type=Path, default=os.environ.get("SPARGO_MATRICES"), help="holds INDEX.tsv")
    add("--seed", type=int, default=1)
    add("--limit", type=float, default=60, help="seconds, after which a system is unsolved")
    add("--page", type=Path)
    add("--measured", action="store_true", help="take the figures that the output holds already")
    options = parser.parse_intermixed_args()
    if not options.measured:
        if not options.folder or not (options.folder / "INDEX.tsv").exists():
            parser.error("SPARGO_MATRICES or --folder must name a folder that holds INDEX.tsv")
        paths = square_matrices(options.folder)
        if unknown := [name for name in options.names if name not in paths]:
            parser.error(f"unknown matrix {unknown[0]}; choose from {', '.join(paths)}")
        measure({name: paths[name] for name in options.names or paths}, options)
    results = json.loads(options.output.read_text())
    headings = ["Matrix", "Rows", "auto takes", "Spargo, ms", "splu, ms", "Ratio"]
    rows = (row(*item) for item in results["matrices"].items())
    tables = {"matrices": table(headings, rows), "summary": summary(results)}
    print(*tables.values(), sep="\n\n")
    update_page(options.page, options.output, tables)


if __name__ == "__main__":
    main()
