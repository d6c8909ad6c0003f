"""Checkpoint selection for early stopping: which evaluation's weights a run saves."""

from typing import NamedTuple

import numpy as np

from mccws.evaluation.gold_spans import GoldSpans
from mccws.training.checkpoint import Evaluation


class CheckpointSelector(NamedTuple):
    """Selects among evaluations on `dev`. A `patience` of 0 disables early stopping."""

    dev: dict[str, GoldSpans]
    patience: int
    initial: Evaluation | None  # The base model's scores, when fine-tuning.

    def select_index(self, history: list[Evaluation]) -> int:
        """Return the index of the last acceptable evaluation in `history`."""
        return next(index for index in reversed(range(len(history))) if self._is_acceptable(history[: index + 1]))

    def select_saved(self, best: Evaluation) -> Evaluation:
        """Return `best`, or the initial evaluation if training only lowered dev F1."""
        return self.initial if self.initial and self.initial["mean_dev_f1"] > best["mean_dev_f1"] else best

    def _is_acceptable(self, history: list[Evaluation]) -> bool:
        """Return whether the last evaluation is within two standard errors of the best one.

        It must also not be below the initial one, unless all are. F1 on a small dev set varies by a point between
        evaluations, so the best one is often undertrained.
        """
        best, latest_f1 = max(history, key=lambda evaluation: evaluation["mean_dev_f1"]), history[-1]["mean_dev_f1"]
        if self.initial and latest_f1 < min(self.initial["mean_dev_f1"], best["mean_dev_f1"]):
            return False
        # A boundary error affects at least two words, which doubles the variance.
        variances = [2 * f1 * (100 - f1) / max(len(self.dev[name].spans), 1) for name, f1 in best["dev_f1"].items()]
        return not self.patience or bool(
            latest_f1 >= best["mean_dev_f1"] - 2 * np.sqrt(sum(variances)) / len(variances)
        )
