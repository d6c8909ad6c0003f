"""Validates a CRF++ training file and extracts its features."""

import hashlib
from pathlib import Path
from statistics import multimode

import numpy as np

from mccws.crfpp.data import (
    Sentence,
    TokenColumns,
    count_columns,
    group_into_blocks,
    read_data_file,
    split_templates_by_type,
)
from mccws.crfpp.text_model import MAX_LABELS, TextModel
from mccws.errors import MccwsError
from mccws.linear.feature_index import build_feature_index
from mccws.linear.lbfgs import BLOCK_LATTICE_SIZE, Example
from mccws.linear.templates import parse_templates
from mccws.linear.weights import Weights, make_block
from mccws.system.text_files import get_display_name, read_lines

_MAX_WEIGHT_COUNT = 500_000_000


class TrainingFile:
    """The training examples in `path`, with the template features that occur at least `min_count` times."""

    def __init__(self, template_path: Path, path: Path, encoding: str, min_count: int) -> None:
        lines = [(line_number, line.strip()) for line_number, line in read_lines(template_path, encoding, "--encoding")]
        # CRF++ ignores every line that is not a template.
        template_lines = [(line_number, line) for line_number, line in lines if line.startswith(("U", "B"))]
        self.skipped_template_lines = [line_number for line_number, line in lines if line and line[0] not in "UB#"]
        sentences = [*read_data_file(path, encoding)]
        column_count = _check_column_counts(sentences, get_display_name(path))
        self._templates = parse_templates(template_lines, template_path, column_count - 1)
        self.labels = sorted({row[-1] for sentence in sentences for row in sentence.rows})
        if len(self.labels) > MAX_LABELS:
            raise MccwsError(
                f"{get_display_name(path)}: the last column has {len(self.labels):,} labels; "
                f"the maximum is {MAX_LABELS:,}"
            )
        self.sentences, label_ids = len(sentences), {label: label_id for label_id, label in enumerate(self.labels)}
        blocks = [*group_into_blocks(sentences, BLOCK_LATTICE_SIZE // len(self.labels))]
        self.token_columns = [TokenColumns(block, count_columns(self._templates)) for block in blocks]
        self._feature_indices = [
            build_feature_index(
                (token_columns.compute_keys(templates) for token_columns in self.token_columns), min_count
            )
            for templates in split_templates_by_type(self._templates)
        ]
        unigrams, bigrams = self._feature_indices
        self.counts = unigrams.counts, bigrams.counts
        self.weights = (len(unigrams.keys) + len(bigrams.keys) * len(self.labels)) * len(self.labels)
        if not self.weights:
            raise MccwsError(f"{get_display_name(path)}: no feature reaches the minimum count -f {min_count}")
        if self.weights > _MAX_WEIGHT_COUNT:
            raise MccwsError(
                f"the templates generate {self.weights:,} weights; the maximum is {_MAX_WEIGHT_COUNT:,}, so increase -f"
            )
        self.examples = [
            Example(
                make_block(*rows),
                np.array([label_ids[row[-1]] for sentence in block for row in sentence.rows], np.int32),
            )
            for block, *rows in zip(blocks, unigrams.blocks, bigrams.blocks, strict=True)
        ]

    def compute_fingerprint(self, options: object) -> str:
        """Return a hash of `options` and of the templates, labels, features and examples that determine the weights."""
        digest = hashlib.sha256(repr((options, self.labels, self._templates)).encode())
        arrays = [index.keys for index in self._feature_indices] + [block.starts for block in self.token_columns]
        for array in arrays + [array for block, gold in self.examples for array in (*block, gold)]:
            digest.update(array.tobytes())
        return digest.hexdigest()

    def model(self, weights: Weights) -> TextModel:
        """Build the text model for `weights`, recovering each feature's string from its first occurrence."""
        features = []
        for templates, (keys, _, blocks) in zip(
            split_templates_by_type(self._templates), self._feature_indices, strict=True
        ):
            feature_strings, unseen = np.empty(len(keys) + 1, object), np.arange(len(keys) + 1) > 0
            for token_columns, block in zip(self.token_columns, blocks, strict=True):
                for template, column in zip(templates, block.T, strict=True):
                    tokens = np.flatnonzero(unseen[column])
                    rows, first_indices = np.unique(column[tokens], return_index=True)
                    feature_strings[rows], unseen[rows] = (
                        token_columns.format_features(template, tokens[first_indices]),
                        False,
                    )
            features.append(feature_strings[1:].tolist())
        return TextModel(self.labels, self._templates, (features[0], features[1]), weights)


def _check_column_counts(sentences: list[Sentence], source: str) -> int:
    """Return the most frequent column count, and raise `MccwsError` for a row that differs from it."""
    if not sentences:
        raise MccwsError(f"{source}: the file contains no tokens")
    column_count = max(multimode(len(row) for sentence in sentences[:100] for row in sentence.rows))
    for line, rows in sentences:
        for line_number, row in enumerate(rows, line):
            if len(row) != column_count:
                raise MccwsError(
                    f"{source}:{line_number}: this row has {len(row)} columns, and the others {column_count}"
                )
    return column_count
