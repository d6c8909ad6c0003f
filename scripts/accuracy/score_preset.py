"""Train a preset from cold caches, and write its F1 to results/accuracy.md and its cost to results/training.md."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mccws
from scripts.measurement import REPOSITORY_ROOT
from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import WORD_METRICS, compute_mean_score, evaluate_model, train_model
from scripts.measurement.corpora import read_sentences
from scripts.measurement.processes import run_python
from scripts.measurement.results import format_table, write_section
from scripts.measurement.scores import score_segmenter

ACCURACY_METHOD = "`mccws train --preset {preset} --seed SEED`, then `mccws evaluate` on raw test lines."
COST_METHOD = "`mccws train --preset {preset} --seed SEED` with {caches}, timed from process start to exit."
CORPUS_HEADER = ("corpus, seed 0", *WORD_METRICS.values(), "F1 under the best other criterion")


def score_best_other_criterion(segmenter: mccws.Segmenter, manifest: Path, corpus: str) -> str | None:
    """Return the best F1 on the test set of `corpus` under another criterion, with that criterion's name."""
    sentences = read_sentences(manifest, "test", corpus)
    scores = [(score_segmenter(segmenter, sentences, name), name) for name in segmenter.criteria if name != corpus]
    return "{:.2f} ({})".format(*max(scores)) if scores else None


def main() -> None:
    parser = create_parser(__doc__, output_directory="runs")
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--seeds", type=int, default=1, help="the number of seeds, counted from 0")
    parser.add_argument("--passes", type=float, help="the number of epochs (default: the preset's)")
    parser.add_argument("--corpora", help="comma-separated corpus names; such a run has separate sections")
    parser.add_argument(
        "--baseline", type=Path, help="a checkout of another release, which trains in turn with this one"
    )
    parser.add_argument("--baseline-seeds", type=int, help="the number of seeds of the baseline (default: --seeds)")
    parser.add_argument(
        "--kernel-cache", type=Path, help="a cache directory whose compiled kernels each run starts with"
    )
    arguments = parser.parse_args()
    selection = ("--manifest", arguments.manifest, *(("--corpora", arguments.corpora) if arguments.corpora else ()))
    preset_options = [arguments.preset, *(("--set", f"passes={arguments.passes:g}") if arguments.passes else ())]
    checkouts = {"": REPOSITORY_ROOT} | ({"-baseline": arguments.baseline} if arguments.baseline else {})
    seed_counts = {"": arguments.seeds, "-baseline": arguments.baseline_seeds or arguments.seeds}
    runs = [
        (f"{seed}{suffix}", seed, checkouts[suffix])
        for seed in range(arguments.seeds)
        for suffix in checkouts
        if seed < seed_counts[suffix]
    ]

    scores, cost_rows = {}, []
    for label, seed, checkout in runs:
        model_directory = arguments.out / f"{arguments.preset}-{label}"
        if model_directory.exists():
            parser.error(f"{model_directory} exists, and a resumed run cannot be timed; choose another --out")
        with TemporaryDirectory() as cache_directory:
            if arguments.kernel_cache:
                Path(cache_directory, "compiled").symlink_to(arguments.kernel_cache.absolute() / "compiled")
            options: dict[str, Any] = {"checkout": checkout, "environment": {"MCCWS_CACHE": cache_directory}}
            result = train_model(model_directory, *selection, "--preset", *preset_options, "--seed", seed, **options)
            scores[label] = evaluate_model(model_directory, *selection, **options)
        cost_rows.append((label, f"{result.wall_seconds:.0f} s", f"{result.peak_bytes / 1e9:.2f} GB"))

    segmenter = mccws.load(arguments.out / f"{arguments.preset}-0")
    corpus_rows = [
        (corpus, *map(metrics.get, WORD_METRICS), score_best_other_criterion(segmenter, arguments.manifest, corpus))
        for corpus, metrics in scores["0"].items()
    ]
    preset = " ".join(preset_options)
    title = f"The `{arguments.preset}` preset" + (f" on {arguments.corpora}" if arguments.corpora else "")
    baseline_version = arguments.baseline and run_python(
        "-c", "import mccws; print(mccws.__version__)", checkout=arguments.baseline
    )
    baseline_note = f" The baseline is release {baseline_version.output.strip()}." if baseline_version else ""
    write_section(
        "accuracy.md",
        title,
        ACCURACY_METHOD.format(preset=preset) + baseline_note,
        format_table(("seed", "mean test F1"), [(label, compute_mean_score(scores[label])) for label in scores]),
        format_table(CORPUS_HEADER, corpus_rows),
    )
    caches = "compiled kernels and no cached corpus" if arguments.kernel_cache else "empty caches"
    cost_table = format_table(("seed", "wall time", "peak memory"), cost_rows)
    write_section("training.md", title, COST_METHOD.format(preset=preset, caches=caches) + baseline_note, cost_table)


if __name__ == "__main__":
    main()
