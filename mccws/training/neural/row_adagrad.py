"""Row-wise Adagrad, the optimizer of the sparse embedding tables."""

import torch
from torch import Tensor

from mccws.training.neural.distributed import SparseGradient


class RowAdagrad:
    """Adagrad with one accumulator for each row of `weight`. A step touches only the rows in the batch."""

    def __init__(self, weight: Tensor, learning_rate: float) -> None:
        self.weight, self._learning_rate = weight, learning_rate
        self.squared_sums = weight.new_full((len(weight),), 1e-12)

    def freeze_rows(self, rows: Tensor | slice) -> None:
        """Make all later updates of `rows` zero."""
        self.squared_sums[rows] = torch.inf

    @torch.no_grad()
    def step(self, gradient: SparseGradient, lr_scale: float) -> None:
        """Apply `gradient` at `lr_scale` times the learning rate."""
        rows, values = gradient
        sums = self.squared_sums.index_select(0, rows) + values.square().mean(1)
        self.squared_sums.index_copy_(0, rows, sums)
        self.weight.index_add_(0, rows, values * (-self._learning_rate * lr_scale * sums.rsqrt())[:, None])
