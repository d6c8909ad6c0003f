"""Displays training progress: log lines and, in a terminal or in Jupyter, a progress bar."""

import sys
import time
from importlib import import_module
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TaskProgressColumn, TimeRemainingColumn
from rich.text import Text

from mccws.system.escaping import escape_message
from mccws.training.callbacks import TrainingCallback
from mccws.training.checkpoint import Evaluation
from mccws.training.trainer import StepMetrics

_NOTEBOOK_REFRESH_SECONDS = 0.5


class _SpeedColumn(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text(f"{task.speed or 0:,.0f} characters/s")


class _NotebookOutput:
    """Shows `bar` as an updatable Jupyter output. rich's own live display would require ipywidgets."""

    def __init__(self, bar: Progress) -> None:
        display = import_module("IPython.display").display
        self._bar, self._refresh_time = bar, time.monotonic()
        self._handle = display(bar.make_tasks_table(bar.tasks), display_id=True)

    def refresh(self, min_interval: float = 0) -> None:
        """Redraw the bar, unless it was drawn less than `min_interval` seconds ago."""
        if time.monotonic() - self._refresh_time >= min_interval:
            self._refresh_time = time.monotonic()
            self._handle.update(self._bar.make_tasks_table(self._bar.tasks))


class TrainingDisplay(TrainingCallback):
    """Writes the events of a run to standard error, or to the cell's output in Jupyter, if `is_enabled`."""

    def __init__(self, *, is_enabled: bool = True) -> None:
        console = Console(stderr=True)
        self._is_enabled, self._is_notebook = is_enabled, console.is_jupyter
        columns = (BarColumn(), TaskProgressColumn(), _SpeedColumn(), TimeRemainingColumn(), "left")
        is_live = is_enabled and not self._is_notebook and sys.stderr.isatty()
        self._bar = Progress(
            *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty(), disable=not is_live
        )
        self._task = self._bar.add_task("", visible=False)
        self._notebook_output: _NotebookOutput | None = None

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._bar.stop()
        if self._notebook_output:
            self._notebook_output.refresh()

    def log(self, message: str) -> None:
        """Write `message` as a log line, with control characters escaped."""
        if self._is_enabled:  # Jupyter shows standard error in the color of an error.
            print(escape_message(message), file=sys.stdout if self._is_notebook else sys.stderr)

    def on_warning(self, message: str) -> None:
        self.log(message)

    def on_starting_criteria(self, starting_criteria: dict[str, str]) -> None:
        self.log("; ".join(f"{name} starts from {start}" for name, start in starting_criteria.items()) + ".")

    def on_local_tuning(self, min_labeled_characters: int) -> None:
        self.log(
            f"A corpus has fewer than {min_labeled_characters:,} characters in fully labeled lines, so only the "
            "corrected words and character pairs are tuned."
        )

    def on_base_restored(self) -> None:
        self.log("Training only lowered dev F1, so the starting weights are saved unchanged.")

    def on_already_finished(self) -> None:
        self.log("This run has already finished. To train it again, pass --overwrite.")

    def on_pseudo_labeling(self, criterion: str, character_count: int) -> None:
        self.log(f"The teacher is labeling {character_count:,} characters under {criterion}.")

    def on_train_start(self, device: str, completed_characters: int, total_characters: int) -> None:
        self._bar.reset(self._task, total=total_characters, completed=completed_characters, visible=True)
        resumed = f", resuming at {completed_characters / total_characters:.0%}" if completed_characters else ""
        self.log(f"Training on {total_characters:,} characters, on {device}{resumed}.")
        if self._is_enabled and self._is_notebook:
            self._notebook_output = _NotebookOutput(self._bar)

    def on_step_end(self, metrics: StepMetrics) -> None:
        self._bar.advance(self._task, metrics.character_count)
        if self._notebook_output:
            self._notebook_output.refresh(_NOTEBOOK_REFRESH_SECONDS)

    def on_evaluation(self, evaluation: Evaluation) -> None:
        completed_characters, total_characters = evaluation["characters"], self._bar.tasks[0].total or 0
        speed = completed_characters / evaluation["seconds"]
        corpus_scores = ", ".join(f"{name} {f1:.1f}" for name, f1 in evaluation["dev_f1"].items())
        self.log(
            f"{completed_characters / total_characters:4.0%}  {speed:,.0f} characters/s  "
            f"{(total_characters - completed_characters) / speed:.0f} s left  "
            f"loss {evaluation['loss']:.4f}  dev F1 {evaluation['mean_dev_f1']:.2f} ({corpus_scores})"
        )
