"""Assigns a weight row to each template feature, and converts feature keys to rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mccws.jit.hash_map import KEY, VALUE, assign_ids, build_hash_map, make_empty_hash_map
from mccws.linear.block_file import BlockFile


class FeatureIndex(NamedTuple):
    """Row 0 means no feature. The other rows are in descending frequency, for cache locality."""

    keys: np.ndarray  # int64 [rows - 1]
    counts: np.ndarray  # int64 [rows - 1]
    blocks: list[np.ndarray] | BlockFile  # int32: the row of each key, in the shapes of the input blocks


def build_feature_index(key_blocks: Iterable[np.ndarray], min_count: int, *, on_disk: bool = False) -> FeatureIndex:
    """Index the keys in `key_blocks`. Key 0, and keys that occur fewer than `min_count` times, get row 0."""
    blocks: list[np.ndarray] | BlockFile = BlockFile() if on_disk else []
    table, distinct_count = make_empty_hash_map(0), 0
    for keys in key_blocks:
        if 1.5 * (distinct_count + keys.size) >= len(table):
            is_filled = table[:, VALUE] > 0
            table = build_hash_map(table[is_filled, KEY], table[is_filled, VALUE], capacity=distinct_count + keys.size)
        ids = assign_ids(table, keys.ravel(), distinct_count + 1).reshape(keys.shape)
        blocks.append(ids)
        distinct_count = max(distinct_count, int(ids.max(initial=0)))
    keys_by_id, counts = np.zeros((2, distinct_count + 1), np.int64)
    keys_by_id[table[:, VALUE]] = table[:, KEY]
    del table
    for block in blocks:
        np.add.at(counts, block.ravel(), 1)
    selected = np.flatnonzero((counts >= min_count) & (keys_by_id != 0))
    selected = selected[np.argsort(-counts[selected], kind="stable")]
    rows_by_id = np.zeros(distinct_count + 1, np.int32)
    rows_by_id[selected] = np.arange(1, len(selected) + 1)
    for index, block in enumerate(blocks):
        blocks[index] = rows_by_id.take(block)
    return FeatureIndex(keys_by_id[selected], counts[selected], blocks)
