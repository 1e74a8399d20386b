"""Finds a rod's conductivity from its temperatures, by gradients through the solve."""

import torch

import spargo

CELLS = 20


def temperatures(conductivity: torch.Tensor) -> torch.Tensor:
    """The rod is heated evenly. Its left end is held at zero, and its right end is insulated."""
    inner, cells = conductivity[1:], torch.arange(CELLS)
    diagonal = conductivity + torch.nn.functional.pad(inner, (0, 1))
    rows = torch.cat([cells, cells[1:], cells[:-1]])
    columns = torch.cat([cells, cells[:-1], cells[1:]])
    values = torch.cat([diagonal, -inner, -inner])
    a = torch.sparse_coo_tensor(torch.stack([rows, columns]), values, check_invariants=True)
    x: torch.Tensor = spargo.solve(a, torch.ones(CELLS, dtype=torch.float64))
    return x


def main() -> None:
    truth = 1 + torch.linspace(0, 1, CELLS, dtype=torch.float64) ** 2
    measured = temperatures(truth)
    logarithm = torch.zeros(CELLS, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([logarithm], max_iter=200, line_search_fn="strong_wolfe")

    def misfit() -> torch.Tensor:
        optimiser.zero_grad()
        errors = temperatures(logarithm.exp()) - measured
        loss = errors[0].square() + errors.diff().square().sum()
        loss.backward()
        return loss

    optimiser.step(misfit)
    error = (logarithm.detach().exp() - truth).abs().max()
    print(f"The largest error of the conductivity is {error:.0e}")


if __name__ == "__main__":
    main()
