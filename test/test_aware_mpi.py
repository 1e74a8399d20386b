"""Halos through a real CUDA-aware Open MPI 4, whose folder SPARGO_AWARE_MPI names."""

import os
from pathlib import Path

import pytest

from support.launch import CHECKING, CUDA
from support.transport import OUTCOMES, OVER_TCP, check_outcome

__test__ = bool(os.environ.get("SPARGO_AWARE_MPI"))


def launched_by_it(support, carriers):
    folder = Path(os.environ["SPARGO_AWARE_MPI"]).resolve()
    assert (folder / "bin" / "mpirun").exists()
    paths = {
        name: os.pathsep.join(filter(None, [str(folder / part), os.environ.get(name)]))
        for name, part in (("PATH", "bin"), ("LD_LIBRARY_PATH", "lib"))
    }
    return paths | {
        "OMPI_MCA_plm_rsh_agent": "sh",
        "OMPI_MCA_opal_cuda_support": str(int(support == "on")),
        "OMPI_MCA_btl": carriers,
    }


# With no driver this MPI switches its support off again, so "on" needs a GPU.
@pytest.mark.parametrize(
    ("backend", "support", "setting", "pattern"),
    [
        pytest.param(backend, *outcome, id="-".join([backend.name, *outcome[:2]]))
        for backend in (CHECKING, CUDA)
        for outcome in OUTCOMES
        if backend == CUDA or outcome[0] == "off"
    ],
)
def test_case_15_with_a_real_aware_mpi(backend, support, setting, pattern):
    check_outcome(backend, setting, pattern, launched_by_it(support, "self,vader,smcuda"))


@pytest.mark.gpu
def test_plain_shared_memory_is_staged():
    check_outcome(CUDA, "auto", "host staging: .*smcuda", launched_by_it("on", "self,vader"))


@pytest.mark.gpu
def test_device_memory_passes_over_tcp():
    check_outcome(CUDA, "auto", "direct: ", launched_by_it("on", "") | OVER_TCP, ranks=3)
