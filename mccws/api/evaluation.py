"""`mccws.evaluate`: selects the model, the manifest and the protocol, and scores the corpora."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from mccws.api.arguments import (
    ManifestArgument,
    ModelArgument,
    convert_model_path,
    join_names,
    open_manifest,
    open_model,
)
from mccws.api.interrupts import raise_plain_interrupt
from mccws.api.manifest_records import read_recorded_manifest
from mccws.corpora.manifest import SAMPLE_MANIFEST, Manifest, read_manifest
from mccws.corpora.registry import Registry
from mccws.errors import MccwsError
from mccws.evaluation.corpus_scores import score_corpora
from mccws.model.default_model import find_default_directory
from mccws.model.model import Model
from mccws.model.serialization import METADATA_FILENAME, get_packaged_name, resolve_model_directory
from mccws.runtime.segmenter import Segmenter
from mccws.runtime.tagger import Tagger, open_decoder
from mccws.text.tags import PARTS_OF_SPEECH
from mccws.training.checkpoint import CHECKPOINT_FILENAME, load_best_checkpoint
from mccws.training.provenance import hash_corpora


@raise_plain_interrupt
def evaluate(
    model: ModelArgument | None = None,
    manifest: ManifestArgument = None,
    *,
    corpora: str | Iterable[str] | None = None,
    criterion: str | None = None,
    dev: bool = False,
    protocol: Literal["raw", "paper"] | None = None,
    log: Callable[[str], None] = lambda message: None,
) -> dict[str, dict[str, Any]]:
    """Return the scores by corpus name, as `mccws evaluate --json` prints them.

    Args:
        model: A model directory, `"bundled"`, `"open"`, the directory of an unfinished run for its best checkpoint, or
            a loaded segmenter (with any dictionary and patterns) or tagger. Default: that of `mccws.load()`.
        manifest: As for `mccws.train`. Default: the one that the model was trained on; for a packaged model, the
            public corpora.
        corpora: Corpus and group names. Default: all that can be scored.
        criterion: The criterion for every corpus. Default: the one with the corpus's name.
        dev: Score the dev sets instead of the test sets.
        protocol: `raw`, or `paper` for the preprocessing of He et al. (2017). Default: the model's.
        log: Receives a message for each default that was inferred, and for skipped corpora.
    """
    model = find_default_directory() if model is None else model
    path = None if isinstance(model, Segmenter | Tagger) else convert_model_path(model)
    directory = path and resolve_model_directory(path, path)
    has_checkpoint = bool(directory and (directory / CHECKPOINT_FILENAME).exists())
    if directory and has_checkpoint and not (directory / METADATA_FILENAME).exists():
        loaded_model = load_best_checkpoint(directory)
        log(f"{directory} holds an unfinished run, so its best checkpoint is scored.")
    else:
        loaded_model = open_model(directory or model)
        if has_checkpoint:
            log(f"{directory} holds a finished model, which is scored, and an unfinished run that will replace it.")
    is_packaged = (
        isinstance(model._model, str) if isinstance(model, Segmenter) else directory and get_packaged_name(directory)
    )
    selection, default_names, registry = join_names(corpora), None, None
    if manifest is None and not is_packaged and (registry := _find_registry(loaded_model, directory, selection, log)):
        default_names = [*loaded_model.criteria]
    if not protocol and _get_protocol(loaded_model) != "raw":
        log(f"The model was trained with --protocol {_get_protocol(loaded_model)}, so it is scored with that too.")
    pos = loaded_model.tag_set.task == PARTS_OF_SPEECH
    parsed_manifest = registry.manifest if registry else open_manifest(manifest, pos=pos)
    if protocol or not registry:
        registry = Registry(parsed_manifest, protocol or _get_protocol(loaded_model), pos=pos)

    def log_skipped(names: list[str]) -> None:
        log(f"Skipped (no matching criterion or no test file): {', '.join(names)}")

    decoder = model if isinstance(model, Segmenter | Tagger) else open_decoder(loaded_model)
    names = default_names if default_names and not selection else parsed_manifest.select(selection)
    on_skip = None if selection else log_skipped
    return score_corpora(decoder, registry, names, criterion=criterion, dev=dev, on_skip=on_skip)


def _get_protocol(model: Model) -> str:
    return str(model.provenance.get("protocol", "raw"))


def _find_registry(
    model: Model, directory: Path | None, selection: str | None, log: Callable[[str], None]
) -> Registry | None:
    """Open the manifest that `model` was trained on. Return None if the public corpora apply instead."""
    public_manifest, recorded = read_manifest(None), read_recorded_manifest(model.provenance, directory)
    manifest, manifest_name = recorded or (read_manifest(SAMPLE_MANIFEST), "the sample")
    if selection and not _can_select(manifest, selection) and _can_select(public_manifest, selection):
        return None
    registry = Registry(manifest, _get_protocol(model), pos=model.tag_set.task == PARTS_OF_SPEECH)
    if not (changed_name := _find_changed_corpus(model, registry)):
        log(f"Using the corpora of {manifest_name}.")
        return registry
    if recorded:
        raise MccwsError(
            f"{manifest_name}: the corpus {changed_name} has changed since the model was trained. "
            "To score it anyway, pass --manifest"
        )
    if not public_manifest.corpora.keys() & {*model.all_criteria}:
        log(f"This machine has no record of the manifest of {', '.join(model.criteria)}; give it with --manifest.")
    return None


def _can_select(manifest: Manifest, selection: str) -> bool:
    with suppress(MccwsError):
        return bool(manifest.select(selection))
    return False


def _find_changed_corpus(model: Model, registry: Registry) -> str | None:
    """Return the name of the first corpus of `model` that `registry` lacks, or has with other text."""
    saved_hashes = [hashes | {"weight": None} for hashes in model.provenance.get("corpora", ())]
    for name in model.criteria:
        if name not in registry.manifest.corpora:
            return name
        if hash_corpora([registry.load_corpus(name)])[0] | {"weight": None} not in saved_hashes:
            return name
    return None
