"""Measures how far a corpus's labels can train shared weights: their number, and whether they are a random sample."""

import numpy as np
import pyarrow.compute as pc
from datasets import Dataset

from mccws.corpora.schema import as_dataset, count_characters, is_partial
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN
from mccws.training.data.encoded_corpus import EncodedCorpus

_MIN_SENTENCE_WORDS = 5
_MIN_RELATIVE_COVERAGE = 0.5


def select_fully_labeled(dataset: Dataset) -> Dataset:
    """Return the sentences of `dataset` that have no unlabeled boundary.

    Among partial labels, a very short line such as `[word]` is a correction rather than running text, so it is
    excluded.
    """
    if not is_partial(dataset):
        return dataset
    table = dataset.data.table
    is_long = pc.list_value_length(table["free"]).to_numpy() >= _MIN_SENTENCE_WORDS
    table = table.filter(is_long & ~_find_partial_sentences(dataset))
    return as_dataset(table.drop_columns("free"), f"{dataset._fingerprint} fully labeled")


def count_balanced_labels(dataset: Dataset) -> int:
    """Count the boundary labels that can train shared weights.

    A fully labeled sentence has one for each character. In other sentences, cuts and joins count only in equal numbers,
    since either alone is satisfied by cutting everywhere or nowhere. The joins of a complete word, such as `[word]`,
    correct that word and do not count.
    """
    label_count = count_characters(select_fully_labeled(dataset))
    if not is_partial(dataset):
        return label_count
    table = dataset.data.table
    table = table.filter(_find_partial_sentences(dataset))
    is_unlabeled = pc.list_flatten(table["free"]).to_numpy()
    lengths = pc.utf8_length(pc.list_flatten(table["words"])).to_numpy()
    cut_count = np.count_nonzero(~is_unlabeled) - len(table)  # The end of a sentence is not a label.
    join_count = (lengths - 1)[is_unlabeled | np.roll(is_unlabeled, 1)].sum()
    return label_count + 2 * int(min(cut_count, join_count))


def is_representative(text: EncodedCorpus, predicted: np.ndarray) -> bool:
    """Return whether the partial labels of `text` resemble a random sample of its boundaries.

    `predicted` holds the starting criterion's boundaries. They have three strata: joins, cuts between two
    single-character words, and other cuts. Random labels confirm the prediction at about the same rate in each. Labels
    of only cuts, joins, long words or errors leave a stratum under `_MIN_RELATIVE_COVERAGE` times the labeled fraction.
    """
    is_unlabeled = text.boundaries == UNKNOWN
    is_partial_sentence = np.logical_or.reduceat(is_unlabeled[:-1], text.sentence_offsets[:-1])
    is_counted = np.r_[is_partial_sentence.repeat(np.diff(text.sentence_offsets)), False]
    is_counted[text.sentence_offsets] = False
    if not is_counted.any():
        return True
    is_cut, is_confirmed = predicted == BOUNDARY, text.boundaries == predicted
    is_between_characters = is_cut & np.roll(is_cut, 1) & np.roll(is_cut, -1)
    min_coverage = _MIN_RELATIVE_COVERAGE * np.mean(~is_unlabeled[is_counted])
    strata = (predicted == NO_BOUNDARY, is_between_characters, is_cut & ~is_between_characters)
    return all(
        np.count_nonzero(is_confirmed & stratum & is_counted) > min_coverage * np.count_nonzero(stratum & is_counted)
        for stratum in strata
    )


def _find_partial_sentences(dataset: Dataset) -> np.ndarray:
    """Return bool [sentences]: whether each sentence of the partial `dataset` has an unlabeled boundary."""
    is_unlabeled = dataset.data.table["free"].combine_chunks()
    sentence_indices = pc.list_parent_indices(is_unlabeled).filter(is_unlabeled.flatten()).to_numpy()
    return np.bincount(sentence_indices, minlength=len(dataset)) > 0
