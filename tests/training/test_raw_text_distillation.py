"""Distillation on raw text, and word lists that belong to no criterion."""

import gzip

import numpy as np
import pyarrow as pa
import pytest

import mccws
from mccws import MccwsError
from mccws.corpora.schema import get_labels, get_sentences, get_texts
from mccws.jit.static_hash_table import hash_spans, lookup_values
from mccws.model.serialization import load_model
from mccws.runtime.tokens import Span
from mccws.text.normalization import is_han, to_code_points
from mccws.training.config import Config
from mccws.training.config.resolution import resolve_config
from mccws.training.data.raw_text import read_raw_text, sample_lines
from mccws.training.distillation import Teacher, _to_tagged_sentence
from mccws.training.ensemble import cut_with_ensemble
from mccws.training.loop import train

SMALL = {"jieba_dictionary": False, "evaluations": 1, "units": 16, "character_width": 16}


@pytest.fixture
def raw_texts(sample_corpora):
    return get_texts(sample_corpora[0].train).to_pylist()


def shrink(corpus, sentence_count):
    return type(corpus)(corpus.name, corpus.train.select(range(sentence_count)), corpus.dev, task=corpus.task)


def test_raw_text_is_read_from_files_and_directories_without_repeats(write, tmp_path):
    write("raw/a.txt", "\ufeff甲\r\n\r\n 乙 \r\n")
    write("raw/deep/b.txt.gz", gzip.compress("乙\n丙".encode()))
    write("raw/.DS_Store", b"\xff")
    assert sorted(read_raw_text([tmp_path / "raw", write("c.txt", "丁")]).to_pylist()) == sorted("甲乙丙丁")
    for path, message in ((write("blank.txt", "\n"), "holds no text"), (write("gb.txt", b"a\n\xb0\xa1"), r"gb\.txt:2")):
        with pytest.raises(MccwsError, match=message):
            read_raw_text([path])


def test_an_ensemble_labels_by_the_sum_of_its_lattices(sample_corpora, sample_model, raw_texts, tmp_path):
    train([shrink(corpus, 5) for corpus in sample_corpora], Config(**SMALL, passes=1), tmp_path)
    # `n_best` lists every segmentation of ten characters.
    texts, models = [*(text[:10] for text in raw_texts[:30]), "图书 馆"], [tmp_path, sample_model]
    labels = get_sentences(Teacher(models, sample_corpora, print).label(pa.array(texts), "fine"))
    assert labels != mccws.load(tmp_path).cut_many(texts, "fine")
    segmenters = [*map(mccws.load, models)]
    for text, words in zip(texts, labels, strict=True):
        first, second = (
            {tuple(candidate): probability for candidate, probability in segmenter.n_best(text, 1000, "fine")}
            for segmenter in segmenters
        )
        assert tuple(words) == max(first, key=lambda candidate: first[candidate] * second[candidate])


def test_a_teacher_on_torch_reads_only_uncertain_chunks(sample_model, raw_texts):
    def force_single_characters(normalized, transition_indices, criterion):
        character_counts.append(len(normalized))
        return np.tile(np.float32([0, 0, 0, 1000]), (len(normalized), 1))

    character_counts, texts = (
        [],
        [*(text for text in raw_texts[:40] if is_han(to_code_points(text[:-1])).all()), "釉铉镧砜"],
    )
    compiled, on_torch = mccws.load(sample_model), mccws.Segmenter(load_model(sample_model), force_single_characters)
    everywhere, selectively, nowhere = (
        cut_with_ensemble([compiled, on_torch], texts, "fine", min_uncertainty) for min_uncertainty in (0, 0.2, 100)
    )
    assert everywhere == [[*text] for text in texts] and nowhere == compiled.cut_many(texts, "fine")
    assert character_counts[0] == sum(map(len, texts)) > character_counts[1] and len(character_counts) == 2
    assert selectively[-1] == everywhere[-1] and nowhere != selectively != everywhere


def test_samples_start_apart_and_never_repeat_a_line():
    samples = [sample.to_pylist() for sample in sample_lines(pa.array(["ab", "cd", "ef", "gh"]), [3, 100])]
    assert samples == [["ab", "cd"], ["ef", "gh", "ab", "cd"]]


def test_an_interrupted_labeling_keeps_its_finished_parts(
    sample_corpora, sample_model, raw_texts, tmp_path, monkeypatch
):
    monkeypatch.setattr("mccws.training.distillation._PART_CHARACTERS", 500)
    monkeypatch.setattr("mccws.training.distillation.__version__", str(tmp_path))  # A cache key of this test's own.
    reported_counts, cut_many, labeled_counts = [], mccws.Segmenter.cut_many, []
    teacher = Teacher([sample_model], sample_corpora, lambda _, count: reported_counts.append(count))

    def fail_in_the_third_part(segmenter, texts, criterion):
        if len(labeled_counts) == 2:
            raise KeyboardInterrupt
        labeled_counts.append(sum(map(len, texts)))
        return cut_many(segmenter, texts, criterion)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(mccws.Segmenter, "cut_many", fail_in_the_third_part)
        teacher.label(pa.array(raw_texts), "fine")
    assert get_sentences(teacher.label(pa.array(raw_texts), "fine")) == mccws.load(sample_model).cut_many(
        raw_texts, "fine"
    )
    assert reported_counts[1] == reported_counts[0] - sum(labeled_counts) > 0


@pytest.mark.parametrize("fine_tunes", [False, True])
def test_a_student_learns_from_raw_text(sample_corpora, sample_model, raw_texts, write, tmp_path, fine_tunes):
    corpora, settings = [shrink(sample_corpora[0], 10)], SMALL | {"passes": 8, "min_labeled_characters": 0}
    without = train(corpora, Config(**settings), tmp_path / "gold").evaluation["mean_dev_f1"]
    config = Config(
        **settings, teacher=sample_model, raw_text=write("raw.txt", "\n".join(raw_texts)), raw_text_ratio=40
    )
    result = train(corpora, config, tmp_path / "student", base=load_model(tmp_path / "gold") if fine_tunes else None)
    assert result.evaluation["mean_dev_f1"] > without + 5
    assert str(tmp_path) not in (tmp_path / "student/model.json").read_text("utf-8")


def test_a_tagger_learns_from_raw_text(pos_corpora, sample_model, raw_texts, write, tmp_path):
    train(pos_corpora, Config(**SMALL, passes=4), tmp_path / "teacher")
    labeled = Teacher([tmp_path / "teacher"], pos_corpora, print).label(pa.array(["我们 去"]), "toy")
    spans = mccws.load_tagger(tmp_path / "teacher").tag("我们 去")
    assert (get_sentences(labeled), get_labels(labeled)) == (
        [[span.text for span in spans]],
        [[span.label for span in spans]],
    )
    settings = SMALL | {"passes": 2, "raw_text": write("raw.txt", "\n".join(raw_texts))}
    assert (
        train(pos_corpora, Config(**settings, teacher=tmp_path / "teacher"), tmp_path / "student").evaluation[
            "mean_dev_f1"
        ]
        > 50
    )
    with pytest.raises(MccwsError, match="the teacher's task is words"):
        train(pos_corpora, Config(**settings, teacher=sample_model), tmp_path / "other")
    with pytest.raises(MccwsError, match="which the training text of toy lacks"):
        train([shrink(pos_corpora[0], 1)], Config(**settings, teacher=tmp_path / "teacher"), tmp_path / "other")


def test_text_between_entities_is_labeled_outside():
    sentence = _to_tagged_sentence("王明 在New York", [Span("王明", 0, 2, "PER", 1), Span("New York", 4, 12, "LOC", 1)])
    assert (sentence.words, sentence.labels) == (["王明", "在", "NewYork"], ["PER", "", "LOC"])


def test_a_word_list_joins_the_lexicon_of_every_criterion(sample_corpora, write, tmp_path):
    write("lists/terms.txt", "\ufeff丂丄丅\r\n\r\n")
    config = resolve_config(
        path=write("c.yaml", "word_lists: lists\npasses: 0.1\njieba_dictionary: no\nevaluations: 1")
    )
    train(sample_corpora, config, tmp_path / "model")
    vocabulary, text = load_model(tmp_path / "model").vocabulary, to_code_points("丂丄丅丆").astype(np.int32)
    listed, unlisted = lookup_values(vocabulary.words, hash_spans(text, np.array([0, 1]), np.array([3, 3]))) >> 1
    assert vocabulary.categories[listed].all() and not vocabulary.categories[unlisted].any()


def test_raw_text_needs_a_teacher(write):
    with pytest.raises(MccwsError, match="need a teacher"):
        resolve_config(path=write("c.yaml", "raw_text: raw.txt"))
