"""`spargo devices` and `--profile`."""

import json
import subprocess

import pytest

from support.launch import CHECKING, CPU, CUDA, SPARGO


def test_devices_lists_each_rank(backend):
    command = [SPARGO, "devices", "--backend", backend.setting, "--device", 0, "--json"]
    rows = json.loads(backend.run(*command, ranks=2).stdout)["ranks"]
    assert [(row["rank"], row["device"]) for row in rows] == [(0, 0), (1, 0)]
    assert [row["shared_with"] for row in rows] == ([[], []] if backend is CPU else [[1], [0]])
    assert [row["solves_on"] for row in rows] == ([0, 1] if backend is CPU else [0, 0])
    for row in rows:
        assert row["backend"] == backend.setting
        assert row["warp_size"] == (1 if backend is CPU else 32)
        assert 0 < row["free_bytes"] <= row["total_bytes"]
        peak = 2 * row["memory_clock_khz"] * 1e3 * row["memory_bus_bits"] / 8 / 1e9
        assert row["peak_bandwidth_gb_s"] == pytest.approx(peak)


def test_devices_prints_a_table():
    output = CHECKING.run(SPARGO, "devices", ranks=3).stdout
    heading, *rows = (line.split() for line in output.splitlines()[-4:])
    assert (heading[0], heading[3], heading[-1]) == ("rank", "device", "shared_with")
    assert [(row[0], row[3]) for row in rows] == [("0", "0"), ("1", "1"), ("2", "0")]
    assert (rows[0][-1], rows[2][-1]) == ("2", "0")


def measure(backend):
    result = backend.run(SPARGO, "devices", "--backend", backend.setting, "--measure", "--json")
    (row,) = json.loads(result.stdout)["ranks"]
    return row


def test_measure_on_the_cpu_has_no_peak():
    row = measure(CPU)
    assert 0.01 < row["copy_gb_s"] < 5000
    assert "share_of_peak" not in row


@pytest.mark.gpu
def test_measure_on_a_gpu_is_near_its_peak():
    row = measure(CUDA)
    assert row["share_of_peak"] == pytest.approx(row["copy_gb_s"] / row["peak_bandwidth_gb_s"])
    assert 0.2 < row["share_of_peak"] < 1  # other tests may be using the GPU
    assert row["uuid"] in subprocess.getoutput("nvidia-smi -L")
    if row["name"] == "NVIDIA H100 80GB HBM3":
        assert round(row["peak_bandwidth_gb_s"]) == 3352


SOLVE = [SPARGO, "solve", "--problem", "poisson3d:12", "--method", "cg", "--json"]


def test_profile_gives_each_phase_over_the_ranks():
    assert "profile" not in json.loads(CHECKING.run(*SOLVE).stdout)
    result = json.loads(CHECKING.run(*SOLVE, "--profile", ranks=2).stdout)
    phases = {row["phase"]: row for row in result["profile"]}
    assert phases["solve"]["calls"] == 1
    assert phases["product"]["calls"] >= result["iterations"]
    assert 0 < phases["product"]["least_gb_s"] <= phases["product"]["most_gb_s"]
    assert 0 < phases["product"]["least_seconds"] <= phases["solve"]["most_seconds"]
