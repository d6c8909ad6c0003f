"""The callback that writes TensorBoard event files."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from mccws.errors import MccwsError
from mccws.training.callbacks import TrainingCallback
from mccws.training.checkpoint import Evaluation
from mccws.training.trainer import StepMetrics

if TYPE_CHECKING:
    from torch.utils.tensorboard import SummaryWriter


class TensorBoardCallback(TrainingCallback):
    """Logs scalars to `log_directory`, by step. The caller must `close` it."""

    def __init__(self, log_directory: Path) -> None:
        if not find_spec("tensorboard"):
            raise MccwsError("--tensorboard requires the tensorboard package: pip install 'mccws[tensorboard]'")
        self._log_directory = log_directory
        self._writer: SummaryWriter | None = None

    def on_step_end(self, metrics: StepMetrics) -> None:
        """Log the loss and the learning rate scale."""
        writer = self._open_writer(metrics.step)
        writer.add_scalar("train/loss", metrics.loss, metrics.step)
        writer.add_scalar("train/lr_scale", metrics.lr_scale, metrics.step)

    def on_evaluation(self, evaluation: Evaluation) -> None:
        """Log the dev scores, and flush, so that a kill loses no step before the checkpoint."""
        step = evaluation["step"]
        writer = self._open_writer(step)
        writer.add_scalar("dev/mean_f1", evaluation["mean_dev_f1"], step)
        writer.add_scalar("train/characters_per_second", evaluation["characters"] / evaluation["seconds"], step)
        for name, f1 in evaluation["dev_f1"].items():
            writer.add_scalar(f"dev_f1/{name}", f1, step)
        writer.flush()

    def close(self) -> None:
        """Flush the event file, and stop the writer's thread."""
        if self._writer:
            self._writer.close()

    def _open_writer(self, step: int) -> "SummaryWriter":
        """`purge_step` hides the steps that an interrupted or overwritten run logged from `step` on."""
        from torch.utils.tensorboard import SummaryWriter

        self._writer = self._writer or SummaryWriter(str(self._log_directory), purge_step=step, max_queue=1000)
        return self._writer
