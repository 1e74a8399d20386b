"""Lets PyTorch's gradients flow through a solve. For x = inv(A) b and a gradient g of x, that of b
is y = inv(A^H) g, and that of A is -y x^H on its pattern."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from ._arrays import library_of
from ._errors import Unsupported

Solve = Callable[[Any], Any]


def wants_gradient(*inputs: Any) -> bool:
    """Only a caller who has imported PyTorch can."""
    torch = sys.modules.get("torch")
    tensors = (each for each in inputs if torch and isinstance(each, torch.Tensor))
    return any(each.requires_grad for each in tensors) and bool(torch and torch.is_grad_enabled())


def refuse_gradients(call: str, *inputs: Any) -> None:
    """A result that was cut off from the graph would give a wrong gradient with no warning."""
    if wants_gradient(*inputs):
        raise Unsupported(f"no gradient flows through {call}; detach its tensors")


def gradient_of_matrix(torch: Any, a: Any, x: Any, y: Any) -> Any:
    x, y = (each.reshape(len(each), -1).to(a.device) for each in (x, y))
    if a.layout == torch.strided:
        return -y @ x.conj().T
    if a.layout == torch.sparse_csr:
        offsets, columns = a.crow_indices(), a.col_indices()
        rows = torch.repeat_interleave(offsets.diff())
        build = functools.partial(torch.sparse_csr_tensor, offsets, columns)
    else:
        rows, columns = indices = a.coalesce().indices()
        build = functools.partial(torch.sparse_coo_tensor, indices)
    return build(like(-(y[rows] * x[columns].conj()).sum(1), a), a.shape)


def like(gradient: Any, given: Any) -> Any:
    return (gradient if given.is_complex() else gradient.real).to(given.device, given.dtype)


@functools.cache
def solving_function() -> Any:
    torch = sys.modules["torch"]

    def forward(state: Any, a: Any, b: Any, solve: Solve, solve_adjoint: Solve) -> Any:
        x = solve(b.detach())
        state.save_for_backward(a, b, x)
        state.solve_adjoint = solve_adjoint
        return x

    def backward(state: Any, gradient: Any) -> tuple[Any, ...]:
        a, b, x = state.saved_tensors
        y, of_a = state.solve_adjoint(gradient), None
        if state.needs_input_grad[0]:
            of_a = gradient_of_matrix(torch, a.detach(), x, y)
            of_a = like(of_a, a) if a.layout == torch.strided else of_a
        return of_a, like(y, b) if state.needs_input_grad[1] else None, None, None

    once = torch.autograd.function.once_differentiable
    members = {"forward": staticmethod(forward), "backward": staticmethod(once(backward))}
    return type("Solve", (torch.autograd.Function,), members)


def solve_with_gradients(a: Any, b: Any, solve: Solve, solve_adjoint: Solve, ranks: int) -> Any:
    """`a` is the caller's matrix, or None if no gradient can reach it."""
    torch = sys.modules["torch"]
    if not wants_gradient(a):
        a = None
    elif ranks > 1:
        raise Unsupported("gradients reach the matrix's values only on one rank")
    elif a.layout not in (torch.strided, torch.sparse_csr, torch.sparse_coo):
        a = a.to_sparse_coo()
    if not isinstance(b, torch.Tensor):
        b = library_of(a).array(b, "b")
    return solving_function().apply(a, b, solve, solve_adjoint)
