"""Train and score an entity tagger and a part-of-speech tagger, in results/tagging.md. Training is timed."""

import argparse
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from scripts.measurement.commands import (
    TAGGING_METRICS,
    evaluate_model,
    train_model,
)
from scripts.measurement.corpora import (
    write_auxiliary_manifest,
)
from scripts.measurement.results import format_table, write_section

ENTITY_METHOD = (
    "ResumeNER (Zhang and Yang 2018), by `mccws train --preset ner --seed SEED` and `mccws evaluate`: strict matching "
    "on raw test lines. The settings were chosen on the dev set. The inputs are characters, "
    "whose embeddings are initialized from BERT's, jieba's dictionary and the entities of the training file. Neither "
    "the bundled model nor a pretrained BiLSTM is used."
)
POS_METHOD = (
    "The People's Daily of January 1998 (Peking University and Fujitsu), with its last tenth as the test set, by "
    "`mccws train --pos`, scored on raw lines. A word is correct if both its span and its tag are. The model uses "
    "neither pku nor the bundled model. It is trained with `jieba_dictionary: false`, since that dictionary may also "
    "be derived from this newspaper."
)


def train_and_score(manifest: Path, corpus: str, *arguments: object, **options: Any) -> tuple[dict[str, Any], str]:
    """Return the test metrics and the formatted training time."""
    selection = ("--manifest", manifest, "--corpora", corpus)
    with TemporaryDirectory() as directory:
        result = train_model(Path(directory, "model"), *selection, *arguments, **options)
        return evaluate_model(Path(directory, "model"), *selection)[corpus], f"{result.cpu_seconds:.0f} s"


def score_entities(manifest: Path) -> None:
    runs = [train_and_score(manifest, "resume", "--preset", "ner", "--seed", seed) for seed in range(3)]
    seed_rows = [(seed, *map(metrics.get, TAGGING_METRICS), duration) for seed, (metrics, duration) in enumerate(runs)]
    mean_row = ("mean", *(mean(metrics[key] for metrics, _ in runs) for key in TAGGING_METRICS))
    first_metrics, _ = runs[0]
    type_rows = [(label, *metrics.values()) for label, metrics in first_metrics["types"].items()]
    write_section(
        "tagging.md",
        "Named entities",
        ENTITY_METHOD,
        format_table(("seed", *TAGGING_METRICS.values(), "CPU time"), [*seed_rows, mean_row]),
        format_table(("type, seed 0", *TAGGING_METRICS.values(), "support"), type_rows),
    )


def score_parts_of_speech(manifest: Path) -> None:
    metrics, duration = train_and_score(manifest, "daily", "--pos", config={"jieba_dictionary": False})
    row = (*map(metrics.get, TAGGING_METRICS), metrics["support"], duration)
    table = format_table((*TAGGING_METRICS.values(), "words", "CPU time"), [row])
    write_section("tagging.md", "Parts of speech", POS_METHOD, table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus_directory", type=Path, help="contains resume/*.bmes.gz and pku/199801.pos.txt.gz")
    parser.add_argument("--entities-only", action="store_true", help="skip the part-of-speech tagger")
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        manifest = write_auxiliary_manifest(arguments.corpus_directory, Path(directory))
        score_entities(manifest)
        if not arguments.entities_only:
            score_parts_of_speech(manifest)


if __name__ == "__main__":
    main()
