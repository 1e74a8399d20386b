"""Which backend, device and cores each rank gets."""

import json
import os

import pytest

from spargo import Status
from support.launch import BUILD, CHECKING, CPU, CUDA

BAD_INPUT, DEVICE_FAILURE = Status.BAD_INPUT, Status.DEVICE_FAILURE
ON_GPUS = pytest.mark.parametrize("backend", [CHECKING, CUDA], ids=lambda backend: backend.name)


def place(backend, ranks, settings="", env=None, **variables):
    """Each rank's report. A keyword gives a variable its value on each rank, or None."""
    assignments = [
        f"{rank}:{name}={value}"
        for name, values in variables.items()
        for rank, value in enumerate(values)
        if value is not None
    ]
    result = backend.run(BUILD / "test/placement", settings, *assignments, ranks=ranks, env=env)
    return [json.loads(line) for line in result.stdout.splitlines()]


def column(reports, key):
    return [report[key] for report in reports]


def refusal(reports, status):
    assert column(reports, "status") == [status] * len(reports)
    (message,) = set(column(reports, "error"))
    return message


def test_case_11_devices_go_by_rank_on_the_host():
    reports = place(CHECKING, 4, PLACEMENT_HOST="ABAB", SPARGO_CHECKING_FIRST_UUID=[0, 2, 0, 2])
    assert column(reports, "host") == list("ABAB")
    assert column(reports, "device") == list("0011")
    assert column(reports, "shared_with") == [""] * 4


def test_case_11_more_ranks_than_devices_go_round():
    reports = place(CHECKING, 6, env={"SPARGO_CHECKING_DEVICES": "4"})
    assert column(reports, "device") == list("012301")
    assert column(reports, "shared_with") == ["4", "5", "", "", "0", "1"]


def test_disjoint_contexts_spread_over_the_host():
    reports = place(CHECKING, 4, env={"SPARGO_CHECKING_DEVICES": "4"}, PLACEMENT_GROUP="aabb")
    assert column(reports, "rank") == list("0101")
    assert column(reports, "device") == list("0123")


@pytest.mark.parametrize(("groups", "devices"), [("abab", "0110"), ("abba", "0101")])
def test_the_ranks_of_a_subcommunicator_take_different_devices(groups, devices):
    reports = place(CHECKING, 4, PLACEMENT_GROUP=groups)
    assert column(reports, "device") == list(devices)
    assert column(reports, "shared_with") == [""] * 4


@pytest.mark.parametrize(
    ("variable", "sizes"),
    [
        ("FLUX_TASK_LOCAL_ID", {"FLUX_JOB_SIZE": "88", "FLUX_JOB_NNODES": "44"}),
        ("JSM_NAMESPACE_LOCAL_RANK", {"JSM_NAMESPACE_LOCAL_SIZE": "22"}),
    ],
    ids=["flux", "jsrun"],
)
def test_a_launcher_inside_slurm_overrides_what_it_inherits(variable, sizes, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    inherited = {"SLURM_LOCALID": "00", "SLURM_STEP_TASKS_PER_NODE": "11"}
    variables = {"OMPI_COMM_WORLD_LOCAL_RANK": ["", ""], variable: "10", **sizes, **inherited}
    reports = place(CHECKING, 2, PLACEMENT_GROUP="ab", **variables)
    assert column(reports, "device") == list("10")
    assert column(reports, "threads") == column(place(CHECKING, 2), "threads")


def test_case_12_sharing_goes_by_uuid_when_a_scheduler_shows_one_device():
    one = {"SPARGO_CHECKING_DEVICES": "1"}
    reports = place(CHECKING, 4, env=one, SPARGO_CHECKING_FIRST_UUID=[0, 1, 0, 0])
    assert column(reports, "device") == list("0000")
    assert column(reports, "shared_with") == ["2,3", "", "0,3", "0,2"]


def test_a_device_can_be_chosen_on_each_rank():
    reports = place(CHECKING, 2, SPARGO_OPTIONS=["device=1", "device=0"])
    assert column(reports, "device") == list("10")
    reports = place(CHECKING, 2, SPARGO_OPTIONS=[None, "device=2"])
    assert "no device 2: the cuda backend has 2" in refusal(reports, BAD_INPUT)


@ON_GPUS
def test_case_10_ranks_with_and_without_a_gpu_are_refused(backend):
    message = refusal(place(backend, 2, CUDA_VISIBLE_DEVICES=[None, ""]), BAD_INPUT)
    assert "rank 0 has cuda" in message
    assert "rank 1 has cpu (found no GPU" in message


def test_case_10_ranks_with_different_settings_are_refused():
    reports = place(CPU, 2, "backend=cpu", SPARGO_OPTIONS=["method=cg", "method=gmres"])
    assert "is cg on rank 0 and gmres on rank 1" in refusal(reports, BAD_INPUT)


@pytest.mark.parametrize("missing", ["device", "driver or device", "plugin"])
def test_case_13_with_no_gpu_auto_takes_the_cpu_and_cuda_fails(missing, tmp_path):
    folder = {"device": CHECKING.plugin_folder, "plugin": tmp_path}.get(missing, CUDA.plugin_folder)
    env = {"CUDA_VISIBLE_DEVICES": "", "SPARGO_PLUGIN_PATH": str(folder)}
    (report,) = place(CPU, None, env=env)
    built = (folder / "libspargo_cuda.so").exists()
    assert (report["backend"], report["error"]) == ("cpu", "")
    assert ("found no GPU: " if built else str(folder)) in report["backend_reason"]
    reports = place(CPU, 2, "backend=cuda", env=env)
    assert report["backend_reason"] in refusal(reports, DEVICE_FAILURE)


def test_a_plugin_of_another_release_is_refused(tmp_path):
    (tmp_path / "libspargo_cuda.so").symlink_to(BUILD / "test/libold_plugin.so")
    reports = place(CPU, None, "backend=cuda", env={"SPARGO_PLUGIN_PATH": str(tmp_path)})
    assert "(version 0.0.0) was not built with this library" in refusal(reports, DEVICE_FAILURE)


def test_ranks_share_the_cores_of_their_host(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def threads(ranks, settings="", **options):
        reports = place(CPU, ranks, f"backend=cpu {settings}", **options)
        return [int(count) for count in column(reports, "threads")]

    (alone,) = threads(None)
    assert 1 <= alone <= len(os.sched_getaffinity(0))
    assert threads(2) == threads(2, PLACEMENT_GROUP="ab") == [max(alone // 2, 1)] * 2
    assert threads(2, PLACEMENT_HOST="AB") == [alone] * 2
    assert threads(2, env={"OMP_NUM_THREADS": "5"}) == [5, 5]
    assert threads(2, "threads=3", env={"OMP_NUM_THREADS": "5"}) == [3, 3]


def test_case_35_contexts_before_during_and_after_mpi(backend):
    result = backend.run(BUILD / "test/context_life", f"backend={backend.setting}", ranks=2)
    assert result.stdout == "passed\n" * 2
