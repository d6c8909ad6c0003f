"""Loads a dataset from a directory or from the Hugging Face Hub, with the `datasets` library."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import datasets
import pyarrow as pa

from mccws.corpora.formats.datasets.files import (
    FILE_SUFFIXES,
    ROWS_PER_BATCH,
    Rows,
    check_columns,
    get_class_names,
    get_data_suffix,
    read_batch_rows,
)
from mccws.corpora.manifest import Source
from mccws.errors import MccwsError

_DEFAULT_SPLITS = {"dev": ("validation", "dev"), "lexicon": ("train",)}


def list_split_files(source: Source, directory: Path, split: str) -> list[Path]:
    """List a split's files if `directory` has plain data files, and no dataset card that may set loader options."""
    if not directory.is_dir() or _is_saved(directory) or (directory / "README.md").exists():
        return []
    with _wrap_load_errors(source):
        data_files = datasets.load_dataset_builder(str(directory), source.config).config.data_files
    paths = [*map(Path, _select_split(source, data_files, split))]
    return paths if all(get_data_suffix(path) in FILE_SUFFIXES for path in paths) else []


def open_dataset(source: Source, path: Path, split: str) -> datasets.Dataset:
    """Load one split of `source`: from `path` if that exists, and otherwise from the Hub."""
    with _wrap_load_errors(source):
        if _is_saved(path):
            dataset = datasets.load_from_disk(str(path))
        elif path.is_file():
            raise ValueError(f"a file's name should end in {', '.join(FILE_SUFFIXES)}")
        elif path.is_dir():  # The library's cache of local files is keyed by mtime.
            dataset = datasets.load_dataset(str(path), source.config, download_mode="force_redownload")
        else:
            dataset = datasets.load_dataset(source.dataset, source.config, revision=source.revision)
    if isinstance(dataset, datasets.DatasetDict):
        dataset = _select_split(source, dataset, split)
    else:
        reject_split(source)
    check_columns(source.dataset, source.columns, dataset.column_names)
    return dataset


def reject_split(source: Source) -> None:
    """Raise `MccwsError` if `source` names a split. Call this for a dataset that has none."""
    if source.split:
        raise MccwsError(f"the data set {source.dataset!r} has no splits; leave `split` out")


def hash_dataset(dataset: datasets.Dataset, columns: list[str]) -> str:
    """Hash the values of `columns`. The library's fingerprint describes a data set's history, not its content."""
    schema = dataset.features.arrow_schema
    types = [schema.field(column).type for column in columns]
    digest = hashlib.sha256(repr((types, get_class_names(dataset.features, columns))).encode())
    for batch in _iterate_batches(dataset, columns):
        digest.update(batch.serialize())
    return digest.hexdigest()


def read_dataset_rows(dataset: datasets.Dataset, columns: list[str]) -> Rows:
    """Yield the values of `columns` in each row of `dataset`."""
    return read_batch_rows(_iterate_batches(dataset, columns), columns, dataset.features)


def _iterate_batches(dataset: datasets.Dataset, columns: list[str]) -> Iterator[pa.RecordBatch]:
    for table in dataset.with_format("arrow").iter(ROWS_PER_BATCH):
        yield from table.select([*dict.fromkeys(columns)]).to_batches()


def _is_saved(directory: Path) -> bool:
    return (directory / "state.json").exists() or (directory / "dataset_dict.json").exists()


def _select_split[Value](source: Source, splits: Mapping[str, Value], split: str) -> Value:
    requested = [source.split] if source.split else _DEFAULT_SPLITS.get(split, [split])
    for name in requested:
        if name in splits:
            return splits[name]
    raise MccwsError(f"the data set {source.dataset!r} has no split {requested[0]!r}, only {', '.join(splits)}")


@contextmanager
def _wrap_load_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The library and its hub client raise errors of many classes.
        raise MccwsError(f"the data set {source.dataset!r} cannot be loaded: {error.__cause__ or error}") from None
