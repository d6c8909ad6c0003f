"""Distillation: pseudo-labeling by a teacher model."""

from dataclasses import replace

import pyarrow as pa
import pytest

import mccws
from mccws import MccwsError
from mccws.corpora.schema import get_sentences
from mccws.runtime.segmenter import Segmenter
from mccws.text.normalization import is_han
from mccws.text.unicode_tables import build_character_table
from mccws.training.config import Config
from mccws.training.config.resolution import resolve_config
from mccws.training.distillation import Teacher, build_pseudo_labeled_sources
from mccws.training.loop import train

FAST_SETTINGS = {"passes": 1, "evaluations": 4, "jieba_dictionary": False}


def test_distillation_improves_a_small_corpus(sample_corpora, sample_model, tmp_path):
    fine, coarse = sample_corpora[1:]
    corpora = [fine, replace(coarse, train=coarse.train.select(range(5)))]
    settings = FAST_SETTINGS | {"passes": 6, "patience": 0}
    distillation_settings = settings | {"teacher": sample_model, "taught_share": 1, "new_word_criteria": ["fine"]}
    baseline, distilled = (
        train(corpora, Config(**values), tmp_path / str(len(values))) for values in (settings, distillation_settings)
    )
    assert distilled.evaluation["dev_f1"]["coarse"] > baseline.evaluation["dev_f1"]["coarse"] + 5
    assert str(sample_model).encode() not in (tmp_path / str(len(distillation_settings)) / "model.json").read_bytes()


def test_teacher_respects_its_budget_and_caches_its_labels(sample_corpora, sample_model, tmp_path, monkeypatch):
    monkeypatch.setattr("mccws.corpora.arrow_cache.get_cache_directory", lambda: tmp_path)
    monkeypatch.setattr("mccws.corpora.arrow_cache.list_cached_files", lambda path: [tmp_path / path])
    reported_counts, character_table, labeled_sentences, cut_many = {}, build_character_table(), [], Segmenter.cut_many
    teacher = Teacher([sample_model], sample_corpora, reported_counts.__setitem__)
    monkeypatch.setattr(
        Segmenter, "cut_many", lambda *arguments: labeled_sentences.extend(arguments[1]) or cut_many(*arguments)
    )
    config = Config(teacher=sample_model, taught_share=1, most_taught_characters=3000)
    first = [*build_pseudo_labeled_sources(teacher, sample_corpora, config, character_table, 10_000, 0)]
    assert sum(map(len, labeled_sentences)) == sum(reported_counts.values()) == pytest.approx(3000, rel=0.2)
    assert sum(len(source.text.normalized) for source in first) == pytest.approx(30_000, rel=0.2)
    labeled_sentences.clear()
    second = build_pseudo_labeled_sources(teacher, sample_corpora, config, character_table, 10_000, 0)
    assert (
        all((left.text.boundaries == right.text.boundaries).all() for left, right in zip(first, second, strict=True))
        and not labeled_sentences
    )


def test_repeated_sentences_get_synthetic_oov_words(sample_corpora, sample_model):
    teacher = Teacher([sample_model], sample_corpora, print)
    settings = {"teacher": sample_model, "taught_share": 1, "new_word_share": 1, "most_taught_characters": 3000}
    plain, augmented = (
        next(
            build_pseudo_labeled_sources(
                teacher, sample_corpora, Config(**settings, new_word_criteria=names), build_character_table(), 10_000, 0
            )
        )
        for names in ([], [sample_corpora[0].name])
    )
    before, after = (source.text.normalized[is_han(source.text.normalized)] for source in (plain, augmented))
    assert (before != after).mean() > 0.05


def test_teacher_path_resolves_like_a_model_path(sample_corpora, write, tmp_path):
    for teacher, message in (
        ("nowhere", "nowhere: not a model (folder|directory)"),
        ("bundled", "all among the teacher's criteria: pku"),
    ):
        with pytest.raises(MccwsError, match=message):
            train(sample_corpora, resolve_config("fast", write("c.yaml", f"teacher: {teacher}")), tmp_path / "out")


def test_teacher_preserves_order_and_caches_per_criterion(sample_corpora, sample_model):
    texts = ["".join(words) for words in get_sentences(sample_corpora[0].train)]
    texts, teacher = texts[:40] + texts[::-3], Teacher([sample_model], sample_corpora, print)
    for criterion in ("fine", "coarse"):
        labeled = teacher.label(pa.array(texts), criterion)
        assert get_sentences(labeled) == mccws.load(sample_model).cut_many(texts, criterion)
