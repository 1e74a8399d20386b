"""Times the second of two set-ups and solves by PETSc, from x0 = 0, and prints JSON.

b is the file's own, or else all ones. It calls the system's library, such as Debian's
libpetsc-real-dev, which must use the same MPI.
"""

import argparse
import ctypes
import ctypes.util
import json
import os
import struct
import sys
import time
from collections.abc import Callable
from ctypes import byref, c_double, c_int, c_void_p
from pathlib import Path
from typing import Any

LIBRARY = ctypes.util.find_library("petsc_real") or ctypes.util.find_library("petsc")
MISSING = "PETSc is not installed; on Debian or Ubuntu it is libpetsc-real-dev"
METHODS = {"cg": "cg", "bicgstab": "bcgs", "gmres": "gmres"}
NORM_2 = 1


def holds_rhs(path: Path) -> bool:
    with path.open("rb") as file:
        _, rows, _, entries = struct.unpack(">4i", file.read(16))
    return bool(path.stat().st_size > 16 + 4 * rows + 12 * entries)


def time_solves(path: Path, options: str, clock: Callable[[], float]) -> None:
    petsc = ctypes.CDLL(LIBRARY, ctypes.RTLD_GLOBAL)

    def call(name: str, *arguments: object) -> None:
        if code := getattr(petsc, name)(*arguments):
            sys.exit(f"{name} failed with code {code}")

    def norm(vector: c_void_p) -> float:
        call("VecNorm", vector, NORM_2, byref(size := c_double()))
        return size.value

    os.environ["PETSC_OPTIONS"] = options  # since -dll_append acts only at the start
    call("PetscInitializeNoArguments")
    world = c_void_p.in_dll(petsc, "PETSC_COMM_WORLD")
    viewer, matrix, x, b, residual = (c_void_p() for _ in range(5))
    call("PetscViewerBinaryOpen", world, bytes(path), 0, byref(viewer))
    call("MatCreate", world, byref(matrix))
    call("MatLoad", matrix, viewer)
    call("MatCreateVecs", matrix, byref(x), byref(b))
    call(*(("VecLoad", b, viewer) if holds_rhs(path) else ("VecSet", b, c_double(1))))

    def solve_once() -> dict[str, Any]:
        solver, iterations, start = c_void_p(), ctypes.c_int64(), clock()
        call("KSPCreate", world, byref(solver))
        call("KSPSetOperators", solver, matrix, matrix)
        call("KSPSetFromOptions", solver)
        call("KSPSetUp", solver)
        middle = clock()
        call("KSPSolve", solver, b, x)
        times = {"setup_seconds": middle - start, "solve_seconds": clock() - middle}
        call("KSPGetIterationNumber", solver, byref(iterations))
        call("KSPDestroy", byref(solver))
        return {"iterations": iterations.value, **times}

    solve_once()
    measured = solve_once()
    call("VecDuplicate", b, byref(residual))
    call("MatResidual", matrix, b, x, residual)
    measured["relative_residual"] = norm(residual) / norm(b)

    rank, version = c_int(), [ctypes.c_int64() for _ in range(4)]
    call("PetscGetVersionNumber", *map(byref, version))
    call("MPI_Comm_rank", world, byref(rank))
    if rank.value == 0:
        print(json.dumps({"name": f"PETSc {version[0].value}.{version[1].value}", **measured}))
    call("PetscFinalize")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("file", type=Path)
    add("method", choices=METHODS)
    add("iterations", type=int, help="the most")
    add("--options", default="-pc_type jacobi", help="PETSc's own, for the preconditioner")
    add("--cpu-time", action="store_true", help="in place of the wall clock")
    given = parser.parse_args()
    options = (
        f"-ksp_type {METHODS[given.method]} -ksp_rtol 1e-8 -ksp_norm_type unpreconditioned "
        f"-ksp_max_it {given.iterations} {given.options}"
    )
    time_solves(given.file, options, time.process_time if given.cpu_time else time.perf_counter)


if __name__ == "__main__":
    main()
