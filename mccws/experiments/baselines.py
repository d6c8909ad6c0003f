"""Baselines for joint training: forward maximum matching, and the concatenation of all corpora without markers."""

from collections.abc import Collection, Iterable, Sequence

from datasets import concatenate_datasets

from mccws.corpora.registry import Corpus
from mccws.training.data.encoded_corpus import FOLD_COUNT

MIXED = "mixed"


def segment_by_maximum_matching(texts: Iterable[str], vocabulary: Collection[str]) -> list[list[str]]:
    """Segment `texts` left to right, taking the longest word in `vocabulary`, or one character if none matches."""
    prefixes = {word[:end] for word in vocabulary for end in range(2, len(word) + 1)}
    sentences = []
    for text in texts:
        words, start = [], 0
        while start < len(text):
            end = prefix_end = start + 1
            while prefix_end < len(text) and text[start : prefix_end + 1] in prefixes:
                prefix_end += 1
                if text[start:prefix_end] in vocabulary:
                    end = prefix_end
            words.append(text[start:end])
            start = end
        sentences.append(words)
    return sentences


def mix_corpora(corpora: Sequence[Corpus]) -> Corpus:
    """Merge `corpora` into one corpus, so that neither markers nor lexicon features distinguish them.

    They are interleaved fold by fold. Otherwise a small corpus would lie within one fold, and the out-of-fold lexicon
    would lack all of its words.
    """
    folds = [
        corpus.train.select(range(start, end))
        for fold in range(FOLD_COUNT)
        for corpus in corpora
        if (start := len(corpus.train) * fold // FOLD_COUNT) < (end := len(corpus.train) * (fold + 1) // FOLD_COUNT)
    ]
    lexicons = [corpus.lexicon for corpus in corpora if corpus.lexicon]
    dev = concatenate_datasets([corpus.dev for corpus in corpora])
    return Corpus(MIXED, concatenate_datasets(folds), dev, concatenate_datasets(lexicons) if lexicons else None)
