"""The machinery of the sweeps: were it broken, they would pass with nothing checked."""

import itertools
import os
import time

import pytest

from support.launch import CHECKING, CPU, CUDA
from support.sweep import InTurn, Place, pairwise_cover, share_between_hosts, sweep_cases
from support.team import Team


@pytest.mark.parametrize("sizes", [(3,), (4, 2), (4, 14, 4, 10), (2, 1, 3, 2, 5)])
def test_a_cover_is_small_and_holds_every_pair(sizes):
    cover = pairwise_cover(sizes)
    assert cover == pairwise_cover(sizes)
    assert len(cover) <= 1.3 * max(sizes) * sorted((1, *sizes))[-2]
    for i, j in itertools.combinations(range(len(sizes)), 2):
        assert len({(case[i], case[j]) for case in cover}) == sizes[i] * sizes[j]


def test_counts_of_ranks_take_turns_only_in_a_short_sweep_on_the_host():
    def cases(backend, whole=False, most_ranks=4):
        swept = sweep_cases(backend, {"ranks": [1, (2, 3)], "letter": "ab"}, whole, most_ranks)
        return " ".join(f"{case.values[0].ranks}{case.values[1]}" for case in swept)

    assert (cases(CPU), cases(CHECKING)) == ("1a 1b 2a 3b", "1a 1b 3a 2b")
    assert cases(CPU, whole=True) == cases(CUDA) == "1a 1b 2a 2b 3a 3b"
    assert (cases(CPU, most_ranks=2), cases(CPU, most_ranks=1)) == ("1a 1b 2a 2b", "1a 1b")


def test_values_in_turn_are_all_taken_by_a_whole_sweep_and_on_a_gpu():
    def cases(backend, whole=False):
        swept = sweep_cases(backend, {"ranks": [1, 2], "letter": InTurn("abc")}, whole, 4)
        return " ".join(f"{case.values[0].ranks}{case.values[1]}" for case in swept)

    assert (cases(CPU), cases(CHECKING)) == ("1a 2b", "1b 2c")
    assert cases(CPU, whole=True) == cases(CUDA) == "1a 1b 1c 2a 2b 2c"


def test_the_hosts_share_only_a_long_sweep_and_lose_no_case():
    def shared(count, names=("cpu", "checking", "cuda")):
        by_backend = {name: list(range(count)) for name in names}
        share_between_hosts(by_backend)
        return list(by_backend.values())

    assert shared(6) == [[0, 3, 5], [1, 2, 4], [*range(6)]]
    assert shared(5) == [[*range(5)]] * 3 and shared(6, ["cpu"]) == [[*range(6)]]


def misbehave(world, how):
    if world.rank == 1:
        assert how != "fails"
        if how == "leaks":
            world.leaked = world.layout(3)
        if how == "crashes":
            os._exit(3)
        if how == "hangs":
            time.sleep(60)
    elif how == "leaks":
        world.layout(3)


def test_a_fault_on_one_rank_is_reported_and_the_team_goes_on():
    team = Team(CPU, 2)
    for how, expected in (
        ("fails", "ranks [1]: Traceback"),
        ("leaks", "memory outlived"),
        ("hangs", "ranks [1]: did not finish"),
        ("crashes", "crashed"),
    ):
        team.time_limit = 2 if how == "hangs" else 60
        assert expected in team.run(misbehave, {"world": Place(CPU, 2), "how": how})
    assert not team.run(misbehave, {"world": Place(CPU, 2), "how": "passes"})
    assert not team.finish()


def test_a_checker_that_ends_with_an_error_is_reported():
    team = Team(CPU, 1, ["sh", "-c", '"$@"; echo found something; exit 9', "checker"])
    assert not team.run(misbehave, {"world": Place(CPU, 1), "how": "passes"})
    fault = team.finish()
    assert "exited with 9" in fault and "found something" in fault


@pytest.mark.parametrize(
    ("line", "fails"), [("COMPUTE-SANITIZER", False), ("Error: Race reported between", True)]
)
def test_a_sanitizers_finding_fails_the_test_at_hand(line, fails):
    team = Team(CPU, 1, ["sh", "-c", f'echo "========= {line}"; exec "$@"', "checker"])
    assert bool(team.run(misbehave, {"world": Place(CPU, 1), "how": "passes"})) == fails
    assert not team.finish()
