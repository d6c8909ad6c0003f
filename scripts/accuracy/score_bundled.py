"""Score the bundled model on the ten corpora, on other domains and for calibration, in results/accuracy.md.

`domains/`, `medical/` and `pud/` must be in the manifest's directory.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import jieba
import numpy as np

import mccws
from mccws.evaluation.gold_spans import GoldSpans
from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import WORD_METRICS, evaluate_model
from scripts.measurement.corpora import read_sentences
from scripts.measurement.results import Row, append_mean_row, format_table, write_section
from scripts.measurement.scores import score_cut_function, score_other_domains

METHOD = "Raw test lines, with the default rules on. jieba has one standard, and is scored against each corpus."
DOMAIN_METHOD = (
    "F1 and [crossing rate](../docs/scoring.md#the-crossing-rate) under `ctb`, on domains that are not in the training "
    "data, beside the `fast` preset with seed 0. medical is its dev set. Each corpus has its own standard, so F1 "
    "mostly measures disagreement between standards, and the crossing rate errors."
)
DOMAIN_HEADER = (
    "corpus",
    "bundled F1",
    "`fast` F1",
    "jieba F1",
    "bundled crossing",
    "`fast` crossing",
    "jieba crossing",
)
CALIBRATION_METHOD = (
    "The predicted words of up to 2,000 sentences of each dev set, on which the temperature was also fitted."
)
CALIBRATION_HEADER = ("confidence", "words", "mean confidence", "fraction correct")
CONFIDENCE_BIN_EDGES = (0, 0.55, 0.7, 0.85, 0.95, 0.99, 1)


def score_corpora(manifest: Path) -> Iterator[Row]:
    for corpus, metrics in evaluate_model("bundled", "--manifest", manifest).items():
        jieba_f1 = score_cut_function(jieba.lcut, read_sentences(manifest, "test", corpus))
        yield corpus, *map(metrics.get, WORD_METRICS), jieba_f1


def score_calibration(manifest: Path) -> Iterator[Row]:
    segmenter, predictions = mccws.load(), []
    for criterion in segmenter.criteria:
        gold = GoldSpans(read_sentences(manifest, "dev", criterion)[:2000])
        tokens = segmenter.tokenize(gold.text, criterion, confidence=True)
        spans = np.array([(token.start, token.end) for token in tokens])
        predictions.append(([token.confidence for token in tokens], gold.match_gold(spans)))
    confidences, is_correct = map(np.concatenate, zip(*predictions, strict=True))
    for low, high in pairwise(CONFIDENCE_BIN_EDGES):
        mask = (confidences > low) & (confidences <= high)
        yield f"{low} to {high}", f"{mask.sum():,}", f"{confidences[mask].mean():.3f}", f"{is_correct[mask].mean():.3f}"


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("fast_model", type=Path, help="a model trained on the ten corpora with the `fast` preset")
    arguments = parser.parse_args()
    jieba.setLogLevel("ERROR")
    header = ("corpus", *WORD_METRICS.values(), "jieba's F1")
    rows = append_mean_row([*score_corpora(arguments.manifest)])
    write_section("accuracy.md", "The bundled model", METHOD, format_table(header, rows))
    cut_functions = (partial(mccws.load(model).cut, criterion="ctb") for model in ("bundled", arguments.fast_model))
    domain_rows = append_mean_row([*score_other_domains(arguments.manifest.parent, *cut_functions, jieba.lcut)])
    write_section("accuracy.md", "Other domains", DOMAIN_METHOD, format_table(DOMAIN_HEADER, domain_rows))
    calibration_table = format_table(CALIBRATION_HEADER, score_calibration(arguments.manifest))
    write_section("accuracy.md", "Confidence calibration", CALIBRATION_METHOD, calibration_table)


if __name__ == "__main__":
    main()
