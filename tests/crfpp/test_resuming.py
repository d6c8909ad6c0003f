"""`crf learn` resumes from its checkpoint."""

import random

import numpy as np
import pytest

from mccws.crfpp import checkpoint
from mccws.crfpp.text_model import read_model

_rng = random.Random(0)
DATA = "\n".join("".join(f"{_rng.choice('abcdefgh')} {_rng.choice('PPQR')}\n" for _ in range(5)) for _ in range(12))
TEMPLATE = "U0:%x[0,0]\nU1:%x[-1,0]/%x[0,0]\nB\n"


@pytest.fixture
def learn(run, write, tmp_path):
    files = [write("template", TEMPLATE), write("train", DATA), tmp_path / "out" / "model[1]"]
    return lambda *options: run("crf", "learn", "-e", "1e-10", *options, *files)


@pytest.fixture
def interrupt(learn, monkeypatch, tmp_path):
    def stop_at_iteration(line):
        if line.startswith("iter=3 "):
            raise SystemExit(137)

    def run_until_interrupted(*options):
        with monkeypatch.context() as patch:
            patch.setattr(checkpoint, "SAVE_INTERVAL_SECONDS", 0)
            patch.setattr(checkpoint, "_MAX_SAVING_FRACTION", np.inf)
            patch.setattr("mccws.cli.crf._log", stop_at_iteration)
            assert learn(*options)[0] == 137
        (path,) = (tmp_path / "out").glob("*.checkpoint.npz")
        return path

    return run_until_interrupted


@pytest.mark.parametrize(("algorithm", "tolerance"), [("CRF-L2", 1e-3), ("CRF-L1", 1e-2), ("MIRA", 0)])
def test_a_resumed_run_reaches_the_same_model(learn, interrupt, write, tmp_path, algorithm, tolerance):
    def read_weights():
        model = read_model(tmp_path / "out" / "model[1]", "utf-8")
        return np.concatenate([table.ravel() for table in model.weights])

    assert learn("-a", algorithm)[0] == 0
    expected = read_weights()
    write(f"out/.{interrupt('-a', algorithm).name}.0.partial", "from a killed save")
    status, output, errors = learn("-a", algorithm, "-p", "1")
    assert status == 0 and "resuming after" in errors and "iter=2 " not in output and "iter=4 " in output
    np.testing.assert_allclose(read_weights(), expected, rtol=0, atol=tolerance)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["model[1]"]


def test_maxiter_counts_the_iterations_before_the_interruption(learn, interrupt):
    interrupt("-m", "5")
    output = learn("-m", "5")[1]
    assert "iter=5 " in output and "iter=6 " not in output


@pytest.mark.parametrize(
    ("options", "changed_files"),
    [
        (["-c", "2"], {}),
        (["-f", "2"], {}),
        (["-a", "MIRA"], {}),
        ([], {"train": DATA.replace("P", "Q", 1)}),
        ([], {"template": TEMPLATE.replace("-1", "1")}),
    ],
)
def test_another_run_does_not_resume(learn, interrupt, write, options, changed_files):
    interrupt()
    for name, content in changed_files.items():
        write(name, content)
    status, output, errors = learn(*options)
    assert status == 0 and "other data, templates or options" in errors and "iter=0 " in output


@pytest.mark.parametrize(
    "corrupt", [lambda data: b"", lambda data: data[:-50], lambda data: data[:1500] + b"\xff" * 8 + data[1508:]]
)
def test_a_corrupt_checkpoint_is_ignored(learn, interrupt, corrupt):
    path = interrupt()
    path.write_bytes(corrupt(path.read_bytes()))
    status, output, errors = learn()
    assert status == 0 and "corrupt" in errors and "iter=0 " in output


def test_a_short_run_computes_no_fingerprint_and_saves_nothing(tmp_path):
    checkpoint.LearnCheckpoint(tmp_path / "checkpoint", pytest.fail, pytest.fail).save_if_due(1, weights=np.zeros(1))
    assert not any(tmp_path.iterdir())
