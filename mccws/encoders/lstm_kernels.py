"""The forward and backward recurrences of a bidirectional LSTM layer, compiled for training on a CPU.

    i, f, g, o = sigmoid, sigmoid, tanh, sigmoid of (input gates[t] + state[t - 1] @ recurrent weights)
    cell[t]    = f * cell[t - 1] + i * g
    state[t]   = o * tanh(cell[t])

Arrays are float32, with a row for each packed position. Time step t has the rows from offsets[t] to offsets[t + 1].
The hidden size is a multiple of 16. A row of gates is [direction, gate, unit], and one of states is [direction, unit].
"""

from typing import Any, NamedTuple

import numpy as np

from mccws.jit.activations import compute_sigmoid, compute_tanh
from mccws.jit.decorators import jit_entry_point, jit_no_refcount
from mccws.jit.simd import VECTOR_16, fill_vector, load_vector, store_vector


class GateTables(NamedTuple):
    """Precomputed terms of the input gates. Position p of rank r adds tokens[token_rows[p]] and sequences[r]."""

    tokens: np.ndarray
    token_rows: np.ndarray
    sequences: np.ndarray


class Activations(NamedTuple):
    """What the forward pass computes and the backward pass reads."""

    gates: np.ndarray  # The input gates on entry, and i, f, g, o on exit.
    cells: np.ndarray
    states: np.ndarray


@jit_entry_point
def run_forward_recurrence(
    activations: Activations, tables: GateTables, weights: np.ndarray, offsets: np.ndarray
) -> None:
    """Fill `activations`. `weights` is [direction, hidden size, 4 * hidden size]."""
    (gates, cells, states), size = activations, weights.shape[1]
    for direction in range(2):
        for index in range(len(offsets) - 1):
            start, end, previous_start, continued_count = _locate_step(offsets, direction, index)
            _add_product(
                gates,
                start,
                4 * size * direction,
                states,
                previous_start,
                size * direction,
                continued_count,
                weights[direction],
            )
            for rank in range(end - start):
                for unit in range(0, size, VECTOR_16):
                    position, column = start + rank, 4 * size * direction + unit
                    input_gate = compute_sigmoid(_load_gate(gates, tables, position, rank, column))
                    forget_gate = compute_sigmoid(_load_gate(gates, tables, position, rank, column + size))
                    candidate = compute_tanh(_load_gate(gates, tables, position, rank, column + 2 * size))
                    output_gate = compute_sigmoid(_load_gate(gates, tables, position, rank, column + 3 * size))
                    _store_gates(
                        gates, 8 * size * position + column, size, input_gate, forget_gate, candidate, output_gate
                    )
                    cell, offset = input_gate * candidate, (2 * position + direction) * size + unit
                    if rank < continued_count:
                        cell = (
                            forget_gate * load_vector(cells, offset + 2 * size * (previous_start - start), VECTOR_16)
                            + cell
                        )
                    store_vector(cells, offset, cell)
                    store_vector(states, offset, output_gate * compute_tanh(cell))


@jit_entry_point
def run_backward_recurrence(
    activations: Activations,
    positions: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    gradients: Activations,
    previous_states: np.ndarray,
) -> None:
    """Backpropagate through the sequences that own `positions`. `weights` is [direction, 4 * hidden size, hidden size].

    `offsets`, `gradients` and `previous_states` have rows only for `positions`. On entry `gradients.states` holds the
    gradient from above, and `gradients.cells` and `previous_states` are 0. `gradients.gates` is the result.
    """
    (gates, cells, states), size = activations, weights.shape[2]
    zeros = fill_vector(np.float32(0), VECTOR_16)
    ones = zeros + 1.0
    for direction in range(2):
        for index in range(len(offsets) - 2, -1, -1):
            start, end, previous_start, continued_count = _locate_step(offsets, direction, index)
            for rank in range(end - start):
                for unit in range(0, size, VECTOR_16):
                    row, column, gate_column = start + rank, size * direction + unit, 4 * size * direction + unit
                    gate_offset, offset = 8 * size * positions[row] + gate_column, 2 * size * row + column
                    input_gate, forget_gate = (
                        load_vector(gates, gate_offset, VECTOR_16),
                        load_vector(gates, gate_offset + size, VECTOR_16),
                    )
                    candidate, output_gate = (
                        load_vector(gates, gate_offset + 2 * size, VECTOR_16),
                        load_vector(gates, gate_offset + 3 * size, VECTOR_16),
                    )
                    cell_tanh = compute_tanh(load_vector(cells, 2 * size * positions[row] + column, VECTOR_16))
                    tanh_gradient = load_vector(gradients.states, offset, VECTOR_16) * output_gate
                    cell_gradient = tanh_gradient * (ones - cell_tanh * cell_tanh) + load_vector(
                        gradients.cells, offset, VECTOR_16
                    )
                    previous_cell = zeros
                    if rank < continued_count:
                        previous_offset = 2 * size * positions[previous_start + rank] + column
                        previous_cell = load_vector(cells, previous_offset, VECTOR_16)
                        store_vector(previous_states, offset, load_vector(states, previous_offset, VECTOR_16))
                        store_vector(
                            gradients.cells, 2 * size * (previous_start + rank) + column, cell_gradient * forget_gate
                        )
                    _store_gates(
                        gradients.gates,
                        8 * size * row + gate_column,
                        size,
                        cell_gradient * input_gate * candidate * (ones - input_gate),
                        cell_gradient * forget_gate * previous_cell * (ones - forget_gate),
                        cell_gradient * input_gate * (ones - candidate * candidate),
                        tanh_gradient * cell_tanh * (ones - output_gate),
                    )
            _add_product(
                gradients.states,
                previous_start,
                size * direction,
                gradients.gates,
                start,
                4 * size * direction,
                continued_count,
                weights[direction],
            )


@jit_no_refcount
def _locate_step(offsets: np.ndarray, direction: int, index: int) -> tuple[int, int, int, int]:
    """For the `index`-th step of a direction: its rows, the previous step's first row, and the sequences in both."""
    step = len(offsets) - 2 - index if direction else index
    start, end, previous = offsets[step], offsets[step + 1], step + 1 if direction else step - 1
    if not index:
        return start, end, start, 0
    return start, end, offsets[previous], min(end - start, offsets[previous + 1] - offsets[previous])


@jit_no_refcount
def _load_gate(gates: np.ndarray, tables: GateTables, position: int, rank: int, column: int) -> Any:
    width = gates.shape[1]
    token_term = load_vector(tables.tokens, tables.token_rows[position] * width + column, VECTOR_16)
    return (
        load_vector(gates, position * width + column, VECTOR_16)
        + token_term
        + load_vector(tables.sequences, rank * width + column, VECTOR_16)
    )


@jit_no_refcount
def _store_gates(gates: np.ndarray, offset: int, size: int, first: Any, second: Any, third: Any, fourth: Any) -> None:
    store_vector(gates, offset, first)
    store_vector(gates, offset + size, second)
    store_vector(gates, offset + 2 * size, third)
    store_vector(gates, offset + 3 * size, fourth)


@jit_no_refcount
def _add_product(
    output: np.ndarray,
    output_row: int,
    output_column: int,
    left: np.ndarray,
    left_row: int,
    left_column: int,
    row_count: int,
    right: np.ndarray,
) -> None:
    """output[output_row:, output_column:] += left[left_row:, left_column:] @ right, for `row_count` rows.

    The sums of a tile of 4 rows by 16 columns stay in registers. The last tile repeats its last row.
    """
    depth, width = right.shape
    for tile in range(0, row_count, 4):
        rows = tile, min(tile + 1, row_count - 1), min(tile + 2, row_count - 1), min(tile + 3, row_count - 1)
        left0, left1, left2, left3 = (
            left[left_row + rows[0]],
            left[left_row + rows[1]],
            left[left_row + rows[2]],
            left[left_row + rows[3]],
        )
        for column in range(0, width, VECTOR_16):
            offset, stride = output_row * output.shape[1] + output_column + column, output.shape[1]
            sum0, sum1 = (
                load_vector(output, offset + rows[0] * stride, VECTOR_16),
                load_vector(output, offset + rows[1] * stride, VECTOR_16),
            )
            sum2, sum3 = (
                load_vector(output, offset + rows[2] * stride, VECTOR_16),
                load_vector(output, offset + rows[3] * stride, VECTOR_16),
            )
            for index in range(depth):
                vector, source = load_vector(right, index * width + column, VECTOR_16), np.uint64(left_column + index)
                sum0, sum1 = vector * left0[source] + sum0, vector * left1[source] + sum1
                sum2, sum3 = vector * left2[source] + sum2, vector * left3[source] + sum3
            store_vector(output, offset + rows[0] * stride, sum0)
            store_vector(output, offset + rows[1] * stride, sum1)
            store_vector(output, offset + rows[2] * stride, sum2)
            store_vector(output, offset + rows[3] * stride, sum3)
