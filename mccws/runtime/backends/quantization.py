"""Quantization of a BiLSTM's saved weights to int16, in the memory layout that `lstm` reads.

The scales are static, so matrix products are exact integer arithmetic and do not depend on the input's range.
"""

import math
from typing import NamedTuple

import numpy as np

from mccws.jit.simd import VECTOR_8, VECTOR_16, VECTOR_64

INT16_MAX = 32767
INPUT_SCALE = 16384.0  # The fixed-point scale of a matrix product's inputs, which lie in [-1, 1].
_MIN_GATE_LIMIT = 16.0  # Sums of gate terms saturate at no less than this, three times the input at which tanh does.


class QuantizedMatrix(NamedTuple):
    """A weight matrix in blocks of SIMD lanes, with pairs of inputs interleaved for `multiply_add_pairs`."""

    values: np.ndarray  # int16 [blocks of outputs, inputs / 2, lanes, 2]
    scale: np.float32  # The dequantization factor of a dot product.


class QuantizedLstm(NamedTuple):
    """The weights of a BiLSTM and its output layer.

    `hidden_size` is per direction, and padded to a multiple of 16; the bigram dim is padded to a multiple of 8.
    A token's 8 * hidden_size gates are ordered by direction, then by block of 16 units, then as input, forget,
    candidate, output. The gate tables hold embeddings that are premultiplied by the first layer's weights.
    """

    hidden_size: int
    gate_scale: np.float32  # The dequantization factor of the gate tables.
    token_gates: np.ndarray  # int16 [tokens, gates]
    criterion_gates: np.ndarray  # int16 [criteria, gates], with the first layer's bias
    lexicon_gates: np.ndarray  # int16 [lexicon features, gates]
    bigram_embeddings: np.ndarray  # int16 [bigrams, dim]
    recurrent: QuantizedMatrix  # From a token's two bigrams, unless they are at the output, and the previous state.
    deep_weights: QuantizedMatrix  # The input weights of each layer after the first.
    deep_biases: np.ndarray  # float32 [layers - 1, gates]
    output: QuantizedMatrix  # From both states, and the two bigrams if they are at the output, to blocks of 8 tags.
    output_bias: np.ndarray  # float32 [tags, rounded up to a multiple of 8]


def _copy_aligned(array: np.ndarray, dtype: type) -> np.ndarray:
    """Copy `array` to a cache line boundary: a vector that spans two lines takes twice as long to load."""
    size = array.size * np.dtype(dtype).itemsize
    buffer = np.empty(size + 64, np.uint8)
    result: np.ndarray = buffer[-buffer.ctypes.data % 64 :][:size].view(dtype).reshape(array.shape)
    result[...] = array
    return result


def _quantize_int16(array: np.ndarray, scale: float) -> np.ndarray:
    """Return `array * scale`, rounded and saturated. Overwrites `array`, which may be large."""
    array *= scale
    return _copy_aligned(np.rint(array.clip(-INT16_MAX, INT16_MAX, array), array), np.int16)


def _quantize_matrix(columns: np.ndarray, lanes: int = VECTOR_64) -> QuantizedMatrix:
    """Quantize `columns` [inputs, outputs] at the largest scale that overflows neither int16 nor an int32 sum."""
    magnitudes = abs(columns)
    scale = min(INT16_MAX / magnitudes.max(initial=1e-6), 2e9 / INPUT_SCALE / magnitudes.sum(axis=0).max(initial=1e-6))
    blocks = columns.reshape(len(columns) // 2, 2, columns.shape[1] // lanes, lanes).transpose(2, 0, 3, 1)
    return QuantizedMatrix(_quantize_int16(blocks.copy(), scale), np.float32(1 / (scale * INPUT_SCALE)))


def _compute_limit(array: np.ndarray) -> float:
    """Return a power of two that bounds `array`, so that a few more or fewer rows seldom change a scale."""
    return 2.0 ** math.ceil(math.log2(max(array.max(initial=1), -array.min(initial=0))))


def _pad_axis(array: np.ndarray, axis: int, multiple: int = VECTOR_16) -> np.ndarray:
    padding = [(0, 0)] * array.ndim
    padding[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, padding) if padding[axis][1] else array


def _arrange_gate_columns(directions: np.ndarray) -> np.ndarray:
    """Convert torch's [2, 4 * hidden_size, inputs] to [inputs, gates], halving the three sigmoid gates.

    sigmoid(x) = (1 + tanh(x / 2)) / 2, so one tanh then computes all four gates.
    """
    _, rows, inputs = directions.shape
    gate_scales = np.array([0.5, 0.5, 1, 0.5], np.float32)
    gates = _pad_axis(directions.reshape(2, 4, rows // 4, inputs), 2) * gate_scales[:, None, None]
    return gates.reshape(2, 4, -1, VECTOR_16, inputs).transpose(4, 0, 2, 1, 3).reshape(inputs, -1)


def _pad_halves(rows: np.ndarray, multiple: int = VECTOR_16) -> np.ndarray:
    """Pad each half of `rows` [inputs, outputs]: the two directions, or the two bigrams."""
    return _pad_axis(rows.reshape(2, len(rows) // 2, rows.shape[1]), 1, multiple).reshape(-1, rows.shape[1])


def quantize_lstm(saved_weights: dict[str, np.ndarray], layers: int, temperature: float) -> QuantizedLstm:
    """Quantize the `saved_weights` of a BiLSTM of `layers` layers, dividing the output layer by `temperature`."""
    weights = {name: array.astype(np.float32) for name, array in saved_weights.items()}

    def get_gate_columns(name: str, layer: int) -> np.ndarray:
        directions = np.stack([weights[f"layers.{layer}.{name}_l0{suffix}"] for suffix in ("", "_reverse")])
        return _arrange_gate_columns(np.atleast_3d(directions))

    token_weights, lexicon_weights, bigram_weights = np.split(
        get_gate_columns("weight_ih", 0), np.cumsum([weights["tokens"].shape[1], weights["marks"].shape[1]])
    )
    biases = np.concatenate(
        [get_gate_columns("bias_ih", layer) + get_gate_columns("bias_hh", layer) for layer in range(layers)]
    )
    gate_tables = (
        weights["tokens"] @ token_weights,
        weights["criteria"] @ token_weights + biases[0],
        weights["marks"] @ lexicon_weights,
    )
    gate_scale = max(_MIN_GATE_LIMIT, *map(_compute_limit, gate_tables)) / INT16_MAX
    token_gates, criterion_gates, lexicon_gates = (_quantize_int16(table, 1 / gate_scale) for table in gate_tables)

    # The bigram embeddings are scaled to [-1, 1] like the states, so that both share an accumulator.
    bigram_scale = _compute_limit(weights["bigrams"])
    state_weights = np.hstack([_pad_axis(get_gate_columns("weight_hh", layer), 0) for layer in range(layers)])
    bigram_weights = np.tile(_pad_halves(bigram_weights, VECTOR_8) * bigram_scale, layers)  # Only layer 0 reads them.
    deep_weights = [_pad_halves(get_gate_columns("weight_ih", layer)) for layer in range(1, layers)]
    output_state_weights, output_bigram_weights = np.split(
        _pad_axis(weights["output.weight"].T, 1, VECTOR_8) / temperature,
        [2 * weights["layers.0.weight_hh_l0"].shape[1]],
    )
    output_weights = [_pad_halves(output_state_weights), _pad_halves(output_bigram_weights, VECTOR_8) * bigram_scale]
    return QuantizedLstm(
        hidden_size=len(state_weights),
        gate_scale=np.float32(gate_scale),
        token_gates=token_gates,
        criterion_gates=criterion_gates,
        lexicon_gates=lexicon_gates,
        bigram_embeddings=_quantize_int16(_pad_axis(weights["bigrams"], 1, VECTOR_8), INPUT_SCALE / bigram_scale),
        recurrent=_quantize_matrix(np.concatenate([bigram_weights, state_weights])),
        deep_weights=_quantize_matrix(np.hstack([np.zeros((2 * len(state_weights), 0)), *deep_weights])),
        deep_biases=_copy_aligned(biases[1:], np.float32),
        output=_quantize_matrix(np.concatenate(output_weights), VECTOR_8),
        output_bias=_copy_aligned(_pad_axis(weights["output.bias"], 0, VECTOR_8) / temperature, np.float32),
    )
