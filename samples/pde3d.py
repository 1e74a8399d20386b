"""Solves -laplace(u) = f on the unit cube, with u = 0 on its faces, and compares with the exact
solution. Each rank assembles its own rows.

    mpirun -n 2 python3 pde3d.py [SIDE [SETTINGS]]
"""

import sys

import numpy as np
import scipy.sparse
from mpi4py import MPI

import spargo

comm = MPI.COMM_WORLD
side = int(sys.argv[1]) if len(sys.argv) > 1 else 32
pairs = (pair.split("=") for text in sys.argv[2:] for pair in text.split())
context = spargo.Context(comm, **{key.replace(".", "_"): value for key, value in pairs})

size, h = side**3, 1 / (side + 1)
rows = np.array_split(np.arange(size), comm.size)[comm.rank]
strides = side ** np.arange(3)
points = rows[:, None] // strides % side

# A row's entries: itself, and along each axis the neighbours that are inside the cube.
columns = rows[:, None] + np.r_[0, -strides, strides]
inside = np.c_[np.ones(rows.size, bool), points > 0, points < side - 1]
values = np.broadcast_to(np.r_[6, [-1] * 6] / h**2, columns.shape)
offsets = np.r_[0, inside.sum(axis=1).cumsum()]
a = scipy.sparse.csr_array((values[inside], columns[inside], offsets), (rows.size, size))

# u = p(x) p(y) p(z) with p(t) = t (1 - t), for which the 7-point stencil is exact.
t = (points + 1) * h
p = t * (1 - t)
f = 2 * (p * np.roll(p, 1, axis=1)).sum(axis=1)

solver = spargo.Solver(a, context=context, method="cg")
x = solver.solve(f)
error = comm.allreduce(abs(x - p.prod(axis=1)).max(initial=0), MPI.MAX)
if comm.rank == 0:
    print(f"{solver.report['iterations']} iterations, largest error {error:.3g}")
