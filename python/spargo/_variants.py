"""Chooses among the builds that the wheel of `make wheel` holds, one for each interface of MPI.

The plain library and command link a private MPICH, so they need no other. The variants of the
library link none, and take the MPI of the process. Other installs have no variants.
"""

import ctypes
import os
import sys
from pathlib import Path

# The same in all that share its interface, such as Intel's and Cray's.
MPICH_COMM_WORLD = 0x44000000


def has_variants(prefix: Path) -> bool:
    return (prefix / "lib" / "libspargo_mpich.so").exists()


def bind_to_mpi4py(prefix: Path) -> Path | None:
    """If mpi4py is in use, makes its MPI visible to other libraries and returns the variant."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not has_variants(prefix):
        return None
    if hasattr(ctypes.CDLL(mpi.__file__, ctypes.RTLD_GLOBAL), "ompi_mpi_comm_world"):
        return prefix / "lib" / "libspargo_openmpi.so"
    if mpi.COMM_WORLD.py2f() == MPICH_COMM_WORLD:
        return prefix / "lib" / "libspargo_mpich.so"
    return None


def command(prefix: Path) -> Path:
    """Under Open MPI's launcher, each process of an MPICH program would run alone."""
    is_open_mpi = has_variants(prefix) and "OMPI_COMM_WORLD_SIZE" in os.environ
    return prefix / "bin" / ("spargo_openmpi" if is_open_mpi else "spargo")
