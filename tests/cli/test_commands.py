"""`mccws segment` and `mccws compare`."""

import json
import os
import subprocess
import sys

import pytest

import mccws
from mccws.cli.alignment import align_segmentations


def test_segment_writes_one_line_per_input_line(run, write):
    utf8_path, gb18030_path = (
        write("a", "\ufeff我们去图书馆\r\n\r\n \n明天\u2028下雨"),
        write("b", "你好\n".encode("gb18030")),
    )
    assert run("segment", utf8_path, utf8_path) == (0, "我们 去 图书馆\n\n\n明天 下雨\n" * 2, "")
    assert run("segment", "--encoding", "gb18030", gb18030_path)[1].replace(" ", "") == "你好\n"
    assert run("segment", write("c", "好\n好\n".encode() + b"\xff\n"))[:2] == (1, "好\n好\n")
    status, output, errors = run("segment", utf8_path, gb18030_path)
    assert (status, output.count("\n")) == (1, 4) and "b:1: this is not utf-8" in errors and "--encoding" in errors


def test_threads_preserve_line_order(run, write):
    lines = [f"第{index}位同学明天去图书馆" for index in range(30_000)]
    output = run("segment", "--threads", 3, write("a", "\n".join(lines)))[1]
    assert [line.split() for line in output.splitlines()] == mccws.load().cut_many(lines)


def test_output_formats(run, write):
    options = (
        "segment",
        write("a", "\n我用Nova Pad 3\u2028看书\n"),
        "--dict",
        write("d", "Nova Pad 3\n看书\n"),
        "--format",
    )
    empty, record = map(json.loads, run(*options, "jsonl", "--confidence", "--n-best", 2)[1].splitlines())
    assert (
        empty["words"] == [] and record["words"] == ["我", "用", "Nova Pad 3", "看书"] == record["n_best"][0]["words"]
    )
    assert [record["text"][start:end] for start, end in record["offsets"]] == record["words"]
    assert record["confidences"][2] == 1
    assert run(*options, "conllu")[1].split("\n")[:5] == [
        "# sent_id = 2",
        "# text = 我用Nova Pad 3 看书",
        "1\t我" + "\t_" * 7 + "\tSpaceAfter=No",
        "2\t用" + "\t_" * 7 + "\tSpaceAfter=No",
        "3\tNova Pad 3" + "\t_" * 8,
    ]
    columns = run(*options, "bmes")[1]
    assert columns.startswith("\n我\tS\n用\tS\nN\tB\no\tM\n") and columns.endswith("3\tE\n看\tB\n书\tE\n\n")
    assert "科学 科学院" in run("segment", "--search", write("b", "中国科学院"))[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--criterion", "x"), "this model knows pku, msr"),
        (("--confidence",), "needs --format"),
        (("--encoding", "x"), "unknown encoding"),
        (("--model", "nowhere"), "not a model directory"),
        (("--dict", "nothing.txt"), "nothing.txt: cannot be read"),
    ],
)
def test_invalid_options_are_rejected(run, write, options, message):
    status, output, errors = run("segment", write("a", ""), *options)
    assert (status, output) == (1, "") and message in errors


@pytest.mark.parametrize(
    ("command", "choice"),
    [("segment --format", "jsonl"), ("tag --model m --format", "jsonl"), ("evaluate --protocol", "paper"), ("crf learn t d m -a", "mira")],
)  # fmt: skip
def test_an_invalid_choice_is_a_usage_error_that_lists_the_choices(run, command, choice):
    status, output, errors = run(*command.split(), "xml")
    assert (status, output) == (2, "") and "'xml'" in errors and choice in errors.lower()


def test_choices_are_case_insensitive(run, write, tmp_path):
    assert run("segment", "--format", "BMES", write("a", "好")) == (0, "好\tS\n\n", "")
    files = write("template", "U0:%x[0,0]\n"), write("train", "我 S\n图 B\n书 E\n"), tmp_path / "model"
    assert "kkt=" in run("crf", "learn", "-a", "mira", *files)[1]


def test_text_arguments_with_surrogate_escapes_are_decoded(run, write):
    pattern, criterion = (text.encode().decode("ascii", "surrogateescape") for text in ("们去", "新闻"))
    assert run("segment", "--pattern", pattern, write("a", "我们去"))[1] == "我 们去\n"
    assert "'新闻'" in run("segment", "--criterion", criterion, write("a", ""))[2]


def test_segment_flushes_each_line_in_an_ascii_locale_and_exits_silently_on_a_broken_pipe():
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "mccws", "segment"], env=environment, bufsize=0, **pipes) as process:
        for _ in range(2):
            process.stdin.write("我们去图书馆\n".encode())
            assert process.stdout.readline().decode() == "我们 去 图书馆\n"
        process.stdout.close()
        process.stdin.write(b"more\n")
        process.stdin.close()
        assert process.stderr.read() == b""


def test_compare_aligns_the_criteria(run):
    assert list(align_segmentations("王小明来", {"pku": [1, 3, 4], "ms": [3, 4]}, 80)) == [
        "pku  王|小明|来",
        "ms   王 小明|来",
        "       ^",
    ]
    assert len(run("compare", "王小明在北京大学读书")[1].splitlines()) == 11


def test_compare_reads_standard_input_in_the_named_encoding(run, python):
    result = python("-m", "mccws", "compare", "--encoding", "gb18030", input="王小明来了\r\n".encode("gb18030"))
    assert result.stdout.decode() == run("compare", "王小明来了")[1]


def test_no_library_output_follows_the_training_log(python, write, tmp_path):
    config = write("config.yaml", "passes: 1\nevaluations: 1\njieba_dictionary: no\n")
    result = python("-m", "mccws", "train", "--manifest", "sample", "--config", config, "--out", tmp_path / "model")
    assert result.returncode == 0
    assert "dev F1" in result.stderr.decode().splitlines()[-1]
