"""Ranks the candidate words with a linear model, and formats them as dictionary entries."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from mccws.discovery.features import compute_candidate_features
from mccws.model.ancestry import find_auxiliary_file
from mccws.runtime.decoder import check_text
from mccws.runtime.segmenter import Segmenter, check_segmenter
from mccws.system.text_files import read_blocks
from mccws.text.accessor_variety import check_raw_text_size

# An entry's weight is the dot product of its features and these coefficients, which are fitted by logistic regression.
COEFFICIENTS_FILENAME = "discovery_coefficients.json"
_MIN_WEIGHT, _MAX_WEIGHT = 1.0, 11.0
_WEIGHT_MARGIN = 1.5  # Subtracted from each weight, so that uncertain words do no harm. Chosen on dev sets.
_BLOCK_LENGTH = 30_000


def discover_words(
    source: str | os.PathLike[str] | Iterable[str], segmenter: Segmenter, criterion: str | None, encoding: str
) -> list[str]:
    """Return dictionary lines for the new words in `source`, a file path or texts, highest score first."""
    check_segmenter(segmenter)
    segmenter.resolve_criterion(criterion)  # Reject an unknown criterion before reading the text.
    coefficients = json.loads(find_auxiliary_file(segmenter.auxiliary_model_name, COEFFICIENTS_FILENAME).read_bytes())
    texts = read_blocks(Path(source), encoding, "encoding=") if isinstance(source, str | os.PathLike) else source
    (words, counts, features), _ = compute_candidate_features(segmenter, criterion, [*_group_unique_lines(texts)])
    weights = np.sum([coefficient * features[name] for name, coefficient in coefficients.items()], axis=0)
    weights -= _WEIGHT_MARGIN
    # The score is the weight times the expected number of occurrences that are words once the entry is added.
    scores = counts * weights / (1 + np.exp(-features["word_log_odds"] - weights))
    lines = []
    for index in np.lexsort([words, -scores]).tolist() if words else ():
        word, weight = words[index], min(weights[index], _MAX_WEIGHT)
        if weight >= _MIN_WEIGHT:
            # An entry without a weight is a hard constraint. Bigrams match by chance too often for that.
            lines.append(word if weight == _MAX_WEIGHT and len(word) > 2 else f"{word}\t{weight:.1f}")
    return lines


def _group_unique_lines(texts: Iterable[str]) -> Iterator[str]:
    """Yield blocks of deduplicated lines, since duplicates raise counts but not accessor variety.

    The blocks depend only on the sequence of lines, not on how it is divided into `texts`.
    """
    lines: list[str] = []
    seen_hashes = {hash("")}
    block_length = total_length = 0
    for text in texts:
        check_text(text)
        check_raw_text_size(total_length := total_length + len(text))
        for line in text.splitlines():
            if hash(line) not in seen_hashes:
                seen_hashes.add(hash(line))
                lines.append(line)
                block_length += len(line)
            if block_length >= _BLOCK_LENGTH:
                yield "\n".join(lines)
                lines, block_length = [], 0
    yield "\n".join(lines)
