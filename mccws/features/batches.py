"""Collates windows of normalized text into the input batches of a torch encoder, in training and in inference."""

from typing import NamedTuple

import numpy as np

from mccws.features.lexicon import (
    MATCH_COLUMN_COUNT,
    MATCH_END,
    MATCH_ROW,
    MATCH_START,
    MAX_WORD_LENGTH,
    find_lexicon_matches,
)
from mccws.features.vocabulary import (
    FEATURE_TOKEN,
    MAX_LEXICON_FEATURES_PER_CHARACTER,
    FeatureTables,
    hash_bigrams,
    wrap_in_markers,
    write_bigrams,
    write_lexicon_features,
)
from mccws.jit.decorators import jit_entry_point
from mccws.jit.static_hash_table import EMPTY_STRING_HASH, extend_hash, lookup_value
from mccws.text.chunks import MIN_CHUNK_LENGTH, find_next_chunk
from mccws.text.tags import SINGLE, get_position_tag

START, LENGTH, CRITERION, LEXICON_VARIANT = range(4)  # The columns of an array of windows.
_CHUNK_END = 2  # The column of an array of chunks that follows START and LENGTH.
# The columns of `Features.ngram_matches`: a character's index in the batch, an n-gram's row, and a BMES tag.
NGRAM_CHARACTER, NGRAM_ROW, NGRAM_TAG = range(3)


class Features(NamedTuple):
    """A batch of encoder inputs. A sequence has two more tokens than characters, and is padded at the end."""

    criteria: np.ndarray  # int64 [batch]
    lengths: np.ndarray  # int64 [batch], in characters
    tokens: np.ndarray  # int32 [batch, tokens]
    bigrams: np.ndarray  # int32 [batch, tokens + 1]
    lexicon_features: np.ndarray  # int32 [features, 2]: sequence * tokens + token, and the feature id
    ngram_matches: np.ndarray  # int32 [matches, 3], for the wordhood n-grams


@jit_entry_point
def list_chunks(normalized: np.ndarray, line_offsets: np.ndarray, min_length: int) -> np.ndarray:
    """Split lines into chunks, as int64 [chunks, 3]: the start and length of the window, and the end of the chunk."""
    # Only the final chunk of a line can be shorter than MIN_CHUNK_LENGTH.
    chunks = np.empty((len(line_offsets) + len(normalized) // MIN_CHUNK_LENGTH, 3), np.int64)
    count = 0
    for line in range(len(line_offsets) - 1):
        offset, text, start = line_offsets[line], normalized[line_offsets[line] : line_offsets[line + 1]], 0
        while start < len(text):
            start, window_start, window_end = find_next_chunk(text, start, min_length)
            chunks[count, START], chunks[count, LENGTH] = offset + window_start, window_end - window_start
            chunks[count, _CHUNK_END] = offset + start
            count += 1
    return chunks[:count]


def group_by_length(lengths: np.ndarray, batch_tokens: int, padded: bool) -> list[np.ndarray]:
    """Group indices into batches of about `batch_tokens` tokens, of equal length or, if `padded`, of similar length."""
    if padded:
        order = np.argsort(lengths, kind="stable")
        return np.split(order, np.flatnonzero(np.diff((lengths[order] + 2).cumsum() // batch_tokens)) + 1)
    batches = []
    for length in np.unique(lengths).tolist():
        indices = np.flatnonzero(lengths == length)
        batches += np.array_split(indices, min(len(indices), -(-len(indices) * (length + 2) // batch_tokens)))
    return batches


def list_window_positions(windows: np.ndarray) -> np.ndarray:
    """Return the text offset of every character of `windows`, concatenated."""
    starts, lengths = windows[:, START], windows[:, LENGTH]
    return np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)


def make_features(tables: FeatureTables, normalized: np.ndarray, windows: np.ndarray) -> Features:
    """Extract the features of `windows`, int64 [windows, 4], from `normalized`."""
    arrays = _make_inputs(tables, normalized, windows, int(windows[:, LENGTH].max()))
    has_ngrams = tables.strings[0] > 1
    ngram_matches = (
        _find_ngram_matches(tables.strings, normalized, windows) if has_ngrams else np.zeros((0, 3), np.int32)
    )
    return Features(windows[:, CRITERION], windows[:, LENGTH], *arrays, ngram_matches)


@jit_entry_point
def _make_inputs(
    tables: FeatureTables, normalized: np.ndarray, windows: np.ndarray, max_length: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sequence_count = len(windows)
    tokens, bigrams = (
        np.zeros((sequence_count, max_length + 2), np.int32),
        np.zeros((sequence_count, max_length + 3), np.int32),
    )
    hashes = np.empty(max_length, np.uint64)
    lexicon_features = np.empty(
        (sequence_count * max_length * MAX_LEXICON_FEATURES_PER_CHARACTER * tables.feature_config.channels, 2), np.int32
    )
    count = 0
    for sequence in range(sequence_count):
        window = normalized[windows[sequence, START] :][: windows[sequence, LENGTH]]
        wrap_in_markers(tables, window, windows[sequence, CRITERION], tokens[sequence])
        hash_bigrams(tables, window, hashes)
        write_bigrams(tables, window, hashes, bigrams[sequence])
        variant = windows[sequence, LEXICON_VARIANT]
        for _ in range(write_lexicon_features(tables, window, variant, hashes, lexicon_features[count:])):
            lexicon_features[count, FEATURE_TOKEN] += sequence * (max_length + 2)
            count += 1
    return tokens, bigrams, lexicon_features[:count]


@jit_entry_point
def _find_ngram_matches(table: np.ndarray, normalized: np.ndarray, windows: np.ndarray) -> np.ndarray:
    ngram_matches = np.empty((windows[:, LENGTH].sum() * MAX_LEXICON_FEATURES_PER_CHARACTER, 3), np.int32)
    matches = np.empty((windows[:, LENGTH].max() * MAX_WORD_LENGTH, MATCH_COLUMN_COUNT), np.int32)
    count = offset = 0
    for sequence in range(len(windows)):
        window = normalized[windows[sequence, START] :][: windows[sequence, LENGTH]]
        for index in range(len(window)):
            row = lookup_value(table, extend_hash(EMPTY_STRING_HASH, window[index])) >> 1
            ngram_matches[count, NGRAM_CHARACTER], ngram_matches[count, NGRAM_ROW] = offset + index, row
            ngram_matches[count, NGRAM_TAG] = SINGLE
            count += row > 0
        for match in range(find_lexicon_matches(table, window, 0, len(window), matches)):
            start, end, row = matches[match, MATCH_START], matches[match, MATCH_END], matches[match, MATCH_ROW]
            for index in range(start, end):
                ngram_matches[count, NGRAM_CHARACTER], ngram_matches[count, NGRAM_ROW] = offset + index, row
                ngram_matches[count, NGRAM_TAG] = get_position_tag(index, start, end)
                count += 1
        offset += len(window)
    return ngram_matches[:count]
