"""The accelerator layer's calls, on each backend. The checks are in the programs."""

import math
import signal

import pytest

from support.launch import BUILD, CHECKING, CPU, CUDA, SPARGO, Backend

PROGRAMS = BUILD / "test"


@pytest.mark.parametrize("part", ["streams", "memory", "blas", "profile"])
def test_calls(backend, part):
    result = backend.run(PROGRAMS / f"layer_{part}", f"backend={backend.setting}")
    assert (result.stdout, result.stderr) == ("passed\n", "")


def test_streams_sample(backend):
    result = backend.run(BUILD / "samples/streams", f"backend={backend.setting}")
    assert result.stdout == f"{512**2} of {512**2} entries are {512 * 204}\n"


def test_dense_blas_sample(backend):
    result = backend.run(BUILD / "samples/dense_blas", f"backend={backend.setting}")
    assert float(result.stdout.split()[-1]) < 1e-12


def test_device_per_rank_sample(backend):
    result = backend.run(BUILD / "samples/device_per_rank", f"backend={backend.setting}", ranks=2)
    assert sorted(line[:10] for line in result.stdout.splitlines()) == ["rank 0 on ", "rank 1 on "]


@pytest.fixture
def consumer():
    """The variables that attach an NVTX consumer, which prints what it sees."""
    if not (CUDA.plugin_folder / "libspargo_cuda.so").exists():
        pytest.skip("NVTX comes with the CUDA plugin, which was not built")
    return {"NVTX_INJECTION64_PATH": str(PROGRAMS / "libnvtx_consumer.so"), "OMP_NUM_THREADS": "3"}


def test_a_consumer_sees_ranges_and_thread_names(consumer):
    lines = CPU.run(PROGRAMS / "layer_profile", "backend=cpu", env=consumer).stdout.splitlines()
    threads = {name: number for _, number, name in (line.split(" ", 2) for line in lines[:4])}
    assert set(threads) == {"main", "worker 0", "worker 1", "worker 2"}
    assert threads["main"] == threads["worker 0"]
    assert len(set(threads.values())) == 3
    ranges = ["push outer", "push inner", "pop", "push other thread", "pop", "pop"]
    assert lines[4:] == [*ranges, "passed"]


@pytest.mark.parametrize("backend", [CPU, CUDA], ids=lambda backend: backend.name)
def test_a_consumer_sees_the_phases_of_a_solve(backend, consumer):
    command = [SPARGO, "solve", "--problem", "poisson3d:8", "--backend", backend.setting]
    lines = backend.run(*command, env=consumer).stdout.splitlines()
    pushed = [line.removeprefix("push ") for line in lines if line.startswith("push ")]
    assert {"assemble", "set-up", "solve", "product"} <= set(pushed)
    assert lines.count("pop") == len(pushed)


@pytest.mark.parametrize(
    ("mistake", "ending", "words"),
    [
        ("host_read", signal.SIGSEGV, "touched device memory"),
        ("mpi", signal.SIGSEGV, "touched device memory"),
        ("freed", signal.SIGABRT, "outside any allocation"),
        ("overrun", signal.SIGABRT, "past the end of an allocation of 8"),
        ("kernel_on_freed", signal.SIGABRT, "was given unallocated device memory"),
    ],
)
def test_checking_plugin_stops_a_bad_access(mistake, ending, words, tmp_path):
    result = CHECKING.run(PROGRAMS / "misuse", mistake, status=-ending, cwd=tmp_path)
    assert words in result.stderr


def test_checking_plugin_poisons_memory_and_holds_work_back():
    def seen(mistake):
        return float(CHECKING.run(PROGRAMS / "misuse", mistake).stdout)

    assert math.isnan(seen("uninitialized"))
    assert math.isnan(seen("no_event"))
    assert seen("no_wait") == 0


def test_solves_on_streams_and_devices(backend):
    result = backend.run(PROGRAMS / "device_solves", f"backend={backend.setting}", ranks=2)
    assert result.stdout == "passed\n" * 2


@pytest.mark.gpu
def test_beside_the_callers_own_cuda():
    assert CUDA.run(PROGRAMS / "beside_cuda").stdout == "passed\n"


def test_thousands_of_contexts_each_hold_a_matrix(backend, full):
    """The checking plugin searches its allocations one by one, so it gets fewer."""
    count = {"checking": 100, "cpu": 2000 if full else 1100}.get(backend.name, 2000)
    result = backend.run(
        PROGRAMS / "many_contexts", f"backend={backend.setting} threads=1", count, timeout=300
    )
    assert result.stdout == "passed\n"


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("program", "ranks"), [("layer_memory", None), ("layer_streams", None), ("device_solves", 2)]
)
def test_a_gpu_with_no_memory_pools(program, ranks):
    poolless = Backend("poolless", "cuda", PROGRAMS / "poolless")
    result = poolless.run(PROGRAMS / program, "backend=cuda", ranks=ranks, timeout=120)
    assert result.stdout == "passed\n" * (ranks or 1)
