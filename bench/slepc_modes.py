"""Times the second of two searches for the lowest modes by SLEPc, by CPU time, and prints JSON.

It calls the system's library, such as Debian's libslepc-real-dev.
"""

import argparse
import ctypes
import ctypes.util
import json
import os
import sys
import time
from ctypes import byref, c_double, c_int64, c_void_p
from pathlib import Path
from typing import Any

LIBRARY = ctypes.util.find_library("slepc_real") or ctypes.util.find_library("slepc")
MISSING = "SLEPc is not installed; on Debian or Ubuntu it is libslepc-real-dev"
RELATIVE_ERROR = 1


def time_searches(path: Path, count: int, options: str) -> None:
    slepc = ctypes.CDLL(LIBRARY, ctypes.RTLD_GLOBAL)

    def call(name: str, *arguments: object) -> None:
        if code := getattr(slepc, name)(*arguments):
            sys.exit(f"{name} failed with code {code}")

    def get(name: str, kind: Any, *arguments: object) -> Any:
        call(name, *arguments, byref(result := kind()))
        return result

    os.environ["PETSC_OPTIONS"] = options
    call("SlepcInitializeNoArguments")
    world = c_void_p.in_dll(slepc, "PETSC_COMM_WORLD")
    matrix = get("MatCreate", c_void_p, world)
    call("MatLoad", matrix, get("PetscViewerBinaryOpen", c_void_p, world, bytes(path), 0))

    for _ in range(2):
        start = time.process_time()
        solver = get("EPSCreate", c_void_p, world)
        call("EPSSetOperators", solver, matrix, None)
        call("EPSSetFromOptions", solver)
        call("EPSSolve", solver)
        seconds = time.process_time() - start

    values, residuals = [], []
    for pair in range(min(count, get("EPSGetConverged", c_int64, solver).value)):
        call("EPSGetEigenvalue", solver, pair, byref(value := c_double()), None)
        values.append(value.value)
        residuals.append(get("EPSComputeError", c_double, solver, pair, RELATIVE_ERROR).value)
    version = [c_int64() for _ in range(4)]
    call("SlepcGetVersionNumber", *map(byref, version))
    measured = {
        "name": f"SLEPc {version[0].value}.{version[1].value}",
        "iterations": get("EPSGetIterationNumber", c_int64, solver).value,
        "seconds": seconds,
        "values": values,
        "relative_residual": max(residuals, default=None),
    }
    print(json.dumps(measured))
    call("SlepcFinalize")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("--options", default="", help="SLEPc's and PETSc's own")
    given = parser.parse_args()
    options = f"-eps_hermitian -eps_smallest_real -eps_nev {given.count} {given.options}"
    time_searches(given.file, given.count, options)


if __name__ == "__main__":
    main()
