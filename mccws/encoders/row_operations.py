"""Differentiable gathers and sums of rows, indexed by host arrays. They are deterministic, and never block on a GPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mccws.jit.decorators import jit_entry_point


def copy_to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy `array` to `device`. A copy to CUDA is asynchronous, from pinned memory."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def gather_rows(table: Tensor, rows: np.ndarray) -> Tensor:
    """Return table[rows]."""
    if table.is_cpu:
        return sum_rows(table, rows, np.arange(len(rows)), len(rows))
    return (
        nn.functional.embedding(copy_to_device(rows, table.device), table)
        if table.numel()
        else table.new_zeros(len(rows), table.shape[1])
    )


def sum_rows(table: Tensor, source_rows: np.ndarray, target_rows: np.ndarray, row_count: int) -> Tensor:
    """Return [row_count, dim], in which each table[source_rows[i]] is added to row target_rows[i]."""
    if table.is_cpu:
        return _SumRows.apply(table, source_rows, target_rows, row_count)
    sums = table.new_zeros(row_count, table.shape[1])
    return sums.index_add_(0, copy_to_device(target_rows, table.device), gather_rows(table, source_rows))


class _SumRows(torch.autograd.Function):
    """On a CPU, torch's index_select and index_add_ spend longer dispatching each short row than adding it."""

    @staticmethod
    def forward(
        context: Any, table: Tensor, source_rows: np.ndarray, target_rows: np.ndarray, row_count: int
    ) -> Tensor:
        context.transposed_arguments = target_rows, source_rows, len(table)
        sums = table.new_zeros(row_count, table.shape[1])
        _add_rows(sums.numpy(), target_rows, table.detach().contiguous().numpy(), source_rows)
        return sums

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return sum_rows(gradient, *context.transposed_arguments), None, None, None


@jit_entry_point
def _add_rows(target: np.ndarray, target_rows: np.ndarray, source: np.ndarray, source_rows: np.ndarray) -> None:
    for index in range(len(target_rows)):
        target_row, source_row = np.uint64(target_rows[index]), np.uint64(source_rows[index])
        for column in range(source.shape[1]):
            target[target_row, column] += source[source_row, column]
