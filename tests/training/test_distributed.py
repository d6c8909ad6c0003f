"""Distributed training, with real processes under torchrun."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from mccws.training.checkpoint import read_metrics

SETTINGS = {"passes": 4, "evaluations": 4, "jieba_dictionary": False}
TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
# The CLI, patched so that each rank hashes its state at each evaluation. With KILL, rank 1 dies after the second.
INSTRUMENTED_CLI = """
import hashlib, os, signal, sys
from mccws.cli import main
from mccws.training.neural.trainer import NeuralTrainer
export, run, rank, hashes = NeuralTrainer.export, NeuralTrainer.run, os.environ["RANK"], []
def export_and_record(self):
    hashes.append(hashlib.sha256(b"".join(array.tobytes() for array in self.snapshot().values())).hexdigest())
    open(f"{sys.argv[-1]}.{rank}", "w").write(hashes[-1])
    return export(self)
def run_or_kill(self, steps, after_step):
    should_kill = rank == "1" and len(hashes) == 2 and os.environ.get("KILL")
    return run(self, steps, (lambda _: os.kill(os.getpid(), signal.SIGKILL)) if should_kill else after_step)
NeuralTrainer.export, NeuralTrainer.run = export_and_record, run_or_kill
if os.environ.get("FORCE_ALL_REDUCE"):
    sys.modules["mccws.training.neural.distributed"]._MAX_GATHERED_FLOATS = 0
main()
"""


@pytest.fixture
def command(write, sample_model):
    """The sample model fixture warms the JIT cache for the ranks."""
    return [
        write("instrumented_cli.py", INSTRUMENTED_CLI),
        "train",
        "--manifest",
        "sample",
        "--device",
        "cpu",
        "--config",
        write("c.yaml", json.dumps(SETTINGS)),
        "--out",
    ]


def read_rank_state_hashes(output_directory):
    return {Path(f"{output_directory}.{rank}").read_text() for rank in range(2)}


def test_ranks_agree_and_resume_after_one_is_killed(command, tmp_path):
    def launch(output_directory, **environment):
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        arguments = [
            *TORCHRUN,
            "--nproc-per-node=2",
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
            *command,
            tmp_path / output_directory,
        ]
        return subprocess.run(arguments, capture_output=True, text=True, timeout=200, env=os.environ | environment)

    reference = launch("reference")
    assert reference.returncode == 0, reference.stderr
    assert (again := launch("reference")).returncode == 0 and again.stderr.count("already finished") == 1
    assert (
        reference.stdout.count("Saved in")
        == reference.stderr.count("Training on")
        == len(read_rank_state_hashes(tmp_path / "reference"))
        == 1
    )
    assert read_metrics(tmp_path / "reference")[-1]["mean_dev_f1"] > 80
    assert launch("resumed", KILL="1").returncode != 0 and len(read_metrics(tmp_path / "resumed")) == 2
    assert "resuming at" in launch("resumed").stderr
    assert (tmp_path / "resumed/model.json").read_bytes() == (tmp_path / "reference/model.json").read_bytes()


def test_two_machines_as_network_namespaces(command, tmp_path):
    """Each node has its own output directory, and only that of rank 0 is written.

    The namespaces can reach only each other. Dense gradients use all_reduce, as in a large model.
    """
    script = """
        set -e
        export FORCE_ALL_REDUCE=1
        ip link add left type veth peer name right
        unshare --net sh -c 'touch ready; until ip link show right > /dev/null 2>&1; do sleep 0.1; done
            ip addr add 192.0.2.2/24 dev right; ip link set right up; ip link set lo up
            GLOO_SOCKET_IFNAME=right exec "$@" other' - env PET_NODE_RANK=1 "$@" &
        until [ -e ready ]; do sleep 0.1; done
        ip link set right netns $!
        ip addr add 192.0.2.1/24 dev left; ip link set left up; ip link set lo up
        GLOO_SOCKET_IFNAME=left PET_NODE_RANK=0 "$@" primary
        wait $!
    """
    isolated = ["unshare", "--user", "--map-root-user", "--net"]
    if (
        not all(map(shutil.which, ("unshare", "ip")))
        or subprocess.run([*isolated, "ip", "link", "add", "type", "veth"], capture_output=True).returncode
    ):
        pytest.skip("network namespaces cannot be joined here")
    launcher = [*TORCHRUN, "--nnodes=2", "--master-addr=192.0.2.1", "--master-port=29500", *command]
    result = subprocess.run(
        [*isolated, "sh", "-c", script, "-", *launcher], cwd=tmp_path, capture_output=True, text=True, timeout=200
    )
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "primary.0").read_text() == (tmp_path / "other.1").read_text()
    assert (tmp_path / "primary/model.json").exists() and not (tmp_path / "other").exists()
