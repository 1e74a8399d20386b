"""Times the ten lowest modes of the bracket beside other eigensolvers, writes the figures as JSON
after each, and prints their table.

On `gpu` the peer is CuPy's LOBPCG, by the wall clock. On `cpu` the peers are SciPy's and SLEPc's,
on one core by CPU time, and the eigenvalues are checked against those of SciPy's eigsh.
With --page the table also fills that page's region, as in render.py. It is totals.
"""

import argparse
import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse.linalg

import applications
import petsc_file
import slepc_modes
import spargo
from measure import ROOT, run
from one_core import BOOMERAMG
from public import ONE_CORE
from render import table, update_page
from worker import Lost, Worker

SYSTEM, BLOCK_SIZE, MODES, RTOL = "bracket", 3, 10, 1e-8
TRIAL_ITERATIONS, LARGEST_DIFFERENCE = 10, 1e-9
MULTIGRID, JACOBI = "Spargo's multigrid", "Jacobi"
# The fastest that were found. The block has as many guard vectors as Spargo's.
SLEPC = (
    f"-eps_type lobpcg -eps_lobpcg_blocksize 13 -eps_tol {RTOL} -eps_max_it 1000 "
    f"-matload_block_size {BLOCK_SIZE} -st_ksp_type preonly -st_pc_type hypre"
)
SWEEPS = {"relax_type_down": "SOR/Jacobi", "relax_type_up": "backward-SOR/Jacobi", "no_CF": 1}

Measured = dict[str, Any]


class Bracket:
    """The system and its hints, in the memory where they are timed."""

    def __init__(self, path: Path, place: str) -> None:
        self.on_gpu = place == "gpu"
        self.peer, arrays, sparse = (
            ("CuPy", "cupy", "cupyx.scipy.sparse")
            if self.on_gpu
            else ("SciPy", "numpy", "scipy.sparse")
        )
        self.xp, self.linalg = import_module(arrays), import_module(f"{sparse}.linalg")
        a, b = petsc_file.read_system(path)
        self.a, self.b = import_module(sparse).csr_matrix(a), self.xp.asarray(b)
        self.points = self.xp.asarray(scipy.io.mmread(path.with_suffix(".coordinates.mtx")))
        self.diagonal = self.xp.asarray(a.diagonal()[:, None])
        self.matrix = spargo.Matrix(self.a, format="csr", block_size=BLOCK_SIZE)

    def clock(self) -> float:
        if not self.on_gpu:
            return time.process_time()
        self.xp.cuda.Device().synchronize()
        return time.perf_counter()

    def timed(self, call: Callable[[], Any]) -> tuple[float, Any]:
        """Spargo's matrix starts in CSR, as in real_meshes.py."""
        self.matrix.configure(format="csr")
        start = self.clock()
        self.matrix.configure(format="auto")
        result = call()
        return self.clock() - start, result

    def checked(self, values: Any, x: Any) -> Measured:
        norm = partial(self.xp.linalg.norm, axis=0)
        residuals = norm(self.a @ x - x * values) / (abs(values) * norm(x))
        return {"values": sorted(values.tolist()), "relative_residual": float(residuals.max())}


def time_spargo(path: Path, place: str, turns: int) -> Measured:
    """The best turn, after one that warms up."""
    system = Bracket(path, place)
    start = system.xp.zeros(len(system.b))  # which only says where the vectors go

    def solve() -> None:
        spargo.Solver(system.matrix, coordinates=system.points).solve(system.b)

    def search() -> tuple[Any, Measured]:
        eigensolver = spargo.Eigensolver(system.matrix, coordinates=system.points)
        return eigensolver.solve(MODES, start), eigensolver.report

    solves = [system.timed(solve)[0] for _ in range(turns + 1)]
    searches = [system.timed(search) for _ in range(turns + 1)]
    seconds, (pairs, report) = min(searches[1:], key=lambda each: each[0])
    times = {"seconds": seconds, "one_solve_seconds": min(solves[1:])}
    return {"name": "Spargo", "rows": len(system.b), **report, **times, **system.checked(*pairs)}


def time_lobpcg(path: Path, place: str, precond: str, atol: float, limit: float) -> Measured:
    """It has no clock, so a trial says how many iterations fit within the limit."""
    warnings.simplefilter("ignore", UserWarning)  # of a tolerance that was not reached
    system = Bracket(path, place)
    start = system.xp.asarray(np.random.default_rng(1).standard_normal((len(system.b), MODES)))

    def preconditioner() -> Callable[[Any], Any]:
        if precond == JACOBI:
            return lambda r: r.reshape(len(r), -1) / system.diagonal
        solver = spargo.Solver(system.matrix, coordinates=system.points, precond="amg")
        solver.set_up()
        return solver.preconditioner.matmat

    def search(apply: Callable[[Any], Any], most: int) -> tuple[Any, Any, int]:
        calls = 0

        def counted(r: Any) -> Any:
            nonlocal calls
            calls += 1
            return apply(r)

        m = system.linalg.LinearOperator(system.a.shape, counted, matmat=counted, dtype=float)
        options = {"M": m, "tol": atol, "maxiter": most, "largest": False}
        values, x = system.linalg.lobpcg(system.a, start.copy(), **options)
        return values, x, calls

    trial = partial(search, preconditioner(), TRIAL_ITERATIONS)
    trial()
    before = system.clock()
    iterations = trial()[2]
    most = int(limit * iterations / (system.clock() - before))
    seconds, (values, x, iterations) = system.timed(lambda: search(preconditioner(), most))
    measured = {"name": f"{system.peer}'s `lobpcg`", "precond": precond, "seconds": seconds}
    measured |= {"iterations": iterations, "was_cut_off": iterations >= most}
    return measured | system.checked(values, x)


def time_slepc(path: Path, turns: int) -> Measured:
    runs = []
    for aggressive_levels in [0, 1] * turns:
        chosen = BOOMERAMG | SWEEPS | {"agg_nl": aggressive_levels}
        words = " ".join(f"-st_pc_hypre_boomeramg_{key} {value}" for key, value in chosen.items())
        each = run(sys.executable, slepc_modes.__file__, path, MODES, f"--options={SLEPC} {words}")
        if len(each["values"]) < MODES:
            sys.exit(f"SLEPc did not find the modes: {each}")
        runs.append(each | {"aggressive_levels": aggressive_levels})
    best: Measured = min(runs, key=lambda each: each["seconds"])
    return best | {"name": f"{best['name']}'s LOBPCG", "precond": "hypre's BoomerAMG"}


def time_eigsh(path: Path) -> Measured:
    system = Bracket(path, "cpu")
    search = partial(scipy.sparse.linalg.eigsh, system.a, MODES, sigma=0, v0=system.b + 1)
    seconds, pairs = system.timed(search)
    measured = {"name": "SciPy's `eigsh`", "precond": "SuperLU's inverse", "seconds": seconds}
    return measured | system.checked(*pairs)


def measurements(worker: Worker, path: Path, options: argparse.Namespace) -> Iterator[Measured]:
    yield (ours := worker.call(time_spargo, path, options.place, options.turns))
    if options.place == "cpu":
        yield (exact := worker.call(time_eigsh, path))
        if difference(ours, exact) > LARGEST_DIFFERENCE:
            sys.exit(f"the eigenvalues differ from SciPy's by {difference(ours, exact):.0e}")
        yield time_slepc(path, options.turns)
    # lobpcg takes one absolute tolerance, so it gets the widest of Spargo's.
    atol = RTOL * ours["values"][-1]
    for precond in MULTIGRID, JACOBI:
        try:
            yield worker.call(time_lobpcg, path, options.place, precond, atol, options.limit)
        except Lost:  # it raises if its basis becomes dependent
            print(f"lobpcg failed with {precond}", file=sys.stderr)


def measure(options: argparse.Namespace) -> None:
    (path,) = applications.cached(options.folder, [SYSTEM], options.coarser, 1)
    if options.place == "cpu":
        os.environ.update(ONE_CORE)
    device = run("bin/spargo", "devices", "--json")["ranks"][0]["name"]
    results = {"coarser": options.coarser, "device": device, "searches": []}
    with closing(Worker()) as worker:
        for measured in measurements(worker, path, options):
            print(measured, file=sys.stderr)
            results["searches"].append(measured)
            options.output.write_text(json.dumps(results, indent=1) + "\n")


def difference(ours: Measured, theirs: Measured) -> float:
    return float(abs(np.array(theirs["values"]) / ours["values"] - 1).max())


def totals_table(results: Measured) -> str:
    ours = results["searches"][0]
    headings = ["Eigensolver", "Preconditioner", "Iterations", "ms", "Ratio", "Residual"]
    rows = (
        [
            *(each["name"], each["precond"]),
            f"{each.get('iterations', '')}{', cut off' if each.get('was_cut_off') else ''}",
            *(f"{1e3 * each['seconds']:,.0f}", f"{each['seconds'] / ours['seconds']:.1f}"),
            f"{each['relative_residual']:.0e}",
            "" if each is ours else f"{difference(ours, each):.0e}",
        ]
        for each in results["searches"]
    )
    return (
        f"{table([*headings, 'Values differ by'], rows)}\n\n"
        f"On {results['device']}, with {ours['rows']:,} rows, one set-up plus solve takes "
        f"{1e3 * ours['one_solve_seconds']:,.1f} ms. Spargo's modes take "
        f"{ours['seconds'] / ours['one_solve_seconds']:.1f} times that."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("output", type=Path)
    add("place", choices=["gpu", "cpu"], help="gpu needs CuPy, and cpu SLEPc")
    add("--coarser", type=int, default=0, help="each step divides the size by 8")
    add("--turns", type=int, default=3, help="of which Spargo and SLEPc keep their best")
    add("--limit", type=float, default=20, help="roughly, the most seconds for each lobpcg")
    add("--folder", type=Path, default=ROOT / "bench" / "cache", help="keeps the system's files")
    add("--page", type=Path)
    add("--measured", action="store_true", help="take the figures that the output holds already")
    options = parser.parse_args()
    if not options.measured:
        if options.place == "cpu" and not slepc_modes.LIBRARY:
            parser.error(slepc_modes.MISSING)
        measure(options)
    totals = totals_table(json.loads(options.output.read_text()))
    print(totals)
    update_page(options.page, options.output, {"totals": totals})


if __name__ == "__main__":
    main()
