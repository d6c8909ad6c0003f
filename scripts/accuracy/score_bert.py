"""Train the `bert` preset and write its scores to results/accuracy.md.

`small` trains on `medical/` and `resume/` in the manifest's directory, and is timed. The other runs train on the ten
corpora, and resume if they are interrupted.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import FOUR_LAYER_BERT, OOV_METRICS, evaluate_model, read_last_metrics, train_model
from scripts.measurement.corpora import write_auxiliary_manifest
from scripts.measurement.results import Row, append_mean_row, format_config, format_table, write_section

SMALL_METHOD = "The medical forum posts and ResumeNER, with the default config and seed 0, scored on raw test lines."
SMALL_HEADER = ("corpus", "preset", *OOV_METRICS.values(), "training characters", "wall time")
JOINT_METHOD = (
    "The `bert` preset with {config} and seed 0, trained on {character_count:,} characters of the ten corpora and "
    "scored on raw test lines."
)
# Run name -> section title and config.
JOINT_RUNS: dict[str, tuple[str, dict[str, Any]]] = {
    "ten-shallow": ("BERT with four layers", FOUR_LAYER_BERT),
    "ten": ("BERT with the default budget", {}),
    "ten-long": ("BERT with two epochs", {"passes": 2, "batch_characters": 6400}),
}


def score_small_corpora(corpus_directory: Path) -> Iterator[Row]:
    for corpus, preset in (("medical", "fast"), ("medical", "bert"), ("resume", "bert")):
        with TemporaryDirectory() as directory:
            selection = ("--manifest", write_auxiliary_manifest(corpus_directory, Path(directory)), "--corpora", corpus)
            model_directory = Path(directory, "model")
            seconds = train_model(model_directory, *selection, "--preset", preset).wall_seconds
            metrics = evaluate_model(model_directory, *selection)[corpus]
            character_count = read_last_metrics(model_directory)["characters"]
        yield corpus, f"`{preset}`", *map(metrics.get, OOV_METRICS), f"{character_count:,}", f"{seconds:.0f} s"


def score_joint_run(manifest: Path, model_directory: Path, title: str, config: dict[str, Any]) -> None:
    train_model(model_directory, "--manifest", manifest, "--preset", "bert", config=config)
    scores = evaluate_model(model_directory, "--manifest", manifest)
    rows = append_mean_row([(corpus, *map(metrics.get, OOV_METRICS)) for corpus, metrics in scores.items()])
    method = JOINT_METHOD.format(
        config=format_config(config),
        character_count=read_last_metrics(model_directory)["characters"],
    )
    write_section("accuracy.md", title, method, format_table(("corpus", *OOV_METRICS.values()), rows))


def main() -> None:
    parser = create_parser(__doc__, output_directory="runs/bert")
    parser.add_argument("run", choices=["small", *JOINT_RUNS])
    arguments = parser.parse_args()
    if arguments.run == "small":
        table = format_table(SMALL_HEADER, score_small_corpora(arguments.manifest.parent))
        write_section("accuracy.md", "BERT on small corpora", SMALL_METHOD, table)
    else:
        score_joint_run(arguments.manifest, arguments.out / arguments.run, *JOINT_RUNS[arguments.run])


if __name__ == "__main__":
    main()
