"""The plausibility check of `words` files, the repair of NER files, and CoNLL-U's columns."""

import json
import sys
from itertools import islice

import pytest

from mccws import MccwsError
from mccws.corpora.formats.readers import read_file
from mccws.corpora.formats.words import check_words_format
from mccws.corpora.manifest import read_manifest
from mccws.corpora.parsing import read_word_batches
from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_labels, get_sentences
from mccws.system.text_files import read_lines


@pytest.fixture
def open_registry(write):
    def open_registry(content, keys, **options):
        write("a.txt", content)
        return Registry(read_manifest(write("m.yaml", f"corpora: {{a: {{train: a.txt, {keys}}}}}")), **options)

    return open_registry


@pytest.mark.parametrize("row_count", [3, 500])
def test_tagged_words_under_a_title_line_are_rejected(open_registry, row_count):
    with pytest.raises(MccwsError, match=r"a\.txt:2: .*saw the separator '/' in '我们/r.*check_format: false"):
        open_registry("语料 标题\n" + "我们/r 去/v 北京/ns 。/w\n" * row_count, "format: words").read("a", "train")


@pytest.mark.parametrize("line", ["发热 , 咳嗽 , 乏力", "剧情 / 爱情 / 战争"])
def test_the_format_check_can_be_skipped(open_registry, run, write, line):
    content = f"{line}\n" * 10
    assert (
        get_sentences(open_registry(content, "format: words, check_format: false").read("a", "train"))[9]
        == line.split()
    )
    with pytest.raises(MccwsError, match="check_format: false"):  # The unchecked rows are cached by now.
        open_registry(content, "format: words").read("a", "train")
    path = write("a.txt", content)
    for command in (("score", path, path, "--words", path), ("convert", "--from", "words", "--to", "raw", path)):
        assert "--no-check-format" in run(*command)[2]
        assert run(*command, "--no-check-format")[0] == 0


def test_real_segmented_files_are_plausible_and_raw_files_are_not(shared):
    for path in (shared / "corpora").glob("*/*.txt.gz"):
        if ".pos." not in path.name:
            assert next(check_words_format(read_lines(path)))[0] == 1
    for path in (shared / "corpora").glob("raw/*/*.txt.gz"):
        with pytest.raises(MccwsError, match="saw unsegmented text"):
            [*islice(read_file(path, "words"), 1)]


def test_arrow_splits_words_as_python_does():
    characters = [chr(code) for code in range(0x3100)] + [chr(sys.maxunicode), "\ufeff"]
    lines = [*enumerate([*(f"{character}甲{character * 2}乙{character}" for character in characters), "", " \u3000"])]
    actual = [row for batch in read_word_batches(iter(lines)) for row in batch.to_pylist()]
    assert actual == [{"line": line_number, "words": line.split()} for line_number, line in lines if line.split()]


@pytest.mark.parametrize(
    ("content", "words", "labels", "report"),
    [
        ("王 B-PER\n明 I-PER\n0\t\n在 O\n", ["王明", "0", "在"], ["PER", "", ""], "1 rows with no tag"),
        ("在\tO\n\t0\n\tO\n", ["在", "0"], ["", ""], "1 rows with no tag"),
        ("在\n京 x B-LOC\n的 x\n", ["在", "京", "的"], ["", "LOC", ""], "2 rows with no tag"),
        ("在 O\n北 I-LOC\n京 I-LOC\n王 I-PER\n", ["在", "北京", "王"], ["", "LOC", "PER"], "2 misplaced tags"),
        ("口0\tB-X\n腔1\tI-X\n10\tO\n212\tO\n，0\tO\n", ["口腔", "1", "2", "，"], ["X", "", "", ""], "5 tokens lose"),
        ("好\n我 B\n们 E\n", ["好", "我们"], None, "1 rows with no tag"),
    ],
)
def test_invalid_rows_are_repaired_on_request_and_counted(open_registry, run, write, content, words, labels, report):
    with pytest.raises(MccwsError, match=r"a\.txt:\d+: .*repair_rows: true"):
        open_registry(content, "format: columns").read("a", "train")
    for _ in ("cold", "cached"):
        registry = open_registry(content, "format: columns, repair_rows: true")
        dataset = registry.read("a", "train")
        assert (get_sentences(dataset), get_labels(dataset)) == ([words], labels and [labels])
        assert [report in warning for warning in registry.list_warnings(["a"])] == [True]
    _, output, errors = run("convert", "--from", "columns", "--to", "words", "--repair-rows", write("a.txt", content))
    assert output.split() == words and report in errors


def test_a_word_that_ends_in_digits_is_not_repaired(open_registry):
    registry = open_registry("歼20 B-X\n已经 O\n首飞 O\n", "format: columns, repair_rows: true")
    assert get_sentences(registry.read("a", "train")) == [["歼20", "已经", "首飞"]] and not [
        *registry.list_warnings(["a"])
    ]


def test_a_data_set_is_repaired_too(write):
    write("t.jsonl", json.dumps({"tokens": [*"在北京"], "ner": [None, "I-LOC", "I-LOC"]}))
    entry = "{format: columns, repair_rows: true, train: {dataset: t.jsonl, words: tokens, tags: ner}}"
    registry = Registry(read_manifest(write("m.yaml", f"corpora: {{a: {entry}}}")))
    assert get_labels(registry.read("a", "train")) == [["", "LOC"]] and "2 repairs" in next(
        registry.list_warnings(["a"])
    )


@pytest.mark.parametrize(
    ("misc", "expected"),
    [("CorrectSpaceAfter=No", "a b"), ("SpaceAfter=None", "a b"), ("Gloss=x|SpaceAfter=No|Lang=en", "ab")],
)
def test_space_after_is_matched_exactly(run, write, misc, expected):
    path = write("a", "1\ta" + "\t_" * 7 + f"\t{misc}\n2\tb" + "\t_" * 8)
    assert run("convert", "--from", "conllu", "--to", "raw", path)[1] == expected + "\n"


@pytest.mark.parametrize(
    ("tag", "options", "expected"),
    [
        ("ns", (), ["_", "ns"]),
        ("PROPN", (), ["PROPN", "_"]),
        ("ns", ("--pos-column", "upos"), ["ns", "_"]),
        ("PROPN", ("--pos-column", "XPOS"), ["_", "PROPN"]),
    ],
)
def test_only_universal_tags_go_in_upos(run, write, open_registry, tag, options, expected):
    output = run("convert", "--from", "word_pos", "--to", "conllu", *options, write("a", f"北京/{tag}"))[1]
    assert output.splitlines()[2].split("\t")[3:5] == expected
    assert get_labels(open_registry(output, "format: conllu", pos=True).read("a", "train")) == [[tag]]
