"""The interface between the training loop and the neural and template trainers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mccws.features.vocabulary import Vocabulary
from mccws.model.model import EmissionFunction, ModelSpec


class StepMetrics(NamedTuple):
    """The metrics of one optimizer step."""

    step: int  # From 1. A resumed run continues its numbering.
    character_count: int  # The batch size, over all ranks.
    loss: float  # Per character.
    lr_scale: float  # The schedule's multiplier of the peak learning rates; 1 for L-BFGS.


class Trainer(Protocol):
    """Holds the weights and the optimizer state of a model in training."""

    spec: ModelSpec  # With the vocabulary for dev evaluation.
    vocabulary: Vocabulary  # The vocabulary of the saved model.
    device: str
    step_sizes: np.ndarray  # The character count of each step.
    emission_function: (
        EmissionFunction | None
    )  # Computes emissions from the current weights, for encoders that run on torch.

    def run(self, steps: Sequence[int], on_step_end: Callable[[StepMetrics], None]) -> float:
        """Run `steps` and return their summed loss. `on_step_end` receives the metrics of each."""

    def export(self) -> dict[str, np.ndarray]:
        """Return the current weights under their saved names."""

    def snapshot(self) -> dict[str, np.ndarray]:
        """Return the weights and the optimizer state, for a checkpoint."""

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        """Load a state that `snapshot` returned."""
