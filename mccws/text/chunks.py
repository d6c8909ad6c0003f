"""Splits a line into the chunks that the encoder reads, identically in training and in inference."""

import numpy as np

from mccws.jit.decorators import jit_no_refcount

DEFAULT_CHUNK_LENGTH, MIN_CHUNK_LENGTH, MAX_CHUNK_LENGTH, _MIN_TAIL_LENGTH = 24, 16, 128, 6
_CONTEXT_LENGTH = 16
MAX_WINDOW_LENGTH = MAX_CHUNK_LENGTH + _MIN_TAIL_LENGTH + 2 * _CONTEXT_LENGTH

_CLAUSE_ENDS = tuple(map(ord, ",。;!?、"))
_NORMALIZED_DIGIT = ord("0")


@jit_no_refcount
def find_next_chunk(normalized: np.ndarray, start: int, min_length: int) -> tuple[int, int, int]:
    """Return (end, window start, window end) for the chunk of a line that begins at `start`.

    A chunk ends at the first clause punctuation after `min_length` characters. If there is none, the window extends
    beyond the chunk, so that every character is scored with context on both sides.
    """
    window_start = start if start == 0 or _ends_clause(normalized, start) else start - _CONTEXT_LENGTH
    for end in range(start + min_length, len(normalized) - _MIN_TAIL_LENGTH):
        if _ends_clause(normalized, end):
            return end, window_start, end
        if end == start + MAX_CHUNK_LENGTH:
            return end, window_start, min(end + _CONTEXT_LENGTH, len(normalized))
    return len(normalized), window_start, len(normalized)


@jit_no_refcount
def _ends_clause(normalized: np.ndarray, index: int) -> bool:
    return normalized[index - 1] in _CLAUSE_ENDS and not (
        normalized[index] == _NORMALIZED_DIGIT and normalized[index - 2] == _NORMALIZED_DIGIT
    )
