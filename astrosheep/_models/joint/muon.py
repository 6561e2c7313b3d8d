"""The Muon optimiser (Jordan et al. 2024), in single precision.

torch's own works in bfloat16, which most processors emulate at a twentieth of the speed.
"""

from collections.abc import Iterable

import torch

_MOMENTUM = 0.95
_POLYNOMIAL, _ITERATIONS = (3.4445, -4.775, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """Steps along each matrix's momentum, with its singular values made nearly equal."""

    def __init__(self, layers: Iterable[torch.Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(layers, {"lr": lr, "weight_decay": weight_decay})
        self._momenta = [torch.zeros_like(layer) for layer in self.param_groups[0]["params"]]

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update the weights, by as much on average as AdamW would at the same rate."""
        (group,) = self.param_groups
        for layer, momentum in zip(group["params"], self._momenta, strict=True):
            momentum.lerp_(layer.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(layer.grad.lerp(momentum, _MOMENTUM))
            layer.mul_(1 - group["lr"] * group["weight_decay"])
            layer.sub_(direction, alpha=0.2 * group["lr"] * max(layer.shape) ** 0.5)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Bring the singular values near to 1, by Newton-Schulz iterations."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        factor = gram.addmm(gram, gram, beta=cubic, alpha=quintic)
        matrix = matrix.addmm(factor, matrix, beta=linear)
    return matrix
