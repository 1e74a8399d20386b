"""Keeps one mpirun alive for many tests, since starting MPI and CUDA costs more than most do."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from multiprocessing.connection import Connection, wait
from pathlib import Path

from support.launch import CUDA, ROOT, start

TIME_LIMIT = 60
GRACE = 3  # for the other ranks to answer, once one has failed
FINDING = re.compile(r"^========= (?!COMPUTE-SANITIZER|\w+ SUMMARY: 0)\S", re.MULTILINE)

# Every rank of every team imports the same modules, and frees and allocates the same arrays.
THRIFT = {
    "PYTHONDONTWRITEBYTECODE": "",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


def cores_for(backend, ranks):
    """A rank that waits yields its core, and gets it back soon only if a peer is what takes it. So
    each pytest process keeps its ranks to its own cores. A lone rank's threads may race on all."""
    cores = sorted(os.sched_getaffinity(0))
    if ranks == 1 or backend == CUDA:
        return cores
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    return cores[worker % min(workers, len(cores)) :: workers]


class Team:
    """Starts when first needed, and again after a test that crashed or hung it."""

    def __init__(self, backend, size, wrapper=()):
        self.backend, self.size, self.wrapper = backend, size, wrapper
        # Processes take turns on a GPU, so there a test is slowed by those that run beside it.
        self.time_limit = TIME_LIMIT * (5 if wrapper or backend == CUDA else 1)
        self.process = None

    def start(self):
        self.folder = tempfile.TemporaryDirectory(prefix="team", ignore_cleanup_errors=True)
        address, log = (Path(self.folder.name, name) for name in ("socket", "log"))
        search = [str(ROOT / "python"), str(ROOT / "test"), os.environ.get("PYTHONPATH", "")]
        env = self.backend.env | THRIFT | {"PYTHONPATH": os.pathsep.join(filter(None, search))}
        command = [*self.wrapper, sys.executable, "-u", "-m", "support.member", address]
        self.members = {}
        with socket.socket(socket.AF_UNIX) as listener, log.open("w") as output:
            listener.bind(str(address))
            listener.listen()
            self.process = start(
                command, self.size, self.folder.name, env, stdout=output, stderr=output
            )
            self.log = log.open(errors="replace")
            deadline = time.monotonic() + TIME_LIMIT
            while len(self.members) < self.size:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the ranks did not start\n{self.stop()}")
                if wait([listener], 0.1):
                    member = Connection(listener.accept()[0].detach())
                    self.members[member] = member.recv()

    def stop(self, patience=0):
        """Returns the output that is still unread."""
        for member in self.members:
            member.close()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.terminate()  # not a kill, so that mpirun ends its ranks
            self.process.wait()
        self.process = None
        with self.log, self.folder:
            return self.log.read()[-20000:]

    def finish(self):
        """Returns the fault, if the ranks or what they run under end badly."""
        if not (process := self.process):
            return None
        output = self.stop(TIME_LIMIT)
        return (
            f"the ranks exited with {process.returncode}\n{output}" if process.returncode else None
        )

    def collect(self, members):
        """Returns each rank's fault or None, and whether the team can go on."""
        faults, healthy = {}, True
        deadline = time.monotonic() + self.time_limit
        while members and (ready := wait(members, deadline - time.monotonic())):
            for member in ready:
                members.remove(member)
                try:
                    fault, recoverable = member.recv()
                except (EOFError, ConnectionError):
                    fault, recoverable = "crashed", False
                faults[self.members[member]] = fault
                healthy &= recoverable
                if fault:
                    deadline = min(deadline, time.monotonic() + GRACE)
        silent = {self.members[member]: "did not finish in time" for member in members}
        return faults | silent, healthy and not silent

    def run(self, test, arguments):
        """Returns the fault, if the test fails on any of its ranks."""
        if not self.process:
            self.start()
        ranks = arguments["world"].ranks
        members = [member for member, rank in self.members.items() if rank < ranks]
        cores = cores_for(self.backend, ranks)
        for member in members:
            member.send((test.__module__, test.__name__, arguments, cores, self.time_limit))
        faults, healthy = self.collect(members)
        output = self.log.read() if healthy else self.stop()
        print(output, end="")
        if FINDING.search(output):
            return "compute-sanitizer has a finding; see the output"
        ranks_of = {}
        for rank, fault in faults.items():
            ranks_of.setdefault(fault, []).append(rank)
        return "\n".join(f"ranks {sorted(ranks_of[fault])}: {fault}" for fault in ranks_of if fault)
