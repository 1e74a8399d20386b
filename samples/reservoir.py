"""One Newton step of oil and water flow through a rock, from the Jacobian in 2 x 2 blocks.

python3 reservoir.py [SIDE]
"""

import sys

import numpy as np
import scipy.sparse as sp

import spargo

side = int(sys.argv[1]) if len(sys.argv) > 1 else 64
line, step = sp.eye_array(side), sp.eye_array(side - 1, side) - sp.eye_array(side - 1, side, k=1)
drop = sp.vstack([sp.kron(line, step), sp.kron(step, line)], "csr")  # across each face
upstream = drop.maximum(0)  # the flow runs from cell 0 to the last
transmissibility = 10 ** np.random.default_rng(0).uniform(-1, 1, drop.shape[0])
diffusion = drop.T @ sp.diags_array(transmissibility) @ drop
transport = drop.T @ sp.diags_array(transmissibility) @ upstream + sp.eye_array(side**2) / 10
producer = sp.diags_array(np.r_[np.zeros(side**2 - 1), 1.0])

# A cell's rows balance its oil and its water. Its unknowns are the pressure and the saturation.
a = sp.kron(diffusion + producer, [[0.3, 0], [0.7, 0]]) + sp.kron(transport, [[0, -1], [0, 1]])
b = np.zeros(a.shape[0])
b[1] = 1  # water is injected into cell 0

solver = spargo.Solver(a, block_size=2, precond="cpr")
x = solver.solve(b)
print(f"{solver.report['iterations']} iterations, pressure at the producer {x[-2]:.6f}")
