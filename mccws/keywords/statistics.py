"""Each packaged model's word statistics, which `scripts.models.count_words` computes from its segmentation."""

import gzip
from functools import cache
from typing import NamedTuple

import numpy as np

from mccws.model.ancestry import find_auxiliary_file

# The first line is the number of documents. Each other line is a word, its count, and its document frequency.
WORD_STATISTICS_FILENAME = "word_statistics.txt.gz"
STOP_WORDS_FILENAME = "stop_words.txt"
_MAX_IDF, _MAX_BURSTINESS, _SMOOTHING = 10, 1.5, 10  # Chosen on the dev passages.


class WordStatistics(NamedTuple):
    """Counts over raw text, where a document is a sentence or a short paragraph.

    Spellings that differ only in script, width or letter case share their counts.
    """

    words: list[str]
    counts: np.ndarray
    document_frequencies: np.ndarray
    document_count: int


def read_word_statistics(model_name: str) -> WordStatistics:
    """Read the statistics of the packaged model `model_name`."""
    path = find_auxiliary_file(model_name, WORD_STATISTICS_FILENAME)
    document_count, *fields = gzip.decompress(path.read_bytes()).decode().split()
    counts, document_frequencies = (np.array([*map(int, fields[column::3])]) for column in (1, 2))
    return WordStatistics(fields[::3], counts, document_frequencies, int(document_count))


@cache
def load_idf(model_name: str) -> tuple[dict[str, float], float]:
    """Return each word's inverse document frequency (IDF) for `model_name`, scaled by burstiness, and their median.

    A topical word recurs in the documents that have it, and other rare words do not. Callers must not modify the table.
    """
    words, counts, document_frequencies, document_count = read_word_statistics(model_name)
    burstiness = np.minimum((counts + _SMOOTHING) / (document_frequencies + _SMOOTHING), _MAX_BURSTINESS)
    idf = np.minimum(np.log(document_count / document_frequencies), _MAX_IDF) * burstiness**2
    return dict(zip(words, idf.tolist(), strict=True)), float(np.median(idf))


@cache
def load_stop_words(model_name: str) -> frozenset[str]:
    """Return the default stop words of the packaged model `model_name`, in lower case."""
    return frozenset(find_auxiliary_file(model_name, STOP_WORDS_FILENAME).read_text("utf-8").split())
