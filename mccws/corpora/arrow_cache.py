"""Stores sentences in Arrow files in the cache directory, and memory-maps them."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pyarrow as pa
from datasets import Dataset

from mccws.corpora.formats.sentence import Sentence
from mccws.corpora.schema import SCHEMA, as_dataset, batch_sentences
from mccws.errors import MccwsError
from mccws.system.atomic_write import open_atomic_path
from mccws.system.cache_directory import get_cache_directory, list_cached_files


def read_cached(key: object, parse: Callable[[], tuple[Iterator[Sentence], pa.Schema]]) -> Dataset:
    """Like `read_cached_batches`, for a `parse` function that returns sentences and their schema."""
    return read_cached_batches(key, lambda: batch_sentences(*parse()))


def read_cached_batches(key: object, build: Callable[[], Iterator[pa.RecordBatch]]) -> Dataset:
    """Return the dataset cached under `key`, calling `build` on a cache miss.

    `repr(key)` must determine what `build` yields, including the version of any code that affects it.
    """
    relative_path = Path("corpora", f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.arrow")
    for path in list_cached_files(relative_path):
        with suppress(OSError, pa.ArrowException):
            return _open_arrow_file(path)
    if not (directory := get_cache_directory()):
        raise MccwsError("no writable cache directory for corpora; set MCCWS_CACHE to one")
    path = directory / relative_path
    batches = build()
    first_batch = next(batches, None) or pa.RecordBatch.from_pylist([], SCHEMA)
    with open_atomic_path(path) as temporary_path, pa.ipc.new_file(temporary_path, first_batch.schema) as writer:
        for batch in chain([first_batch], batches):
            writer.write_batch(batch)
    return _open_arrow_file(path)


def _open_arrow_file(path: Path) -> Dataset:
    """Memory-map `path`. Arrow's file format ends in a footer, so a truncated file fails to open."""
    return as_dataset(pa.ipc.open_file(pa.memory_map(str(path))).read_all(), path.stem)
