import pytest

from mccws import MccwsError
from mccws.corpora.manifest import read_manifest


@pytest.mark.parametrize(
    "path", ["甲,\u3000乙.txt", "甲:\u3000乙.txt", "甲\xa0#1.txt", "甲\t乙.txt", "甲 \u3000乙.txt", "it's,\u3000甲.txt"]
)
@pytest.mark.parametrize("indent", ["  ", "\t", "\u3000"])
def test_an_unquoted_value_keeps_its_whitespace(write, path, indent):
    text = f"corpora:\n{indent}a:\n{indent * 2}train: {path}\n{indent * 2}format:\u3000words\t# 注释\n"
    assert str(read_manifest(write("m.yaml", text)).corpora["a"].train[0].path) == path


def test_merge_keys(write):
    text = """
defaults: &defaults {format: words, weight: 2}
corpora:
  a: &a
    weight: 3
    <<: *defaults
    train: a.txt
  b: {<<: [{encoding: big5, weight: 4}, *a], train: b.txt}
"""
    corpora = read_manifest(write("m.yaml", text)).corpora.values()
    assert [(entry.format, entry.weight, entry.encoding, entry.train[0].path.name) for entry in corpora] == [
        ("words", 3, "utf-8", "a.txt"),
        ("words", 4, "big5", "b.txt"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("corpora: {a: {<<: words}}", ":1: the merge key << takes a mapping"),
        ("corpora: &a {<<: *a}", ":1: too large"),
        ("corpora: {a: {format: words, train: x}}\nunused: &x {}", ":2: unknown key 'unused'"),
        ("x: &x {wieght: 2}\ncorpora: {a: {<<: *x, format: words, train: x}}", ":1: unknown key 'corpora.a.wieght'"),
    ],
)
def test_invalid_merges_name_their_line(write, text, message):
    with pytest.raises(MccwsError, match=message):
        read_manifest(write("m.yaml", text))
