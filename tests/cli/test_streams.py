"""Line ends, output paths, closed standard streams and control characters, in every command."""

import gzip
import json
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mccws
from mccws.cli.standard_streams import escape_message
from mccws.cli.tables import print_table
from mccws.experiments.report_formats import Section, Table, render_html, render_markdown
from mccws.system import text_files
from mccws.system.escaping import format_json

CONTROLS = "\x1b]0;x\x07\x9b2J\x08\x7f\u202e"
requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="FIFOs, symlinks and descriptors")


@pytest.fixture
def crf_inputs(write):
    return write("template", "U0:%x[0,0]\nB\n"), write("train", "我 S\n图 B\n书 E\n\n")


@pytest.mark.parametrize("line_end", ["\r", "\r\n", "\r\r\n"])
@pytest.mark.parametrize("output_format", ["text", "jsonl", "conllu", "bmes", "partial"])
def test_line_ends(run, write, line_end, output_format):
    text, command = "早上好\n晚上好\n\n你好\n", ("segment", "--format", output_format)
    assert run(*command, write("a", text.replace("\n", line_end))) == run(*command, write("b", text))


@given(st.text("a好\r\n", max_size=12), st.integers(1, 5))
def test_line_ends_do_not_depend_on_the_block_size(tmp_path_factory, text, block_size):
    path = tmp_path_factory.getbasetemp() / "line_ends"
    path.write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_files, "_BLOCK_BYTES", block_size)
        assert [line for _, line in text_files.read_lines(path)] == text.replace("\r\r\n", "\n").splitlines()


def test_error_line_numbers_count_carriage_returns(run, write):
    status, output, errors = run("segment", write("a", "好\r好\r".encode() + b"\xff\r"))
    assert (status, output) == (1, "好\n好\n") and "a:3:" in errors


@requires_posix
@pytest.mark.parametrize("command", ["learn", "test"])
def test_output_paths(run, crf_inputs, write, tmp_path, command):
    model = tmp_path / "model"
    assert run("crf", "learn", *crf_inputs, model)[0] == 0
    arguments = ("learn", *crf_inputs) if command == "learn" else ("test", "-m", model, crf_inputs[1], "-o")

    def write_output(name):
        assert run("crf", *arguments, tmp_path / name)[0] == 0
        return tmp_path / name

    expected = write_output("plain").read_bytes()
    assert gzip.decompress(write_output("a.GZ").read_bytes()) == expected
    write("private", "old").chmod(0o600)
    for name in ("private", "dangling"):
        (tmp_path / f"{name}.link").symlink_to(name)
        assert write_output(f"{name}.link").is_symlink() and (tmp_path / name).read_bytes() == expected
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "fifo")
    descriptor = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    with os.fdopen(descriptor, "rb") as reader:
        assert write_output("fifo").is_fifo() and reader.read() == expected
    with write("log", "first\n").open("ab") as log:
        write_output(f"/dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_bytes() == b"first\n" + expected
    (tmp_path / "loop").symlink_to("loop")
    assert "form a loop" in run("crf", *arguments, tmp_path / "loop")[2]


@requires_posix
@pytest.mark.parametrize(
    ("descriptor", "arguments", "expected_errors"),
    [
        (0, "convert --from words --to raw", b"mccws: standard input: cannot be read: the stream is closed\n"),
        (1, "convert --from words --to raw", b"mccws: standard output: the stream is closed\n"),
        (1, "--help", b"mccws: standard output: the stream is closed\n"),
        (2, "fetch --mirror x", b""),
    ],
)
def test_a_closed_descriptor_is_reported_without_a_traceback(python, descriptor, arguments, expected_errors):
    script = f"import os, sys; os.close({descriptor}); os.execv(sys.executable, [sys.executable, *sys.argv[1:]])"
    result = python("-c", script, "-m", "mccws", *arguments.split(), input=b"a b\n")
    assert (result.returncode, result.stdout, result.stderr) == (1, b"", expected_errors)


def test_every_reader_reports_closed_input(run, crf_inputs, tmp_path, monkeypatch):
    run("crf", "learn", *crf_inputs, tmp_path / "model")
    monkeypatch.setattr(sys, "stdin", None)
    for command in (["segment"], ["compare"], ["crf", "test", "-m", tmp_path / "model"]):
        assert run(*command) == (1, "", "mccws: standard input: cannot be read: the stream is closed")


def test_control_characters_are_escaped_except_in_data(run, write, tmp_path, capsys):
    path = write("a", f"你好{CONTROLS}\n")
    print_table(CONTROLS, [CONTROLS], [[CONTROLS]])
    section = Section(CONTROLS, CONTROLS, Table([CONTROLS], [[CONTROLS]]))
    outputs = [
        capsys.readouterr().out,
        run("compare", f"你好{CONTROLS}")[1],
        run("segment", tmp_path / CONTROLS)[2],
        run("segment", "--model", tmp_path / CONTROLS)[2],
        run("segment", f"--{CONTROLS}")[2],
        run(f"--{CONTROLS}")[2],
        run("inspect", CONTROLS)[2],
        render_html([section]),
        render_markdown([section]),
        format_json(CONTROLS),
    ]
    for output in outputs:
        assert "1b" in output and output.replace("\n", "").isprintable(), output
    assert json.loads(outputs[-1]) == CONTROLS
    assert run("segment", path)[1].replace(" ", "") == f"你好{CONTROLS}\n"


def test_messages_decode_file_names_and_escape_lone_surrogates():
    file_name = "好\u202e".encode().decode("ascii", "surrogateescape")
    assert escape_message(f"{file_name}: \ud83d") == "好\\u202e: \\ud83d"


@pytest.mark.parametrize(
    "command", ["--version", "crf --version", "crf learn --version", "crf learn -v", "crf test --version"]
)
def test_version(run, command):
    assert run(*command.split()) == (0, f"mccws {mccws.__version__}\n", "")


def test_crf_learn_skips_a_line_that_is_not_a_template(run, crf_inputs, write, tmp_path):
    template = write("commented", "// Unigram\nU0:%x[0,0]\nu1:%x[9,9]\n# Bigram\nB\n")
    run("crf", "learn", *crf_inputs, tmp_path / "expected")
    status, _, errors = run("crf", "learn", template, crf_inputs[1], tmp_path / "model")
    assert status == 0 and (tmp_path / "model").read_bytes() == (tmp_path / "expected").read_bytes()
    assert errors.count("skipped") == 2 and "commented:1:" in errors and "commented:3:" in errors
