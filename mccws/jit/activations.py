"""Activation functions on SIMD vectors, shared by the LSTM's training and inference kernels."""

from typing import Any

from mccws.jit.decorators import jit_no_refcount
from mccws.jit.simd import clamp_vector

TANH_SCALE = 0.0519265


@jit_no_refcount
def compute_unscaled_tanh(vector: Any) -> Any:
    """Return tanh(vector) / TANH_SCALE, for a caller that folds the scale into its next multiplication.

    This is the minimax rational approximation of degree 5/4 on [-5, 5]; tanh is within 0.00005 everywhere.
    """
    x = clamp_vector(vector, 5.0)
    square = x * x
    return x * ((square + 154.73848) * square + 1518.5754) / ((square + 34.285014) * square + 78.865717)


@jit_no_refcount
def compute_tanh(vector: Any) -> Any:
    """Return tanh(vector), within 0.00005."""
    return compute_unscaled_tanh(vector) * TANH_SCALE


@jit_no_refcount
def compute_sigmoid(vector: Any) -> Any:
    """sigmoid(x) = (1 + tanh(x / 2)) / 2"""
    return compute_unscaled_tanh(vector * 0.5) * (TANH_SCALE / 2) + 0.5
