"""Accessor variety (Feng et al. 2004): the number of distinct neighbors of an n-gram in raw text.

Its left variety is the number of distinct preceding characters, plus the number of sentences that it starts. Its right
variety is the mirror image, and its accessor variety is the minimum of the two.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mccws.errors import MccwsError
from mccws.jit.decorators import jit_entry_point
from mccws.text.normalization import CODE_POINT_COUNT, LINE_BREAK, SPACE, CharacterTable, normalize_text, to_code_points

MAX_NGRAM_LENGTH = 5
SENTENCE_BREAK = 0x0A  # Between sentences.
MAX_RAW_CHARACTERS = 500_000_000
_RANK_BITS = 16
_BLOCK_LENGTH = 1 << 20
_LEFT, _RIGHT = range(2)
_START, _LENGTH, _COUNT, _LEFT_VARIETY, _RIGHT_VARIETY = range(_FIELD_COUNT := 5)  # The fields of NgramStatistics.


class NgramStatistics(NamedTuple):
    """The frequency and the left and right variety of n-grams. Each field is int32 [n-grams]."""

    starts: np.ndarray  # The offset of its start occurrence.
    lengths: np.ndarray
    counts: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @property
    def variety(self) -> np.ndarray:
        """The accessor variety of each n-gram."""
        return np.minimum(self.left, self.right)

    def where(self, selection: np.ndarray) -> "NgramStatistics":
        """Return the n-grams that `selection`, a mask or an array of indices, selects."""
        return NgramStatistics(*(field[selection] for field in self))


def check_raw_text_size(character_count: int) -> None:
    """Raise MccwsError if `character_count` exceeds MAX_RAW_CHARACTERS."""
    if character_count > MAX_RAW_CHARACTERS:
        raise MccwsError(f"raw text may hold at most {MAX_RAW_CHARACTERS:,} characters; give a sample of it")


def normalize_raw_text(character_table: CharacterTable, blocks: Iterable[str]) -> np.ndarray:
    """Normalize `blocks` into one int32 array, with SENTENCE_BREAK for whitespace and at the end of each block."""
    buffer = bytearray()  # It grows in position, whereas concatenating arrays would need twice the memory.
    for block in blocks:
        normalized = normalize_text(character_table, block + "\n")
        normalized[:-1][np.isin(character_table.classes[to_code_points(block)], (SPACE, LINE_BREAK))] = SENTENCE_BREAK
        buffer += normalized.data
        check_raw_text_size(len(buffer) // normalized.itemsize)
    return np.frombuffer(buffer, np.int32)


def count_ngrams(text: np.ndarray, *, least_variety: int = 2, min_count: int = 1) -> NgramStatistics:
    """Find the n-grams of up to MAX_NGRAM_LENGTH characters in `text` that reach both thresholds.

    `text` comes from `normalize_raw_text`. The positions of each character are sorted by the next four characters, as
    in a truncated suffix array, so that the occurrences of an n-gram are adjacent.
    """
    counts = np.zeros(CODE_POINT_COUNT, np.int64)
    for start in range(0, len(text), _BLOCK_LENGTH):
        block_counts = np.bincount(text[start : start + _BLOCK_LENGTH])
        counts[: len(block_counts)] += block_counts
    counts[SENTENCE_BREAK] = 0
    characters = np.flatnonzero(counts)
    if len(characters) >= 1 << _RANK_BITS:
        raise MccwsError(
            f"raw text may hold at most {(1 << _RANK_BITS) - 1:,} distinct characters, not {len(characters):,}"
        )
    rank_table = np.zeros(CODE_POINT_COUNT, np.uint16)  # 0 for SENTENCE_BREAK
    rank_table[characters] = np.arange(1, len(characters) + 1)
    offsets = np.r_[0, 0, counts[characters].cumsum()]
    ranks, positions = _group_positions(text, rank_table, offsets.copy())
    rows = [np.zeros((0, _FIELD_COUNT), np.int32)]
    stamps = np.zeros((2, len(characters) + 1), np.int64)
    for start, end in zip(offsets[1:-1].tolist(), offsets[2:].tolist(), strict=True):
        if end - start >= max(least_variety, min_count):
            followers, neighbors = _gather_neighbors(ranks, positions[start:end])
            order = followers.argsort()
            group = positions[start:end][order], followers[order], neighbors[order]
            rows.append(_scan_ngrams(*group, stamps, least_variety, min_count))
    return NgramStatistics(*np.concatenate(rows).T)


@jit_entry_point
def _group_positions(text: np.ndarray, rank_table: np.ndarray, cursors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the text as zero-padded ranks (index -1 is also padding), and its positions grouped by character."""
    ranks, positions = np.zeros(len(text) + MAX_NGRAM_LENGTH + 1, np.uint16), np.empty(cursors[-1], np.int32)
    for position in range(len(text)):
        ranks[position] = rank = rank_table[text[position]]
        if rank:
            positions[cursors[rank]] = position
            cursors[rank] += 1
    return ranks, positions


@jit_entry_point
def _gather_neighbors(ranks: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each position's next four ranks, packed into an integer, and the ranks on either side of the 5-gram."""
    followers, neighbors = np.empty(len(positions), np.uint64), np.empty((len(positions), 2), np.uint16)
    for index in range(len(positions)):
        packed, rank = 0, 1
        for offset in range(1, MAX_NGRAM_LENGTH):
            rank = ranks[positions[index] + offset] if rank else 0
            packed = packed << _RANK_BITS | rank
        followers[index] = packed
        neighbors[index, _LEFT] = ranks[positions[index] - 1]
        neighbors[index, _RIGHT] = ranks[positions[index] + MAX_NGRAM_LENGTH]
    return followers, neighbors


@jit_entry_point
def _scan_ngrams(
    positions: np.ndarray,
    followers: np.ndarray,
    neighbors: np.ndarray,
    stamps: np.ndarray,
    min_variety: int,
    min_count: int,
) -> np.ndarray:
    """Return int32 [n-grams, fields]. `stamps` [2, ranks] identifies the last n-gram that had each neighbor."""
    rows = np.empty((MAX_NGRAM_LENGTH * len(positions) // max(min_variety, min_count) + 1, _FIELD_COUNT), np.int32)
    count, mask = 0, (1 << _RANK_BITS) - 1
    for length in range(1, MAX_NGRAM_LENGTH + 1):
        shift, start = _RANK_BITS * (MAX_NGRAM_LENGTH - length), 0
        while start < len(positions):
            stamps[0, 0] = stamp = stamps[0, 0] + 1  # The counter is stored at rank 0, whose stamp is never compared.
            ngram = np.int64(followers[start]) >> shift if length > 1 else 1
            end, left, right, min_position = start, 0, 0, positions[start]
            while end < len(positions) and (length == 1 or np.int64(followers[end]) >> shift == ngram):
                before, following = np.int64(neighbors[end, _LEFT]), np.int64(neighbors[end, _RIGHT])
                if length < MAX_NGRAM_LENGTH:
                    following = np.int64(followers[end]) >> (shift - _RANK_BITS) & mask
                left += before == 0 or stamps[_LEFT, before] != stamp
                right += following == 0 or stamps[_RIGHT, following] != stamp
                stamps[_LEFT, before] = stamps[_RIGHT, following] = stamp
                end, min_position = end + 1, min(min_position, positions[end])
            if ngram & mask and min(left, right) >= min_variety and end - start >= min_count:
                rows[count, _START], rows[count, _LENGTH], rows[count, _COUNT] = min_position, length, end - start
                rows[count, _LEFT_VARIETY], rows[count, _RIGHT_VARIETY] = left, right
                count += 1
            start = end
    return rows[:count].copy()
