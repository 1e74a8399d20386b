"""The accelerator layer's calls, on each backend. The checks are in the programs."""

import math
import signal

import pytest

from support.launch import BUILD, CHECKING

PROGRAMS = BUILD / "test"


@pytest.mark.parametrize("part", ["streams", "memory", "blas"])
def test_calls(backend, part):
    result = backend.run(PROGRAMS / f"layer_{part}", f"backend={backend.setting}")
    assert (result.stdout, result.stderr) == ("passed\n", "")


@pytest.mark.parametrize(
    ("mistake", "ending", "words"),
    [
        ("host_read", signal.SIGSEGV, "touched device memory"),
        ("mpi", signal.SIGSEGV, "touched device memory"),
        ("freed", signal.SIGABRT, "outside any allocation"),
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
