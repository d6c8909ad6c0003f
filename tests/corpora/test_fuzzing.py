"""Seeded fuzzing of every file type: a corrupt file is either read or rejected with an `MccwsError`."""

import copy
import json
import random
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from readers import READERS

import mccws
from mccws.crfpp.data import read_data_file
from mccws.crfpp.tagging import ColumnTagger
from mccws.crfpp.text_model import read_model
from mccws.model.serialization import load_model, save_model
from mccws.runtime.tagger import open_decoder
from mccws.training.config import Config
from mccws.training.config.resolution import resolve_config
from mccws.training.loop import train

FRAGMENTS = [
    *" \t\n\r\0\ufeff\u3000\u2028#%[]{}|+-_/\\:,.*&!?~'\"²٣好BSO",
    *("\n\n", "- ", "%x[", "1-", "0.1", "-1", "9" * 5000, "1e999", "nan", "null", '"\\ud83d"', '"\\0"', "&a [*a]", "? []"),
]  # fmt: skip
UNEXPECTED_VALUES = [None, True, -1, 0, 1, 3, 10**9, 10**400, 0.5, float("nan"), "", "x", "templates", "places", [], [[]], ["x"], {}]  # fmt: skip
TEXT = "王小明在北京大学读书 a.com\n" + "我们明天去图书馆" * 40 + "\0\U0010ffff"


def corrupt_text(text, rng):
    content = text.encode()
    for _ in range(rng.randint(1, 3)):
        offset, source_offset = (rng.randrange(len(content) + 1) for _ in range(2))
        if rng.random() < 0.9:  # Invalid UTF-8 fails in the decoder, so it tests no parser.
            offset = len(content[:offset].decode(errors="ignore").encode())
        fragment = rng.choice([rng.choice(FRAGMENTS), content[source_offset:][:40].decode(errors="ignore"), ""])
        rest = content[offset:].decode(errors="ignore")[rng.choice([0, 0, 1, 1, 4, 30, 10**6]) :]
        content = content[:offset] + (fragment + rest).encode()
    return content


@pytest.fixture
def check_read(record_outcome):
    def read_or_reject(read, path, context=None):
        try:
            read(path)
        except mccws.MccwsError as error:
            assert str(path) in str(error) or re.search("model is (damaged|corrupt)", str(error)), context
            record_outcome("refused")
        except Exception as error:
            raise AssertionError(context) from error
        else:
            record_outcome("read")

    return read_or_reject


@pytest.mark.parametrize("file_type", READERS)
def test_corrupt_text_files(write, check_read, effort, file_type):
    (text, read), rng = READERS[file_type], random.Random(file_type)
    for _ in range(200 * effort):
        content = corrupt_text(text, rng)
        check_read(read, write("file", content), content)


def test_corrupt_text_models(run, write, check_read, effort, tmp_path):
    data, rng = write("data", READERS["crf data"][0]), random.Random(0)
    run("crf", "learn", "-m", 3, write("template", READERS["templates"][0]), data, tmp_path / "model")
    text, sentences = (tmp_path / "model").read_text("utf-8"), [*read_data_file(data, "utf-8")]

    def read(path):
        tagger = ColumnTagger(read_model(path, "utf-8"), verbosity=2, n_best=3)
        assert tagger.format_block(
            [tagger.check(sentence, str(path), require_equal_columns=True) for sentence in sentences]
        )

    for _ in range(200 * effort):
        content = corrupt_text(text, rng)
        check_read(read, write("file", content), content)


@pytest.fixture(scope="module", params=["bilstm", "tuned", "tagger", "templates", "wordhood", "transformer"])
def model_directory(request, sample_corpora, pos_corpora, sample_model, tiny_transformer, tmp_path_factory):
    base_config = {"passes": 1, "evaluations": 1, "jieba_dictionary": False, "vectors": "none", "character_width": 8}
    configs = {
        "bilstm": Config(**base_config, layers=2, units=8, bigrams_at_output=True),
        "templates": resolve_config("template").model_copy(update={"iterations": 3}),
        "wordhood": Config(**base_config, wordhood="two-way"),
        "transformer": Config(**base_config, encoder="transformer", transformer=str(tiny_transformer)),
    }
    directory, file_type = tmp_path_factory.mktemp("model"), request.param
    corpora, base = pos_corpora if file_type == "tagger" else sample_corpora[:1], load_model(sample_model)
    train(
        corpora,
        configs.get(file_type, Config(**base_config)),
        directory,
        device="cpu",
        base=base if file_type == "tuned" else None,
    )
    return directory


def use_model(directory):
    decoder = open_decoder(load_model(directory))
    for criterion in decoder.criteria:
        if isinstance(decoder, mccws.Tagger):
            assert all(TEXT[span.start : span.end] == span.text for span in decoder.tag(TEXT, criterion))
        else:
            assert "".join(decoder.cut(TEXT, criterion, keep_space=True)) == TEXT
            assert decoder.tokenize_for_search(TEXT, criterion) and decoder.n_best(TEXT, 3, criterion)


def test_corrupt_model_files(model_directory, check_read, effort, tmp_path):
    directory, rng = shutil.copytree(model_directory, tmp_path / "model"), random.Random(0)
    for path in (directory / "model.json", *directory.glob("weights-*")):
        original = path.read_bytes()
        for _ in range(3 * effort):
            offset = rng.randrange(len(original))
            for content in (original[:offset], original[:offset] + rng.randbytes(1) + original[offset + 1 :]):
                path.write_bytes(content)
                check_read(use_model, directory, (path.name, offset))
        path.write_bytes(original)


def walk_json(value):
    """Yield every (container, key) pair in a JSON value, except inside provenance, which is only compared."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        if key != "provenance":
            yield from walk_json(value[key])


def test_edited_model_metadata(model_directory, check_read, effort, tmp_path):
    directory, rng = shutil.copytree(model_directory, tmp_path / "model"), random.Random(0)
    original = json.loads((directory / "model.json").read_bytes())
    for _ in range(25 * effort):
        container, key = rng.choice([*walk_json(metadata := copy.deepcopy(original))])
        container[key] = value = rng.choice(UNEXPECTED_VALUES)
        if rng.random() < 0.2:
            del container[key]
        (directory / "model.json").write_text(json.dumps(metadata))
        check_read(use_model, directory, (key, value))


def corrupt_array(array, rng):
    flat, mutation = array.copy().ravel(), rng.randrange(5)
    if mutation == 0:
        return array.astype(rng.choice([np.uint8, np.int32, np.int64, np.uint64, np.float16, np.float64, bool]))
    if mutation == 1 or not array.size:
        return rng.choice([array[1:], array[:0], array[..., 1:], array.T, array[None], flat, array[::-1]])
    if mutation == 2:
        flat.view(np.uint8)[rng.randrange(flat.nbytes)] = rng.randrange(256)
    elif mutation == 3:
        flat.view(np.uint8)[rng.randrange(flat.nbytes) :] = rng.choice([0, 0x7B, 0x7E, 0xFF])
    else:
        flat *= flat.dtype.type(rng.choice([0, 2, 100]))
    return flat.reshape(array.shape)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_corrupt_arrays_with_a_valid_checksum(model_directory, check_read, effort, tmp_path):
    model, rng = load_model(model_directory), random.Random(0)
    for _ in range(25 * effort):
        weights, vocabulary, character_table = groups = (
            dict(model.weights),
            model.vocabulary._asdict(),
            {"": model.character_table},
        )
        name = rng.choice([*(group := rng.choice(groups))])
        group[name] = corrupt_array(group[name], rng)
        changed = replace(model, weights=weights, vocabulary=model.vocabulary._make(vocabulary.values()))
        save_model(replace(changed, character_table=character_table[""]), tmp_path)
        check_read(use_model, tmp_path, name)
