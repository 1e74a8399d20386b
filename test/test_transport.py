"""When MPI is given device memory. The checking plugin faults if that happens unasked."""

import pytest

from support.launch import BUILD, CHECKING, preloading
from support.transport import OUTCOMES, OVER_TCP, REACHABLE, check_outcome

MOCKED = preloading("aware_mpi")


def test_case_15_a_plain_mpi_gets_no_device_memory(backend):
    pattern = "direct: .*on the host" if backend.name == "cpu" else "host staging: .*CUDA support"
    check_outcome(backend, "auto", pattern, {"OMPI_MCA_opal_cuda_support": "0"})


@pytest.mark.parametrize("backend", [CHECKING], ids=["checking"])
@pytest.mark.parametrize(
    ("mode", "setting", "pattern"),
    [
        *OUTCOMES,
        ("lossy", "auto", "host staging: .*did not arrive"),
        ("lossy", "direct", "halo_transport=direct does not work"),
    ],
)
def test_case_15_with_an_mpi_that_claims_support(backend, mode, setting, pattern):
    env = {"SPARGO_MOCK_MPI": mode} | (REACHABLE if mode == "lossy" else {})
    check_outcome(backend, setting, pattern, env | OVER_TCP, MOCKED, ranks=3)


@pytest.mark.parametrize("backend", [CHECKING], ids=["checking"])
@pytest.mark.parametrize(
    ("setting", "pattern"),
    [("auto", "host staging: .*smcuda"), ("direct", "halo_transport=direct would crash: .*smcuda")],
)
def test_plain_shared_memory_gets_no_device_pointer(backend, setting, pattern):
    check_outcome(backend, setting, pattern, {"SPARGO_MOCK_MPI": "on"}, MOCKED)


@pytest.mark.parametrize("backend", [CHECKING], ids=["checking"])
@pytest.mark.parametrize(
    ("version", "mode", "setting", "pattern"),
    [
        ("Open MPI v5.0.3", "on", "auto", "direct: .*arrived intact"),
        ("Open MPI v5.0.3", "denied", "direct", "halo_transport=direct would crash: .*this run"),
        ("MPICH Version: 4.2", "on", "auto", "direct: .*arrived intact"),
        ("MPICH Version: 4.2", "denied", "auto", "host staging: .*this run"),
        ("MPI VERSION : CRAY MPICH version 8.1", "on", "auto", "direct: .*arrived intact"),
        ("MPI VERSION : CRAY MPICH version 8.1", "off", "direct", "halo_transport=.*MPICH_GPU"),
    ],
)
def test_other_mpis_are_taken_at_their_word(backend, version, mode, setting, pattern):
    env = {"SPARGO_MOCK_MPI": mode, "SPARGO_MOCK_MPI_VERSION": version}
    env["MPICH_GPU_SUPPORT_ENABLED"] = str(int(mode == "on"))
    check_outcome(backend, setting, pattern, env, MOCKED)


@pytest.mark.parametrize("ranks", [1, 2])
def test_agreements_stay_out_of_iterations_and_of_products_on_one_rank(backend, ranks):
    settings = f"backend={backend.setting} pool_ranks=no"
    result = backend.run(BUILD / "test/reductions", settings, ranks=ranks)
    assert result.stdout == "passed\n" * ranks
