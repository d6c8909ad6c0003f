"""Fault injection: kills, interrupts, full disks and truncated files lose no finished work."""

import json
import os
import random
import shutil
import signal
import sys
import time
from contextlib import suppress
from itertools import count

import pytest
from children import Child

import mccws
from mccws.system.cache_directory import get_cache_directory
from mccws.training.checkpoint import CHECKPOINT_FILENAME, read_metrics

SETTINGS = {"passes": 3, "evaluations": 3, "jieba_dictionary": False, "threads": 1}


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "c.yaml"
    config.write_text(json.dumps(SETTINGS))
    return "train", "--manifest", "sample", "--corpora", "fine", "--device", "cpu", "--config", config, "--out"


@pytest.fixture(scope="module")
def reference_run(command, tmp_path_factory):
    """The output directory of an uninterrupted run, and the seconds from its first step to its exit."""
    if sys.platform != "linux":
        pytest.skip("signals, resource limits and fork")
    directory = tmp_path_factory.mktemp("reference")
    process = Child(directory, [*map(str, command), str(directory / "model")], {})
    process.wait_for("Training on")
    start_time = time.perf_counter()
    assert process.end().status == 0
    return directory / "model", time.perf_counter() - start_time


def read_run_contents(directory):
    """The weights' checksum is in model.json."""
    metrics = [row | {"seconds": 0} for row in read_metrics(directory)]
    return sorted(path.name for path in directory.iterdir()), (directory / "model.json").read_bytes(), metrics


def read_saved_evaluations(directory):
    with suppress(FileNotFoundError):
        return read_metrics(directory)
    return []


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_training_stopped_at_a_random_moment(
    child, command, reference_run, tmp_path, effort, record_outcome, signal_number
):
    (expected, seconds), rng = reference_run, random.Random(0)
    stopped = 0
    for trial in range(20 * effort):
        output_directory, run = tmp_path / str(trial), child(*command, tmp_path / str(trial))
        run.wait_for("Training on")
        run.signal(signal_number, after=rng.uniform(0, seconds))
        if not run.end().status:  # It finished first.
            seconds *= 0.7
            continue
        stopped, saved = stopped + 1, read_saved_evaluations(output_directory)
        assert child(*command, output_directory).end().status == 0
        assert (
            read_run_contents(output_directory) == read_run_contents(expected)
            and read_metrics(output_directory)[: len(saved)] == saved
        )
        record_outcome("resumed")
        if stopped == 2 * effort:
            return
    pytest.fail("the runs kept finishing before the signal")


def test_training_killed_at_each_step_of_saving(child, command, reference_run, tmp_path, effort, record_outcome):
    """The directory holds an older model, which must load until the new one does."""
    for changes in count(1, 1 if effort > 1 else 5):
        output_directory = shutil.copytree(reference_run[0], tmp_path / str(changes))
        arguments = (*command, output_directory, "--seed", 1, "--overwrite")
        status = child(*arguments, die_at=(output_directory, changes)).end().status
        assert mccws.load(output_directory).criteria == ("fine",)
        if not status:
            break
        assert status == -signal.SIGKILL and child(*arguments).end().status == 0
        record_outcome("resumed")
    assert changes > 15 and read_run_contents(output_directory) != read_run_contents(reference_run[0])
    assert all(
        read_run_contents(directory) == read_run_contents(output_directory)
        for directory in tmp_path.glob("[0-9]*")
        if directory.name.isdigit()
    )


def test_a_finished_run_is_not_repeated(child, command, reference_run):
    before = read_metrics(reference_run[0])
    status, output, errors = child(*command, reference_run[0]).end()
    assert status == 0 and "already finished" in errors and f"{before[-1]['mean_dev_f1']:.2f}" in output
    assert read_metrics(reference_run[0]) == before


def test_a_disk_that_fills_during_training(child, command, reference_run, tmp_path, effort, record_outcome):
    """A file size limit simulates it. The lowest limit fails the corpus cache, and the others a checkpoint."""
    for trial, file_bytes in enumerate([5000, *random.Random(0).sample(range(100_000, 2_000_000), effort)]):
        output_directory, cache = tmp_path / str(trial), tmp_path / f"cache{trial}"
        cache.mkdir()
        (cache / "compiled").symlink_to(get_cache_directory() / "compiled")
        if trial:
            child(*command, output_directory, die_at=(output_directory, 8)).end()
        saved = read_saved_evaluations(output_directory)
        status, _, errors = child(*command, output_directory, file_bytes=file_bytes, cache=cache).end()
        assert (
            status == 1
            and str(output_directory if trial else cache) in errors
            and read_saved_evaluations(output_directory) == saved
        )
        assert child(*command, output_directory, cache=cache).end().status == 0
        assert (
            read_run_contents(output_directory) == read_run_contents(reference_run[0])
            and read_metrics(output_directory)[: len(saved)] == saved
        )
        record_outcome("resumed")


def test_concurrent_run_in_one_directory_is_rejected(child, command, reference_run, tmp_path, record_outcome):
    first = child(*command, tmp_path / "out")
    first.wait_for("Training on")
    first.signal(signal.SIGSTOP)
    second = child(*command, tmp_path / "out", "--overwrite").end()
    first.signal(signal.SIGCONT)
    assert second.status == 1 and "another run is training" in second.errors
    assert first.end().status == 0 and read_run_contents(tmp_path / "out") == read_run_contents(reference_run[0])
    record_outcome("refused")


def test_truncated_or_altered_checkpoint_is_rejected(child, run, command, tmp_path, effort, record_outcome):
    output_directory, rng = tmp_path / "out", random.Random(0)
    child(*command, output_directory, die_at=(output_directory, 8)).end()
    original = (output_directory / CHECKPOINT_FILENAME).read_bytes()
    for _ in range(effort):
        offset = rng.randrange(len(original))
        for content in (original[:offset], original[:offset] + bytes([original[offset] ^ 1]) + original[offset + 1 :]):
            (output_directory / CHECKPOINT_FILENAME).write_bytes(content)
            status, _, errors = run(*command, output_directory)
            assert (
                status == 1
                and "the checkpoint is corrupt" in errors
                and (output_directory / CHECKPOINT_FILENAME).read_bytes() == content
            )
            record_outcome("refused")


def test_truncated_corpus_cache_is_rebuilt(child, tmp_path, effort, record_outcome):
    cache, rng = tmp_path / "cache", random.Random(0)
    arguments = ("inspect", "--manifest", "sample", "--json")
    expected = child(*arguments, cache=cache).end()
    for _ in range(effort):
        for path in (paths := [*cache.glob("corpora/*")]):
            os.truncate(path, rng.randrange(path.stat().st_size))
        assert paths and child(*arguments, cache=cache).end() == expected
        record_outcome("the clean result")


def test_corrupt_jit_cache_is_rebuilt(python, tmp_path, record_outcome):
    script = "from mccws.linear.templates import hash_strings; print(hash_strings(['ab']))"
    environment = os.environ | {"MCCWS_CACHE": str(tmp_path)}
    expected = python("-c", script, env=environment).stdout
    (path,) = tmp_path.glob("compiled/*/*")
    original = path.read_bytes()
    for content in (original[:-9], original[:999] + bytes(999) + original[1998:]):
        path.write_bytes(content)
        assert python("-c", script, env=environment).stdout == expected != b"" and path.read_bytes() != content
        record_outcome("the clean result")


WRITERS = [
    ("segment", "FILE"),
    ("segment", "--format", "jsonl", "FILE"),
    ("compare", "你好"),
    ("convert", "--from", "words", "--to", "raw", "FILE"),
    ("score", "FILE", "FILE"),
    ("inspect", "--json"),
]


@pytest.mark.parametrize("arguments", WRITERS, ids=" ".join)
def test_output_to_a_full_disk_or_a_closed_pipe(child, write, tmp_path, record_outcome, arguments):
    arguments = [write("a", "我们 去 图书馆\n") if argument == "FILE" else argument for argument in arguments]
    status, _, errors = child(*arguments, output="/dev/full").end()
    assert status == 1 and errors == "mccws: standard output: No space left on device\n"
    record_outcome("refused")
    os.mkfifo(tmp_path / "pipe")
    run = child(*arguments, output=tmp_path / "pipe")
    (tmp_path / "pipe").open("rb").close()
    assert run.end().errors == ""
    record_outcome("stopped quietly")


def test_segmenting_interrupted(child, write, record_outcome):
    run = child("segment", *[write("a", "我们去图书馆\n" * 100_000)] * 1000)
    run.wait_for("\n", "output")
    run.signal(signal.SIGINT)
    status, output, _ = run.end(20)
    assert status and set(output.splitlines()[:-1]) == {"我们 去 图书馆"}
    record_outcome("stopped quietly")
