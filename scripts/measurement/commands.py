"""Train and evaluate through the `mccws` command. Keyword `options` are passed to `run_python`."""

import json
from collections.abc import Mapping
from pathlib import Path
from statistics import mean
from typing import Any

from scripts.measurement.processes import ProcessResult, run_python

type CorpusScores = dict[str, dict[str, Any]]  # The output of `mccws evaluate --json`: corpus -> metric -> value.

# Output key of `mccws evaluate` -> column heading.
TAGGING_METRICS = {"precision": "precision", "recall": "recall", "f1": "F1"}
OOV_METRICS = TAGGING_METRICS | {"oov_recall": "OOV recall"}
WORD_METRICS = TAGGING_METRICS | {"oov_rate": "OOV rate", "oov_recall": "OOV recall", "iv_recall": "IV recall"}
FOUR_LAYER_BERT = {"transformer_layers": 4, "transformer_rate": 0.0001, "most_characters": 2_600_000}


def run_mccws(*arguments: object, **options: Any) -> ProcessResult:
    """Run `mccws` with `arguments`."""
    return run_python("-m", "mccws", *arguments, **options)


def train_model(
    model_directory: Path, *arguments: object, config: Mapping[str, object] = {}, **options: Any
) -> ProcessResult:
    """Run `mccws train`, which resumes an interrupted run and skips a finished one.

    `config` is written beside `model_directory`, so its paths are relative to the parent directory.
    """
    if config:
        config_path = model_directory.with_name(f"{model_directory.name}.yaml")
        config_path.parent.mkdir(parents=True, exist_ok=True)
        config_path.write_text(json.dumps(config))
        arguments += ("--config", config_path)
    return run_mccws("train", *arguments, "--out", model_directory, **options)


def evaluate_model(model_directory: Path | str, *arguments: object, **options: Any) -> CorpusScores:
    """Run `mccws evaluate`, and return its scores."""
    return json.loads(run_mccws("evaluate", "--json", "--model", model_directory, *arguments, **options).output)


def compute_mean_score(scores: CorpusScores, metric: str = "f1") -> float:
    """Return the macro average of `metric` over the corpora."""
    return mean(corpus_scores[metric] for corpus_scores in scores.values())


def read_last_metrics(model_directory: Path) -> dict[str, Any]:
    """Return the record of the last evaluation in a training run's metrics.jsonl."""
    return json.loads((model_directory / "metrics.jsonl").read_bytes().splitlines()[-1])
