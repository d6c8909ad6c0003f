"""Compares a corpus's labels with the starting criterion's output, and fills unlabeled boundaries from that output."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from datasets import Dataset

from mccws.corpora.schema import get_texts
from mccws.crf.viterbi import decode_viterbi
from mccws.jit.static_hash_table import hash_spans
from mccws.runtime.decoder import Decoder
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN
from mccws.text.tags import END
from mccws.training.data.batch_sampler import mask_position_tags
from mccws.training.data.encoded_corpus import EncodedCorpus

_SLICE_CHARACTERS = 20_000
_LABEL_PENALTY = np.float32(200)  # Finite, so that a path exists even where a label contradicts a default rule.


class Corrections(NamedTuple):
    """The differences between a corpus's labels and the starting criterion's output."""

    anchored: EncodedCorpus  # The labels, completed by the starting criterion.
    predicted: np.ndarray  # int8 [characters + 1]: its boundaries without the labels
    bigrams: np.ndarray  # uint64: hashes of the character pairs across which the labels change its output
    words: np.ndarray  # uint64: hashes of the words that the labels add to its output or split


def find_corrections(decoder: Decoder, criterion: str, dataset: Dataset, text: EncodedCorpus) -> Corrections:
    """Compare the labels of `text`, the encoded `dataset`, with the output of `decoder` under `criterion`.

    A boundary stays unlabeled only if its bigram is corrected elsewhere, since the prediction there would contradict
    that correction.
    """
    sentences, sentence_index, decoded = get_texts(dataset), 0, [np.full((2, 1), BOUNDARY, np.int8)]
    for block in text.slices(_SLICE_CHARACTERS):
        sentence_count = len(block.sentence_offsets) - 1
        decoded.append(_decode_boundaries(decoder, criterion, sentences.slice(sentence_index, sentence_count), block))
        sentence_index += sentence_count
    predicted, constrained = np.hstack(decoded)

    starts = np.arange(len(text.normalized) - 1)
    bigrams = hash_spans(text.normalized, starts, np.full_like(starts, 2))  # bigrams[i] spans boundary i + 1.
    corrected_bigrams = np.unique(bigrams[(predicted != constrained)[1:-1]])
    is_disputed = np.r_[False, np.isin(bigrams, corrected_bigrams), False] & (predicted == constrained)
    anchored = text._replace(
        boundaries=np.where((text.boundaries == UNKNOWN) & ~is_disputed, constrained, text.boundaries)
    )

    # A word that only becomes part of a longer one is not corrected: it is still a word elsewhere.
    starts, lengths = text._replace(boundaries=predicted).word_spans()
    cut_counts = (constrained == BOUNDARY).cumsum()
    is_split = cut_counts[starts + lengths - 1] > cut_counts[starts]
    split_words = hash_spans(text.normalized, starts[is_split], lengths[is_split])
    starts, lengths = text._replace(boundaries=constrained).word_spans()
    changed_counts = np.r_[0, (predicted != constrained).cumsum()]
    is_new = changed_counts[starts + lengths + 1] > changed_counts[starts]
    new_words = hash_spans(text.normalized, starts[is_new], lengths[is_new])
    return Corrections(anchored, predicted, corrected_bigrams, np.union1d(split_words, new_words))


def _decode_boundaries(decoder: Decoder, criterion: str, sentences: pa.ChunkedArray, text: EncodedCorpus) -> np.ndarray:
    """int8 [2, characters]: the boundary after each character on the Viterbi path, without and with the labels."""
    decoding = decoder.decode("\n".join(sentences.to_pylist()), criterion)
    emissions, transition_indices, offsets, _ = decoding.lattice
    line_starts = text.sentence_offsets + np.arange(len(text.sentence_offsets))
    positions = offsets - (line_starts.searchsorted(offsets, "right") - 1)

    def get_boundaries(path: np.ndarray) -> np.ndarray:
        boundaries = np.full(len(text.normalized) + 1, BOUNDARY, np.int8)
        boundaries[positions + 1] = np.where(path >= END, BOUNDARY, NO_BOUNDARY)
        boundaries[text.sentence_offsets] = BOUNDARY
        return boundaries

    predicted = get_boundaries(decoding.path)
    penalties = _LABEL_PENALTY * ~mask_position_tags(_keep_unlabeled_joins(text.boundaries, predicted), positions)
    constrained = get_boundaries(decode_viterbi(emissions - penalties, decoding.transitions, transition_indices))
    return np.stack([predicted, constrained])[:, 1:]


def _keep_unlabeled_joins(labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return `labels`, plus the unlabeled joins of each `predicted` word that they cut, so it is cut only there."""
    word_indices = (predicted == BOUNDARY).cumsum()
    is_join = predicted == NO_BOUNDARY
    is_in_split_word = np.isin(word_indices, word_indices[is_join & (labels == BOUNDARY)])
    return np.where(is_join & is_in_split_word & (labels == UNKNOWN), predicted, labels)
