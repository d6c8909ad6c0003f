"""`mccws.train` and `mccws.evaluate`, and the options of the commands that call them."""

import json
import shutil
import uuid

import numpy as np
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value
from observers import StopAtEvaluation
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mccws
from mccws.corpora.mappings import build_manifest
from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_labels, get_sentences
from mccws.model.serialization import load_model
from mccws.training.config.resolution import resolve_config

CONFIG = {"passes": 1, "evaluations": 2, "jieba_dictionary": False, "vectors": "none", "patience": 0}
SET_OPTIONS = [argument for key, value in CONFIG.items() for argument in ("--set", f"{key}={value}")]
SENTENCES = [["我们", "去", "北京"], ["他", "读书"]]


class EventRecorder(mccws.TrainingCallback):
    def __init__(self):
        self.steps, self.results = [], []

    def on_step_end(self, metrics):
        self.steps.append(metrics)

    def on_train_end(self, result):
        self.results.append(result)


@pytest.fixture
def sentences(sample_corpora):
    return get_sentences(sample_corpora[0].train)[:80]


@pytest.fixture
def manifest_path(sentences, write):
    for name, rows in {"train.txt": sentences[:60], "test.txt": sentences[60:]}.items():
        write(name, "\n".join(map(" ".join, rows)))
    entry = "{format: words, train: train.txt, test: test.txt}"
    return write("manifest.yaml", f"corpora: {{mine: {entry}, other: {entry}}}")


def test_command_and_in_memory_call_give_the_same_model(sentences, manifest_path, tmp_path, run, capsys):
    recorder, test_set = EventRecorder(), Dataset.from_dict({"tokens": sentences[60:]})
    mapping = {"mine": {"train": sentences[:60], "test": test_set}}
    result = mccws.train(mapping, tmp_path / "call", config=CONFIG, callbacks=[recorder], progress=False)
    assert capsys.readouterr() == ("", "")
    assert recorder.results == [result] and result.output_directory == tmp_path / "call"
    assert [metrics.step for metrics in recorder.steps] == [*range(1, result.history[-1]["step"] + 1)]
    assert sum(metrics.character_count for metrics in recorder.steps) == result.history[-1]["characters"]

    directory = tmp_path / "command"
    assert run("train", "--manifest", manifest_path, "--corpora", "mine", "--out", directory, *SET_OPTIONS)[0] == 0
    assert (directory / "model.json").read_bytes() == (tmp_path / "call/model.json").read_bytes()
    assert (directory / "README.md").exists()
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in directory.iterdir())
    scores = json.loads(run("evaluate", "--model", directory, "--json")[1])
    assert [*scores] == ["mine"]
    assert scores == mccws.evaluate(tmp_path / "call") == mccws.evaluate(mccws.load(directory), mapping)


def test_evaluate_uses_the_recorded_manifest_and_protocol(manifest_path, tmp_path, write):
    # A unique corpus name keeps the cache's records of earlier test sessions from matching the copy.
    write("manifest.yaml", manifest_path.read_text("utf-8").replace("other", uuid.uuid4().hex))
    mccws.train(manifest_path, tmp_path / "run", config=CONFIG, protocol="paper")
    assert load_model(tmp_path / "run").provenance["protocol"] == "paper"
    expected = mccws.evaluate(tmp_path / "run", manifest_path, protocol="paper")
    assert mccws.evaluate(tmp_path / "run") == expected != mccws.evaluate(tmp_path / "run", protocol="raw")
    with pytest.raises(mccws.MccwsError, match="finished model"):
        mccws.train(manifest_path, tmp_path / "run", config=CONFIG)
    assert mccws.evaluate(shutil.copytree(tmp_path / "run", tmp_path / "copy")) == expected
    write("train.txt", "我们 去\n北京 读书")
    with pytest.raises(mccws.MccwsError, match="mine has changed since"):
        mccws.evaluate(tmp_path / "run")


def test_sample_model_needs_no_record(sample_model):
    assert mccws.evaluate(sample_model) == mccws.evaluate(sample_model, "sample")


def test_unfinished_run_is_scored_and_resumes_with_one_tensorboard_curve(manifest_path, tmp_path):
    directory, options = tmp_path / "run", {"config": CONFIG, "corpora": ["mine"], "tensorboard": True}
    with pytest.raises(KeyboardInterrupt):
        mccws.train(manifest_path, directory, callbacks=[StopAtEvaluation()], **options)
    checkpoint_f1 = mccws.evaluate(directory, dev=True)["mine"]["f1"]
    result = mccws.train(manifest_path, directory, **options)
    assert checkpoint_f1 == pytest.approx(result.history[0]["mean_dev_f1"])
    events = EventAccumulator(str(directory / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("train/loss")] == [*range(1, result.history[-1]["step"] + 1)]
    expected = [evaluation["mean_dev_f1"] for evaluation in result.history]
    assert [event.value for event in events.Scalars("dev_f1/mine")] == pytest.approx(expected)


def test_evaluate_applies_the_dictionary_of_a_loaded_segmenter(bundled):
    mapping = {"ctb": {"train": SENTENCES, "test": [["我们去", "北京"]]}}
    assert mccws.evaluate("bundled", mapping)["ctb"]["f1"] < 100
    assert mccws.evaluate(bundled.with_dictionary(["我们去"]), mapping)["ctb"]["f1"] == 100


@pytest.mark.parametrize(
    "make_entry",
    [
        lambda: SENTENCES,
        lambda: {"train": map(tuple, SENTENCES)},
        lambda: {"train": [*map(np.array, SENTENCES)]},
        lambda: {"train": Dataset.from_dict({"text": [*map(" ".join, SENTENCES)]})},
        lambda: {"train": Dataset.from_dict({"id": [0, 1], "tokens": SENTENCES[::-1]}).select([1, 0])},
        lambda: {"train": [Dataset.from_dict({"words": [words]}) for words in SENTENCES]},
        lambda: DatasetDict(dict.fromkeys(["train", "validation"], Dataset.from_dict({"words": SENTENCES}))),
    ],
)
def test_forms_of_a_split(make_entry):
    for mapping in ({"mine": make_entry()}, {"corpora": {"mine": make_entry()}}):
        assert get_sentences(Registry(build_manifest(mapping)).read("mine", "train")) == SENTENCES


def test_class_labels_of_a_dataset():
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=["O", "B-LOC", "I-LOC"])))
    dataset = Dataset.from_dict({"tokens": [[*"去北京"]], "ner_tags": [[0, 1, 2]]}, features)
    manifest = build_manifest({"mine": {"train": {"dataset": dataset, "tags": "ner_tags"}}})
    assert get_labels(Registry(manifest).read("mine", "train")) == [["", "LOC"]]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"train": SENTENCES}, "need a corpus name"),
        ({"mine": {"train": []}}, "is empty"),
        ({"mine": {"train": [["好"], ["好", 1]]}}, r"mine\['train'\]: row 2: expected a list of strings"),
        ({"mine": {"train": ["我们 去 北京"]}}, "list of words"),
        ({"mine": {"train": SENTENCES, "tset": SENTENCES}}, "did you mean 'test'"),
        ({"mine": {"train": Dataset.from_dict({"tokens": [["好"]], "ner_tags": [["O"]]})}}, "Name those to read"),
    ],
)
def test_invalid_mapping(mapping, message, tmp_path):
    with pytest.raises(mccws.MccwsError, match=message):
        mccws.train(mapping, tmp_path)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("epochs=3", "did you mean 'passes'"),
        ("LR=0.1", "did you mean 'learning_rate'"),
        ("batch-size=8", "did you mean 'batch_characters'"),
        ("hidden_size=8", "did you mean 'units'"),
        ("droput=0", "did you mean 'dropout'"),
        ("passes=many", "passes: it should be a valid number"),
        ("cost=2", "for the templates encoder"),
        ("passes", "key=value"),
    ],
)
@pytest.mark.parametrize("command", ["train", "benchmark"])
def test_invalid_assignment(command, assignment, message, run, tmp_path):
    status, _, errors = run(command, "--manifest", "sample", "--out", tmp_path, "--set", assignment)
    assert status == 1 and message in errors


def test_overrides_merge_with_a_file_and_count_as_user_keys(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write("configs/config.yaml", "passes: 2\nwordhood: strings\nwordhood_terms: terms.txt")
    config = resolve_config("accurate", path, overrides={"passes": "3", "wordhood_text": "raw.txt"})
    assert config._user_keys == {"passes", "wordhood", "wordhood_terms", "wordhood_text"}
    assert config.passes == 3
    assert config.wordhood_terms + config.wordhood_text == (tmp_path / "configs/terms.txt", tmp_path / "raw.txt")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"manifest": SENTENCES}, "manifest must be .* a mapping such as"),
        ({"out": None}, "out must be a path, not NoneType"),
        ({"config": ["passes=1"]}, "config must be a mapping or a path"),
        ({"overrides": ["passes=1"]}, "overrides must be a mapping"),
        ({"base": 1}, "the model must be a directory"),
        ({"corpora": []}, "at least one corpus"),
        ({"corpora": [1]}, "at least one corpus"),
        ({"config": {"teacher": "bundled", "raw_text": "missing.txt"}}, "missing.txt: No such file"),
        ({"config": {"word_lists": "missing.txt"}}, "missing.txt: No such file"),
        ({"config": {"vectors": "missing.vec"}}, "missing.vec: No such file"),
    ],
)
def test_invalid_argument(arguments, message, tmp_path):
    with pytest.raises(mccws.MccwsError, match=message):
        mccws.train(**{"manifest": "sample", "out": tmp_path / "run", "progress": False} | arguments)
    assert not (tmp_path / "run").exists()


def test_evaluate_reports_that_it_scores_the_model_that_is_being_overwritten(manifest_path, tmp_path):
    directory, messages = tmp_path / "run", []
    mccws.train(manifest_path, directory, config=CONFIG)
    expected = mccws.evaluate(directory)
    with pytest.raises(KeyboardInterrupt):
        mccws.train(manifest_path, directory, config=CONFIG, seed=1, overwrite=True, callbacks=[StopAtEvaluation()])
    assert mccws.evaluate(directory, log=messages.append) == expected
    assert "a finished model, which is scored" in messages[0]
