"""curl curl E + conductivity E = J, with an unknown on each edge of a square grid.

python3 eddy_currents.py [SIDE]
"""

import sys

import numpy as np
import scipy.sparse as sp

import spargo

side = int(sys.argv[1]) if len(sys.argv) > 1 else 64
points, cells = sp.eye_array(side + 1), sp.eye_array(side)
step = sp.eye_array(side, side + 1, k=1) - sp.eye_array(side, side + 1)
gradient = sp.vstack([sp.kron(points, step), sp.kron(step, points)])  # edges by nodes
curl = sp.hstack([-sp.kron(step, cells), sp.kron(cells, step)])  # cells by edges
coordinates = np.indices((side + 1, side + 1)).reshape(2, -1)[::-1].T / side

middles = abs(gradient) @ coordinates / 2
conductivity = np.where(((middles - 0.5) ** 2).sum(axis=1) < 0.1, 100, 0.1)
a = side**2 * curl.T @ curl + sp.diags_array(conductivity)
exact = np.sin(5 * middles[:, 0]) * middles[:, 1]

solver = spargo.Solver(a, gradient=gradient, coordinates=coordinates, precond="maxwell")
x = solver.solve(a @ exact)
print(f"{solver.report['iterations']} iterations, largest error {abs(x - exact).max():.1e}")
