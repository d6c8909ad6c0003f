"""Data augmentation: synthetic OOV words, random symbols and entity swapping."""

import numpy as np
import pytest
from datasets import Dataset

from mccws.corpora.schema import get_sentences
from mccws.text.normalization import decode_utf32
from mccws.text.tags import ENTITIES, TagSet
from mccws.text.unicode_tables import build_character_table
from mccws.training.data.augmentation import (
    build_swapped_sources,
    insert_random_symbols,
    swap_entities,
    synthesize_oov_words,
)
from mccws.training.data.batch_sampler import build_gold_sources
from mccws.training.data.encoded_corpus import encode_corpus


def test_synthetic_oov_words_replace_only_rare_words(sample_corpora):
    text = encode_corpus(build_character_table(), sample_corpora[0].train)
    augmented = synthesize_oov_words(text, np.random.default_rng(0))
    words = [word for sentence in get_sentences(sample_corpora[0].train) for word in sentence]
    changed = np.add.reduceat(augmented.normalized != text.normalized, text.word_spans()[0]) > 0
    assert changed.sum() > 50 and all(words.count(words[index]) == 1 for index in np.flatnonzero(changed))


def test_random_symbols_are_words_and_preserve_the_other_words(sample_corpora, monkeypatch):
    monkeypatch.setattr("mccws.training.data.augmentation._SYMBOL_PROBABILITY", 0.3)
    monkeypatch.setattr("mccws.training.data.augmentation._SYMBOLS", np.array([ord("§")]))
    plain = encode_corpus(build_character_table(), sample_corpora[0].train)

    def list_words(text):
        starts, lengths = text.word_spans()
        words = [
            decode_utf32(text.normalized[start : start + length]) for start, length in zip(starts, lengths, strict=True)
        ]
        return [*zip(text.sentence_offsets.searchsorted(starts, "right"), words, strict=True)]

    words = list_words(insert_random_symbols(plain, np.random.default_rng(0)))
    assert [pair for pair in words if pair[1] != "§"] == list_words(plain) and len(words) > 1.1 * len(list_words(plain))


def test_swapped_entities_keep_their_label_their_fold_and_the_text_around_them():
    sentences = [
        ["在", f"{chr(0x4E00 + index)}{'某' * (index % 3)}", "的", chr(0x6000 + index)] for index in range(200)
    ]
    dataset = Dataset.from_dict({"words": sentences, "labels": [["", "LOC", "", "PER"]] * len(sentences)})
    text = encode_corpus(build_character_table(), dataset, TagSet(ENTITIES, (("LOC", "PER"),)))

    def list_tokens(corpus):
        starts, lengths = corpus.word_spans()
        assert (starts[::4] == corpus.sentence_offsets[:-1]).all()
        rows = zip(text.fold_indices().repeat(4), starts, starts + lengths, strict=True)
        return [
            (fold, {*corpus.labels[start:end]}.pop(), decode_utf32(corpus.normalized[start:end]))
            for fold, start, end in rows
        ]

    original, swapped = list_tokens(text), list_tokens(swap_entities(text, np.random.default_rng(0)))
    assert sorted(swapped) == sorted(original)
    assert [token[1] for token in swapped] == [token[1] for token in original]
    assert swapped[::2] == original[::2]
    assert 100 < sum(map(tuple.__ne__, swapped, original)) < 250
    sources = [*build_swapped_sources(build_gold_sources([text], [1], 1, 0.25), 3, 2, seed=0)]
    assert sum(source.sampling_weight for source in sources) == pytest.approx(3)
    assert len({source.text.normalized.tobytes() for source in sources}) == len(sources) > 2
