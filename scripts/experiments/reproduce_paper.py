"""Train `paper` and `fast` on udc, wtb and zx as He et al. (2017) do, in results/experiments.md."""

import time
from dataclasses import replace
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from datasets import concatenate_datasets

from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry
from mccws.training.config.resolution import resolve_config
from mccws.training.loop import train
from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import compute_mean_score, evaluate_model
from scripts.measurement.results import format_table, write_section

METHOD = (
    "Test F1 under `--protocol paper`, trained jointly on the train and dev sets together for a fixed number of "
    "epochs, with the last weights: the mean of three seeds. The first row is quoted, and the script does not measure "
    "it: it is one run of the code of He et al. (2017, arXiv 1712.02856) on another AMD EPYC, for 60 epochs, with "
    "character embeddings reduced from bert-base-chinese replacing its own."
)
REFERENCE_F1, REFERENCE_SECONDS = {"udc": 94.56, "wtb": 89.20, "zx": 95.56}, 2155


def main() -> None:
    manifest = create_parser(__doc__).parse_args().manifest
    # The command line cannot add a held-out dev set to the training data, so this trains through the library.
    corpora = [
        replace(corpus, train=concatenate_datasets([corpus.train, corpus.dev]))
        for corpus in Registry(read_manifest(manifest), "paper").load_corpora([*REFERENCE_F1])
    ]
    selection = ("--manifest", manifest, "--corpora", ",".join(REFERENCE_F1), "--protocol", "paper")
    rows = [("He et al.'s code", *REFERENCE_F1.values(), mean(REFERENCE_F1.values()), f"{REFERENCE_SECONDS:,} s")]
    for preset in ("paper", "fast"):
        config, runs = resolve_config(preset).model_copy(update={"patience": 0, "threads": 1, "evaluations": 1}), []
        for seed in range(3):
            with TemporaryDirectory() as directory:
                start_time = time.process_time()
                train(corpora, config, Path(directory), seed=seed)
                seconds = time.process_time() - start_time
                scores = evaluate_model(directory, *selection)
            runs.append((*(scores[corpus]["f1"] for corpus in REFERENCE_F1), compute_mean_score(scores), seconds))
        *f1_cells, seconds = map(mean, zip(*runs, strict=True))
        rows.append((f"`{preset}`", *f1_cells, f"{seconds:.0f} s"))
    table = format_table(("model", *REFERENCE_F1, "mean", "time on one core"), rows)
    write_section("experiments.md", "Comparison with He et al.", METHOD, table)


if __name__ == "__main__":
    main()
