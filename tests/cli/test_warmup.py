"""`mccws warmup` reaches every inference kernel, and inference needs only the libraries of mccws-lite."""

import json
import os
import re
import tomllib
from pathlib import Path

import pytest

from mccws.system.optional_libraries import EXTRA_BY_LIBRARY
from mccws.training.config import Config
from mccws.training.loop import train

ROOT = Path(__file__).parents[2]
# The entry points that only training, or a model that runs on torch, calls from Python.
TRAINING_KERNELS = {"_add_to_rows", "_find_ngram_matches", "_make_inputs", "compute_expected_transitions"}
INFERENCE_COMMANDS = [
    "segment text.txt",
    "segment empty.txt",
    "segment --pattern 云. --dict words.txt --jieba-dict jieba.txt text.txt",
    "segment --dict words.txt --format jsonl --search text.txt",
    "segment --dict empty.txt --format jsonl --confidence --n-best 3 text.txt",
    "segment --format conllu --confidence text.txt",
    "segment --format bmes text.txt",
    "segment --least-confident 1 text.txt",
    f"segment --model {ROOT}/tests/format_1/model text.txt",
    "tag --model tagger text.txt",
    "compare 好",
    "compare 王小明在北京大学读书",
    "discover text.txt",
    "discover words.txt",
    "convert --from raw --to columns text.txt",
]
MISSING_EXTRAS = {
    "train --manifest sample --out model": "train",
    "evaluate --manifest sample": "train",
    "fetch": "train",
    "benchmark --out report": "train",
    "inspect --plot markers.svg": "train",
    "crf learn text.txt text.txt model": "train",
    "score text.txt text.txt": "score",
    "segment --model hf://owner/name text.txt": "hub",
}


@pytest.fixture(scope="module")
def report(python, pos_corpora, tmp_path_factory):
    directory = tmp_path_factory.mktemp("lite")
    train(pos_corpora, Config(passes=1, evaluations=1, jieba_dictionary=False), directory / "tagger", device="cpu")
    files = {
        "text.txt": "他拿着名片，把文件传到青禾云盘里。\n\n好\n详见 https://example.org 的豆制品\n" * 3,
        "words.txt": "青禾云盘\n著名\n",
        "jieba.txt": "豆制品 0\n名片 5 n\n",
        "empty.txt": "",
    }
    for name, content in files.items():
        (directory / name).write_text(content, "utf-8")
    commands = json.dumps([*INFERENCE_COMMANDS, *MISSING_EXTRAS]).encode()
    result = python(Path(__file__).with_name("warmup_program.py"), input=commands, cwd=directory)
    assert result.returncode == 0, result.stderr.decode()
    return json.loads(result.stdout)


def test_warmup_and_lite(report, python):
    """One test, so that parallel test processes do not each run the program."""
    assert {*report["unreached"]} <= TRAINING_KERNELS, "call these in warm_up_kernels, so that wheels precompile them"
    assert not report["new_signatures"], "reach these signatures in warm_up_kernels, so that wheels precompile them"
    statuses = report["statuses"]
    assert {command: statuses[command] for command in ("warmup", *INFERENCE_COMMANDS) if statuses[command]} == {}
    for command, extra in MISSING_EXTRAS.items():
        assert statuses[command].endswith(f'pip install "mccws-lite[{extra}]"'), command
    assert report["train"].endswith('pip install "mccws-lite[train]"')
    result = python("-m", "mccws", "warmup", env=os.environ | {"MCCWS_MODEL": "open"})
    assert result.returncode == 0, result.stderr.decode()


def test_each_library_that_lite_omits_names_its_extra():
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    names, lite = (
        {re.split("[<>=]", item)[0] for item in pyproject["project"]["dependencies"]},
        pyproject["tool"]["mccws"],
    )
    extras = {name: extra for extra, extra_names in lite["lite-extras"].items() for name in extra_names}
    import_names = {"huggingface-hub": "huggingface_hub", "pyyaml": "yaml", "scikit-learn": "sklearn"}
    assert {*lite["inference-dependencies"], *extras} <= names
    omitted = names - {*lite["inference-dependencies"]}
    assert {import_names.get(name, name): extras.get(name, "train") for name in omitted} == EXTRA_BY_LIBRARY
