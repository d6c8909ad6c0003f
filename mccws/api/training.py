"""`mccws.train`: from a manifest and settings to a model directory."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from mccws.api.arguments import (
    ManifestArgument,
    ModelArgument,
    PathArgument,
    convert_path,
    join_names,
    open_manifest,
    open_model,
)
from mccws.api.interrupts import raise_plain_interrupt
from mccws.api.manifest_records import ManifestRecorder
from mccws.api.progress import TrainingDisplay
from mccws.api.tensorboard import TensorBoardCallback
from mccws.corpora.manifest import locate_manifest
from mccws.corpora.registry import Registry
from mccws.errors import MccwsError
from mccws.model.serialization import load_model
from mccws.text.tags import PARTS_OF_SPEECH
from mccws.training.callbacks import CallbackList, TrainingCallback
from mccws.training.config.presets import PRESET_FOR_TASK, get_tuning_preset
from mccws.training.config.resolution import resolve_config, validate_overrides
from mccws.training.fine_tuning.report import compare_with_base
from mccws.training.model_card import write_model_card
from mccws.training.result import TrainingResult

_MAX_SEED = 2**31 - 1


@raise_plain_interrupt
def train(
    manifest: ManifestArgument,
    out: PathArgument,
    *,
    preset: str | None = None,
    config: Mapping[str, Any] | PathArgument | None = None,
    overrides: Mapping[str, Any] | None = None,
    corpora: str | Iterable[str] | None = None,
    base: ModelArgument | None = None,
    pos: bool = False,
    protocol: Literal["raw", "paper"] = "raw",
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    callbacks: Iterable[TrainingCallback] | TrainingCallback | None = None,
    progress: bool = True,
    tensorboard: bool = False,
) -> TrainingResult:
    """Train one model on the corpora of `manifest`, as `mccws train` does. The same call resumes an interrupted run.

    Args:
        manifest: A path, `"sample"`, None for the public corpora, or a mapping such as `{"mine": {"train": split}}`.
            There, a split may also be a list of word lists or a `datasets.Dataset`.
        out: The model directory to write.
        preset: fast, accurate, paper, template, bert, ner, pos or tune. Default: by the task.
        config: Settings that override the preset, as a mapping or the path of a YAML file.
        overrides: Settings that override `config`, as `--set` does.
        corpora: Corpus and group names. Default: the group `default`, or all.
        base: The model to fine-tune: a directory, `"bundled"`, `"open"`, or a loaded segmenter or tagger.
        pos: Learn parts of speech together with the words.
        protocol: `raw`, or `paper` for the preprocessing of He et al. (2017).
        seed: The random seed.
        device: auto, cpu, cuda or mps.
        overwrite: Replace a model or another run in `out`.
        callbacks: They receive the events of the run. Under torchrun, only the main process calls them.
        progress: Show a progress bar and log lines, in a terminal or in Jupyter.
        tensorboard: Write TensorBoard event files to `out`/tensorboard.

    Raises:
        MccwsError: The manifest, a corpus or a setting is invalid, or `out` holds another run.
        KeyboardInterrupt: On Ctrl-C. The last checkpoint is kept.
    """
    if not isinstance(seed, Integral) or not 0 <= seed <= _MAX_SEED:
        raise MccwsError(f"seed must be an integer from 0 to {_MAX_SEED}, not {seed!r}")
    output_directory, user_callbacks = convert_path("out", out), _list_callbacks(callbacks)
    config_path = None
    if config is not None and not isinstance(config, Mapping):
        config_path = convert_path("config", config, "a mapping or a path")
    if not isinstance(overrides or {}, Mapping):
        raise MccwsError(f"overrides must be a mapping, not {type(overrides).__name__}")
    overrides = validate_overrides({**(config if isinstance(config, Mapping) else {}), **(overrides or {})})
    base_model = None if base is None else open_model(base)
    pos = pos or preset == "pos" or bool(base_model and base_model.tag_set.task == PARTS_OF_SPEECH)
    registry = Registry(open_manifest(manifest, pos=pos), protocol, pos=pos)
    settings = resolve_config(preset, config_path, overrides=overrides) if preset and not base_model else None
    names = registry.manifest.select(join_names(corpora))

    # These import torch, which takes seconds, so the arguments are validated first.
    from mccws.training import loop
    from mccws.training.fine_tuning.transfer import get_inherited_config
    from mccws.training.neural.distributed import is_main_process

    if base_model:
        preset = preset or get_tuning_preset(base_model.architecture.encoder)
        settings = resolve_config(preset, config_path, get_inherited_config(base_model), overrides)
    manifest_path = None if isinstance(manifest, Mapping) else locate_manifest(Path(manifest) if manifest else None)
    with ExitStack() as stack:
        built_in: list[TrainingCallback] = [ManifestRecorder(output_directory, registry.manifest, names, manifest_path)]
        if progress and is_main_process():
            built_in.append(stack.enter_context(TrainingDisplay()))
        if tensorboard:
            built_in.append(stack.enter_context(closing(TensorBoardCallback(output_directory / "tensorboard"))))
        callback = CallbackList([*built_in, *user_callbacks] if is_main_process() else [])
        loaded_corpora = registry.load_corpora(names)
        settings = settings or resolve_config(PRESET_FOR_TASK[loaded_corpora[0].task], config_path, overrides=overrides)
        for warning in registry.list_warnings(names):
            callback.on_warning(warning)
        result = loop.train(
            loaded_corpora,
            settings,
            output_directory,
            seed=int(seed),
            device=str(device),
            overwrite=overwrite,
            callback=callback,
            base=base_model,
        )
        if is_main_process():
            model = load_model(output_directory)
            entries = {name: registry.manifest.corpora[name] for name in names}
            write_model_card(output_directory, model, entries, result.evaluation)
            if base_model:
                scores, boundaries = compare_with_base(
                    base_model, model, registry, result.starting_criteria, settings.most_dev_words
                )
                result = replace(result, score_changes=scores, boundary_changes=boundaries)
        callback.on_train_end(result)
    return result


def _list_callbacks(callbacks: Iterable[TrainingCallback] | TrainingCallback | None) -> list[TrainingCallback]:
    items = [*callbacks] if isinstance(callbacks, Iterable) else [] if callbacks is None else [callbacks]
    for item in items:
        if not isinstance(item, TrainingCallback):
            raise TypeError(f"callbacks takes instances of mccws.TrainingCallback, not {item!r}")
    return items
