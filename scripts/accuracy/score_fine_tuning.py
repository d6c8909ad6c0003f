"""Fine-tune the bundled model on medical posts and on a few corrections, in results/adaptation.md.

`medical/` must be in the manifest's directory.
"""

import json
import random
import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import mccws
from mccws.text.normalization import HAN
from mccws.text.partial_labels import format_unlabeled_line
from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import train_model
from scripts.measurement.corpora import Sentences, read_sentences, write_auxiliary_manifest
from scripts.measurement.results import format_table, write_section
from scripts.measurement.scores import compute_error_reduction, score_segmenter

CARRIER_SENTENCES = ("他提到了{}的问题。", "{}是什么？", "我们正在讨论{}。", "关于{}，大家看法不同。", "请把{}写下来")
DOMAIN_METHOD = (
    "`mccws train --from bundled` with the default config and no dev file, on training lines of the medical forum "
    "corpus (Xing et al. 2018), scored on its test set. The best bundled criterion on that test set is {criterion}, "
    "with F1 {f1:.2f}."
)
DOMAIN_HEADER = ("training data", "test F1", "gain", "error reduction, %", "CPU time")
CORRECTION_METHOD = (
    "Each `partial` line is a medical training line on which the output under `ctb` differs from the gold words. It "
    "brackets one word that `ctb` splits, or marks every gold cut. Each corrected string is then inserted in five new "
    "sentences."
)
CORRECTION_HEADER = ("corrections", "ctb test F1 before", "after", "cut as corrected before", "after")


def format_partial_line(words: list[str], labeled_fraction: float, rng: random.Random) -> str:
    """Return a `partial` line in which each position is labeled with probability `labeled_fraction`."""
    return "".join(
        format_unlabeled_line([character]) + ("|" if length == len(word) else "+") * (rng.random() < labeled_fraction)
        for word in words
        for length, character in enumerate(word, 1)
    )


def make_corrections(
    sentences: Sentences, line_count: int, *, cuts_only: bool
) -> tuple[list[str], dict[str, list[str]]]:
    """Return `partial` lines that correct the output under ctb, and the expected words of each corrected string.

    A line brackets one word that ctb splits or, with `cuts_only`, marks every gold cut, one of them inside a ctb word.
    """
    lines: list[str] = []
    expected: dict[str, list[str]] = {}
    for words in sentences:
        predicted = mccws.load().cut("".join(words), "ctb")
        coarse, fine = (predicted, words) if cuts_only else (words, predicted)
        for word_pair in pairwise(fine):
            string = "".join(word_pair)
            is_candidate = string in coarse and string not in fine and re.fullmatch(f"[{HAN}]{{3,}}", string)
            if is_candidate and string not in expected and len(lines) < line_count:
                expected[string] = [*word_pair] if cuts_only else [string]
                escaped = [format_unlabeled_line([word]) for word in words]
                bracketed = (f"[{word}]" if word == string else word for word in escaped)
                lines.append("|".join(escaped) if cuts_only else "".join(bracketed))
                break
    return lines, expected


def count_corrected_cuts(segmenter: mccws.Segmenter, expected: dict[str, list[str]]) -> int:
    """Count the pairs of corrected string and carrier sentence in which the string is cut as corrected."""
    return sum(
        f" {' '.join(words)} " in f" {' '.join(segmenter.cut(carrier.format(string)))} "
        for string, words in expected.items()
        for carrier in CARRIER_SENTENCES
    )


def fine_tune_bundled(corpus_format: str, lines: Iterable[str]) -> tuple[mccws.Segmenter, float]:
    """Return the fine-tuned segmenter, whose new criterion is `tuned`, and the CPU seconds of training."""
    with TemporaryDirectory() as directory:
        manifest, model_directory = Path(directory, "manifest.yaml"), Path(directory, "model")
        Path(directory, "train.txt").write_text("\n".join(lines), "utf-8")
        manifest.write_text(json.dumps({"corpora": {"tuned": {"format": corpus_format, "train": "train.txt"}}}))
        result = train_model(model_directory, "--from", "bundled", "--manifest", manifest)
        return mccws.load(model_directory), result.cpu_seconds


def score_domain_adaptation(train: Sentences, test: Sentences) -> None:
    bundled, rng, rows = mccws.load(), random.Random(0), []
    base_f1, base_criterion = max((score_segmenter(bundled, test, name), name) for name in bundled.criteria)
    partial_lines = [format_partial_line(words, 0.2, rng) for words in train]
    for label, corpus_format, lines in (
        ("the first 500 lines", "words", map(" ".join, train[:500])),
        (f"all {len(train):,} lines", "words", map(" ".join, train)),
        ("all, with a random fifth of the positions labeled", "partial", partial_lines),
    ):
        segmenter, cpu_seconds = fine_tune_bundled(corpus_format, lines)
        f1 = score_segmenter(segmenter, test, "tuned")
        rows.append((label, f1, f1 - base_f1, compute_error_reduction(base_f1, f1), f"{cpu_seconds:.0f} s"))
    method = DOMAIN_METHOD.format(criterion=base_criterion, f1=base_f1)
    write_section("adaptation.md", "Fine-tuning", method, format_table(DOMAIN_HEADER, rows))


def score_corrections(train: Sentences, ctb_test: Sentences) -> None:
    rows = []
    for label, cuts_only in (("nine lines, `[words]` only", False), ("nine lines, cuts only", True)):
        lines, expected = make_corrections(train, 9, cuts_only=cuts_only)
        tuned, _ = fine_tune_bundled("partial", lines)
        segmenters, trial_count = (mccws.load(), tuned), len(expected) * len(CARRIER_SENTENCES)
        scores = (score_segmenter(segmenter, ctb_test) for segmenter in segmenters)
        counts = (f"{count_corrected_cuts(segmenter, expected)} of {trial_count}" for segmenter in segmenters)
        rows.append((label, *scores, *counts))
    table = format_table(CORRECTION_HEADER, rows)
    write_section("adaptation.md", "Fine-tuning on corrections", CORRECTION_METHOD, table)


def main() -> None:
    manifest = create_parser(__doc__).parse_args().manifest
    with TemporaryDirectory() as directory:
        auxiliary_manifest = write_auxiliary_manifest(manifest.parent, Path(directory))
        train, test = (read_sentences(auxiliary_manifest, split, "medical") for split in ("train", "test"))
    score_domain_adaptation(train, test)
    score_corrections(train, read_sentences(manifest, "test", "ctb"))


if __name__ == "__main__":
    main()
