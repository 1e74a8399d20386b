"""Runs across two hosts, made of namespaces. `make test-hosts` runs this, and `make test` not."""

import json

import numpy as np
import pytest
import scipy.io

from support.elliptic import poisson
from support.launch import CHECKING, CPU, ROOT, SPARGO, unshare

NAMESPACES = unshare("--net", "--uts", "--mount-proc", "--pid", "--fork", "--kill-child")
IN_TURN, IN_PAIRS = "node", "ppr:2:node"
each_backend = pytest.mark.parametrize("backend", [CPU, CHECKING], ids=lambda backend: backend.name)


def across_hosts(backend, ranks, mapping, words, folder, status=0):
    """The command's results, and the bytes that crossed the link each way."""
    launcher = [*NAMESPACES, ROOT / "test/support/two_hosts.sh", "-n", ranks, "--map-by", mapping]
    command = [SPARGO, *words.split(), "--backend", backend.setting, "--json"]
    finished = backend.run(*launcher, *command, cwd=folder, status=status)
    (link,) = json.loads((folder / "link.json").read_text())
    crossed = np.array([link["stats64"][way]["bytes"] for way in ("rx", "tx")])
    return json.loads(finished.stdout), crossed


@pytest.mark.parametrize(
    ("mapping", "hosts", "devices", "sharers"),
    [
        (IN_TURN, "ewew", [0, 0, 1, 1], [[]] * 4),
        (IN_PAIRS, "eeww", [0, 1, 0, 1], [[]] * 4),
        (IN_TURN, "ewewew", [0, 0, 1, 1, 0, 0], [[4], [5], [], [], [0], [1]]),
    ],
)
def test_case_11_devices_go_by_rank_on_the_host(mapping, hosts, devices, sharers, tmp_path):
    ranks = across_hosts(CHECKING, len(hosts), mapping, "devices", tmp_path)[0]["ranks"]
    assert [rank["host"] for rank in ranks] == [{"e": "east", "w": "west"}[key] for key in hosts]
    assert [rank["device"] for rank in ranks] == devices
    assert [rank["shared_with"] for rank in ranks] == sharers


@each_backend
@pytest.mark.parametrize(("mapping", "cuts"), [(IN_PAIRS, 1), (IN_TURN, 3)])
def test_halos_cross_the_link(backend, mapping, cuts, tmp_path):
    """Each iteration sends a plane of the grid each way, wherever neighbours' hosts differ."""

    def traffic(iterations):
        # Going back to a better x would cost only the shorter run one more product.
        words = "solve --problem poisson3d:40 --method cg --precond none --set on_failure=last"
        words += f" --max-iterations {iterations}"
        results, crossed = across_hosts(backend, 4, mapping, words, tmp_path, 1)
        assert results["iterations"] == iterations
        return crossed

    planes = (traffic(50) - traffic(10)) / 40 / (8 * 40**2)
    assert (cuts <= planes).all() and (planes < 1.25 * cuts).all(), planes


@each_backend
def test_a_file_is_read_solved_and_written(backend, tmp_path):
    a = poisson(16, 16, 16)
    scipy.io.mmwrite(tmp_path / "a.mtx", a)
    results, _ = across_hosts(
        backend, 4, IN_TURN, "solve a.mtx --precond amg --output x.mtx", tmp_path
    )
    x = scipy.io.mmread(tmp_path / "x.mtx").ravel()
    assert results["converged"] and np.linalg.norm(1 - a @ x) <= 1e-8 * np.sqrt(x.size)
