"""Training callbacks: the hooks through which a run reports its progress."""

from collections.abc import Iterable
from typing import Any

from mccws.training.checkpoint import Evaluation
from mccws.training.result import TrainingResult
from mccws.training.trainer import StepMetrics


class TrainingCallback:
    """Receives the events of a training run, on the calling thread. Override any of the hooks.

    An exception from a hook stops the run, which can then resume from its last checkpoint.
    """

    def on_warning(self, message: str) -> None:
        """`message` describes a problem in a corpus, such as a repaired row or test leakage."""

    def on_starting_criteria(self, starting_criteria: dict[str, str]) -> None:
        """Fine-tuning has selected the base criterion that each corpus starts from."""

    def on_local_tuning(self, min_labeled_characters: int) -> None:
        """A corpus is smaller than `min_labeled_characters`, so the shared weights are frozen."""

    def on_base_restored(self) -> None:
        """Fine-tuning lowered dev F1, so the base model's weights are saved."""

    def on_already_finished(self) -> None:
        """The output directory already holds the result of this run."""

    def on_pseudo_labeling(self, criterion: str, character_count: int) -> None:
        """The teacher is about to label `character_count` characters under `criterion`."""

    def on_train_start(self, device: str, completed_characters: int, total_characters: int) -> None:
        """The first step is next. `completed_characters` is positive in a resumed run."""

    def on_step_end(self, metrics: StepMetrics) -> None:
        """An optimizer step has finished. `metrics` has its number, size, loss and learning rate scale."""

    def on_evaluation(self, evaluation: Evaluation) -> None:
        """The dev sets have been scored and a checkpoint has been saved."""

    def on_train_end(self, result: TrainingResult) -> None:
        """The model is in its output directory, and `mccws.train` is about to return `result`."""


class CallbackList(TrainingCallback):
    """Forwards every event to each of `callbacks`, in order."""

    def __init__(self, callbacks: Iterable[TrainingCallback]) -> None:
        self._callbacks = [*callbacks]

    def __getattribute__(self, name: str) -> Any:
        if not name.startswith("on_"):
            return super().__getattribute__(name)

        def forward_event(*arguments: object) -> None:
            for callback in self._callbacks:
                getattr(callback, name)(*arguments)

        return forward_event
