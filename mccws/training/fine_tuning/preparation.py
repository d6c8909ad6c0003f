"""Prepares the labels and the bigram vocabulary of a fine-tuning run, and decides whether it tunes locally."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mccws.corpora.registry import Corpus
from mccws.corpora.schema import is_partial
from mccws.jit.static_hash_table import lookup_values
from mccws.runtime.tagger import open_decoder
from mccws.text.tags import WORDS
from mccws.training.config import Config, FineTuningConfig
from mccws.training.data.encoded_corpus import EncodedCorpus
from mccws.training.fine_tuning.corrections import find_corrections
from mccws.training.fine_tuning.label_evidence import count_balanced_labels, is_representative
from mccws.training.fine_tuning.transfer import FineTuningSource, transfer_bigrams


class FineTuningData(NamedTuple):
    """What fine-tuning uses instead of the corpora's own labels and bigrams."""

    training_texts: list[EncodedCorpus]
    lexicon_texts: list[EncodedCorpus]
    corrected_words: list[np.ndarray]  # In local tuning: for each corpus, the only lexicon entries that may change.
    bigrams: np.ndarray
    trainable_bigrams: np.ndarray | None  # In local tuning: the only bigram rows that may change.


def needs_local_tuning(corpora: Sequence[Corpus], config: FineTuningConfig) -> bool:
    """Return whether a corpus has too few balanced labels to train the shared weights.

    Local tuning changes only the corrected words' lexicon categories, and the embeddings of the corrected bigrams and
    of new characters. A model without bigrams gets the same lexicon edits, but has to train all its weights.
    """
    sizes = (count_balanced_labels(corpus.train) for corpus in corpora)
    return corpora[0].task == WORDS and min(sizes) < config.min_labeled_characters


def prepare_fine_tuning(
    source: FineTuningSource,
    corpora: Sequence[Corpus],
    texts: list[EncodedCorpus],
    frequent_bigrams: np.ndarray,
    config: Config,
    is_local: bool,
) -> FineTuningData:
    """Anchor `texts`, the encoded `corpora`, to `source`, and extend its bigram vocabulary.

    Where all weights are trained on a representative sample of labels, the other boundaries stay unlabeled: the
    starting criterion's errors there would outnumber the labels that correct them.
    """
    corrections = []
    if is_local or any(is_partial(corpus.train) for corpus in corpora):
        decoder = open_decoder(replace(source.model, base=None, default_criterion=source.criteria[0]))
        corrections = [
            find_corrections(decoder, criterion, corpus.train, text)
            for criterion, corpus, text in zip(source.criteria, corpora, texts, strict=True)
        ]
    anchored_texts = [correction.anchored for correction in corrections] or texts
    training_texts = [
        text if not is_local and is_representative(text, correction.predicted) else correction.anchored
        for text, correction in zip(texts, corrections, strict=False)
    ] or texts
    corrected_words = [correction.words for correction in corrections if is_local]
    new_bigrams = frequent_bigrams
    if tunes_bigrams_only := is_local and config.bigram_width > 0:
        new_bigrams = np.unique(np.concatenate([correction.bigrams for correction in corrections]))
    bigrams = transfer_bigrams(source, new_bigrams)
    trainable_bigrams = lookup_values(bigrams, new_bigrams) if tunes_bigrams_only else None
    # One label shows that a string is split, but a word needs all of its labels, so partial labels undercount words.
    return FineTuningData(training_texts, anchored_texts, corrected_words, bigrams, trainable_bigrams)
