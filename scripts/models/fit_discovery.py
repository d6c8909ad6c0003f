"""Fit the coefficients that `mccws discover` ranks words by, and write them into the package.

For `bundled`, `medical/` must be in the manifest's directory. Check the fit with
`scripts.accuracy.score_discovery --dev`. For `open`, only `gsd/dev.conllu.gz` in that directory is read.
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import mccws
from mccws.discovery.features import compute_candidate_features, compute_log_odds
from mccws.discovery.posteriors import Occurrences
from mccws.discovery.ranking import COEFFICIENTS_FILENAME
from mccws.evaluation.gold_spans import GoldSpans
from mccws.model.serialization import BUNDLED, BUNDLED_MODEL, OPEN_MODEL, PACKAGED_MODELS
from mccws.system.atomic_write import write_atomically
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import Sentences, read_sentences
from scripts.measurement.unseen_domains import prepare_unseen_domains

# A dictionary hint can change the decision only for an occurrence whose log odds are in this range.
MIN_LOG_ODDS, MAX_LOG_ODDS = -11, 1


def collect_examples(segmenter: mccws.Segmenter, criterion: str, sentences: Sentences) -> dict[str, np.ndarray]:
    """Return a column of values, one per candidate occurrence, for the label, the sample weight and each feature."""
    gold, occurrences = GoldSpans(sentences), list[Occurrences]()
    evidence, candidate_ids = compute_candidate_features(segmenter, criterion, [gold.text], occurrences.append)
    ((spans, probabilities),) = occurrences
    offsets, ngram_ids, log_odds = spans[:, :2], spans[:, 2], compute_log_odds(probabilities[:, 0])
    mask = np.isin(ngram_ids, candidate_ids) & (log_odds > MIN_LOG_ODDS) & (log_odds < MAX_LOG_ODDS)
    indices = candidate_ids.searchsorted(ngram_ids[mask])
    return {
        "is_word": gold.match_gold(offsets[mask]),
        "sample_weight": np.bincount(indices)[indices] ** -0.3,
        "model_log_odds": log_odds[mask],
        **{name: values[indices] for name, values in evidence.features.items()},
    }


def fit_coefficients(examples: list[dict[str, np.ndarray]]) -> dict[str, float]:
    """Fit log odds = slope * (model_log_odds + hint weight), and return each feature's coefficient in the weight."""
    columns = {name: np.concatenate([example[name] for example in examples]) for name in examples[0]}
    labels, sample_weights = columns.pop("is_word"), columns.pop("sample_weight")
    regression = LogisticRegression(solver="newton-cholesky", fit_intercept=False)
    regression.fit(np.column_stack([*columns.values()]), labels, sample_weights)
    coefficients = dict(zip(columns, regression.coef_[0], strict=True))
    if (slope := coefficients.pop("model_log_odds")) <= 0:
        sys.exit(f"the slope is {slope:.2f}, expected a positive one; only {labels.sum()} occurrences are words")
    return {name: round(coefficient / slope, 2) for name, coefficient in coefficients.items()}


def collect_bundled_examples(manifest: Path, output_directory: Path) -> list[dict[str, np.ndarray]]:
    """Return the examples of two unseen domains and of four dev sets of `manifest`."""
    medical, novel = (
        collect_examples(segmenter, "ctb", read_sentences(domain_manifest, "train", corpus))
        for corpus, (segmenter, domain_manifest) in prepare_unseen_domains(manifest, output_directory).items()
    )
    in_domain = (
        collect_examples(mccws.load(BUNDLED_MODEL), corpus, read_sentences(manifest, "dev", corpus)[:3000])
        for corpus in ("ctb", "cnc", "pku", "sxu")
    )
    # The novel has twice the weight: many of medical's boundaries follow its standard, which `discover` must not learn.
    return [medical, novel, novel, *in_domain]


def collect_open_examples(corpus_directory: Path, output_directory: Path) -> list[dict[str, np.ndarray]]:
    """Return the examples of GSD's dev set, under the criterion `gsd`."""
    entry = {"format": "conllu", "train": str(corpus_directory.absolute() / "gsd/dev.conllu.gz")}
    manifest = output_directory / "gsd-dev.yaml"  # A manifest requires a `train` split.
    write_atomically(manifest, json.dumps({"corpora": {"gsd": entry}}))
    return [collect_examples(mccws.load(OPEN_MODEL), "gsd", read_sentences(manifest, "train", "gsd"))]


def main() -> None:
    parser = create_parser(__doc__, output_directory="runs")
    parser.add_argument("--model", choices=PACKAGED_MODELS, default=BUNDLED, help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.model == BUNDLED:
        examples = collect_bundled_examples(arguments.manifest, arguments.out)
    else:
        examples = collect_open_examples(arguments.manifest.parent, arguments.out)
    coefficients = fit_coefficients(examples)
    (PACKAGED_MODELS[arguments.model] / COEFFICIENTS_FILENAME).write_text(json.dumps(coefficients, indent=2) + "\n")
    labels = np.concatenate([example["is_word"] for example in examples])
    print(f"Fitted on {len(labels):,} occurrences, of which {labels.sum():,} are words.")


if __name__ == "__main__":
    main()
