"""Training callbacks that interrupt a run."""

from mccws.training.callbacks import TrainingCallback


class StopAtEvaluation(TrainingCallback):
    def on_evaluation(self, evaluation):
        raise KeyboardInterrupt
