"""What a GPU backend holds, counted by a plugin that stands between it and the library."""

import ctypes
import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest

from support.launch import BUILD, CPU
from support.life_cycle import SmallSystem
from support.solving import METHODS

COUNTING = BUILD / "test/libcounting_plugin.so"
KINDS = ("streams", "events", "graphs", "allocations")


def counted_context(world):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "libspargo_cuda.so").symlink_to(COUNTING)
        counted = str(world.backend.plugin_folder / "libspargo_cuda.so")
        with mock.patch.dict(os.environ, SPARGO_PLUGIN_PATH=folder, SPARGO_COUNTED_PLUGIN=counted):
            return world.new_context()


def counts():
    plugin = ctypes.CDLL(str(COUNTING))
    return {kind: ctypes.c_int64.in_dll(plugin, f"live_{kind}").value for kind in KINDS}


@pytest.mark.sweep(
    ranks=[1, 2], precond=lambda backend: [] if backend == CPU else ["jacobi", "amg"]
)
def test_case_33_rounds_leak_no_stream_event_or_graph(world, precond, full):
    lasting = counted_context(world)
    at_rest, most_graphs = counts(), 0
    assert at_rest["streams"] == 1
    # Ranks that share a GPU take turns at it, which makes a round of two ranks slow.
    for number in range(1000 if full and world.ranks == 1 else len(METHODS)):
        context = counted_context(world) if number % 5 == 1 else lasting
        settings = f"method={METHODS[number % len(METHODS)]} precond={precond}"
        system = SmallSystem(world, context, settings)
        system.solver.set_up()
        once = counts()
        system.solver.set_up()
        assert counts() == once and once["events"] > 0
        system.solve()
        most_graphs = max(most_graphs, counts()["graphs"])
        del system, context
        assert counts() == at_rest
    assert (most_graphs > 0) == (world.ranks == 1)
    lasting.destroy()
    assert counts() == dict.fromkeys(KINDS, 0)
