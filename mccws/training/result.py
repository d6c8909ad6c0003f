"""The result of a training run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mccws.training.checkpoint import Evaluation
from mccws.training.fine_tuning.report import BoundaryChange, ScoreChange


@dataclass(frozen=True)
class TrainingResult:
    """What `mccws.train` returns. `mccws.load(result.output_directory)` opens the model."""

    output_directory: Path
    evaluation: Evaluation  # The dev scores of the saved weights. Step 0 means the base model's weights.
    history: list[Evaluation] = field(repr=False)
    # The rest is empty unless fine-tuning.
    starting_criteria: dict[str, str]  # Corpus name to base criterion.
    score_changes: Sequence[ScoreChange] = ()
    boundary_changes: Sequence[BoundaryChange] = ()
