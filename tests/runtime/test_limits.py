"""Input over a documented limit is rejected quickly under a memory limit; input below it fits in that memory."""

import gzip

import pytest

GIGABYTE = 1 << 30
HAN = [chr(code) for code in range(0x4E00, 0x5E00)]


@pytest.fixture
def assert_rejected(child, record_outcome):
    def run_and_check(message, *arguments):
        status, _, errors = child(*arguments, more_memory=2 * GIGABYTE).end(60)
        assert status == 1 and message in errors, errors
        record_outcome("refused")

    return run_and_check


@pytest.mark.parametrize(
    "command", [("segment",), ("discover",), ("convert", "--from", "words", "--to", "raw"), ("segment", "--dict")]
)
def test_an_endless_line(assert_rejected, command):
    assert_rejected("/dev/zero:1: a line may hold at most 50,000,000 characters", *command, "/dev/zero")


def test_a_small_archive_of_a_huge_line(assert_rejected, write):
    path = write("a.gz", gzip.compress(b"a" * 10**7) * 1000)
    manifest = write("m.yaml", "corpora: {a: {format: words, train: a.gz}}")
    assert_rejected(f"{path}:1: a line may hold", "train", "--manifest", manifest, "--out", path.parent / "out")


def test_too_many_labels(assert_rejected, write, tmp_path):
    write("a", "".join(f"{character} S-T{index}\n\n" for index, character in enumerate(HAN)))
    manifest = write("m.yaml", "corpora: {a: {format: columns, train: a}}")
    assert_rejected("the maximum is 250", "train", "--manifest", manifest, "--out", tmp_path / "out")
    assert_rejected(
        "the maximum is 2,000", "crf", "learn", write("t", "U:%x[0,0]\nB\n"), tmp_path / "a", tmp_path / "model"
    )


@pytest.mark.parametrize(("n", "length"), [(10**9, 10), (1000, 10**6)])
def test_too_many_segmentations(assert_rejected, write, n, length):
    assert_rejected(
        "n must be from 1 to 1000", "segment", "--format", "jsonl", "--n-best", n, write("a", "好" * length)
    )


def test_yaml_whose_aliases_multiply(assert_rejected, write):
    lines = ["a0: &a0 [x]", *(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 50)}]" for n in range(6))]
    assert_rejected("too large", "fetch", "--manifest", write("m.yaml", "\n".join(lines)))


def test_a_long_line_below_the_limit(child, write, record_outcome):
    path = write("a", "我们明天去图书馆" * 500_000)
    status, output, _ = child("segment", "--threads", 1, path, more_memory=GIGABYTE).end(60)
    assert status == 0 and output.split() == ["我们", "明天", "去", "图书馆"] * 500_000
    record_outcome("the clean result")
