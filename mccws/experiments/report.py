"""The content of a benchmark's report, which is written as HTML, Markdown and JSON."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mccws.experiments.bootstrap import RESAMPLE_COUNT
from mccws.experiments.corpus_audit import MIN_SHARED_LENGTH
from mccws.experiments.plots import plot_gain_by_size, plot_learning_curves
from mccws.experiments.report_formats import Section, Table, render_html, render_markdown
from mccws.experiments.results import CONDITIONS, CorpusResult, Results
from mccws.system.atomic_write import write_atomically
from mccws.system.escaping import format_json


def write_report(results: Results, output_directory: Path) -> None:
    """Write report.json, report.md and report.html to `output_directory`."""
    write_atomically(output_directory / "report.json", format_json(results, indent=None) + "\n")
    sections = list(_build_sections(results))
    write_atomically(output_directory / "report.md", render_markdown(sections))
    write_atomically(output_directory / "report.html", render_html(sections))


def build_summary_table(corpora: dict[str, CorpusResult]) -> Table:
    """Tabulate test F1 by corpus and condition, with the gain from joint training and a final row of means."""
    rows = []
    for name, result in corpora.items():
        low, high = result["gain_interval"]
        scores = [_format_mean_and_std(result["f1"][condition]) for condition in CONDITIONS]
        effect = "helps" if low > 0 else "hurts" if high < 0 else "no clear effect"
        gain = f"{result['gain']:+.2f} [{low:+.2f}, {high:+.2f}]"
        rows.append([name, f"{result['training_words']:,}", f"{result['maximum_matching']:.2f}", *scores, gain, effect])
    mean_baseline, mean_gain = np.mean([(result["maximum_matching"], result["gain"]) for result in corpora.values()], 0)
    means = (np.mean([result["f1"][condition] for result in corpora.values()], axis=0) for condition in CONDITIONS)
    rows.append(["mean", "", f"{mean_baseline:.2f}", *map(_format_mean_and_std, means), f"{mean_gain:+.2f}", ""])
    return Table(
        ["corpus", "training words", "maximum matching", *CONDITIONS, "joint minus alone", "joint training"], rows
    )


def _format_mean_and_std(scores: Sequence[float] | np.ndarray) -> str:
    return f"{np.mean(scores):.2f}" + (f" ± {np.std(scores, ddof=1):.2f}" if len(scores) > 1 else "")


def _build_sections(results: Results) -> Iterator[Section]:
    corpora = results["corpora"]
    test_data = "raw test lines" if results["protocol"] == "raw" else "test lines preprocessed as in He et al."
    shared = [f"{count} of {name}" for name, result in corpora.items() if (count := result["shared_sentences"])]
    seed_summary = "mean and standard deviation over seeds" if len(results["seeds"]) > 1 else "one run with seed"
    yield Section(
        "Test F1",
        f"Word F1 on {test_data}: {seed_summary} {', '.join(map(str, results['seeds']))}, "
        f"with the preset {results['preset']} (report.json lists its settings). Hyperparameters depend on the corpus "
        "size, so a small corpus alone is trained for more epochs and with more dropout. Alone is one model per "
        "corpus; mixed is one model on the concatenated corpora, with no markers and one lexicon; joint is one model "
        "with markers. The interval is a 95% paired bootstrap over sentences and seeds, with "
        f"{RESAMPLE_COUNT:,} resamples. Joint training, lexicons and pretrained embeddings make a result open track. "
        f"Test sentences of {MIN_SHARED_LENGTH} characters or more that occur "
        f"in another corpus's training set, which favors mixed and joint: {', '.join(shared) or 'none'}.",
        build_summary_table(corpora),
    )
    rows = [[name, *map(_format_mean_and_std, result["crossing_rate"].values())] for name, result in corpora.items()]
    yield Section(
        "Crossing rate",
        "Predicted words, per 1,000 gold words, that contain a gold boundary and are not a run of complete gold words.",
        Table(["corpus", *CONDITIONS], rows),
    )
    yield Section("Gain by corpus size", "Bars are bootstrap confidence intervals.", svg=plot_gain_by_size(corpora))
    yield Section("Learning curves", "One line per seed.", svg=plot_learning_curves(corpora))
    scores = np.array([[*result["under_marker"].values()] for result in corpora.values()])
    f1_drops = scores.max(axis=1, keepdims=True) - scores
    rows = [[name, *(f"{score:.1f}" for score in row)] for name, row in zip(corpora, scores, strict=True)]
    yield Section(
        "Every test set under every marker",
        "F1 of the joint models. Rows are test sets and columns are markers.",
        Table(["test set", *corpora], rows, 1 - np.sqrt(f1_drops / max(f1_drops.max(), 1e-9))),
    )
    for name, result in corpora.items():
        rows = [
            [" | ".join(error["gold"]), " | ".join(error["predicted"]), str(error["count"])]
            for error in result["mistakes"]
        ]
        if rows:
            table = Table(["gold", "predicted", "count"], rows, has_corpus_text=True)
            yield Section(f"Most frequent errors: {name}", "From the joint model of the first seed.", table)
