"""Runs a bidirectional `nn.LSTM` layer on a CPU with the kernels of `lstm_kernels.py`.

Unlike torch's CPU implementation it is fast on packed sequences, projects each distinct token once, and does not
backpropagate through sequences whose gradient is zero.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mccws.encoders.lstm_kernels import Activations, GateTables, run_backward_recurrence, run_forward_recurrence
from mccws.encoders.packing import PackedFeatures
from mccws.encoders.row_operations import sum_rows
from mccws.jit.simd import VECTOR_16


def run_cpu_lstm(
    layer: nn.LSTM, features: PackedFeatures, inputs: Tensor, embeddings: tuple[Tensor, Tensor] | None = None
) -> Tensor:
    """Return the states [positions, 2 * hidden size] for `inputs` [positions, dim].

    `embeddings` are those of `features.token_ids` and of each sequence's criterion. If they are given, the layer's
    input is their sum followed by `inputs`.
    """
    padding = -layer.hidden_size % VECTOR_16

    def stack_directions(name: str) -> Tensor:
        """[8 * padded hidden size, columns]. A padded unit has zero weights, so its state stays 0."""
        stacked = torch.cat([getattr(layer, name), getattr(layer, f"{name}_reverse")]).view(8, layer.hidden_size, -1)
        return (nn.functional.pad(stacked, (0, 0, 0, padding)) if padding else stacked).flatten(0, 1)

    input_weights, bias = (
        stack_directions("weight_ih_l0"),
        (stack_directions("bias_ih_l0") + stack_directions("bias_hh_l0")).T,
    )
    recurrent_weights = nn.functional.pad(stack_directions("weight_hh_l0"), (0, padding)).unflatten(0, (2, -1))
    if embeddings:
        token_weights, input_weights = input_weights.split([embeddings[0].shape[1], inputs.shape[1]], 1)
        token_gates, sequence_gates = embeddings[0] @ token_weights.T, torch.addmm(bias, embeddings[1], token_weights.T)
        token_rows = features.token_rows
    else:
        token_gates, sequence_gates = bias, bias.new_zeros(len(features.criteria), bias.shape[1])
        token_rows = np.zeros_like(features.token_rows)
    states = _Recurrence.apply(
        inputs, input_weights, token_gates, sequence_gates, recurrent_weights, token_rows, features
    )
    return states.unflatten(1, (2, -1))[..., : layer.hidden_size].flatten(1) if padding else states


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        inputs: Tensor,
        input_weights: Tensor,
        token_gates: Tensor,
        sequence_gates: Tensor,
        recurrent_weights: Tensor,
        token_rows: np.ndarray,
        features: PackedFeatures,
    ) -> Tensor:
        gates = inputs @ input_weights.T
        cells, states = (gates.new_empty(len(gates), gates.shape[1] // 4) for _ in range(2))
        tables = GateTables(_to_array(token_gates), token_rows, _to_array(sequence_gates))
        context.activations = Activations(*map(_to_array, (gates, cells, states)))
        run_forward_recurrence(
            context.activations, tables, _to_array(recurrent_weights.mT), _get_step_offsets(features)
        )
        context.save_for_backward(inputs, input_weights, recurrent_weights)
        context.tables, context.features = tables, features
        return states

    @staticmethod
    def backward(context: Any, state_gradients: Tensor) -> Any:
        (inputs, input_weights, recurrent_weights), tables, features = (
            context.saved_tensors,
            context.tables,
            context.features,
        )
        has_gradient = np.bincount(features.ranks, state_gradients.square().sum(1).numpy()) != 0
        positions = np.flatnonzero(has_gradient[features.ranks])
        indices, rows = torch.from_numpy(positions), np.arange(len(positions))
        state_gradients = state_gradients.index_select(0, indices)
        gate_gradients = state_gradients.new_empty(len(positions), len(input_weights))
        cell_gradients, previous_states = torch.zeros_like(state_gradients), torch.zeros_like(state_gradients)
        run_backward_recurrence(
            context.activations,
            positions,
            _to_array(recurrent_weights),
            positions.searchsorted(_get_step_offsets(features)),
            Activations(*map(_to_array, (gate_gradients, cell_gradients, state_gradients))),
            _to_array(previous_states),
        )
        directions = zip(gate_gradients.chunk(2, 1), previous_states.chunk(2, 1), strict=True)
        return (
            sum_rows(gate_gradients @ input_weights, rows, positions, len(inputs)),
            gate_gradients.T @ inputs.index_select(0, indices),
            sum_rows(gate_gradients, rows, tables.token_rows[positions], len(tables.tokens)),
            sum_rows(gate_gradients, rows, features.ranks[positions], len(tables.sequences)),
            torch.stack([gates.T @ states for gates, states in directions]),
            None,
            None,
        )


def _get_step_offsets(features: PackedFeatures) -> np.ndarray:
    return np.r_[0, features.batch_sizes.cumsum()]


def _to_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()
