"""Reads columns of JSON, CSV and Parquet files.

`datasets` is not used for these: it caches by mtime, treats a file name as a glob, and infers the types of CSV cells.
"""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.parquet as pq

from mccws.corpora.formats.json_records import SURROGATE, read_json, read_json_lines
from mccws.corpora.formats.readers import open_numbered_lines
from mccws.corpora.formats.sentence import Lines, ParseError
from mccws.errors import MccwsError

FILE_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet")
ROWS_PER_BATCH = 10_000
Rows = Iterator[tuple[int, Sequence[Any]]]  # (row number, value of each requested column)
_MAX_TITLE_ROWS = 10


def get_data_suffix(path: Path) -> str:
    """Return the lowercase suffix of `path`, ignoring a final .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_file_rows(path: Path, columns: list[str], encoding: str) -> Rows:
    """Yield the values of `columns`. Rows are numbered by line in JSON lines, and otherwise by position."""
    if (suffix := get_data_suffix(path)) == ".parquet":
        yield from _read_parquet(path, columns)
        return
    with open_numbered_lines(path, encoding) as lines:
        if suffix in (".csv", ".tsv"):
            yield from _read_csv(path, lines, columns, "," if suffix == ".csv" else "\t")
        elif suffix == ".jsonl":
            yield from _select_fields(read_json_lines(lines), columns)
        else:
            records = [*read_json(lines)]
    if suffix == ".json":
        yield from _select_fields(enumerate(records, 1), columns)


def read_batch_rows(batches: Iterable[pa.RecordBatch], columns: list[str], features: datasets.Features) -> Rows:
    """Replace `ClassLabel` ids in the tag column, which is the second, with their names; an unknown id with None."""
    names_by_id = dict(enumerate(get_class_names(features, columns) or ()))
    rows = (row for batch in batches for row in zip(*(batch[column].to_pylist() for column in columns), strict=True))
    if names_by_id:
        rows = ((words, tags and [*map(names_by_id.get, tags)]) for words, tags in rows)
    return enumerate(rows, 1)


def get_class_names(features: datasets.Features, columns: list[str]) -> list[str] | None:
    """Return the `ClassLabel` names of the tag column, if it has any."""
    return getattr(getattr(features[columns[1]], "feature", None), "names", None) if columns[1:] else None


def check_columns(name: object, columns: list[str], available: Sequence[str]) -> None:
    """Raise `MccwsError` if the dataset `name` lacks one of `columns`."""
    if missing := [column for column in columns if column not in available]:
        raise MccwsError(f"the data set {str(name)!r} has no column {missing[0]!r}, only {', '.join(available):.200}")


def _read_parquet(path: Path, columns: list[str]) -> Rows:
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            check_columns(path, columns, parquet.schema_arrow.names)
            features = datasets.Features.from_arrow_schema(parquet.schema_arrow)
            yield from read_batch_rows(parquet.iter_batches(ROWS_PER_BATCH, columns=columns), columns, features)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise MccwsError(f"{path}: cannot be read as Parquet: {error}") from None


def _read_csv(path: Path, lines: Lines, columns: list[str], delimiter: str) -> Rows:
    reader = csv.reader((f"{line}\n" for _, line in lines), delimiter=delimiter, strict=True)
    rows = (row for row in reader if "".join(row).strip())
    try:
        if not (first_row := next(rows, None)):
            return
        candidates = ([name.strip() for name in row] for row in chain([first_row], islice(rows, _MAX_TITLE_ROWS)))
        header = next((names for names in candidates if {*columns} <= {*names}), first_row)
        check_columns(path, columns, header)
        indices = [header.index(column) for column in columns]
        for row_number, row in enumerate(rows, 1):
            if len(row) <= max(indices) or "".join(row[len(header) :]).strip():
                raise ParseError(reader.line_num, f"the header has {len(header)} cells, but this row has {len(row)}")
            yield row_number, [row[index] for index in indices]
    except csv.Error as error:
        raise ParseError(reader.line_num, f"not valid CSV: {error}") from None


def _select_fields(records: Iterable[tuple[int, Any]], columns: list[str]) -> Rows:
    for row_number, record in records:
        if not isinstance(record, dict):
            raise ParseError(row_number, f"expected a JSON object, not {json.dumps(record, ensure_ascii=False)[:60]}")
        if missing := [column for column in columns if column not in record]:
            raise ParseError(row_number, f"this row has no column {missing[0]!r}, only {', '.join(record) or '{}'}")
        values = [record[column] for column in columns]
        if SURROGATE.search(json.dumps(values, ensure_ascii=False)):
            raise ParseError(row_number, "this row contains a lone surrogate, which is not a valid character")
        yield row_number, values
