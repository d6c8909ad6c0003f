import re
import shutil
from pathlib import Path

import pytest

import mccws
from mccws.corpora import arrow_cache, download, parsing
from mccws.corpora.formats.sentence import Sentence
from mccws.corpora.schema import SCHEMA, get_sentences
from mccws.jit.fingerprint import fingerprint_code
from mccws.system import cache_directory


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mccws.system.text_files.MAX_LINE_CHARACTERS", 1),
        ("mccws.corpora.formats.readers.read_lines", lambda *arguments: iter(())),
        ("mccws.corpora.formats.word_pos._LINE_ID", re.compile("x")),
        ("mccws.corpora.formats.tag_columns._POSITION_TAGS", {}),
        ("mccws.corpora.formats.tag_columns._TAG", re.compile("x")),
        ("mccws.corpora.paper_protocol._NUMBER", re.compile("x")),
        ("mccws.corpora.formats.datasets.files.SURROGATE", re.compile("x")),
        ("mccws.corpora.parsing.TAGGED_SCHEMA", SCHEMA),
        ("mccws.text.partial_labels._TOKEN", re.compile("x")),
    ],
)
def test_the_key_changes_with_any_parser_dependency(monkeypatch, name, value):
    original = fingerprint_code(parsing.parse_source)
    monkeypatch.setattr(name, value)
    assert fingerprint_code(parsing.parse_source) != original


def test_the_key_ignores_comments_unrelated_code_and_the_process(python, tmp_path):
    package = tmp_path / "mccws"
    shutil.copytree(Path(mccws.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "*.safetensors"))
    for path in (package / "system/text_files.py", *package.glob("corpora/**/*.py")):
        path.write_bytes(b"# A comment.\n" + path.read_bytes())
    with (package / "corpora" / Path(download.__file__).name).open("a") as file:
        file.write("UNRELATED = 1\n")
    code = "from mccws.corpora.sources import *; import mccws; print(fingerprint_code(parse_source), mccws.__file__)"
    output = python("-c", code, cwd=tmp_path).stdout.decode()
    assert output.strip() == f"{fingerprint_code(parsing.parse_source)} {package / '__init__.py'}"


def test_cached_labels_survive_a_parser_change_and_a_read_only_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("MCCWS_CACHE", str(tmp_path))
    monkeypatch.setattr(arrow_cache, "get_cache_directory", lambda: tmp_path)
    arrow_cache.read_cached("teacher", lambda: (iter([Sentence(0, ["甲"])]), SCHEMA))
    monkeypatch.setattr(parsing, "parse_source", None)
    for module in (arrow_cache, cache_directory):
        monkeypatch.setattr(module, "get_cache_directory", lambda: None)
    assert get_sentences(arrow_cache.read_cached("teacher", pytest.fail)) == [["甲"]]
