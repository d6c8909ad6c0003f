"""Fine-tuning from a base model, on full and partial labels."""

import json
import shutil

import numpy as np
import pytest

import mccws
from mccws import MccwsError
from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_sentences
from mccws.evaluation.gold_spans import GoldSpans
from mccws.model.serialization import BUNDLED_MODEL, load_model
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN
from mccws.text.unicode_tables import build_character_table
from mccws.training.config import Config
from mccws.training.config.presets import PRESETS
from mccws.training.data.encoded_corpus import encode_corpus
from mccws.training.fine_tuning.starting_criteria import select_fine_tuning_source
from mccws.training.loop import train

TEXT = "王小明在北京大学读书，\U0002a6a5\U0002a6a5公司的图书馆很大。"
FAST_SETTINGS = {"passes": 6, "evaluations": 2}


@pytest.fixture
def manifest(write, sample_corpora):
    """The coarse standard, but with 的 and 了 joined to the word before it, and a word of new characters."""
    lines = [
        " ".join(words).replace(" 的", "的").replace(" 了", "了") for words in get_sentences(sample_corpora[2].train)
    ]
    write("mine.txt", "\n".join(line.replace("我们", "\U0002a6a5\U0002a6a5") for line in lines))
    return write("m.yaml", "corpora: {mine: {format: words, train: mine.txt, test_share: 0.1}}")


def test_a_new_criterion_is_learned_and_the_old_are_unchanged(run, sample_model, manifest, write, tmp_path):
    base, output_directory = shutil.copytree(sample_model, tmp_path / "base"), tmp_path / "out"
    status, output, log = run(
        "train",
        "--from",
        base,
        "--manifest",
        manifest,
        "--config",
        write("c.yaml", json.dumps(FAST_SETTINGS)),
        "--out",
        output_directory,
    )
    shutil.rmtree(base)
    assert status == 0 and "mine starts from coarse" in log
    before, after = map(float, next(line for line in output.splitlines() if " test " in line).split()[-2:])
    assert after > before + 3 and "Changes at unlabeled boundaries" in output
    old, new = mccws.load(sample_model), mccws.load(output_directory)
    assert new.criteria == (*old.criteria, "mine") and new.default_criterion == "mine"
    assert all(new.n_best(TEXT, 3, name) == old.n_best(TEXT, 3, name) for name in old.criteria)
    assert (
        "\U0002a6a5\U0002a6a5" in new.cut("\U0002a6a5\U0002a6a5明天去")
        and 0x2A6A5 in load_model(output_directory).vocabulary.characters
    )
    assert json.loads(run("evaluate", "--model", output_directory, "--manifest", manifest, "--json")[1])["mine"][
        "f1"
    ] == pytest.approx(after, abs=0.01)


@pytest.mark.parametrize("task", ["sample_corpora", "pos_corpora"])
def test_fine_tuning_starts_from_the_base_weights_and_drops_superseded_bases(task, request, tmp_path):
    corpora = request.getfixturevalue(task)
    train(corpora, Config(**FAST_SETTINGS, units=8, jieba_dictionary=False), tmp_path / "0")
    frozen_config = Config(passes=0.1, learning_rate=1e-9, embedding_rate=1e-9)
    for step in (1, 2):
        train(corpora[-1:], frozen_config, tmp_path / str(step), base=load_model(tmp_path / str(step - 1)))
    first, last = (load_model(tmp_path / step) for step in "02")
    assert last.all_criteria == first.criteria and (last.base.criteria if last.base else None) == (
        first.criteria if len(corpora) > 1 else None
    )
    assert not (last.base and last.base.base)
    open_model = mccws.Segmenter if task == "sample_corpora" else mccws.Tagger
    old, new = (
        np.nan_to_num(open_model(model).decode(TEXT, corpora[-1].name).lattice[0] * model.temperature, neginf=0)
        for model in (first, last)
    )
    np.testing.assert_allclose(new, old, atol=0.02)


def test_an_old_criterion_is_improved_from_its_latest_weights(sample_corpora, sample_model, tmp_path):
    train(sample_corpora[:1], Config(passes=0.2), tmp_path, base=load_model(sample_model))
    tuned = load_model(tmp_path)
    assert select_fine_tuning_source(tuned, sample_corpora[:1]).model is tuned
    assert select_fine_tuning_source(tuned, sample_corpora[1:]).model is tuned.base
    with pytest.raises(MccwsError, match="medium and fine were last trained in different runs"):
        select_fine_tuning_source(tuned, sample_corpora)


def test_errors_name_the_conflict_with_the_base_model(run, sample_model, manifest, pos_manifest, write, tmp_path):
    command = ("train", "--from", sample_model, "--out", tmp_path / "out")
    assert (
        "`units` is 32 in the base model"
        in run(*command, "--manifest", manifest, "--config", write("c.yaml", "units: 8"))[2]
    )
    assert "the base model's task is words" in run(*command, "--manifest", pos_manifest, "--pos")[2]
    assert (
        "not a model directory"
        in run("train", "--from", tmp_path / "none", "--manifest", manifest, "--out", tmp_path / "out")[2]
    )


def read_partial_corpus(write, content):
    write("p.txt", content)
    return Registry(read_manifest(write("p.yaml", "corpora: {a: {format: partial, train: p.txt}}")))


def test_partial_labels_leave_boundaries_unknown(write):
    registry = read_partial_corpus(write, "\ufeff把 文件 [青禾 云]里\r\n没有 标注\n\nC\\+\\+|好+的\\[\n")
    text = encode_corpus(build_character_table(), registry.read("a", "train"))
    assert text.boundaries.tolist() == [
        BOUNDARY,
        UNKNOWN,
        UNKNOWN,
        BOUNDARY,
        NO_BOUNDARY,
        NO_BOUNDARY,
        BOUNDARY,
        BOUNDARY,
        UNKNOWN,
        UNKNOWN,
        BOUNDARY,
        NO_BOUNDARY,
        UNKNOWN,
        BOUNDARY,
    ]
    assert registry.collect_known_words("a") == {"青禾云", "里"}


def test_only_the_words_that_the_labels_decide_are_scored():
    gold = GoldSpans([["我", "喜欢", "图", "书", "馆"]], free=[[False, False, True, True, False]])
    assert gold.count_words(np.array([[0, 1], [1, 3], [3, 6]])).tolist() == [[2, 2, 2]]
    assert gold.count_words(np.array([[0, 2], [2, 3], [3, 5], [5, 6]])).tolist() == [[0, 2, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [("好|的\n[青禾", ":2: the line ends before this \\["), ("青]", ":1: this ] has no partner"), ("C++", ":1: a \\+ stands alone"), ("[华|法林]", ":1: .* holds one word"), ("好 的", ": no line labels a gap")],
)  # fmt: skip
def test_invalid_partial_label_error_has_the_line_number(write, content, message):
    with pytest.raises(MccwsError, match=r"p\.txt" + message):
        read_partial_corpus(write, content).read("a", "train")


def test_active_learning_round_trip(run, bundled, write, tmp_path):
    lines = ["今天下雨了。", "我们在北京大学学习C++[上]。", "他去了北京大学。", "", "今天下雨了。", "北京大学很大。"]
    selected = run("segment", "--least-confident", 9, write("raw.txt", "\n".join(lines)))[1]
    texts = selected.replace(" ", "").replace("\\", "").splitlines()
    min_confidences = [min(token.confidence for token in bundled.tokenize(text, confidence=True)) for text in texts]
    assert sorted(texts) == sorted({*filter(None, lines)}) and min_confidences == sorted(min_confidences)
    assert run("segment", "--least-confident", 2, tmp_path / "raw.txt")[1].splitlines() == selected.splitlines()[:2]

    write("full.txt", "你 好\n")
    write("p.txt", selected.replace("北京 大学", "[北京 大学]"))
    manifest = write("m.yaml", "corpora: {ctb: {format: partial, train: [{path: full.txt, format: words}, p.txt]}}")
    corpora = Registry(read_manifest(manifest)).load_corpora(["ctb"])
    assert len(corpora[0].train) == 4, "no correction is held out"
    train(corpora, Config(**PRESETS["tune"]), tmp_path / "out", base=load_model(BUNDLED_MODEL))
    assert mccws.load(tmp_path / "out").cut("明天我去北京大学读书") == ["明天", "我", "去", "北京大学", "读书"]
    assert "partly labelled" in run("evaluate", "--model", tmp_path / "out", "--manifest", manifest, "--dev")[2]
