"""An open-addressing hash map from int64 keys to integers: int64 [2 ** n, 2], with key 0 in an empty slot."""

import numpy as np

from mccws.jit.decorators import jit_entry_point, jit_no_refcount
from mccws.jit.simd import prefetch

KEY, VALUE = range(2)  # The columns of a table.
_PREFETCH_DISTANCE = 16


def make_empty_hash_map(capacity: int) -> np.ndarray:
    """Allocate a table for `capacity` keys, at a load factor of at most 0.5."""
    return np.zeros((2 << int(capacity).bit_length(), 2), np.int64)


@jit_no_refcount
def _compute_bucket(table: np.ndarray, key: int) -> int:
    return (key * 0x2545F4914F6CDD1D >> 32) & (len(table) - 1)


@jit_no_refcount
def find_slot(table: np.ndarray, key: int) -> int:
    """Return the slot that holds `key`, or the empty slot where it would be inserted."""
    slot = _compute_bucket(table, key)
    while table[np.uint64(slot), KEY] != key and table[np.uint64(slot), KEY] != 0:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@jit_no_refcount
def prefetch_slot(table: np.ndarray, key: int) -> None:
    """Prefetch the first slot that `find_slot` probes for `key`."""
    prefetch(table, 2 * _compute_bucket(table, key))


def build_hash_map(keys: np.ndarray, values: np.ndarray, capacity: int = 0) -> np.ndarray:
    """Build a table that maps `keys` to `values` and can hold at least `capacity` keys."""
    table = make_empty_hash_map(max(len(keys), capacity))
    _insert(table, keys, values.astype(np.int64))
    return table


@jit_entry_point
def _insert(table: np.ndarray, keys: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(keys)):
        prefetch_slot(table, keys[min(index + _PREFETCH_DISTANCE, len(keys) - 1)])
        slot = find_slot(table, keys[index])
        table[slot, KEY], table[slot, VALUE] = keys[index], values[index]


@jit_entry_point
def assign_ids(table: np.ndarray, keys: np.ndarray, next_id: int) -> np.ndarray:
    """Return the id of each key, as int32 [keys].

    New keys are inserted with consecutive ids from `next_id`. If `next_id` is 0, they get id 0 and are not inserted.
    """
    ids = np.empty(len(keys), np.int32)
    for index in range(len(keys)):
        prefetch_slot(table, keys[min(index + _PREFETCH_DISTANCE, len(keys) - 1)])
        slot = find_slot(table, keys[index])
        if next_id and keys[index] and not table[slot, VALUE]:
            table[slot, KEY], table[slot, VALUE] = keys[index], next_id
            next_id += 1
        ids[index] = table[slot, VALUE]
    return ids
