"""Contexts on two threads, and MPI's thread levels. The checks are in the program."""

import pytest

from support.launch import BUILD


def check(backend, mode, ranks, folder):
    words = [BUILD / "test/two_threads", f"backend={backend.setting} threads=2", mode]
    assert backend.run(*words, ranks=ranks, cwd=folder).stdout == "passed\n" * (ranks or 1)


def test_serial_contexts_solve_at_once_and_beside_waits_for_the_device(backend, tmp_path):
    check(backend, "serial", None, tmp_path)


@pytest.mark.parametrize("ranks", [1, 2])
def test_contexts_on_communicators_solve_at_once(backend, ranks, tmp_path):
    check(backend, "multiple", ranks, tmp_path)


@pytest.mark.parametrize("level", ["single", "funneled", "serialized"])
def test_a_lower_thread_level_allows_its_uses_and_refuses_the_rest(backend, level, tmp_path):
    check(backend, level, 2, tmp_path)
