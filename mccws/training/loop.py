"""The training loop: optimizer steps, dev evaluation, early stopping, checkpointing and saving."""

import time
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mccws.corpora.registry import Corpus
from mccws.errors import MccwsError
from mccws.evaluation.comparison import score_sample
from mccws.evaluation.gold_spans import sample_gold
from mccws.model.model import TEMPLATES, EmissionFunction, Model
from mccws.model.serialization import save_model
from mccws.runtime.decoder import Decoder
from mccws.runtime.tagger import open_decoder
from mccws.training.calibration import compute_dev_f1, fit_temperature
from mccws.training.callbacks import TrainingCallback
from mccws.training.checkpoint import CHECKPOINT_FILENAME, Checkpoint, Evaluation, RunDirectory, read_saved_fingerprint
from mccws.training.checkpoint_selection import CheckpointSelector
from mccws.training.config import Config, EvaluationConfig
from mccws.training.config.run_config import Hardware, resolve_run_config
from mccws.training.fine_tuning.preparation import needs_local_tuning
from mccws.training.fine_tuning.starting_criteria import select_fine_tuning_source
from mccws.training.fine_tuning.transfer import FineTuningSource, copy_criteria, get_inherited_config
from mccws.training.model_spec import build_model_spec
from mccws.training.neural.devices import choose_device, count_local_cores
from mccws.training.neural.distributed import ProcessGroup, join_process_group
from mccws.training.neural.trainer import open_neural_trainer
from mccws.training.preparation import prepare_training_data
from mccws.training.provenance import compute_run_fingerprint, find_difference
from mccws.training.result import TrainingResult
from mccws.training.template_trainer import TemplateTrainer
from mccws.training.trainer import Trainer


def train(
    corpora: Sequence[Corpus],
    config: Config,
    output_directory: Path,
    *,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    callback: TrainingCallback | None = None,
    base: Model | None = None,
) -> TrainingResult:
    """Train a model on `corpora` into `output_directory`, or resume the same run there.

    The same `config` and `seed` give the same weights. `device` is auto, cpu, cuda or mps. `overwrite` permits
    replacing another run or model, and `callback` receives progress events. With `base`, that model is fine-tuned, and
    the saved mean dev F1 is never below its own. Under torchrun, every rank makes the same call.
    """
    torch_device, callback = choose_device(device), callback or TrainingCallback()
    if base and (
        (config.teacher and not config.raw_text) or config.word_lists or config.wordhood_text or config.wordhood_terms
    ):
        raise MccwsError(
            "fine-tuning (--from) does not support `word_lists`, `wordhood_text`, `wordhood_terms`, "
            "or `teacher` without `raw_text`"
        )
    config = config.model_copy(update=get_inherited_config(base)) if base else config
    spec = build_model_spec(corpora, config, base)
    dev = {corpus.name: sample_gold(corpus.dev, spec.tag_set, config.most_dev_words) for corpus in corpora}
    with join_process_group(torch_device) as group, ExitStack() as stack:
        hardware = Hardware(torch_device.type == "cuda", count_local_cores(config, group.local_world_size))
        hardware = min(group.gather(hardware))
        is_replaced = overwrite and not (output_directory / CHECKPOINT_FILENAME).exists()
        saved_fingerprint = group.broadcast(
            None if group.rank or is_replaced else read_saved_fingerprint(output_directory)
        )
        resolve_run = partial(_resolve_run, corpora, config, hardware, seed, base, group.world_size)
        config, provenance = resolve_run(saved_fingerprint)
        if overwrite and saved_fingerprint and find_difference(saved_fingerprint, provenance):
            config, provenance = resolve_run(None)  # Another run is replaced, so its hardware does not apply.
        for rank_provenance in group.gather(provenance):
            if difference := find_difference(rank_provenance, provenance):
                raise MccwsError(f"the ranks differ in their {difference}; each needs the same files and options")
        run_directory = None if group.rank else stack.enter_context(RunDirectory(output_directory, provenance).lock())
        finished_history = group.broadcast(
            run_directory.read_finished_history() if run_directory and not overwrite else []
        )
        checkpoint = group.broadcast(
            run_directory.resume(overwrite) if run_directory and not finished_history else Checkpoint()
        )
        # A checkpoint before version 3 must resume with the starting criteria and bigrams that its version chose.
        is_current = checkpoint.version >= 3
        source = select_fine_tuning_source(base, corpora, prefer_default=is_current) if base else None
        if starting_criteria := dict(zip(spec.criteria, source.criteria, strict=True)) if source else {}:
            callback.on_starting_criteria(starting_criteria)
        initial = group.broadcast(_evaluate_base(source, corpora, config) if source and run_directory else None)
        selector = CheckpointSelector(dev, config.patience, initial)
        if finished_history:
            callback.on_already_finished()
            saved = selector.select_saved(finished_history[selector.select_index(finished_history)])
            return TrainingResult(output_directory, saved, finished_history, starting_criteria)
        is_local = bool(source) and is_current and needs_local_tuning(corpora, config)
        if is_local and config.bigram_width:
            callback.on_local_tuning(config.min_labeled_characters)
            config = config.resolve_for_local_tuning()
        trainer: Trainer
        if config.encoder != TEMPLATES:
            data = prepare_training_data(
                corpora, config, spec, seed, source, group.world_size, callback.on_pseudo_labeling, is_local
            )
            trainer = stack.enter_context(open_neural_trainer(data, config, torch_device, seed, group))
        elif group.world_size == 1:
            trainer = TemplateTrainer(corpora, config, spec)
        else:
            raise MccwsError("the template preset does not support distributed training; run it without torchrun")
        for evaluation in _run_intervals(trainer, selector, config, checkpoint, callback, group):
            if run_directory:
                run_directory.save(checkpoint, replace(trainer.spec, vocabulary=trainer.vocabulary))
            callback.on_evaluation(evaluation)
        saved = selector.select_saved(checkpoint.history[checkpoint.best_index])
        if run_directory:
            if source and saved is initial:
                callback.on_base_restored()
                best = copy_criteria(source, spec)
            else:
                best = trainer.spec.with_weights(checkpoint.best_weights)
                temperature = source.model.temperature if source else 1.0
                if not is_local:
                    temperature = fit_temperature(_open_decoder(best), dev, temperature)
                best = replace(best, vocabulary=trainer.vocabulary, temperature=temperature)
            save_model(
                replace(best, provenance=provenance, base=base and base.drop_criteria(best.criteria)), output_directory
            )
            run_directory.finish(checkpoint)
    return TrainingResult(output_directory, saved, checkpoint.history, starting_criteria)


def is_trained(corpora: Sequence[Corpus], config: Config, output_directory: Path, seed: int) -> bool:
    """Return whether `output_directory` holds the finished model of exactly this run."""
    _, provenance = _resolve_run(corpora, config, Hardware(), seed, None, 1, read_saved_fingerprint(output_directory))
    return bool(RunDirectory(output_directory, provenance).read_finished_history())


def _resolve_run(
    corpora: Sequence[Corpus],
    config: Config,
    hardware: Hardware,
    seed: int,
    base: Model | None,
    world_size: int,
    saved_fingerprint: dict[str, Any] | None,
) -> tuple[Config, dict[str, Any]]:
    """Return the resolved config of a run, and its fingerprint."""
    config, hardware = resolve_run_config(config, corpora, hardware, saved_fingerprint)
    return config, compute_run_fingerprint(corpora, config, hardware, seed, base, world_size)


def _open_decoder(model: Model, emission_function: EmissionFunction | None = None) -> Decoder:
    """Open `model` without its base model, to which its default criterion may belong."""
    return open_decoder(replace(model, default_criterion=model.criteria[0]), emission_function)


def _evaluate_base(source: FineTuningSource, corpora: Sequence[Corpus], config: EvaluationConfig) -> Evaluation:
    decoder = _open_decoder(replace(source.model, base=None))
    dev_f1 = {
        corpus.name: score_sample(decoder, criterion, corpus.dev, config.most_dev_words)
        for corpus, criterion in zip(corpora, source.criteria, strict=True)
    }
    mean_dev_f1 = float(np.mean([*dev_f1.values()]))
    return Evaluation(step=0, characters=0, seconds=0.0, loss=0.0, dev_f1=dev_f1, mean_dev_f1=mean_dev_f1)


def _run_intervals(
    trainer: Trainer,
    selector: CheckpointSelector,
    config: EvaluationConfig,
    checkpoint: Checkpoint,
    callback: TrainingCallback,
    group: ProcessGroup,
) -> Iterator[Evaluation]:
    """Train one evaluation interval at a time. After each, update `checkpoint` and yield the evaluation."""
    step_sizes, history, dev = trainer.step_sizes, checkpoint.history, selector.dev
    if history:
        trainer.restore(checkpoint.trainer_state)
    callback.on_train_start(trainer.device, history[-1]["characters"] if history else 0, int(step_sizes.sum()))
    intervals = np.array_split(np.arange(len(step_sizes)), min(config.evaluations, len(step_sizes)))
    for steps in (interval.tolist() for interval in intervals[len(history) :]):
        if config.patience and len(history) - 1 - checkpoint.best_index >= config.patience:
            break
        start_time = time.perf_counter()
        loss, weights = trainer.run(steps, callback.on_step_end), trainer.export()
        decoder = _open_decoder(trainer.spec.with_weights(weights), trainer.emission_function)
        f1_scores = compute_dev_f1(decoder, dev, [*dev][group.rank :: group.world_size])
        f1_scores = dict(ChainMap(*group.gather(f1_scores)))
        dev_f1 = {name: f1_scores[name] for name in dev}
        history.append(
            Evaluation(
                step=steps[-1] + 1,
                characters=int(step_sizes[: steps[-1] + 1].sum()),
                seconds=time.perf_counter() - start_time + (history[-1]["seconds"] if history else 0),
                loss=loss / int(step_sizes[steps].sum()),
                dev_f1=dev_f1,
                mean_dev_f1=float(np.mean([*dev_f1.values()])),
            )
        )
        if selector.select_index(history) == len(history) - 1:
            checkpoint.best_index, checkpoint.best_weights = len(history) - 1, weights
        checkpoint.trainer_state = trainer.snapshot()
        yield history[-1]
