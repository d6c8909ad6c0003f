"""Builds a manifest from a Python mapping, whose splits may be files, lists of word lists or `Dataset`s."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset, DatasetDict, List

from mccws.corpora.formats.datasets.files import check_columns
from mccws.corpora.manifest import Manifest, MemorySource
from mccws.corpora.schema import as_dataset
from mccws.errors import MccwsError
from mccws.system.yaml_config import validate_settings

_SPLITS = ("train", "dev", "test", "lexicon")


def build_manifest(mapping: Mapping[str, Any], *, pos: bool = False) -> Manifest:
    """Validate `mapping`, with or without the `corpora` level. Its paths are relative to the working directory.

    `pos` tells whether parts of speech will be read, on which the default of `format` depends.
    """
    corpora = mapping.get("corpora")
    if not isinstance(corpora, Mapping) or not isinstance(corpora.get("train", {}), Mapping):
        if not isinstance(mapping.get("train", {}), Mapping):
            raise MccwsError('manifest: the splits need a corpus name, as in {"mine": {"train": ...}}')
        mapping = {"corpora": mapping}
    entries = {name: _build_entry(name, entry, pos) for name, entry in mapping["corpora"].items()}
    return validate_settings({**mapping, "corpora": entries}, Manifest, Path.cwd(), lambda _: "manifest")


def _build_entry(name: str, entry: Any, pos: bool) -> dict[str, Any]:
    if isinstance(entry, DatasetDict):
        entry = {"dev" if split == "validation" else str(split): dataset for split, dataset in entry.items()}
    entry = dict(entry) if isinstance(entry, Mapping) else {"train": entry}
    for split in _SPLITS:
        if entry.get(split) is not None:
            sources = _list_sources(f"{name}[{split!r}]", entry[split])
            if "format" not in entry:
                sources = [{"format": _infer_format(source, pos)} | source for source in sources]
            entry[split] = [_wrap_dataset(f"{name}[{split!r}]", source) for source in sources]
    return {"format": "words"} | entry


def _list_sources(name: str, split: Any) -> list[dict[str, Any]]:
    """Return each source of `split` as a dict of the keys of `Source`."""
    is_source = isinstance(split, str | os.PathLike | Mapping | Dataset) or not isinstance(split, Iterable)
    if not (items := [split] if is_source else [*split]):
        raise MccwsError(f"{name}: this split is empty")
    if isinstance(items[0], Iterable) and not isinstance(items[0], str | Mapping | Dataset):
        return [{"dataset": _build_dataset(name, items)}]
    if isinstance(items[0], str) and " " in items[0] and not Path(items[0]).suffix and not os.path.lexists(items[0]):
        raise MccwsError(f"{name}: {items[0][:60]!r} is not a file. Give each sentence as a list of words")
    return [
        dict(item) if isinstance(item, Mapping) else {"dataset" if isinstance(item, Dataset) else "path": item}
        for item in items
    ]


def _build_dataset(name: str, sentences: list[Any]) -> Dataset:
    for index, sentence in enumerate(sentences):
        is_sequence = isinstance(sentence, Iterable) and not isinstance(sentence, str | Mapping)
        words = sentences[index] = [*sentence] if is_sequence else [None]
        if not all(isinstance(word, str) for word in words):
            raise MccwsError(f"{name}: row {index + 1}: expected a list of strings, not {repr(sentence)[:60]}")
    try:
        return as_dataset(pa.table({"words": pa.array(sentences, pa.list_(pa.string()))}), name)
    except UnicodeError as error:
        raise MccwsError(f"{name}: a word is not valid Unicode: {error}") from None


def _infer_format(source: dict[str, Any], pos: bool) -> str:
    if ".conllu" in Path(str(source.get("path", "")).lower()).suffixes:
        return "conllu"
    return "word_pos" if pos else "columns" if source.get("tags") else "words"


def _wrap_dataset(name: str, source: dict[str, Any]) -> dict[str, Any] | MemorySource:
    """Convert a source that holds a `Dataset`. Any other is left for the manifest's validation."""
    if not isinstance(dataset := source.get("dataset"), Dataset):
        return source | {"dataset": os.fspath(dataset)} if isinstance(dataset, os.PathLike) else source
    if not len(dataset):
        raise MccwsError(f"{name}: this dataset is empty")
    words = source.get("words") or _infer_words_column(name, dataset, has_tags="tags" in source)
    values = source | {"dataset": name, "data": dataset, "words": words}
    memory_source = validate_settings(values, MemorySource, Path(), lambda _: name)
    check_columns(name, memory_source.columns, dataset.column_names)
    return memory_source


def _infer_words_column(name: str, dataset: Dataset, *, has_tags: bool) -> str:
    """Beside an unnamed column of lists, `tokens` may be characters whose tags would be silently ignored."""
    columns = dataset.column_names
    list_columns = [column for column in columns if isinstance(dataset.features[column], List)]
    if "words" in columns:
        return "words"
    if has_tags and "tokens" in columns:
        return "tokens"
    if len(candidates := list_columns or columns) == 1:
        return str(candidates[0])
    raise MccwsError(
        f"{name}: the dataset has the columns {', '.join(columns)}. Name those to read, as in "
        '{"dataset": dataset, "words": COLUMN}, and add "tags": COLUMN for tagged tokens'
    )
