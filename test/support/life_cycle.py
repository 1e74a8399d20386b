"""A system with one of each object, and allocations that fail in turn."""

import itertools

import numpy as np
import pytest

from spargo import Error, Status
from spargo._handles import Layout, Matrix, Solver
from support.structures import tridiagonal

ANSWER = [2, 3, 3, 2]


class SmallSystem:
    """Holds one of each object, on any context."""

    def __init__(self, world, context, settings=""):
        self.context, self.layout = context, Layout.create(context, 4)
        self.matrix = Matrix.create(self.layout, self.layout, np.float64)
        world.assemble(self.matrix, tridiagonal(4))
        self.x, self.b = self.matrix.create_vectors()
        self.solver = Solver.create(self.matrix.operator, settings)
        self.expected = np.take(ANSWER, self.layout.range)

    def solve(self):
        self.b.fill(1)
        self.solver.solve(self.b, self.x)
        assert self.x.get_values().ravel() == pytest.approx(self.expected)

    def destroy(self):
        for part in (self.solver, self.x, self.b, self.matrix, self.layout, self.context):
            part.destroy()


def fail_each_allocation(world, work, first=1, stride=1, may_recover=False, failing_rank=-1):
    """Runs `work` with one rank's first allocation failing, then its second, and so on."""
    failing, held = world.rank == failing_rank % world.ranks, world.bytes_held()
    settings = world.context.settings
    for count in itertools.count(first, stride):
        world.context.configure(f"fail_allocation={count if failing else 0}")
        try:
            work()
            status = Status.SUCCESS
        except Error as error:
            status = error.status
        unspent = settings["fail_allocation"]
        world.context.configure("fail_allocation=0")
        if world.communicator.allreduce(unspent):
            assert status == Status.SUCCESS and count > first
            break
        assert world.agreed(status) == Status.OUT_OF_MEMORY or (may_recover and not status), count
        assert world.communicator.allreduce(world.bytes_held() != held) == 0, count
    SmallSystem(world, world.context).solve()
