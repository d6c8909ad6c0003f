"""Time training on one rank and on two, in results/training.md. Requires Linux."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import (
    compute_mean_score,
    evaluate_model,
    read_last_metrics,
)
from scripts.measurement.corpora import warm_training_caches
from scripts.measurement.processes import run_process
from scripts.measurement.results import Row, divide_cells, format_table, write_section

METHOD = (
    "The `fast` preset on the ten corpora, with warm caches and one core per rank. The loop is the steps and the "
    "evaluations; the remaining time is mostly building the lexicon, which every rank does."
)
HEADER = ("ranks", "mean test F1", "entire command, s", "loop, s")


def time_ranks(manifest: Path, directory: Path, rank_count: int) -> Row:
    config_path, model_directory = directory / "config.yaml", directory / f"ranks-{rank_count}"
    config_path.write_text("threads: 1")
    pinned_python = ("taskset", "-c", min(os.sched_getaffinity(0)), sys.executable)
    torchrun = (sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", rank_count)
    command = ("-m", "mccws", "train", "--manifest", manifest, "--config", config_path, "--out", model_directory)
    result = run_process(*(torchrun if rank_count > 1 else pinned_python), *command)
    f1 = compute_mean_score(evaluate_model(model_directory, "--manifest", manifest))
    return rank_count, f1, result.wall_seconds, read_last_metrics(model_directory)["seconds"]


def main() -> None:
    manifest = create_parser(__doc__).parse_args().manifest
    warm_training_caches(manifest)
    with TemporaryDirectory() as directory:
        one_rank, two_ranks = (time_ranks(manifest, Path(directory), count) for count in (1, 2))
    rows = [one_rank, two_ranks, ("ratio", None, *divide_cells(one_rank[2:], two_ranks[2:]))]
    write_section("training.md", "Distributed training", METHOD, format_table(HEADER, rows))


if __name__ == "__main__":
    main()
