"""Two species that diffuse along a line and turn into one another, with a part for each.

python3 species.py
"""

import numpy as np
import scipy.sparse as sp

import spargo

size = 2000
diffusion = size**2 * sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(size, size))
reaction = sp.kron([[5, -1], [-5, 1]], sp.eye_array(size))
a = sp.block_diag([diffusion, 1e-9 * diffusion]) + reaction  # the second hardly moves
exact = np.tile(np.sin(np.linspace(0, np.pi, size)), 2)

precond = {"kind": "split", "field0": "amg", "field1": "jacobi"}
solver = spargo.Solver(a, fields=np.repeat([0, 1], size), precond=precond)
x = solver.solve(a @ exact)
print(f"{solver.report['iterations']} iterations, largest error {abs(x - exact).max():.1e}")
