"""The Arrow schemas of a corpus's `Dataset`, which has one sentence per row, and accessors for its columns."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset
from datasets.fingerprint import Hasher

from mccws.corpora.formats.sentence import Sentence

SCHEMA = pa.schema({"line": pa.int64(), "words": pa.list_(pa.string())})
TAGGED_SCHEMA = pa.schema([*SCHEMA, ("labels", pa.list_(pa.string())), ("joined", pa.list_(pa.int64()))])
PARTIAL_SCHEMA = pa.schema([*SCHEMA, ("free", pa.list_(pa.bool_()))])
REPAIRS_FIELD = pa.field("repairs", pa.list_(pa.string()))  # Only in the cache; a `Dataset` omits it.
_SENTENCES_PER_BATCH = 10_000


def batch_sentences(sentences: Iterable[Sentence], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Yield record batches of the `Sentence` fields that `schema` names."""
    for batch in batched(sentences, _SENTENCES_PER_BATCH):
        yield pa.record_batch([[getattr(sentence, name) for sentence in batch] for name in schema.names], schema=schema)


def is_tagged(dataset: Dataset) -> bool:
    """Return whether the words have entity or POS labels."""
    return "labels" in dataset.column_names


def is_partial(dataset: Dataset) -> bool:
    """Return whether the dataset is partially labeled."""
    return "free" in dataset.column_names


def concatenate_corpora(datasets: Sequence[Dataset]) -> Dataset:
    """Concatenate without copying. If any dataset is partially labeled, the others get an all-false `free` column."""
    if len(datasets) == 1:
        return datasets[0]
    tables = [dataset.data.table for dataset in datasets]
    any_partial = any(map(is_partial, datasets))
    for index, table in enumerate(tables):
        if any_partial and "free" not in table.column_names:
            words = table["words"].chunks
            is_unlabeled = [
                pa.ListArray.from_arrays(chunk.offsets, np.zeros(len(chunk.values), bool)) for chunk in words
            ]
            tables[index] = table.append_column("free", pa.chunked_array(is_unlabeled))
    return as_dataset(pa.concat_tables(tables), "+".join(dataset._fingerprint for dataset in datasets))


def as_dataset(table: pa.Table, content_id: str) -> Dataset:
    """Wrap `table`. Passing a fingerprint keeps `datasets` from reading the entire table to compute one."""
    return Dataset(table, fingerprint=Hasher.hash(content_id))


def get_texts(dataset: Dataset) -> pa.ChunkedArray:
    """Return the unsegmented text of each sentence."""
    return pc.binary_join(dataset.data.column("words"), "")


def count_characters(dataset: Dataset) -> int:
    """Return the total length of all words."""
    return sum(pc.sum(pc.utf8_length(chunk.flatten())).as_py() or 0 for chunk in dataset.data.column("words").chunks)


def get_labels(dataset: Dataset) -> list[list[str]] | None:
    """Return the labels of each sentence's words, or None for a segmentation corpus."""
    return dataset.data.column("labels").to_pylist() if is_tagged(dataset) else None


def get_sentences(dataset: Dataset) -> list[list[str]]:
    """Return the words of each sentence."""
    return dataset.data.column("words").to_pylist()


def collect_vocabulary(*datasets: Dataset | None) -> set[str]:
    """Return the distinct words, excluding substrings next to an unlabeled boundary."""
    vocabulary: set[str] = set()
    for batch in (batch for dataset in datasets if dataset for batch in dataset.data.table.to_batches()):
        words = batch["words"].flatten()
        if "free" in batch.column_names:
            is_unlabeled = batch["free"].flatten().to_numpy(zero_copy_only=False)
            words = words.filter(~(is_unlabeled | np.roll(is_unlabeled, 1)))
        vocabulary.update(pc.unique(words).to_pylist())
    return vocabulary
