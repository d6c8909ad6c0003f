"""Fine-tuning on corrections preserves the output on unrelated text."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mccws
from mccws import MccwsError
from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_sentences, get_texts
from mccws.evaluation.comparison import count_changed_boundaries
from mccws.evaluation.gold_spans import GoldSpans
from mccws.model.serialization import BUNDLED_MODEL, load_model
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN
from mccws.text.unicode_tables import build_character_table
from mccws.training.checkpoint import read_metrics
from mccws.training.checkpoint_selection import CheckpointSelector
from mccws.training.config import Config
from mccws.training.config.resolution import resolve_config
from mccws.training.data.encoded_corpus import encode_corpus
from mccws.training.fine_tuning.corrections import find_corrections
from mccws.training.fine_tuning.starting_criteria import select_fine_tuning_source
from mccws.training.fine_tuning.transfer import get_inherited_config
from mccws.training.loop import train

DIVERGING = Config(passes=1, evaluations=2, learning_rate=1, embedding_rate=10, clip_norm=1000)


@pytest.fixture
def read_corpora(write):
    def read(lines, corpus_format="partial"):
        write("train.txt", "\n".join(lines))
        manifest = write("m.yaml", f"corpora: {{mine: {{format: {corpus_format}, train: train.txt}}}}")
        return Registry(read_manifest(manifest)).load_corpora(["mine"])

    return read


@pytest.mark.parametrize(
    ("lines", "text", "expected"),
    [
        (["把文件传到[青禾云盘]里", "他毕业于[上海大学]", "每天吃[华法林片]"], "上海大学也用青禾云盘。", ["上海大学", "也", "用", "青禾云盘", "。"]),
        (["他|在|阿里巴巴|工作", "我|买|了|笔记|本", "这|是|巧克|力"], "她的笔记本很好。", ["她", "的", "笔记", "本", "很", "好", "。"]),
        (["他毕业于上海+大学"], "她在上海大学读书。", ["她", "在", "上海大学", "读书", "。"]),
        (["[上海大学]"] * 300, "她在上海大学读书。", ["她", "在", "上海大学", "读书", "。"]),
        (["型号是AB|CD", "他毕业于[上海大学]"], "她在上海大学读书。", ["她", "在", "上海大学", "读书", "。"]),
    ],
    ids=["words", "cuts", "joins", "word list", "against a default rule"],
)  # fmt: skip
def test_one_sided_corrections_hold_and_other_text_is_unchanged(
    lines, text, expected, run, read_corpora, bundled, sample_corpora, tmp_path
):
    read_corpora(lines)
    status, output, log = run(
        "train", "--from", "bundled", "--manifest", tmp_path / "m.yaml", "--out", tmp_path / "out"
    )
    assert status == 0 and f"mine starts from {bundled.default_criterion}" in log
    tuned = mccws.load(tmp_path / "out")
    assert tuned.cut(text) == expected != bundled.cut(text)
    unrelated = [
        line for line in get_texts(sample_corpora[0].train).to_pylist() if "大学" not in line and "笔记" not in line
    ]
    assert tuned.cut_many(unrelated) == bundled.cut_many(unrelated)
    assert tuned.cut("阿里巴巴") == bundled.cut("阿里巴巴")
    assert float(next(line for line in output.splitlines() if " sample " in line).split()[-1]) < 0.5


def test_a_model_without_bigrams_is_anchored(read_corpora, sample_corpora, tmp_path):
    train(sample_corpora[1:2], Config(passes=8, bigram_width=0, jieba_dictionary=False), tmp_path / "base")
    corpora = read_corpora(["我们明天去[图书馆]看书", "他在[图书馆]工作"])
    train(corpora, resolve_config("tune"), tmp_path / "out", base=load_model(tmp_path / "base"))
    before, after = (mccws.load(tmp_path / name) for name in ("base", "out"))
    assert "图书馆" in after.cut("妈妈今天去图书馆") and "图书馆" not in before.cut("妈妈今天去图书馆")
    text = "\n".join(get_texts(sample_corpora[1].train).to_pylist())
    assert count_changed_boundaries(before.spans(text), after.spans(text), np.arange(len(text))) < 0.03 * len(text)


def test_labels_that_agree_with_the_model_change_nothing(read_corpora, bundled, tmp_path):
    """The only occurrence of 国家 in the labels crosses a boundary."""
    base = load_model(BUNDLED_MODEL)
    train(read_corpora(["中国|家庭"]), resolve_config("tune"), tmp_path / "out", base=base)
    text = "这个国家很大，中国家庭很多。"
    assert mccws.load(tmp_path / "out").n_best(text, 3) == bundled.n_best(text, 3)


def test_unlabeled_boundaries_are_anchored_unless_corrected_elsewhere(read_corpora, bundled):
    (corpus,) = read_corpora(["我|们喜欢", "我们|喜欢"])
    text = encode_corpus(build_character_table(), corpus.train)
    corrections = find_corrections(bundled, bundled.default_criterion, corpus.train, text)
    assert corrections.anchored.boundaries.tolist() == [
        BOUNDARY,
        BOUNDARY,
        BOUNDARY,
        NO_BOUNDARY,
        BOUNDARY,
        UNKNOWN,
        BOUNDARY,
        NO_BOUNDARY,
        BOUNDARY,
    ]
    assert len(corrections.bigrams) == 1


def test_changed_boundaries_are_counted():
    before, after = np.array([[0, 2], [2, 3], [3, 5]]), np.array([[0, 1], [1, 3], [3, 5]])
    assert count_changed_boundaries(before, after, np.array([1, 2, 3, 4])) == 2
    assert count_changed_boundaries(before, after, np.array([3, 4])) == 0


def test_the_default_is_the_start_unless_another_is_clearly_better(read_corpora, sample_corpora, sample_model):
    base = replace(load_model(sample_model), default_criterion="fine")
    coarse_sentences = get_sentences(sample_corpora[2].train)
    lines = [*map(" ".join, coarse_sentences)]
    assert select_fine_tuning_source(base, read_corpora(lines, "words")).criteria == ["coarse"]
    assert select_fine_tuning_source(base, read_corpora(lines[:5], "words")).criteria == ["fine"]
    corrections = ["".join(f"[{word}]" if len(word) > 2 else word for word in words) for words in coarse_sentences]
    assert select_fine_tuning_source(base, read_corpora(corrections)).criteria == ["fine"]


@pytest.mark.parametrize("task", ["words", "parts of speech"])
def test_weights_that_are_worse_on_dev_are_not_saved(task, sample_corpora, sample_model, pos_corpora, tmp_path):
    corpus, base_directory, open_model = sample_corpora[1], sample_model, mccws.Segmenter
    if task != "words":
        corpus, base_directory, open_model = pos_corpora[0], tmp_path / "base", mccws.Tagger
        train(pos_corpora, Config(passes=4, units=8, jieba_dictionary=False), base_directory)
    base, output_directory = load_model(base_directory), tmp_path / "out"
    result = train([corpus], DIVERGING, output_directory, base=base)
    saved = result.evaluation
    assert result.starting_criteria == {corpus.name: corpus.name}
    assert saved["step"] == 0 and all(
        row["mean_dev_f1"] < saved["mean_dev_f1"] for row in read_metrics(output_directory)
    )
    assert train([corpus], DIVERGING, output_directory, base=base) == result
    text = "\n".join(get_texts(corpus.dev).to_pylist())
    before, after = (open_model(model).decode(text, corpus.name) for model in (base, load_model(output_directory)))
    np.testing.assert_allclose(after.lattice[0], before.lattice[0], atol=1e-3)  # The runtime quantizes the weights.


@pytest.mark.parametrize("patience", [0, 5])
def test_a_late_evaluation_below_the_start_is_not_selected(patience):
    initial, *history = ({"mean_dev_f1": f1, "dev_f1": {"a": f1}} for f1 in (82, 81, 83, 81.9))
    selector = CheckpointSelector({"a": GoldSpans([["我"]])}, patience, initial)
    assert selector.select_index(history) == 1 and selector.select_saved(history[0]) is initial


@pytest.mark.parametrize("preset", ["bert", "template", "accurate", "paper"])
def test_a_preset_that_contradicts_the_base_is_an_error(preset, run, sample_model, tmp_path):
    status, _, errors = run(
        "train", "--from", sample_model, "--preset", preset, "--manifest", "sample", "--out", tmp_path / "out"
    )
    assert status == 1 and f"--preset {preset} sets" in errors and not (tmp_path / "out").exists()


def test_a_bilstm_preset_contradicts_a_transformer(sample_model):
    with pytest.raises(MccwsError, match="sets `encoder` to bilstm, but it is transformer"):
        resolve_config("fast", inherited=get_inherited_config(load_model(sample_model)) | {"encoder": "transformer"})


def test_a_version_2_fine_tuning_checkpoint_resumes(run, tmp_path):
    directory = Path(__file__).parents[1] / "format_2"
    output_directory = shutil.copytree(directory / "tuning/unfinished", tmp_path / "out")
    saved_metrics = read_metrics(output_directory)
    options = ("--from", directory / "model", "--manifest", directory / "tuning/manifest.yaml")
    status, _, log = run("train", *options, "--out", output_directory)
    assert status == 0 and "resuming at" in log and read_metrics(output_directory)[:1] == saved_metrics
    assert "图书馆" in mccws.load(output_directory).cut("他在图书馆工作")
