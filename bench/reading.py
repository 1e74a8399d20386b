"""Times reading and assembling Matrix Market files on the CPU, beside scipy.io.mmread."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

from measure import ROOT, run
from render import table

ENTRIES = (10**6, 3 * 10**6, 10**7)
ENTRIES_IN_A_ROW, TURNS = 10, 5


def write_matrix(path: Path, entries: int) -> None:
    """Random entries by columns, as most public files have them, so that assembly must sort."""
    rng, rows = np.random.default_rng(1), entries // ENTRIES_IN_A_ROW
    places = rng.integers(rows, size=(2, entries))
    scipy.io.mmwrite(path, sp.coo_array((rng.random(entries), places), (rows, rows)).tocsc())


def peak_megabytes(arguments: list[str]) -> float:
    """GNU time starts the command afresh, so this process's own size is not counted."""
    command = ["time", "--format=%M", str(ROOT / "build" / "bin" / "spargo"), *arguments]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    return int(finished.stderr.split()[-1]) * 1024 / 1e6


def measure(path: Path, entries: int) -> list[str]:
    write_matrix(path, entries)
    arguments = ["solve", str(path), "--backend", "cpu", "--format", "csr", "--json"]
    arguments += ["--method", "cg", "--precond", "none", "--max-iterations", "0"]
    ours, theirs = [], []
    for _ in range(TURNS):
        ours.append(run("bin/spargo", *arguments)["load_seconds"])
        start = time.perf_counter()
        scipy.io.mmread(path, spmatrix=False)
        theirs.append(time.perf_counter() - start)
    seconds, scipy_seconds = statistics.median(ours), statistics.median(theirs)
    times = [f"{value:.2f}" for value in (seconds, scipy_seconds, seconds / scipy_seconds)]
    return [f"{entries:,}", *times, f"{peak_megabytes(arguments):.0f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(Path(folder, "matrix.mtx"), entries) for entries in ENTRIES]
    print(f"{len(os.sched_getaffinity(0))} cores, SciPy {scipy.__version__}\n")
    print(table(["Entries", "Read and assemble, s", "mmread, s", "Ratio", "Peak, MB"], rows))


if __name__ == "__main__":
    main()
