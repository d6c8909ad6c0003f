"""Every file type gives the same result with a BOM, other line endings, other separators or another letter case."""

import os
import re
import sys

import pytest
from readers import READERS

import mccws
from mccws.corpora.formats.readers import read_file
from mccws.corpora.manifest import read_manifest
from mccws.training.config.resolution import resolve_config
from mccws.training.data.embeddings import read_word2vec

COMMON_VARIANTS = {
    "a BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no final newline": lambda text: text.rstrip("\n"),
    "blank rows": lambda text: "\n \n" + text.replace("\n\n", "\n\t\n\n") + "\n\n \n",
    "trailing spaces": lambda text: text.replace("\n", " \n"),
}
SEPARATOR_VARIANTS = {
    "tabs": lambda text: text.replace(" ", "\t"),
    "U+3000": lambda text: text.replace(" ", "\u3000"),
    "two spaces": lambda text: text.replace(" ", "  "),
}
CASE_VARIANTS = {
    "tags in lower case": lambda text: re.sub(r"(?m)(?<= )[BMESOI](-[A-Z]+)?$", lambda tag: tag[0].lower(), text)
}
YAML_VARIANTS = {
    "a tab after a colon": lambda text: text.replace(": ", ":\t"),
    "tabs to indent": lambda text: text.replace("  ", "\t"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "U+3000": lambda text: text.replace("  ", "\u3000").replace(": ", ":\u3000"),
}
VARIANTS_BY_FILE_TYPE = {
    "words": SEPARATOR_VARIANTS,
    "word_pos": SEPARATOR_VARIANTS,
    "partial": SEPARATOR_VARIANTS,
    "columns": SEPARATOR_VARIANTS | CASE_VARIANTS,
    "entities": SEPARATOR_VARIANTS | CASE_VARIANTS,
    "conllu": {"spaces for tabs": lambda text: text.replace("\t", " ")},
    "jieba dictionary": SEPARATOR_VARIANTS,
    "vectors": SEPARATOR_VARIANTS,
    "crf data": {name: SEPARATOR_VARIANTS[name] for name in ("tabs", "two spaces")},
    "manifest": {"capitals": lambda text: text.replace("conllu", "CoNLL-U")} | YAML_VARIANTS,
    "config": {"capitals": lambda text: text.replace("false", "FALSE").replace("two-way", "Two-Way")} | YAML_VARIANTS,
}  # fmt: skip


@pytest.mark.parametrize("file_type", READERS)
def test_file_variants_give_the_canonical_result(write, record_outcome, file_type):
    text, read = READERS[file_type]
    expected = read(write("file", text))
    for name, transform in (COMMON_VARIANTS | VARIANTS_BY_FILE_TYPE.get(file_type, {})).items():
        assert read(write("file", transform(text))) == expected, name
        record_outcome("the clean result")


@pytest.mark.parametrize("file_type", READERS)
def test_files_in_another_encoding(write, record_outcome, file_type):
    text, read = READERS[file_type]
    for encoding in ("gb18030", "utf-16"):
        with pytest.raises(mccws.MccwsError, match=r"file:\d+: this is not utf-8 text"):
            read(write("file", text.encode(encoding)))
        record_outcome("refused")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("我们|明天|去|图书馆", r"the separator '\|'"),
        ("我们/ 明天/ 去/ 图书馆", "the separator '/'"),
        ("我们 / 明天 / 去 / 图书馆", "the separator '/'"),
        ("我们,明天,去,图书馆", "the separator ','"),
        ("我们, 明天, 去, 图书馆, 。", "the separator ','"),
        ("我们、明天、去、图书馆", "the separator '、'"),
        ("我们_r 明天_t 去_v", "the separator '_'"),
        ('"我们 明天 去 图书馆",,', "the separator '\"'"),
        ("7,我们 明天 去 图书馆", "punctuation attached"),
        ("7\t我们 明天 去 图书馆", "a table"),
        ("我们 明天 去 图书馆\t体育", "a table"),
        ("体育\t今天天气好", "a table"),
        ("体育\t主队在加时赛里获胜，球迷很高兴。", "a table"),
        ("每天 吃 [华 法林] 三 毫克", "punctuation attached.*partial"),
        ("我们明天去图书馆，你去吗？", "unsegmented text"),
        ("我们明天去图书馆", "unsegmented text"),
    ],
)
def test_words_with_no_spaces_between_them(write, record_outcome, line, cause):
    with pytest.raises(mccws.MccwsError, match=f"file:1: .*{cause}"):
        [*read_file(write("file", f"{line}\n" * 10), "words")]
    record_outcome("refused")


@pytest.mark.parametrize("format", [None, "jieba"])
@pytest.mark.parametrize("row", ["云计算,", "云计算,5,n", "云计算;5"])
def test_a_dictionary_saved_as_csv(bundled, write, record_outcome, format, row):
    assert bundled.with_dictionary(write("file", row), format=format).cut("云计算") == ["云计算"]
    assert bundled.with_dictionary([row], format="plain").cut(row) == [row]
    record_outcome("the clean result")


def test_concatenated_files_with_boms_are_scored_in_another_encoding(run, write, record_outcome):
    _, output, _ = run("segment", "--model", "bundled", write("a", "\ufeff我们去\r\n" * 30_000))
    assert output == "我们 去\n" * 30_000
    files = write("gold", output.encode("gb18030")), write("predicted", output)
    assert "100.00" in run("score", *files, "--encoding", "gb18030", "--predicted-encoding", "utf-8")[1]
    record_outcome("the clean result")


def test_unusual_but_valid_text_is_accepted(write):
    assert len([*read_file(write("file", "心率 80 次/分 ， 男/女 均 可\n" * 10), "words")]) == 10
    manifest = read_manifest(write("file", 'corpora: {a: {format: words, train: "甲,\u3000乙"}}'))
    assert str(manifest.corpora["a"].train[0].path) == "甲,\u3000乙"


@pytest.mark.parametrize("read", [read_manifest, lambda path: resolve_config(path=path), read_word2vec])
def test_settings_typed_with_a_chinese_keyboard(write, record_outcome, read):
    with pytest.raises(mccws.MccwsError, match=r"file.*(half-width colon|no vector)"):
        read(write("file", "units：\u300064\n"))
    record_outcome("refused")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names do not depend on the locale")
def test_chinese_paths_under_a_locale_that_is_not_utf8(python, write, tmp_path, record_outcome):
    directory = tmp_path / "我的 文件"
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}

    def run(*arguments):
        result = python("-m", "mccws", *arguments, env=os.environ | locale)
        assert b"Traceback" not in result.stderr, result.stderr.decode()
        record_outcome("refused" if result.returncode else "the clean result")
        return (result.stdout + result.stderr).decode()

    write(directory / "语料 一.txt", "我们 去 图书馆\n" * 20)
    write(directory / "字 向量.vec", "我 1 2\n们 2 1\n")
    manifest = write(directory / "清单.yaml", "corpora: {新闻: {format: words, train: 语料*.txt, test: 语料 一.txt}}")
    config = write(directory / "设置.yaml", "vectors: 字 向量.vec\njieba_dictionary: no\nevaluations: 1\n")
    model = directory / "模型"
    assert f"Saved in {model}" in run("train", "--manifest", manifest, "--config", config, "--out", model)
    options = ("--model", model, "--criterion", "新闻", "--dict", write(directory / "词典.txt", "们去"))
    assert run("segment", *options, write(directory / "文本.txt", "我们去")) == "我 们去\n"
    assert f"{directory}/没有.txt: cannot be read" in run("segment", *options, directory / "没有.txt")
