"""PyTorch's gradients through a solve. The tests skip where it is missing."""

import sys

import numpy as np
import pytest

import spargo
from support.elliptic import convection
from support.launch import ROOT, WITH_PACKAGE, run
from support.structures import canonical
from support.world import random_values


@pytest.mark.filterwarnings("ignore:Sparse .*(beta state|invariant)")
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("scalar", [np.float64, np.complex128])
def test_gradcheck_passes(device, scalar):
    torch = pytest.importorskip("torch")
    a = canonical(convection(2, 2)).astype(scalar)
    a.data += random_values(a.nnz, scalar) / 4
    offsets, columns, values, b = (
        torch.tensor(each, device=device)
        for each in (a.indptr, a.indices, a.data, random_values((4, 2), scalar))
    )
    inputs = values.requires_grad_(), b.requires_grad_()
    context = spargo.Context(backend=device)
    indices = torch.tensor(np.array(a.tocoo().coords, np.int64), device=device)
    layouts = [lambda values: values.new_zeros(a.shape).index_put(tuple(indices), values)]
    if scalar is np.float64:  # PyTorch cannot differentiate the making of a complex sparse tensor
        layouts.append(lambda values: torch.sparse_csr_tensor(offsets, columns, values, a.shape))
        layouts.append(lambda values: torch.sparse_coo_tensor(indices, values, a.shape))
    for build in layouts:

        def solve(values, b, build=build):
            return spargo.solve(build(values), b, rtol=1e-13, context=context)

        assert torch.autograd.gradcheck(solve, inputs, fast_mode=True)
    solver = spargo.Solver(a, rtol=1e-13, context=context)
    for operator in solver, solver.T, solver.H:
        assert torch.autograd.gradcheck(operator.solve, b, fast_mode=True)
        assert torch.autograd.gradcheck(operator.__matmul__, b, fast_mode=True)


def test_a_gradient_that_would_be_wrong_is_refused():
    torch = pytest.importorskip("torch")
    a, b = canonical(convection(2, 2)), torch.ones(4, requires_grad=True)
    solver = spargo.Solver(a, backend="cpu")
    for change in (
        lambda matrix: matrix.update(a + np.ones((4, 4))),
        lambda matrix: matrix.update(2 * a),
        lambda matrix: spargo.capi.matrix_shift(matrix, 0.5),
    ):
        x = solver.solve(b)
        change(solver.matrix)
        with pytest.raises(spargo.BadInput, match="new values"):
            x.sum().backward()
    with pytest.raises(spargo.Unsupported, match="symmetric"):
        spargo.solve(torch.tensor(a.toarray(), requires_grad=True), b, symmetric="upper")
    with pytest.raises(spargo.Unsupported, match="detach"):
        spargo.least_squares(a, b)
    with pytest.raises(spargo.Unsupported, match="detach"):
        spargo.eigen(torch.eye(4, requires_grad=True), 1)


def test_the_sample_finds_the_conductivity():
    pytest.importorskip("torch")
    printed = run(sys.executable, ROOT / "samples/gradients.py", env=WITH_PACKAGE).stdout
    assert float(printed.split()[-1]) < 1e-3
