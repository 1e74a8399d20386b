"""Times products, vector calls and solves, and writes the figures as JSON for render.py."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import petsc_solve
import problems
from figures import iteration_seconds

ROOT = Path(__file__).resolve().parents[1]
BLOCK_PROBLEM, BLOCK_FORMAT, BLOCK_COLUMNS = "fem27", "hll", 8
LARGEST_ERROR = 1e-12
LARGEST_RESIDUAL = 2e-8  # the default tolerance, with room for the rounding of the check
NOT_CONVERGED = 1

# Method, preconditioner and the most iterations.
JACOBI_CG = [("cg", "jacobi", 10000)]
SOLVES = {
    "convection7": [
        ("bicgstab", "jacobi", 10000),
        ("gmres", "jacobi", 300),
        ("bicgstab", "ilu", 10000),
    ],
    "powerlaw": [],
    "elasticity_rounded": [],
    "unstructured_shuffled": [],
}
ITERATIONS_BESIDE_PETSC, TURNS_BESIDE_PETSC = 100, 5


def run(program: str, *arguments: object, launcher: Sequence[object] = ()) -> Any:
    """Returns the JSON that a program prints. A relative path is of a built one."""
    words = [str(word) for word in (*launcher, ROOT / "build" / program, *arguments)]
    # Without this, a lone process of Open MPI starts a daemon first.
    env = ({} if launcher else {"OMPI_MCA_ess_singleton_isolated": "1"}) | dict(os.environ)
    finished = subprocess.run(words, capture_output=True, text=True, env=env, check=False)
    if finished.returncode not in (0, NOT_CONVERGED) or not finished.stdout:
        sys.exit(f"{program} failed with status {finished.returncode}\n{finished.stderr}")
    printed = json.loads(finished.stdout)
    if "matrix" in printed:  # the results are published, and the folder is this machine's
        printed["matrix"] = Path(printed["matrix"]).name
    return printed


def time_solve(
    path: Path, backend: str, solve: tuple[str, str, int], launcher: Sequence[object] = ()
) -> Any:
    options = ("--method", solve[0], "--precond", solve[1], "--max-iterations", solve[2])
    return run(
        "bin/spargo",
        *("solve", path, "--backend", backend, *options, "--repeat", 2, "--json"),
        launcher=launcher,
    )


def time_beside_petsc(path: Path, method: str) -> Any:
    """A rank on each core. The two take turns and keep their best, since CPUs are often shared."""
    ranks = len(os.sched_getaffinity(0))
    launcher = ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", ranks)
    script = (petsc_solve.__file__, path, method, ITERATIONS_BESIDE_PETSC)
    ours, theirs = [], []
    for _ in range(TURNS_BESIDE_PETSC):
        ours.append(time_solve(path, "cpu", (method, "jacobi", ITERATIONS_BESIDE_PETSC), launcher))
        theirs.append(run(sys.executable, *script, launcher=launcher))
    return min(ours, key=iteration_seconds) | {"peer": min(theirs, key=iteration_seconds)}


def time_products(path: Path, backend: str, formats: str, columns: int = 1) -> Any:
    options = ("--backend", backend, "--format", formats, "--columns", columns, "--json")
    measured = run("bin/spargo", "spmv", path, *options)
    times = (f"{result['format']} {1e3 * result['seconds']:.3f}" for result in measured["results"])
    print(f"{path.stem} x{columns}, ms:", ", ".join(times), flush=True)
    return measured


def wrong_products(results: dict[str, Any]) -> list[str]:
    """An error that is not finite arrives as null."""
    return [
        f"{name} in {result['format']}"
        for group in ("products", "columns")
        for name, measured in results[group].items()
        for result in measured["results"]
        if result["relative_error"] is None or result["relative_error"] > LARGEST_ERROR
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    problems.add_problem_options(parser)
    add = parser.add_argument
    add("--folder", type=Path, default=ROOT / "bench" / "cache", help="keeps the problems' files")
    add("--backend", default="auto")
    add("--formats", default="all", help="names joined by commas")
    add("--vector-entries", type=int, default=2**24)
    add("--petsc", action="store_true", help="time the solves on the CPU, beside PETSc")
    options = parser.parse_intermixed_args()
    if options.petsc and not petsc_solve.LIBRARY:
        parser.error(petsc_solve.MISSING)
    if options.petsc:
        options.backend = "cpu"

    paths = problems.cached(options.folder, options.names, options.scale, options.seed)

    # One program at a time: reading the next file would take bandwidth from the one being timed.
    results = {"scale": options.scale, "seed": options.seed, "products": {}, "columns": {}}
    results["solves"] = {}
    results["vectors"] = run("bench/vectors", options.vector_entries, f"backend={options.backend}")
    results["device"] = run("bin/spargo", "devices", "--backend", options.backend, "--json")
    results["device"] = results["device"]["ranks"][0]["name"]
    options.output.parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        results["products"][path.stem] = time_products(path, options.backend, options.formats)
        if path.stem == BLOCK_PROBLEM:
            block = time_products(path, options.backend, BLOCK_FORMAT, BLOCK_COLUMNS)
            results["columns"][path.stem] = block
        results["solves"][path.stem] = [
            time_beside_petsc(path, solve[0])
            if options.petsc
            else time_solve(path, options.backend, solve)
            for solve in SOLVES.get(path.stem, JACOBI_CG)
            if solve[1] == "jacobi" or not options.petsc
        ]
        options.output.write_text(json.dumps(results, indent=1) + "\n")  # survives a time limit
    if wrong := wrong_products(results):
        sys.exit(f"wrong products: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
