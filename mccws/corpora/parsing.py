"""Parses one file or dataset into Arrow record batches. The corpus cache is keyed by the code reachable from here."""

from collections.abc import Iterator
from itertools import batched, chain, starmap
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from mccws.corpora import paper_protocol
from mccws.corpora.formats.datasets.files import get_data_suffix, read_file_rows
from mccws.corpora.formats.datasets.loading import read_dataset_rows
from mccws.corpora.formats.datasets.rows import parse_rows
from mccws.corpora.formats.readers import open_numbered_lines, parse_lines
from mccws.corpora.formats.registry import CORPUS_FORMATS
from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, ParseError, Sentence, Sentences
from mccws.corpora.formats.words import check_words_format
from mccws.corpora.schema import PARTIAL_SCHEMA, REPAIRS_FIELD, SCHEMA, TAGGED_SCHEMA, batch_sentences
from mccws.errors import MccwsError

_LINES_PER_BATCH = 10_000


class ParseOptions(NamedTuple):
    """The options that affect how a source is parsed, and so are part of its cache key."""

    file_format: FileFormat
    columns: list[str]  # Of a dataset: words, then any tags. Empty for a text file.
    protocol: str
    pos: bool
    repair_rows: bool


def parse_source(name: str, source: Path | Dataset, options: ParseOptions) -> Iterator[pa.RecordBatch]:
    """Yield the non-empty sentences of `source` in at least one batch. `name` identifies it in error messages."""
    format = options.file_format.name
    is_plain_words = format == "words" and options.protocol == "raw" and not options.columns
    batches = _parse_words(source, options.file_format) if is_plain_words else _parse_sentences(name, source, options)
    if (first := next(batches, None)) is None:
        reason = "no line labels a gap with |, + or [ ]" if format == "partial" else "the file contains no words"
        raise MccwsError(f"{name}: {reason}")
    yield from chain([first], batches)


def _parse_words(path: Path, file_format: FileFormat) -> Iterator[pa.RecordBatch]:
    with open_numbered_lines(path, file_format.encoding) as lines:
        yield from read_word_batches(check_words_format(lines) if file_format.check_format else lines)


def read_word_batches(lines: Lines) -> Iterator[pa.RecordBatch]:
    """Vectorized `read_words` that omits blank lines. Arrow and `str.split` define whitespace identically."""
    for batch in batched(lines, _LINES_PER_BATCH):
        line_numbers, texts = zip(*batch, strict=True)
        trimmed = pc.utf8_trim_whitespace(pa.array(texts, pa.string()))
        if (has_words := pc.not_equal(trimmed, "")).true_count:
            words = pc.utf8_split_whitespace(trimmed.filter(has_words))
            yield pa.record_batch([pa.array(line_numbers).filter(has_words), words], schema=SCHEMA)


def _parse_sentences(name: str, source: Path | Dataset, options: ParseOptions) -> Iterator[pa.RecordBatch]:
    format, repairs = options.file_format.name, list[str]()
    on_repair = (lambda _, description: repairs.append(description)) if options.repair_rows else None
    sentences: Sentences = (
        sentence for sentence in _read_sentences(name, source, options, on_repair) if sentence.words
    )
    if not (first := next(sentences, None)):
        return
    sentences = chain([first], sentences)
    is_tagged = first.labels is not None and (options.pos or CORPUS_FORMATS[format].has_entities)
    schema = TAGGED_SCHEMA if is_tagged else PARTIAL_SCHEMA if format == "partial" else SCHEMA
    if options.protocol == "paper":
        if schema != SCHEMA:
            raise MccwsError(f"{name}: --protocol paper requires a fully labeled segmentation corpus")
        sentences = starmap(
            Sentence, paper_protocol.preprocess_sentences((sentence.line, sentence.words) for sentence in sentences)
        )
    if is_tagged and options.pos:
        sentences = (_check_tags(name, sentence) for sentence in sentences)
    if options.repair_rows:
        schema = schema.append(REPAIRS_FIELD)
        sentences = _attach_repairs(repairs, sentences)
    yield from batch_sentences(sentences, schema)


def _read_sentences(
    name: str, source: Path | Dataset, options: ParseOptions, on_repair: OnInvalidRow | None
) -> Sentences:
    file_format, columns = options.file_format, options.columns
    if not columns:
        with open_numbered_lines(source, file_format.encoding) as lines:
            yield from parse_lines(lines, file_format, on_repair)
        return
    is_file = isinstance(source, Path)
    rows = read_file_rows(source, columns, file_format.encoding) if is_file else read_dataset_rows(source, columns)
    try:
        yield from parse_rows(rows, columns, file_format, on_repair)
    except ParseError as error:
        unit = "" if is_file and get_data_suffix(source) == ".jsonl" else " row "
        raise MccwsError(f"{name}:{unit}{error.line_number}: {error.message}") from None


def _attach_repairs(pending: list[str], sentences: Sentences) -> Sentences:
    """Readers look ahead, so a sentence may carry the repairs of later ones. Only the totals are used."""
    for sentence in sentences:
        yield sentence._replace(repairs=pending.copy())
        pending.clear()


def _check_tags(name: str, sentence: Sentence) -> Sentence:
    if sentence.labels and "" in sentence.labels:
        raise MccwsError(
            f"{name}:{sentence.line}: the word {sentence.words[sentence.labels.index('')]!r} has no part of speech. "
            "For CoNLL-U, `pos_column: xpos` in the manifest reads the fifth column"
        )
    return sentence
