"""One rank of a Team: runs the tests that it is sent."""

import contextlib
import faulthandler
import functools
import gc
import importlib
import os
import sys
import traceback
from multiprocessing.connection import Client

import pytest
from mpi4py import MPI

# NCCL lets ranks share a GPU if it takes them to be on different hosts. They talk over loopback.
NCCL_ON_ONE_GPU = {
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
    "NCCL_NET_PLUGIN": "none",
    "NCCL_RAS_ENABLE": "0",
}
CHECKERS = ("assembling", "coupled", "life_cycle", "products", "public", "solving", "world")


@functools.cache
def load(module):
    """Modules last, so the collections that follow the tests need not search them."""
    loaded = importlib.import_module(module)
    gc.collect()
    gc.freeze()
    return loaded


def move_to(cores):
    if os.sched_getaffinity(0) != set(cores):
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)


class Member:
    """Serves from inside pytest, whose import hook makes failed assertions show their values."""

    def __init__(self, address):
        everyone = MPI.COMM_WORLD
        os.environ.update(NCCL_ON_ONE_GPU, NCCL_HOSTID=f"rank{everyone.rank}")
        self.communicators = {
            size: everyone.Split(0 if everyone.rank < size else MPI.UNDEFINED)
            for size in range(1, everyone.size + 1)
        }
        self.worlds = {}
        self.connection = Client(address)
        self.connection.send(everyone.rank)

    def run(self, module, name, arguments):
        from support.world import World

        test, place = getattr(load(module), name), arguments["world"]
        if place not in self.worlds:
            self.worlds[place] = World(place.backend, self.communicators[place.ranks])
        world = self.worlds[place]
        held = world.bytes_held()
        test(**arguments | {"world": world})
        world.context.synchronize()
        if world.bytes_held() != held:
            gc.collect()
        assert world.bytes_held() == held, "backend or host memory outlived its objects"

    def answer(self, *job):
        """The fault or None, and whether this process is fit for more tests."""
        try:
            self.run(*job)
        except (Exception, pytest.fail.Exception) as error:
            return traceback.format_exc(), isinstance(error, AssertionError | pytest.fail.Exception)
        return None, True

    def pytest_collection(self):
        pytest.register_assert_rewrite(*(f"support.{name}" for name in CHECKERS))
        while True:
            try:
                *job, cores, time_limit = self.connection.recv()
            except EOFError:
                self.worlds.clear()
                return True
            move_to(cores)
            faulthandler.dump_traceback_later(time_limit * 0.9)  # shows where a hang is
            fault, recoverable = self.answer(*job)
            faulthandler.cancel_dump_traceback_later()
            if fault:
                gc.collect()
            self.connection.send((fault, recoverable))

    def pytest_runtestloop(self):
        return True


if __name__ == "__main__":
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["--noconftest", "--capture=no", "-qq", "-p", "no:cacheprovider", "-p", "no:warnings"]
    status = pytest.main(options, [Member(sys.argv[1])])
    sys.exit(status != pytest.ExitCode.NO_TESTS_COLLECTED)
