"""Compare the `fast` preset's dev F1 at its own batch size and at a GPU's, in results/training.md."""

from pathlib import Path

from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import compute_mean_score, evaluate_model, read_last_metrics, train_model
from scripts.measurement.results import format_table, write_section

BATCH_CHARACTERS = 64_000
METHOD = (
    "The `fast` preset on the ten corpora with seed 0, on a CPU. Only `batch_characters` is set, so the learning rates "
    "and the epochs [follow it](../docs/training.md#devices). F1 is that of `mccws evaluate --dev`."
)
HEADER = ("`batch_characters`", "steps", "training characters", "mean dev F1")


def main() -> None:
    parser = create_parser(__doc__, output_directory="runs")
    parser.add_argument("fast_model", type=Path, help="a model of the `fast` preset with seed 0")
    arguments = parser.parse_args()
    large_batch_model, selection = arguments.out / "large-batches", ("--manifest", arguments.manifest)
    train_model(large_batch_model, *selection, config={"batch_characters": BATCH_CHARACTERS})
    rows = []
    for label, directory in (("default", arguments.fast_model), (f"{BATCH_CHARACTERS:,}", large_batch_model)):
        metrics, f1 = read_last_metrics(directory), compute_mean_score(evaluate_model(directory, *selection, "--dev"))
        rows.append((label, f"{metrics['step']:,}", f"{metrics['characters']:,}", f1))
    write_section("training.md", "Large batches", METHOD, format_table(HEADER, rows))


if __name__ == "__main__":
    main()
