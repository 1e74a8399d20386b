"""Stokes flow in a cavity with a moving lid, on a staggered grid.

python3 stokes.py [SIDE]
"""

import sys

import numpy as np
import scipy.sparse as sp

import spargo

side = int(sys.argv[1]) if len(sys.argv) > 1 else 64
cells = sp.eye_array(side)
difference = sp.eye_array(side, side - 1) - sp.eye_array(side, side - 1, k=-1)
walls = sp.diags_array(np.r_[2.0, np.zeros(side - 2), 2.0])  # half a cell away
along, across = difference.T @ difference, difference @ difference.T + walls

viscous = sp.block_diag([sp.kronsum(along, across), sp.kronsum(across, along)])
divergence = sp.hstack([sp.kron(cells, difference), sp.kron(difference, cells)])
a = sp.block_array([[viscous, divergence.T], [divergence, None]])
b = np.zeros(a.shape[0])
b[: side - 1] = 2  # the lid drags the row of faces beside it

fields = np.repeat([0, 1], [viscous.shape[0], side**2])  # velocities, then pressures
solver = spargo.Solver(a, fields=fields, precond="schur")
x = solver.solve(b)
leak = abs(divergence @ x[fields == 0]).max()
print(f"{solver.report['iterations']} iterations, largest divergence {leak:.1e}")
