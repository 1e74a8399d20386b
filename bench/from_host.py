"""Times whole calls from the data that callers hold, writes the figures as JSON, and prints their
tables: `spargo.solve` from CuPy's and SciPy's arrays, and PETSc's KSPSolve through the adapter.

With --page the tables also fill that page's regions, as in render.py. They are python and petsc.
"""

import argparse
import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import applications
import petsc_file
import petsc_solve
import solves
import spargo
from measure import LARGEST_RESIDUAL, ROOT, run
from render import table, update_page

SYSTEM, REPEATS, MOST_ITERATIONS = "heat", 5, 1000
PETSC_OPTIONS = {
    "spargo": f"-dll_append {ROOT}/build/lib/libspargo_petsc.so -ksp_type spargo",
    "gamg": "-pc_type gamg",
}


def time_python(path: Path) -> dict[str, float]:
    cupy, sparse = map(importlib.import_module, ("cupy", "cupyx.scipy.sparse"))
    a, b = petsc_file.read_system(path)

    def seconds_for(call: Callable[[], Any]) -> float:
        times = []
        for _ in range(REPEATS + 1):
            start = time.perf_counter()
            x = call()
            cupy.cuda.Device().synchronize()
            times.append(time.perf_counter() - start)
        if np.linalg.norm(b - a @ cupy.asnumpy(x)) > LARGEST_RESIDUAL * np.linalg.norm(b):
            raise SystemExit(f"{SYSTEM} was not solved")
        return median(times[1:])

    on_device = sparse.csr_matrix(a), cupy.asarray(b)
    own = solves.total_seconds(run("bin/spargo", "solve", path, "--repeat", 2, "--json"))
    return {
        "Set-up plus solve alone": own,
        "`spargo.solve` from CuPy": seconds_for(lambda: spargo.solve(*on_device)),
        "`spargo.solve` from SciPy": seconds_for(lambda: spargo.solve(a, b)),
    }


def time_petsc(path: Path, ranks: int, name: str) -> Any:
    launcher = (
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "--bind-to",
        "none",
        "-n",
        ranks,
    )
    words = (path, "cg", MOST_ITERATIONS, f"--options={PETSC_OPTIONS[name]}")
    measured = run(sys.executable, petsc_solve.__file__, *words, launcher=launcher)
    if measured["relative_residual"] > LARGEST_RESIDUAL:
        raise SystemExit(f"{name} did not solve {SYSTEM} on {ranks} ranks")
    return measured


def python_table(times: dict[str, float]) -> str:
    own = next(iter(times.values()))
    rows = (
        [name, f"{1e3 * each:.1f}", f"{1e3 * (each - own):.1f}"] for name, each in times.items()
    )
    return table(["Call", "ms", "More, ms"], rows)


def petsc_table(measured: dict[str, dict[str, Any]]) -> str:
    rows = []
    for ranks, pair in measured.items():
        ours, theirs = (solves.total_seconds(pair[name]) for name in PETSC_OPTIONS)
        cells = (
            f"{1e3 * solves.total_seconds(pair[name]):,.0f} ({pair[name]['iterations']})"
            for name in PETSC_OPTIONS
        )
        rows.append([ranks, *cells, f"{theirs / ours:.0f}"])
    return table(["Ranks", "`-ksp_type spargo`, ms", "CG with gamg, ms", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("output", type=Path, help="of which what is not measured again stays")
    add("--python", action="store_true", help="needs a GPU and CuPy")
    add("--petsc", nargs="*", default=[], choices=PETSC_OPTIONS, help="needs `make petsc`")
    add("--ranks", type=int, nargs="+", default=[1, 8], help="for PETSc")
    add("--coarser", type=int, default=0)
    add("--folder", type=Path, default=ROOT / "bench" / "cache", help="keeps the system's files")
    add("--page", type=Path)
    options = parser.parse_args()
    results = json.loads(options.output.read_text()) if options.output.exists() else {}
    if options.python or options.petsc:
        (path,) = applications.cached(options.folder, [SYSTEM], options.coarser, 1)
    if options.python:
        results["python"] = time_python(path)
    for ranks in options.ranks:
        for name in options.petsc:
            measured = time_petsc(path, ranks, name)
            results.setdefault("petsc", {}).setdefault(str(ranks), {})[name] = measured
    options.output.write_text(json.dumps(results, indent=1) + "\n")
    pairs = {ranks: pair for ranks, pair in results.get("petsc", {}).items() if len(pair) > 1}
    tables = {"python": python_table(results["python"])} if "python" in results else {}
    tables |= {"petsc": petsc_table(pairs)} if pairs else {}
    print(*tables.values(), sep="\n\n")
    update_page(options.page, options.output, tables)


if __name__ == "__main__":
    main()
