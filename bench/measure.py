"""Times products and vector calls on one rank, and writes the figures as JSON for render.py."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import problems

ROOT = Path(__file__).resolve().parents[1]
BLOCK_PROBLEM, BLOCK_FORMAT, BLOCK_COLUMNS = "fem27", "hll", 8
LARGEST_ERROR = 1e-12


def run(program: str, *arguments: object) -> Any:
    """Returns the JSON that a built program prints."""
    words = [str(word) for word in (ROOT / "build" / program, *arguments)]
    # Without this, a lone process of Open MPI starts a daemon first.
    env = {"OMPI_MCA_ess_singleton_isolated": "1"} | dict(os.environ)
    finished = subprocess.run(words, stdout=subprocess.PIPE, env=env, check=False)
    if finished.returncode:
        sys.exit(f"{program} failed with status {finished.returncode}")
    return json.loads(finished.stdout)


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
    options = parser.parse_intermixed_args()

    folder = options.folder / f"scale-{options.scale:g}-seed-{options.seed}"
    paths = [folder / f"{name}.petsc" for name in options.names]
    problems.generate([path for path in paths if not path.exists()], options.scale, options.seed)

    # One program at a time: reading the next file would take bandwidth from the one being timed.
    results = {"scale": options.scale, "seed": options.seed, "products": {}, "columns": {}}
    results["vectors"] = run("bench/vectors", options.vector_entries, f"backend={options.backend}")
    results["device"] = run("bin/spargo", "devices", "--backend", options.backend, "--json")
    results["device"] = results["device"]["ranks"][0]["name"]
    options.output.parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        results["products"][path.stem] = time_products(path, options.backend, options.formats)
        if path.stem == BLOCK_PROBLEM:
            block = time_products(path, options.backend, BLOCK_FORMAT, BLOCK_COLUMNS)
            results["columns"][path.stem] = block
        options.output.write_text(json.dumps(results, indent=1) + "\n")  # survives a time limit
    if wrong := wrong_products(results):
        sys.exit(f"wrong products: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
