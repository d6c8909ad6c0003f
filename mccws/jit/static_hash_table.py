"""A read-only hash table from string hashes to integers. A model stores its words and bigrams only in this form.

An entry has 64 bits: 40 of hash, then 24 of value. Entries are sorted by hash, each in or shortly after its bucket, so
that a lookup reads one cache line.
"""

import numpy as np

from mccws.jit.decorators import jit_entry_point, jit_no_refcount

VALUE_MASK = np.uint64((1 << 24) - 1)
EMPTY_STRING_HASH = np.uint64(0x243F6A8885A308D3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF_BITS = np.uint64(32)
_EMPTY = ~VALUE_MASK  # The maximum hash, with value 0.


@jit_no_refcount
def extend_hash(state: np.uint64, code: int) -> np.uint64:
    """Return the hash of the string with hash `state` followed by the code point `code`."""
    return ((state ^ (state >> _HALF_BITS)) + np.uint64(code)) * _MULTIPLIER


@jit_entry_point
def hash_spans(normalized: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Hash each span of `normalized` into an entry with value 0, as uint64 [spans]."""
    hashes = np.empty(len(starts), np.uint64)
    for span in range(len(starts)):
        state = EMPTY_STRING_HASH
        for index in range(starts[span], starts[span] + lengths[span]):
            state = extend_hash(state, normalized[index])
        hashes[span] = state & ~VALUE_MASK
    return hashes


def build_static_table(entries: np.ndarray) -> np.ndarray:
    """Build the table for sorted `entries`. Slot 0 holds the bucket count, and the last slot is an empty sentinel."""
    bucket_count = np.uint64(2 * len(entries) + 1)
    rank = np.arange(len(entries), dtype=np.int32)
    slots = ((entries >> _HALF_BITS) * bucket_count >> _HALF_BITS).astype(np.int32)
    slots -= rank
    np.maximum.accumulate(slots, out=slots)
    slots += rank
    table = np.full(max(int(bucket_count), slots.max(initial=0)) + 3, _EMPTY)
    table[0] = bucket_count
    table[1:][slots] = entries
    return table


def get_entries(table: np.ndarray) -> np.ndarray:
    """Return the sorted entries that `table` was built from."""
    return table[1:][table[1:] != _EMPTY]


def lookup_values(entries: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Return the value of each of `hashes` in sorted `entries`, or 0 if it is absent, as int64 [hashes]."""
    candidates = np.append(entries, _EMPTY)[entries.searchsorted(hashes)]
    return np.where(candidates & ~VALUE_MASK == hashes, candidates & VALUE_MASK, 0).astype(np.int64)


@jit_no_refcount
def compute_bucket(table: np.ndarray, state: np.uint64) -> np.uint64:
    """Return the first slot to probe for the hash `state`."""
    return ((state >> _HALF_BITS) * table[0] >> _HALF_BITS) + np.uint64(1)


@jit_no_refcount
def lookup_value(table: np.ndarray, state: np.uint64) -> int:
    """Return the value for the hash `state`, or 0 if it is absent."""
    key = state & ~VALUE_MASK
    slot = compute_bucket(table, state)
    slot += np.uint64(table[slot] < key)  # The first two probes are branchless, to avoid mispredictions.
    slot += np.uint64(table[slot] < key)
    while table[slot] < key:
        slot += np.uint64(1)
    difference = table[slot] - key
    return np.int64(difference) if difference <= VALUE_MASK else 0  # type: ignore[return-value]
