"""Marginal probabilities of words, under the BMES tag set."""

from mccws.crf.forward_backward import ForwardBackward, compute_span_probability
from mccws.jit.decorators import jit_no_refcount


@jit_no_refcount
def compute_word_probability(sums: ForwardBackward, start: int, end: int) -> float:
    """Return the probability that the lattice positions `start:end` are one word."""
    return compute_span_probability(sums, None, start, end)
