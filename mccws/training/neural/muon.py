"""Muon (Jordan et al. 2024): momentum SGD whose update of each weight matrix is orthogonalized.

It needs far fewer steps than AdamW on the LSTM's matrices. `torch.optim.Muon` computes in bfloat16, which is slow on
most CPUs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ_STEPS, _NEWTON_SCHULZ_COEFFICIENTS = 5, (3.4445, -4.775, 2.0315)
_UPDATE_RMS = 0.2  # That of a typical AdamW update, so both optimizers take the same learning rate.


@torch.no_grad()
def apply_muon(
    weights: Sequence[Tensor],
    gradients: Sequence[Tensor],
    momenta: Sequence[Tensor],
    learning_rate: float,
    weight_decay: float,
) -> None:
    """Update `weights` and `momenta` in place, with Nesterov momentum and decoupled weight decay."""
    for weight, gradient, momentum in zip(weights, gradients, momenta, strict=True):
        update = _orthogonalize(gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM))
        weight.mul_(1 - learning_rate * weight_decay)
        weight.sub_(update, alpha=learning_rate * _UPDATE_RMS * max(weight.shape) ** 0.5)


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Move all singular values near 1 by the iteration X = aX + (bA + cA²)X, where A = XXᵀ."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    (a, b, c), matrix = _NEWTON_SCHULZ_COEFFICIENTS, matrix / (matrix.norm() + 1e-9)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
