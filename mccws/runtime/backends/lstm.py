"""BiLSTM inference with int16 weights: from a line of normalized text to its emissions, one window at a time.

The buffers are flat int16 arrays, in the layout that `QuantizedLstm` describes. Every sum has a fixed order, so a
window's emissions depend only on the window.
"""

from typing import Any, NamedTuple

import numpy as np

from mccws.features.vocabulary import (
    FEATURE_ID,
    FEATURE_TOKEN,
    MAX_LEXICON_FEATURES_PER_CHARACTER,
    FeatureTables,
    hash_bigrams,
    wrap_in_markers,
    write_bigrams,
    write_lexicon_features,
)
from mccws.jit.activations import TANH_SCALE, compute_unscaled_tanh
from mccws.jit.decorators import jit_entry_point, jit_inline
from mccws.jit.simd import (
    VECTOR_8,
    VECTOR_16,
    VECTOR_64,
    add_saturating,
    clamp_vector,
    convert_to_float,
    extract_subvector,
    fill_vector,
    load_vector,
    multiply_add_pairs,
    prefetch,
    store_vector,
)
from mccws.jit.stack import allocate_on_stack
from mccws.jit.struct_ref import StructRef
from mccws.runtime.backends.quantization import INPUT_SCALE, INT16_MAX, QuantizedLstm
from mccws.text.chunks import MAX_WINDOW_LENGTH, find_next_chunk

_INT16_PER_CACHE_LINE = 32
_MAX_TOKEN_COUNT = MAX_WINDOW_LENGTH + 4
# Buffers of up to these sizes are on the stack. They hold 67 characters for the bundled model.
_MAX_STACK_MEMORY_SIZE, _MAX_STACK_FEATURE_SIZE, _MAX_STACK_CELL_SIZE = 12_000, 8000, 256


class _Buffers(NamedTuple):
    gates: np.ndarray  # int16 [tokens, 8 * hidden_size]: the terms of the gates that do not depend on the recurrence
    states: np.ndarray  # int16 [1 + tokens + 1, 2 * hidden_size]; the first and the last row are zero
    bigrams: np.ndarray  # int16 [tokens + 1, bigram dim]: the embeddings of the bigrams between the tokens
    cells: np.ndarray  # float32 [2 * hidden_size]


@jit_entry_point
def compute_lstm_emissions(
    tables: FeatureTables, handle: StructRef[QuantizedLstm], line: np.ndarray, criterion: int, emissions: np.ndarray
) -> None:
    """Fill `emissions` [characters, tags] for `line`, normalized code points, under the criterion of that index."""
    network, capacity = handle.content, min(len(line), MAX_WINDOW_LENGTH) + 4
    feature_shape = capacity * MAX_LEXICON_FEATURES_PER_CHARACTER * tables.feature_config.channels, 2
    size = capacity * (10 * network.hidden_size + network.bigram_embeddings.shape[1]) + _INT16_PER_CACHE_LINE
    cell_size = 2 * network.hidden_size
    if (
        size <= _MAX_STACK_MEMORY_SIZE
        and 2 * feature_shape[0] <= _MAX_STACK_FEATURE_SIZE
        and cell_size <= _MAX_STACK_CELL_SIZE
    ):
        memory = allocate_on_stack((size,), np.int16, _MAX_STACK_MEMORY_SIZE)
        lexicon_features = allocate_on_stack(feature_shape, np.int32, _MAX_STACK_FEATURE_SIZE)
        cells = allocate_on_stack((cell_size,), np.float32, _MAX_STACK_CELL_SIZE)
    else:
        memory, lexicon_features = np.empty(size, np.int16), np.empty(feature_shape, np.int32)
        cells = np.empty(cell_size, np.float32)
    _run_windows(tables, network, line, criterion, memory, capacity, lexicon_features, cells, emissions)


@jit_inline
def _run_windows(
    tables: FeatureTables,
    network: QuantizedLstm,
    line: np.ndarray,
    criterion: int,
    memory: np.ndarray,
    capacity: int,
    lexicon_features: np.ndarray,
    cells: np.ndarray,
    emissions: np.ndarray,
) -> None:
    """`memory` is divided into buffers of `capacity` tokens, which all windows reuse."""
    gates = memory[-np.int64(memory.ctypes.data) // 2 % _INT16_PER_CACHE_LINE :]  # Aligned to a cache line.
    states = gates[capacity * 8 * network.hidden_size :]
    buffers = _Buffers(gates, states, states[capacity * 2 * network.hidden_size :], cells)
    tokens = allocate_on_stack((capacity,), np.int32, _MAX_TOKEN_COUNT)
    bigrams = allocate_on_stack((capacity,), np.int32, _MAX_TOKEN_COUNT)
    hashes = allocate_on_stack((capacity,), np.uint64, _MAX_TOKEN_COUNT)
    start = 0
    while start < len(line):
        end, window_start, window_end = find_next_chunk(line, start, tables.feature_config.chunk_characters)
        window, length = line[window_start:window_end], window_end - window_start + 2
        # Each step prefetches what a later one reads, so that the cache misses overlap.
        hash_bigrams(tables, window, hashes)
        wrap_in_markers(tables, window, criterion, tokens)
        for token in range(1, length - 1):
            _prefetch_gates(network.token_gates, tokens[token])
        write_bigrams(tables, window, hashes, bigrams)
        for token in range(2, length - 1):
            prefetch(network.bigram_embeddings, bigrams[token] * network.bigram_embeddings.shape[1])
        feature_count = write_lexicon_features(tables, window, criterion, hashes, lexicon_features)
        _write_inputs(network, criterion, tokens[:length], bigrams, lexicon_features[:feature_count], buffers)
        for layer in range(len(network.deep_biases) + 1):
            if layer:
                _project_states(network, layer, length, buffers)
            _run_recurrence(network, layer, length, buffers)
        _write_emissions(network, buffers, 1 + start - window_start, emissions[start:end])
        start = end


@jit_inline
def _prefetch_gates(table: np.ndarray, row: int) -> None:
    for column in range(0, table.shape[1], 4 * _INT16_PER_CACHE_LINE):
        for cache_line in range(4):
            prefetch(table, row * table.shape[1] + column + cache_line * _INT16_PER_CACHE_LINE)


@jit_inline
def _add_gates(
    gates: np.ndarray, token: int, left: np.ndarray, left_row: int, right: np.ndarray, right_row: int
) -> None:
    """gates[token] = left[left_row] + right[right_row]"""
    size = right.shape[1]
    for block in range(size // VECTOR_64):
        column = block * VECTOR_64
        sums = add_saturating(
            load_vector(left, left_row * size + column, VECTOR_64),
            load_vector(right, right_row * size + column, VECTOR_64),
        )
        store_vector(gates, token * size + column, sums)


@jit_inline
def _write_inputs(
    network: QuantizedLstm,
    criterion: int,
    tokens: np.ndarray,
    bigrams: np.ndarray,
    lexicon_features: np.ndarray,
    buffers: _Buffers,
) -> None:
    """Sum the gates of each token, its criterion and its lexicon features, and gather the bigram embeddings."""
    gates, bigram_dim = buffers.gates, network.bigram_embeddings.shape[1]
    for index in range(len(lexicon_features)):
        _prefetch_gates(network.lexicon_gates, lexicon_features[index, FEATURE_ID])
    for token in range(len(tokens)):
        _add_gates(gates, token, network.token_gates, tokens[token], network.criterion_gates, criterion)
    for index in range(len(lexicon_features)):
        token = lexicon_features[index, FEATURE_TOKEN]
        _add_gates(gates, token, gates, token, network.lexicon_gates, lexicon_features[index, FEATURE_ID])
    for column in range(0, bigram_dim, VECTOR_8):
        for token in range(len(tokens) + 1):
            embedding = load_vector(network.bigram_embeddings, bigrams[token] * bigram_dim + column, VECTOR_8)
            store_vector(buffers.bigrams, token * bigram_dim + column, embedding)


@jit_inline
def _accumulate(
    sums: Any, width: int, weights: np.ndarray, row: int, inputs: np.ndarray, start: int, count: int
) -> Any:
    """Return `sums + inputs[start : start + count] @ weights[row : row + count]`. `count` is a multiple of 16."""
    for group in range(count // VECTOR_16):
        for pair in range(VECTOR_8):
            index = group * VECTOR_16 + 2 * pair
            sums = multiply_add_pairs(sums, weights, (row + index) * width, inputs, start + index)
    return sums


@jit_inline
def _project_states(network: QuantizedLstm, layer: int, length: int, buffers: _Buffers) -> None:
    """Write the input terms of the gates of a `layer` after the first: states @ weights + bias."""
    (weights, scale), state_size, gate_count = network.deep_weights, 2 * network.hidden_size, 8 * network.hidden_size
    for column in range(0, gate_count, VECTOR_64):
        offset = (layer - 1) * gate_count + column
        bias, row = load_vector(network.deep_biases, offset, VECTOR_64), offset // VECTOR_64 * state_size
        for token in range(length):
            sums = fill_vector(np.int32(0), VECTOR_64)
            sums = _accumulate(sums, VECTOR_64, weights, row, buffers.states, (token + 1) * state_size, state_size)
            gates = clamp_vector((convert_to_float(sums) * scale + bias) * (1 / network.gate_scale), INT16_MAX)
            store_vector(buffers.gates, token * gate_count + column, gates)


@jit_inline
def _run_recurrence(network: QuantizedLstm, layer: int, length: int, buffers: _Buffers) -> None:
    """Run one layer's recurrence, both directions in one loop, so that the CPU overlaps their dependency chains.

    i, f, g, o = gates[t] + (bigrams[t], bigrams[t + 1], state[t - 1]) @ weights
    cell[t]    = sigmoid(f) * cell[t - 1] + sigmoid(i) * tanh(g)
    state[t]   = sigmoid(o) * tanh(cell[t])
    """
    hidden_size, weights, (gates, states, bigrams, cells) = network.hidden_size, network.recurrent.values, buffers
    block_count, input_count = hidden_size // VECTOR_16, 2 * weights.shape[1]
    bigram_dim, bigram_count = network.bigram_embeddings.shape[1], 0 if layer else input_count - hidden_size
    for block in range(2 * block_count):
        store_vector(cells, block * VECTOR_16, fill_vector(np.float32(0), VECTOR_16))
        store_vector(states, block * VECTOR_16, fill_vector(np.int16(0), VECTOR_16))
        store_vector(states, (length + 1) * 2 * hidden_size + block * VECTOR_16, fill_vector(np.int16(0), VECTOR_16))
    # A block's state is computed after the next block's product, which hides the latency of tanh(cell).
    cell = output_gate = fill_vector(np.float32(0), VECTOR_16)
    state_offset = 0
    for step in range(length - (layer == len(network.deep_biases))):  # No emission reads the last marker's state.
        for block in range(2 * block_count):
            is_backward = block >= block_count
            token = length - 1 - step if is_backward else step
            previous = (token + 2) * 2 * hidden_size + hidden_size if is_backward else token * 2 * hidden_size
            end_row = (2 * block_count * layer + block + 1) * input_count
            sums = fill_vector(np.int32(0), VECTOR_64)
            sums = _accumulate(
                sums, VECTOR_64, weights, end_row - input_count, bigrams, token * bigram_dim, bigram_count
            )
            sums = _accumulate(sums, VECTOR_64, weights, end_row - hidden_size, states, previous, hidden_size)
            store_vector(states, state_offset, output_gate * compute_unscaled_tanh(cell))
            # One gate at a time, since all four and their intermediate values would not fit in AVX2's registers.
            offset = token * 8 * hidden_size + block * VECTOR_64
            input_gate = _activate(network, extract_subvector(sums, 0, VECTOR_16), gates, offset)
            forget_gate = _activate(network, extract_subvector(sums, 1, VECTOR_16), gates, offset + VECTOR_16)
            cell = _convert_to_sigmoid(forget_gate, 1.0) * load_vector(cells, block * VECTOR_16, VECTOR_16)
            candidate = _activate(network, extract_subvector(sums, 2, VECTOR_16), gates, offset + 2 * VECTOR_16)
            cell = _convert_to_sigmoid(input_gate, TANH_SCALE) * candidate + cell
            store_vector(cells, block * VECTOR_16, cell)
            output_gate = _activate(network, extract_subvector(sums, 3, VECTOR_16), gates, offset + 3 * VECTOR_16)
            output_gate = _convert_to_sigmoid(output_gate, TANH_SCALE * INPUT_SCALE)
            state_offset = (token + 1) * 2 * hidden_size + block * VECTOR_16
    store_vector(states, state_offset, output_gate * compute_unscaled_tanh(cell))


@jit_inline
def _activate(network: QuantizedLstm, sums: Any, gates: np.ndarray, offset: int) -> Any:
    """Return `compute_unscaled_tanh` of the dequantized `sums + gates[offset : offset + 16]`."""
    inputs = convert_to_float(load_vector(gates, offset, VECTOR_16)) * network.gate_scale
    return compute_unscaled_tanh(convert_to_float(sums) * network.recurrent.scale + inputs)


@jit_inline
def _convert_to_sigmoid(unscaled_tanh: Any, factor: float) -> Any:
    """Return factor * sigmoid(2x), given `compute_unscaled_tanh(x)`."""
    return unscaled_tanh * (factor * TANH_SCALE / 2) + factor / 2


@jit_inline
def _write_emissions(network: QuantizedLstm, buffers: _Buffers, first_token: int, emissions: np.ndarray) -> None:
    """Fill `emissions` [characters, tags] from the states, and any output bigrams, of `first_token` and onward."""
    (weights, scale), state_size, tag_count = network.output, 2 * network.hidden_size, emissions.shape[1]
    input_count, bigram_dim = 2 * weights.shape[1], network.bigram_embeddings.shape[1]
    for character in range(len(emissions)):
        token = first_token + character
        for block in range(len(weights)):
            row, sums = block * input_count, fill_vector(np.int32(0), VECTOR_8)
            sums = _accumulate(sums, VECTOR_8, weights, row, buffers.states, (token + 1) * state_size, state_size)
            sums = _accumulate(
                sums, VECTOR_8, weights, row + state_size, buffers.bigrams, token * bigram_dim, input_count - state_size
            )
            scores = convert_to_float(sums) * scale + load_vector(network.output_bias, block * VECTOR_8, VECTOR_8)
            offset = character * tag_count + block * VECTOR_8
            if offset + VECTOR_8 <= emissions.size:  # The next character overwrites any excess lanes.
                store_vector(emissions, offset, scores)
            else:
                store_vector(buffers.cells, 0, scores)
                for lane in range(min(VECTOR_8, tag_count - block * VECTOR_8)):
                    emissions[character, block * VECTOR_8 + lane] = buffers.cells[lane]
