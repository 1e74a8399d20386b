"""A solver's parts change between its solves, or are used from inside one."""

import numpy as np
import pytest

from spargo._handles import Operator, Solver, Vector
from spargo._library import Array, Space, type_number
from support.structures import diffusion
from support.world import refused


class System:
    def __init__(self, world, context=None):
        self.world, self.a = world, diffusion(np.float64)
        self.matrix = world.matrix(self.a, context=context)
        self.x, self.b = self.matrix.create_vectors()
        self.b.fill(1)

    def solver(self, settings):
        return Solver.create(self.matrix.operator, settings)

    def check(self, solver):
        self.x.fill(0)
        solver.solve(self.b, self.x)
        residual = 1 - self.a @ self.world.gather(self.x)
        assert np.linalg.norm(residual) <= 1e-8 * np.sqrt(residual.size)


@pytest.mark.sweep(ranks=[1, 2], precond=["chebyshev", "amg", "fsai", "schwarz"])
def test_the_preconditioners_matrix_changes_its_format(world, precond):
    system = System(world)
    source = world.matrix(system.a, "format=hll")
    solver = system.solver(f"method=cg precond={precond}")
    solver.set_preconditioner_matrix(source)
    for format in ("hll", "csr", "dia"):
        source.configure(f"format={format}")
        system.check(solver)


@pytest.mark.sweep(ranks=[2], lender=["system", "source"])
def test_values_that_one_rank_has_borrowed_are_refused_on_all(world, lender):
    system = System(world)
    source = world.matrix(system.a)
    solver = system.solver("method=cg precond=chebyshev")
    solver.set_preconditioner_matrix(source)
    system.check(solver)
    matrix = source if lender == "source" else system.matrix
    if world.rank == 0:
        matrix.call("borrow")
    with refused("borrowed|lent"):
        solver.solve(system.b, system.x)
    if world.rank != 0:
        matrix.call("borrow")
    matrix.call("give_back")
    system.check(solver)


@pytest.mark.sweep(ranks=[2])
def test_a_solve_inside_a_solve_leaves_the_halo_buffers(world):
    system = System(world, world.new_context("free_halo_buffers=yes"))
    inner, rows = system.solver("method=cg precond=jacobi rtol=0.01"), system.matrix.rows

    def precondition(r, z, _):
        arrays = (Array(address, type_number(np.float64), Space.DEVICE) for address in (r, z))
        inner.solve(*(Vector.wrap(rows, array) for array in arrays))

    outer = system.solver("method=fgmres")
    outer.set_preconditioner(Operator.create(rows, rows, np.float64, precondition))
    system.check(outer)
    assert outer.report["iterations"] > 1


@pytest.mark.sweep(ranks=[1, 2])
def test_a_monitor_retunes_the_inner_solver(world):
    system = System(world)
    inner, outer = system.solver("method=gmres precond=jacobi rtol=0.1"), system.solver("")
    outer.set_preconditioner(inner.operator)
    outer.set_monitor(lambda _, iteration, __: inner.configure(f"restart={10 + iteration}"))
    system.check(outer)
    assert inner.settings["restart"] == 10 + outer.report["iterations"] > 12


@pytest.mark.sweep(levels=[0, 1])
def test_a_smoothers_work_on_the_host_is_reported(world, levels):
    system = System(world)
    solver = system.solver(f"precond=amg precond.smoother=ilu precond.fill_levels={levels}")
    system.check(solver)
    assert solver.report["setup_on_host"] == bool(levels and world.backend.name != "cpu")
