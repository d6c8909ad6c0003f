"""The number and the distribution of partial labels decide how fine-tuning uses them."""

from dataclasses import replace

import numpy as np
import pytest

from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_sentences
from mccws.jit.static_hash_table import hash_spans
from mccws.model.serialization import load_model
from mccws.runtime.tagger import open_decoder
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN
from mccws.text.unicode_tables import build_character_table
from mccws.training.config.resolution import resolve_config
from mccws.training.config.run_config import Hardware, resolve_run_config
from mccws.training.data.encoded_corpus import encode_corpus
from mccws.training.fine_tuning.corrections import find_corrections
from mccws.training.fine_tuning.label_evidence import count_balanced_labels, is_representative
from mccws.training.fine_tuning.starting_criteria import select_fine_tuning_source


@pytest.fixture
def read_corpus(write):
    def read(lines, corpus_format="partial"):
        write("train.txt", "\n".join(lines))
        manifest = write("m.yaml", f"corpora: {{mine: {{format: {corpus_format}, train: train.txt}}}}")
        return Registry(read_manifest(manifest)).load_corpus("mine")

    return read


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("我们|明天|去|图书馆", 0),
        ("我+们明+天去图书馆", 0),
        ("[我们]明天去[图书馆]看书", 0),
        ("[图书馆]", 0),
        ("我+们明天|去|图书馆", 2),
        ("我+们|明天去图+书+馆看|书", 4),
        ("我+们|明+天|去|图+书+馆|看|书", 10),
    ],
)
def test_only_balanced_labels_are_counted(line, expected, read_corpus):
    assert count_balanced_labels(read_corpus([line] * 3).train) == 3 * expected


@pytest.mark.parametrize("selection", ["random", "cuts", "joins", "errors", "long words"])
def test_only_random_labels_are_representative(selection, sample_corpora):
    text, rng = encode_corpus(build_character_table(), sample_corpora[0].train), np.random.default_rng(0)
    is_cut = text.boundaries == BOUNDARY
    is_error = rng.random(len(is_cut)) < 0.08
    is_labeled = {
        "random": rng.random(len(is_cut)) < 0.2,
        "cuts": is_cut,
        "joins": ~is_cut,
        "errors": is_error,
        "long words": ~(is_cut & np.roll(is_cut, 1) & np.roll(is_cut, -1)),
    }[selection]
    is_labeled[text.sentence_offsets], is_error[text.sentence_offsets] = True, False
    partial = text._replace(boundaries=np.where(is_labeled, text.boundaries, UNKNOWN))
    predicted = np.where(is_cut != is_error, BOUNDARY, NO_BOUNDARY)
    assert is_representative(partial, predicted) == (selection == "random")


def test_a_cut_splits_a_predicted_word_only_there(read_corpus, sample_corpora, sample_model):
    decoder, lines, expected = open_decoder(load_model(sample_model)), [], []
    for words in get_sentences(sample_corpora[2].train):
        line = "".join(words)
        for start, end in decoder.decode(line, "coarse").spans()[:, :2]:
            if end - start >= 3 and line[start:end].isalpha():
                lines.append(f"{line[: start + 1]}|{line[start + 1 :]}")
                expected.append((start + 2, end))
    dataset = read_corpus(lines).train
    text = encode_corpus(build_character_table(), dataset)
    boundaries = find_corrections(decoder, "coarse", dataset, text).anchored.boundaries
    assert len(lines) > 20
    for offset, (start, end) in zip(text.sentence_offsets, expected, strict=False):
        assert BOUNDARY not in boundaries[offset + start : offset + end]


def test_a_word_inside_a_corrected_word_keeps_its_lexicon_entry(read_corpus, sample_model):
    decoder, dataset = open_decoder(load_model(sample_model)), read_corpus(["[我们喜欢]"]).train
    text = encode_corpus(build_character_table(), dataset)
    corrections = find_corrections(decoder, "fine", dataset, text)
    assert corrections.predicted[2] == BOUNDARY
    assert corrections.words.tolist() == hash_spans(text.normalized, np.array([0]), np.array([4])).tolist()


def test_a_criterion_with_a_small_lexicon_needs_a_larger_lead(read_corpus, sample_corpora, sample_model, monkeypatch):
    base = replace(load_model(sample_model), default_criterion="fine")
    corpus = read_corpus(map(" ".join, get_sentences(sample_corpora[2].train)), "words")
    assert select_fine_tuning_source(base, [corpus]).criteria == ["coarse"]
    monkeypatch.setattr(
        "mccws.training.fine_tuning.starting_criteria._count_corpus_entries",
        lambda _, criterion: 2**50 if criterion == "fine" else 1,
    )
    assert select_fine_tuning_source(base, [corpus]).criteria == ["fine"]


def test_a_run_from_before_the_optimizer_setting_keeps_its_tune_preset(sample_corpora, write):
    config = resolve_config("tune", write("c.yaml", "dropout: 0.1"))
    resumed, _ = resolve_run_config(config, sample_corpora, Hardware(), {"config": {}})
    assert (resumed.optimizer, resumed.learning_rate, resumed.lexicon_dropout) == ("adamw", 0.01, 0)
    assert resumed.dropout == 0.1 and config.optimizer == "muon"
