"""Times PETSc on b = 1, x0 = 0, and prints JSON. Arguments: FILE METHOD ITERATIONS.

It calls the system's library, such as Debian's libpetsc-real-dev, which must use the same MPI.
"""

import ctypes
import ctypes.util
import json
import sys
import time
from ctypes import byref, c_double, c_int, c_void_p

LIBRARY = ctypes.util.find_library("petsc_real") or ctypes.util.find_library("petsc")
METHODS = {"cg": "cg", "bicgstab": "bcgs", "gmres": "gmres"}


def main(path: str, method: str, most_iterations: str) -> None:
    petsc = ctypes.CDLL(LIBRARY, ctypes.RTLD_GLOBAL)

    def call(name: str, *arguments: object) -> None:
        if code := getattr(petsc, name)(*arguments):
            sys.exit(f"{name} failed with code {code}")

    call("PetscInitializeNoArguments")
    options = (
        f"-ksp_type {METHODS[method]} -pc_type jacobi -ksp_rtol 1e-8 "
        f"-ksp_norm_type unpreconditioned -ksp_max_it {most_iterations}"
    )
    call("PetscOptionsInsertString", None, options.encode())
    world = c_void_p.in_dll(petsc, "PETSC_COMM_WORLD")
    viewer, matrix, x, b, solver = (c_void_p() for _ in range(5))
    call("PetscViewerBinaryOpen", world, path.encode(), 0, byref(viewer))
    call("MatCreate", world, byref(matrix))
    call("MatLoad", matrix, viewer)
    call("MatCreateVecs", matrix, byref(x), byref(b))
    call("VecSet", b, c_double(1))
    call("KSPCreate", world, byref(solver))
    call("KSPSetOperators", solver, matrix, matrix)
    call("KSPSetFromOptions", solver)
    call("KSPSolve", solver, b, x)  # sets up, and warms up
    start = time.perf_counter()
    call("KSPSolve", solver, b, x)
    seconds = time.perf_counter() - start

    iterations, rank, version = ctypes.c_int64(), c_int(), [ctypes.c_int64() for _ in range(4)]
    call("KSPGetIterationNumber", solver, byref(iterations))
    call("PetscGetVersionNumber", *map(byref, version))
    call("MPI_Comm_rank", world, byref(rank))
    if rank.value == 0:
        name = f"PETSc {version[0].value}.{version[1].value}"
        print(json.dumps({"name": name, "iterations": iterations.value, "solve_seconds": seconds}))
    call("PetscFinalize")


if __name__ == "__main__":
    main(*sys.argv[1:])
