"""The standard transition matrices: a learned one within a sequence, and zeros between sequences."""

import numpy as np

BETWEEN_SEQUENCES, WITHIN_SEQUENCE = range(2)


def stack_transitions(scores: np.ndarray, allowed_transitions: np.ndarray) -> np.ndarray:
    """float32 [2, tags, tags]: zeros, then `scores` with -inf where `allowed_transitions` is false."""
    return np.stack([np.zeros_like(scores), np.where(allowed_transitions, scores, -np.inf)]).astype(np.float32)


def make_transition_indices(lengths: np.ndarray) -> np.ndarray:
    """int32 [positions]: the transition indices of concatenated sequences of `lengths`, none of which is 0."""
    transition_indices = np.full(lengths.sum(), WITHIN_SEQUENCE, np.int32)
    transition_indices[lengths.cumsum() - lengths] = BETWEEN_SEQUENCES
    return transition_indices


def find_sequence_offsets(transition_indices: np.ndarray) -> np.ndarray:
    """int64 [sequences + 1]: the start of each sequence of `transition_indices`, and the end of the last."""
    return np.r_[np.flatnonzero(transition_indices == BETWEEN_SEQUENCES), len(transition_indices)]
