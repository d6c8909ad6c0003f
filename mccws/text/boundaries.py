"""The array of boundary constraints, to which rules, patterns, dictionaries and labels write.

A text of n characters has n + 1 boundary positions; position i is before character i.
"""

from collections.abc import Iterable

import numpy as np

# SOFT_NO_BOUNDARY constrains the decoder like NO_BOUNDARY, but a dictionary or pattern match may start or end there.
UNKNOWN, BOUNDARY, NO_BOUNDARY, SOFT_NO_BOUNDARY = range(4)


def force_single_token(boundaries: np.ndarray, spans: Iterable[tuple[int, int]]) -> None:
    """Constrain each span to be one token. A span is extended over any NO_BOUNDARY at its start or end."""
    previous_end = 0
    for start, end in sorted(spans):
        if start >= previous_end:
            while boundaries[start] == NO_BOUNDARY:
                start -= 1
            boundaries[start] = BOUNDARY
        boundaries[max(start + 1, previous_end) : end] = NO_BOUNDARY
        previous_end = max(end, previous_end)
        while boundaries[previous_end] == NO_BOUNDARY:
            previous_end += 1
        boundaries[previous_end] = BOUNDARY
