import json
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mccws
from mccws.corpora.manifest import SAMPLE_MANIFEST
from mccws.evaluation.gold_spans import GoldSpans, compute_f1
from mccws.evaluation.matching import count_matches, find_error_spans, match_spans
from mccws.evaluation.scores import score_words


def test_score_computes_known_metrics(run, write):
    files = write("gold", "\ufeff我 喜欢\u3000图书馆\r\n\r\n"), write("predicted", "我 喜欢 图书 馆")
    scores = json.loads(run("score", *files, "--words", write("words", "我\n喜欢\n图书\n"), "--json")[1])
    assert list(scores.values()) == pytest.approx([50, 200 / 3, 400 / 7, 100 / 3, 0, 100, 3, 4, 0])
    assert "57.14" in run("score", *files)[1]


def test_score_reports_the_crossing_rate(run, write):
    files = write("gold", "螺蛳粉 真的\n很 好吃\n"), write("predicted", "螺蛳 粉真 的\n很好吃\n")
    assert json.loads(run("score", *files, "--json")[1])["crossing_rate"] == 250
    assert "250.00" in run("score", *files)[1]


def test_iv_recall_is_none_if_every_gold_word_is_oov():
    scores = score_words([["甲乙", "丙"]], [["甲", "乙", "丙"]], {"甲"})
    assert (scores.oov_rate, scores.oov_recall, scores.iv_recall) == (100, 50, None)


@pytest.mark.parametrize(
    ("predicted", "message"), [("好\n\n我 喜爱\n", "predicted:3: the text differs"), ("好\n", "gold:2: ")]
)
def test_a_text_mismatch_reports_the_line_number(run, write, predicted, message):
    status, output, errors = run("score", write("gold", "好\n我 喜欢\n"), write("predicted", predicted))
    assert (status, output) == (1, "") and message in errors


@given(st.lists(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=8), min_size=1, max_size=4))
def test_array_counts_agree_with_seqeval(sentences):
    gold, predicted = (
        [
            ("字" + "".join(" " * is_boundary[side] + "字" for is_boundary in boundaries)).split()
            for boundaries in sentences
        ]
        for side in (0, 1)
    )
    counts = GoldSpans(gold).count_words(GoldSpans(predicted).spans)
    assert compute_f1(counts) == pytest.approx(score_words(gold, predicted, {"字"}).f1)


def test_evaluate_scores_each_corpus_under_its_criterion(run, sample_model):
    default_scores, fine_scores = (
        json.loads(run("evaluate", "--model", sample_model, "--manifest", "sample", "--json", *options)[1])
        for options in ((), ("--criterion", "fine"))
    )
    assert tuple(default_scores) == mccws.load(sample_model).criteria == ("medium", "fine", "coarse")
    assert mccws.evaluate(sample_model, SAMPLE_MANIFEST) == default_scores
    assert default_scores["fine"] == fine_scores["fine"] and default_scores["coarse"]["f1"] > max(
        80, fine_scores["coarse"]["f1"] + 10
    )
    assert (
        0 < default_scores["fine"]["oov_rate"] < 30
        and default_scores["fine"]["oov_recall"] < default_scores["fine"]["iv_recall"]
    )


def test_bakeoff_summary_equals_the_official_output(run, shared, monkeypatch):
    monkeypatch.chdir(shared / "bakeoff")
    output = run("score", "gold.txt", "predicted.txt", "--words", "words.txt", "--bakeoff")[1]
    assert output == (shared / "bakeoff" / "summary.txt").read_text("utf-8")


def test_the_bundled_model_on_real_test_sets(run, shared):
    scores = json.loads(
        run("evaluate", "--manifest", shared / "corpora/manifest.yaml", "--corpora", "ctb,zx", "--json")[1]
    )
    assert scores["ctb"]["f1"] > 96 and scores["zx"]["f1"] > 95


@given(
    st.lists(st.lists(st.sampled_from([(0, 1), (1, 1), (1, 2), (2, 1), (2, 3)]), max_size=9), min_size=2, max_size=2)
)
def test_seqeval_and_array_matching_agree_with_set_intersection(sides):
    """Each side is a list of (label, length) tokens. Label 0 means outside any span."""
    spans = [
        {(end - length, end, label) for (label, length), end in zip(side, accumulate(length for _, length in side), strict=True) if label}
        for side in sides
    ]  # fmt: skip
    expected = [
        [sum(span[2] == label for span in span_set) for span_set in (spans[0] & spans[1], *spans)] for label in range(3)
    ]
    gold, predicted = (np.array([*span_set], int).reshape(-1, 3) for span_set in spans)
    assert count_matches(gold, predicted, 3).tolist() == expected
    assert match_spans(gold, predicted).tolist() == [tuple(span) in spans[0] for span in predicted.tolist()]


def test_error_spans_are_maximal_runs_within_a_sentence():
    gold = [["甲乙", "丙丁", "戊", "己庚"], ["辛", "壬"], ["癸"]]
    predicted = [["甲", "乙", "丙", "丁", "戊", "己", "庚"], ["辛壬"], ["癸"]]
    assert list(find_error_spans(gold, predicted)) == [
        (("甲乙", "丙丁"), ("甲", "乙", "丙", "丁")),
        (("己庚",), ("己", "庚")),
        (("辛", "壬"), ("辛壬",)),
    ]


def test_evaluate_skips_a_corpus_without_a_criterion_unless_it_is_requested(run, write):
    write("a.txt", "我们 去 图书馆\n" * 3)
    entry = {"format": "words", "train": "a.txt", "test": "a.txt"}
    manifest = write("m.yaml", json.dumps({"corpora": {"ctb": entry, "news": entry}}))
    status, output, errors = run("evaluate", "--manifest", manifest)
    assert status == 0 and "100.00" in output and "news" not in output and errors.endswith("test file): news\n")
    assert "news cannot be scored" in run("evaluate", "--manifest", manifest, "--corpora", "ctb,news")[2]
