"""Compare the types of wordhood attention on medical posts, in results/experiments.md. Run it again to resume.

`medical/` must be in the manifest's directory.
"""

from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from statistics import mean
from typing import Any

from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import OOV_METRICS, evaluate_model, train_model
from scripts.measurement.corpora import read_lines, write_auxiliary_manifest
from scripts.measurement.results import format_table, write_section

METHOD = (
    "Trained on `medical` alone and scored on its test set; `none` is the unchanged preset. The wordhood lexicon comes "
    "from medical's training text, and none of its dev or test text. The terms are the words of jieba's dictionary, "
    "and the raw text is that of the ten training files."
)
VARIANTS = {name: {"wordhood": name} for name in ("none", "strings", "places", "two-way", "key-value")} | {
    "key-value with terms": {"wordhood": "key-value", "wordhood_terms": "terms.txt"},
    "places with raw text": {"wordhood": "places", "wordhood_text": "raw.txt"},
}


def main() -> None:
    parser = create_parser(__doc__, output_directory="runs/wordhood")
    parser.add_argument("preset", choices=["fast", "bert"])
    parser.add_argument("--seeds", type=int, default=3, help="the number of seeds, counted from 0")
    parser.add_argument("--jobs", type=int, default=1, help="the number of concurrent runs; several fit on one GPU")
    arguments = parser.parse_args()
    preset, seeds = arguments.preset, range(arguments.seeds)
    selection = (
        "--manifest",
        write_auxiliary_manifest(arguments.manifest.parent, arguments.out),
        "--corpora",
        "medical",
    )
    jieba_words = (line.split()[0] for line in (files("jieba") / "dict.txt").read_text("utf-8").splitlines())
    (arguments.out / "terms.txt").write_text("\n".join(jieba_words), "utf-8")
    (arguments.out / "raw.txt").write_text("\n".join(read_lines(arguments.manifest, "train")), "utf-8")

    def train_and_score(variant: str, seed: int) -> dict[str, Any]:
        model_directory = arguments.out / f"medical-{preset}-{variant.replace(' ', '-')}-{seed}"
        train_model(model_directory, *selection, "--preset", preset, "--seed", seed, config=VARIANTS[variant])
        return evaluate_model(model_directory, *selection)["medical"]

    with ThreadPoolExecutor(arguments.jobs) as pool:
        futures = {variant: [pool.submit(train_and_score, variant, seed) for seed in seeds] for variant in VARIANTS}
    rows = [
        (f"`{preset}`", variant, len(seeds), *(mean(run.result()[key] for run in runs) for key in OOV_METRICS))
        for variant, runs in futures.items()
    ]
    table = format_table(("preset", "attention", "seeds", *OOV_METRICS.values()), rows)
    write_section("experiments.md", f"Wordhood attention with `{preset}`", METHOD, table)


if __name__ == "__main__":
    main()
