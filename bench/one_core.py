"""Times Spargo beside PETSc on one core, by CPU time, writes the figures as JSON, and prints their
tables: set-up plus solve beside hypre's BoomerAMG, and an iteration of Jacobi-CG.

With --page the tables also fill that page's regions, as in render.py: totals and iterations.
"""

import argparse
import itertools
import json
import os
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

import applications
import petsc_file
import petsc_solve
import problems
import solves
import spargo
from figures import iteration_seconds
from measure import ITERATIONS_BESIDE_PETSC, LARGEST_RESIDUAL, ROOT, run
from public import ONE_CORE
from render import table, update_page
from worker import Worker

# The steps of --coarser that leave 100,000 to 350,000 rows, and the methods that PETSc tries.
SYSTEMS = {
    "heat": (1, ["cg"]),
    "heat_p2": (1, ["cg"]),
    "pressure": (2, ["cg"]),
    "reservoir": (2, ["cg"]),
    "transport": (1, ["bicgstab", "gmres"]),
}
JACOBI_PROBLEM, JACOBI_SCALE = "unstructured", 0.05
BOOMERAMG = {"coarsen_type": "HMIS", "interp_type": "ext+i", "P_max": 4}
MOST_ITERATIONS = 1000


def time_spargo(path: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The second of two runs, from CSR, as `spargo solve --repeat 2` has it by the wall clock."""
    a, b = petsc_file.read_system(path)
    matrix = spargo.Matrix(a, format="csr")

    def solve_once() -> dict[str, Any]:
        matrix.configure(format="csr")
        start = time.process_time()
        matrix.configure(format="auto")
        solver = spargo.Solver(matrix, **settings)
        solver.set_up()
        middle = time.process_time()
        try:
            x = solver.solve(b)
        except spargo.NotConverged as error:
            x = error.x
        times = {"setup_seconds": middle - start, "solve_seconds": time.process_time() - middle}
        residual = float(np.linalg.norm(b - a @ x) / np.linalg.norm(b))
        chosen = {key: solver.report[key] for key in ("method", "precond", "iterations")}
        return {"rows": len(b), **chosen, **times, "relative_residual": residual}

    solve_once()
    return solve_once()


def time_petsc(path: Path, method: str, most_iterations: int, *flags: str) -> Any:
    words = (path, method, most_iterations, "--cpu-time", *flags)
    return run(sys.executable, petsc_solve.__file__, *words)


def time_boomeramg(path: Path, method: str, aggressive_levels: int) -> Any:
    chosen = BOOMERAMG | {"agg_nl": aggressive_levels}
    options = " ".join(f"-pc_hypre_boomeramg_{key} {value}" for key, value in chosen.items())
    measured = time_petsc(path, method, MOST_ITERATIONS, f"--options=-pc_type hypre {options}")
    return measured | {"method": method, "aggressive_levels": aggressive_levels}


def fastest_solution(path: Path, runs: list[Any]) -> Any:
    right = [each for each in runs if each["relative_residual"] <= LARGEST_RESIDUAL]
    if not right:
        sys.exit(f"{path.stem} was not solved: {runs[0]}")
    return min(right, key=solves.total_seconds)


def time_system(worker: Worker, path: Path, turns: int) -> Any:
    """The two take turns and keep their best, since others may share the caches and the memory."""
    ours, theirs = [], []
    choices = list(itertools.product(SYSTEMS[path.stem][1], (0, 1)))
    for _ in range(turns):
        ours.append(worker.call(time_spargo, path, {}))
        theirs += [time_boomeramg(path, *choice) for choice in choices]
    return fastest_solution(path, ours) | {"peer": fastest_solution(path, theirs)}


def time_jacobi(worker: Worker, path: Path, turns: int) -> Any:
    settings = {"method": "cg", "precond": "jacobi", "max_iterations": ITERATIONS_BESIDE_PETSC}
    ours, theirs = [], []
    for _ in range(turns):
        ours.append(worker.call(time_spargo, path, settings))
        theirs.append(time_petsc(path, "cg", ITERATIONS_BESIDE_PETSC))
    return min(ours, key=iteration_seconds) | {"peer": min(theirs, key=iteration_seconds)}


def measure(options: argparse.Namespace) -> None:
    results: dict[str, Any] = {"coarser": options.coarser, "seed": options.seed}
    results |= {"solves": {}, "iterations": {}}
    os.environ.update(ONE_CORE)
    results["device"] = run("bin/spargo", "devices", "--json")["ranks"][0]["name"]
    with closing(Worker()) as worker:
        for name in options.names:
            if name in SYSTEMS:
                coarser = SYSTEMS[name][0] + options.coarser
                (path,) = applications.cached(options.folder, [name], coarser, options.seed)
                results["solves"][name] = time_system(worker, path, options.turns)
            else:
                scale = JACOBI_SCALE / 8**options.coarser
                (path,) = problems.cached(options.folder, [name], scale, options.seed)
                results["iterations"][name] = time_jacobi(worker, path, options.turns)
            options.output.write_text(json.dumps(results, indent=1) + "\n")


def totals_table(results: dict[str, Any]) -> str:
    measured, peers = results["solves"], {}
    for name, each in measured.items():
        peer = each["peer"]
        setup, solve = 1e3 * peer["setup_seconds"], 1e3 * peer["solve_seconds"]
        peers[name] = f"{setup:.0f} + {solve:.0f} ({peer['iterations']})", setup + solve
    pairs = solves.beside(measured, peers)
    headings = ["System", "Rows", *solves.TIME_HEADINGS, "hypre, ms (iterations)", "Ratio"]
    rows = (
        [name, f"{each['rows']:,}", *solves.time_cells(each), *solves.peer_cells(pairs[name])]
        for name, each in measured.items()
    )
    lead = solves.mean_lead(pairs, f"hypre under {peer['name']}")
    return f"{table(headings, rows)}\n\nOn one core of {results['device']}, that is {lead}."


def iterations_table(measured: solves.Solves) -> str:
    rows = []
    for name, each in measured.items():
        ours, theirs = 1e3 * iteration_seconds(each), 1e3 * iteration_seconds(each["peer"])
        times = f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}"
        rows.append([name, f"{each['rows']:,}", *times])
    return table(["Problem", "Rows", "A Jacobi-CG iteration, ms", "PETSc's, ms", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add, names = parser.add_argument, [*SYSTEMS, JACOBI_PROBLEM]
    add("output", type=Path)
    add("names", nargs="*", default=names, metavar="NAME")
    add("--coarser", type=int, default=0, help="each step divides the sizes by 8")
    add("--seed", type=int, default=1)
    add("--turns", type=int, default=3, help="of which each solver keeps its best")
    add("--folder", type=Path, default=ROOT / "bench" / "cache", help="keeps the systems' files")
    add("--page", type=Path)
    add("--measured", action="store_true", help="take the figures that the output holds already")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"unknown problem {sorted(unknown)}; choose from {names}")
    if not options.measured:
        if not petsc_solve.LIBRARY:
            parser.error(petsc_solve.MISSING)
        measure(options)
    results, tables = json.loads(options.output.read_text()), {}
    if results["solves"]:
        tables["totals"] = totals_table(results)
    if results["iterations"]:
        tables["iterations"] = iterations_table(results["iterations"])
    print(*tables.values(), sep="\n\n")
    update_page(options.page, options.output, tables)


if __name__ == "__main__":
    main()
