"""CRF++ data files: one token per line, columns separated by spaces or tabs, and a blank line after each sentence."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mccws.linear.templates import MAX_ROW_OFFSET, PADDING_TOKENS, Template, compile_templates, hash_strings, make_keys
from mccws.system.text_files import read_lines


class Sentence(NamedTuple):
    """The rows of one sentence, split into columns."""

    line: int  # The line number of the first row.
    rows: list[list[str]]


def read_data_file(path: Path, encoding: str) -> Iterator[Sentence]:
    """Yield the sentences of `path`. Whitespace other than space and tab, such as U+3000, can be a token."""
    lines = read_lines(path, encoding, "--encoding")
    for is_sentence, group in groupby(lines, lambda numbered_line: bool(numbered_line[1].strip(" \t"))):
        if is_sentence:
            line_numbers, texts = zip(*group, strict=True)
            yield Sentence(line_numbers[0], [[*filter(None, text.replace(" ", "\t").split("\t"))] for text in texts])


def group_into_blocks(sentences: Iterable[Sentence], min_token_count: int) -> Iterator[list[Sentence]]:
    """Group sentences into blocks. Each block but the last has at least `min_token_count` tokens."""
    block, token_count = [], 0
    for sentence in sentences:
        block.append(sentence)
        token_count += len(sentence.rows)
        if token_count >= min_token_count:
            yield block
            block, token_count = [], 0
    if block:
        yield block


class TokenColumns:
    """The columns that templates read in a block of sentences, with each sentence padded on both sides."""

    def __init__(self, sentences: Sequence[Sentence], column_count: int) -> None:
        self.lengths = np.array([len(sentence.rows) for sentence in sentences])
        self.starts = self.lengths.cumsum() - self.lengths
        self._positions = np.arange(self.lengths.sum()) + np.repeat(
            2 * MAX_ROW_OFFSET * np.arange(len(sentences)), self.lengths
        )
        # For each position of the padded layout: a token index, or a negative index into PADDING_TOKENS.
        self._token_indices = np.empty(len(self._positions) + 2 * MAX_ROW_OFFSET * len(sentences), np.int64)
        self._token_indices[MAX_ROW_OFFSET + self._positions] = np.arange(len(self._positions))
        padding_positions = self._positions[self.starts, None] + np.arange(MAX_ROW_OFFSET)
        self._token_indices[padding_positions] = np.arange(-2 * MAX_ROW_OFFSET, -MAX_ROW_OFFSET)
        self._token_indices[padding_positions + MAX_ROW_OFFSET + self.lengths[:, None]] = np.arange(-MAX_ROW_OFFSET, 0)
        rows = [row for sentence in sentences for row in sentence.rows]
        self._columns = [[*(row[column] for row in rows), *PADDING_TOKENS] for column in range(column_count)]
        hashes = [hash_strings(column).take(self._token_indices, axis=1) for column in self._columns]
        self._hashes = np.array(hashes, np.int64).reshape(column_count, 2, len(self._token_indices))

    def compute_keys(self, templates: Sequence[Template]) -> np.ndarray:
        """Return int64 feature hashes [tokens, templates]. B templates have key 0 at a sentence's first token.

        `templates` must be all unigram (U) or all bigram (B).
        """
        if not templates:
            return np.zeros((len(self._positions), 0), np.int64)
        keys = make_keys(compile_templates(templates), self._hashes).T[self._positions]
        if templates[0].line[0] == "B":
            keys[self.starts] = 0
        return keys

    def format_features(self, template: Template, token_indices: np.ndarray) -> list[str]:
        """Return the feature string that `template` expands to at each of `token_indices`."""
        pattern = "%s".join(template.literals)
        cells = [
            map(
                self._columns[column].__getitem__,
                self._token_indices[self._positions[token_indices] + MAX_ROW_OFFSET + row].tolist(),
            )
            for row, column in template.macros
        ]
        return [pattern % values for values in zip(*cells, strict=True)] if cells else [pattern] * len(token_indices)


def split_templates_by_type(templates: Sequence[Template]) -> list[list[Template]]:
    """Return the unigram (U) templates and the bigram (B) templates."""
    return [[template for template in templates if template.line[0] == prefix] for prefix in "UB"]


def count_columns(templates: Sequence[Template]) -> int:
    """Return how many columns `templates` require."""
    return max((column + 1 for template in templates for _, column in template.macros), default=0)
