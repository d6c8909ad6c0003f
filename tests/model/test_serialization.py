import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import mccws
from mccws.model.serialization import BUNDLED_MODEL, PACKAGED_MODELS, load_model, save_model
from mccws.runtime.word_tagging.model import BUNDLED_TAGGER


@pytest.fixture
def model_directory(sample_model, tmp_path):
    return shutil.copytree(sample_model, tmp_path / "model")


@pytest.mark.parametrize("name", PACKAGED_MODELS)
def test_a_packaged_segmenter_is_small_and_names_no_path(name):
    metadata_path, weights_paths = PACKAGED_MODELS[name] / "model.json", PACKAGED_MODELS[name].glob("weights-*")
    assert sum(path.stat().st_size for path in (metadata_path, *weights_paths)) <= 25e6
    hub_name = "google-bert/bert-base-chinese" if name == "open" else ""  # The encoder of its first teacher.
    assert "/" not in metadata_path.read_text("utf-8").replace(hub_name, "")


def test_the_other_packaged_files_are_small():
    sizes = {path: path.stat().st_size for path in BUNDLED_MODEL.rglob("*") if path.is_file()}
    assert sizes.pop(BUNDLED_TAGGER) <= 10e6
    assert sum(size for path, size in sizes.items() if not path.match("weights-*")) <= 3e6


@pytest.mark.parametrize(
    ("pattern", "corruption", "message"),
    [
        ("model.json", "truncate", r"the model is damaged \(.*line \d+ column \d+"),
        ("model.json", "delete", "it has no model.json"),
        ("weights-*", "truncate", "safetensors does not match sha256 in model.json"),
        ("weights-*", "delete", r"the model is damaged \(.*No such file"),
    ],
)
def test_corrupt_files_are_rejected(model_directory, pattern, corruption, message):
    (path,) = model_directory.glob(pattern)
    path.unlink() if corruption == "delete" else path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(mccws.MccwsError, match=message):
        mccws.load(model_directory)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("format_version", 99, "Upgrade mccws"),
        (
            "criteria",
            ["medium", "fine", "coarse", "more"],
            "vocabulary.kinds has .* columns, expected 4 for 4 criteria",
        ),
        ("default_criterion", "x", "default_criterion is 'x', expected one of"),
        (
            "architecture",
            {"layers": 2, "markers": True, "bigrams_at_output": False, "crf": True},
            "model.json: architecture.layers is 2, expected 1, as in the weights",
        ),
        (
            "architecture",
            {"layers": 1, "markers": 1, "bigrams_at_output": False, "crf": True},
            "architecture.markers is 1, expected type bool",
        ),
        ("sha256", "../x", "sha256 is '../x', expected 64 hexadecimal digits"),
        ("provenance", {"derives_from": 1}, "provenance.derives_from is 1, expected a list of strings"),
        ("temperature", 0, "temperature is 0.0, expected 0.1 to 10"),
    ],
)
def test_edited_metadata_is_rejected(model_directory, key, value, message):
    path = model_directory / "model.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {key: value}))
    with pytest.raises(mccws.MccwsError, match=message):
        mccws.load(model_directory)


def test_arrays_that_would_be_read_out_of_bounds_are_rejected(model_directory):
    model = load_model(model_directory)
    vocabulary = model.vocabulary
    changes = [
        {"character_table": model.character_table[:-1]},
        {"character_table": model.character_table + np.int32([0, 0, 1])},
        {"vocabulary": vocabulary._replace(categories=vocabulary.categories[:2])},
        {"vocabulary": vocabulary._replace(categories=vocabulary.categories + np.int32(256))},
        {"vocabulary": vocabulary._replace(characters=-vocabulary.characters)},
        {"vocabulary": vocabulary._replace(bigrams=vocabulary.bigrams + np.uint64(9))},
        {"vocabulary": vocabulary._replace(words=vocabulary.words[::-1])},
        {"weights": model.weights | {"transitions": model.weights["transitions"] * np.nan}},
        *({"weights": model.weights | {name: array[:-1]}} for name, array in model.weights.items()),
    ]
    for change in changes:
        save_model(replace(model, **change), model_directory)
        with pytest.raises(mccws.MccwsError, match=r"the model is damaged \((tensor|hidden size) "):
            mccws.load(model_directory)
