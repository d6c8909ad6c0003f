"""The range of tags that may follow each tag. With labeled BMES tags, half have only two, adjacent, successors."""

from typing import Any

import numpy as np

from mccws.crf import BMES_TAG_COUNT
from mccws.jit.decorators import jit_entry_point, jit_inline


@jit_entry_point
def find_successor_ranges(transitions: np.ndarray) -> np.ndarray:
    """uint16 [matrices, tags, 2]: the start and end of each tag's allowed successors. Empty for four tags."""
    matrices, tags, _ = transitions.shape
    successor_ranges = np.empty((matrices if tags != BMES_TAG_COUNT else 0, tags, 2), np.uint16)
    for matrix in range(len(successor_ranges)):
        for previous in range(tags):
            start, end = 0, tags
            while start < end and transitions[matrix, previous, start] == -np.inf:
                start += 1
            while start < end and transitions[matrix, previous, end - 1] == -np.inf:
                end -= 1
            successor_ranges[matrix, previous, 0], successor_ranges[matrix, previous, 1] = start, end
    return successor_ranges


@jit_inline
def get_successor_range(successor_ranges: np.ndarray, matrix: Any, previous: int, tags: Any) -> tuple[Any, Any]:
    """Return the start and end of the successors of tag `previous` under transition matrix `matrix`.

    Four tags get the constant full range, which unrolls their loops. The bounds are unsigned so that loops vectorize.
    """
    if tags == BMES_TAG_COUNT:
        return np.uint64(0), np.uint64(tags)
    return np.uint64(successor_ranges[matrix, previous, 0]), np.uint64(successor_ranges[matrix, previous, 1])
