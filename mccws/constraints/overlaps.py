"""Resolves overlaps between dictionary matches."""

import numpy as np

from mccws.constraints.dictionary_entries import MAX_ENTRY_LENGTH
from mccws.constraints.dictionary_trie import END, FORCED_CUT, START, TYPE
from mccws.jit.decorators import jit_no_refcount

REJECTED, CANDIDATE, SELECTED = range(3)


@jit_no_refcount
def is_any_taken(is_taken: np.ndarray, start: int, end: int) -> bool:
    """Whether a selected match covers any character from `start` to `end`."""
    while start < end and not is_taken[start]:
        start += 1
    return start < end


@jit_no_refcount
def resolve_overlaps(matches: np.ndarray, states: np.ndarray, is_taken: np.ndarray) -> None:
    """Set each CANDIDATE in `states` to SELECTED or REJECTED, and flag the selected characters in `is_taken`.

    Forced cuts have priority, then longer matches, then the leftmost. A text has few distinct priorities, so one pass
    per priority is cheaper than sorting.
    """
    priority = 1 << 30
    while priority:
        next_priority = 0
        for match in range(len(states)):
            if states[match] != CANDIDATE:
                continue
            start, end = matches[match, START], matches[match, END]
            match_priority = end - start + MAX_ENTRY_LENGTH * (matches[match, TYPE] == FORCED_CUT)
            if match_priority < priority:
                next_priority = max(next_priority, match_priority)
            elif is_any_taken(is_taken, start, end):
                states[match] = REJECTED
            else:
                states[match] = SELECTED
                for index in range(start, end):
                    is_taken[index] = 1
        priority = next_priority
