"""The output formats of `mccws segment` and `mccws tag`. CoNLL-U and BMES use the writers of `corpora.formats`."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, starmap
from typing import Any, NamedTuple

import numpy as np

from mccws.corpora.formats.conllu import NO_SPACE_AFTER, format_conllu_header, format_conllu_rows
from mccws.corpora.formats.tag_columns import fill_row_templates, make_row_template
from mccws.errors import MccwsError
from mccws.runtime.decoder import Decoding
from mccws.runtime.lattice import OFFSETS
from mccws.runtime.segmenter import Segmenter
from mccws.runtime.tagger import Tagger
from mccws.runtime.words import slice_words, split_spans_by_line
from mccws.text.normalization import encode_utf32, to_code_points
from mccws.text.partial_labels import format_unlabeled_line

_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=np.ndarray.tolist).encode
# JSON allows these in a string, but `str.splitlines` and some other readers end a line at them.
_UNICODE_LINE_ENDS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}
# A longer line is formatted in batches of this many items, since Python objects take hundreds of bytes for each word.
BATCH_SIZE = 10_000
# The output of a longer block is generated while it is written. That of any other is generated in the worker thread.
MAX_BUFFERED_BLOCK_LENGTH = 200_000


@dataclass(frozen=True)
class _LazyWords:
    """The words of a line, as strings that are created for one slice at a time."""

    text: str
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, batch: slice) -> list[str]:
        return [self.text[start:end] for start, end in self.offsets[batch].tolist()]


class _Line(NamedTuple):
    text: str
    words: list[str] | _LazyWords
    offsets: np.ndarray  # [words, 2], within the line
    confidences: np.ndarray  # Empty unless requested.


@dataclass(frozen=True)
class Formatter:
    """Segments blocks of lines and formats them as text, JSON lines, CoNLL-U, BMES or partial labels."""

    segmenter: Segmenter
    criterion: str | None = None
    format: str = "text"
    search: bool = False
    confidence: bool = False
    n_best: int | None = None

    def __post_init__(self) -> None:
        if self.search and (self.confidence or self.format not in ("text", "jsonl")):
            raise MccwsError(
                "--search gives overlapping words: it goes with --format text or jsonl, and no --confidence"
            )
        if self.confidence and self.format not in ("jsonl", "conllu"):
            raise MccwsError("--confidence needs --format jsonl or conllu")
        if self.n_best is not None and self.format != "jsonl":
            raise MccwsError("--n-best needs --format jsonl")
        self.format_block(1, "\n")  # Rejects an unknown criterion even if the input is empty.

    def format_block(self, first_line_number: int, block: str) -> Iterable[str]:
        """Return the output fragments for `block`, whose lines each end in a line feed."""
        if self.format == "text" and not self.search:
            return [self.segmenter.cut_lines(block, self.criterion)]
        fragments: Iterable[str]
        if self.format == "bmes":
            fragments = _format_tag_columns(block, self.segmenter.decode(block, self.criterion))
        elif self.format == "conllu":
            fragments = chain.from_iterable(
                starmap(_format_conllu, enumerate(self._segment_lines(block), first_line_number))
            )
        else:
            format_line = self._format_json if self.format == "jsonl" else self._format_words
            fragments = chain.from_iterable(map(format_line, self._segment_lines(block)))
        return fragments if len(block) > MAX_BUFFERED_BLOCK_LENGTH else ["".join(fragments)]

    def _segment_lines(self, block: str) -> Iterator[_Line]:
        if self.confidence:
            decoding = self.segmenter.decode(block, self.criterion)
            confidences, spans = decoding.confidences().round(4), decoding.spans()[:, :2].copy()
            del decoding
        else:
            confidences, spans = np.empty(0), self.segmenter.spans(block, self.criterion, search=self.search)
        lines = block.split("\n")[:-1]
        words = slice_words(encode_utf32(block), spans) if max(map(len, lines)) <= BATCH_SIZE else None
        offsets, line_offsets = split_spans_by_line(spans, lines)
        return (
            _Line(line, words[rows] if words else _LazyWords(line, offsets[rows]), offsets[rows], confidences[rows])
            for line, rows in zip(lines, map(slice, line_offsets, line_offsets[1:]), strict=True)
        )

    def _format_words(self, line: _Line) -> Iterator[str]:
        join = format_unlabeled_line if self.format == "partial" else " ".join
        for batch in _make_batches(len(line.words)):
            yield " " * (batch.start > 0) + join(line.words[batch])
        yield "\n"

    def _format_json(self, line: _Line) -> Iterator[str]:
        record: dict[str, Any] = {"text": line.text, "words": line.words, "offsets": line.offsets}
        if self.confidence:
            record["confidences"] = line.confidences
        if self.n_best is not None:
            segmentations = self.segmenter.n_best(line.text, self.n_best, self.criterion)
            record["n_best"] = [segmentation._asdict() for segmentation in segmentations]
        fragments = _encode_in_batches(record) if isinstance(line.words, _LazyWords) else [_to_json(record)]
        return chain(map(_escape_line_ends, fragments), "\n")


@dataclass(frozen=True)
class SpanFormatter:
    """Tags blocks of lines and formats their labeled spans as JSON lines or word/label text."""

    tagger: Tagger
    criterion: str | None = None
    format: str = "jsonl"
    threshold: float | None = None

    def __post_init__(self) -> None:
        self.tagger.labels(self.criterion)  # Rejects an unknown criterion even if the input is empty.

    def format_block(self, first_line_number: int, block: str) -> Iterable[str]:
        """Return the output fragments for `block`, whose lines each end in a line feed."""
        lines, threads = block.split("\n")[:-1], self.tagger.get_serial_thread_limit(self.criterion)
        tagged = self.tagger.tag_many(lines, self.criterion, threshold=self.threshold, threads=threads)
        if self.format == "text":
            return [" ".join(f"{span.text}/{span.label}" for span in spans) + "\n" for spans in tagged]
        records = (
            {
                "text": line,
                "spans": [
                    {"start": start, "end": end, "label": label, "text": text, "confidence": round(confidence, 4)}
                    for text, start, end, label, confidence in spans
                ],
            }
            for line, spans in zip(lines, tagged, strict=True)
        )
        return [_escape_line_ends(_to_json(record)) + "\n" for record in records]


def _make_batches(length: int) -> list[slice]:
    return [slice(start, start + BATCH_SIZE) for start in range(0, length, BATCH_SIZE)]


def _escape_line_ends(json_text: str) -> str:
    for character, escape in _UNICODE_LINE_ENDS.items():
        json_text = json_text.replace(character, escape)
    return json_text


def _encode_in_batches(record: dict[str, Any]) -> Iterator[str]:
    """Yield the JSON of a record whose values are strings or sequences."""
    for index, (key, value) in enumerate(record.items()):
        yield f"{', ' if index else '{'}{_to_json(key)}: "
        if isinstance(value, str):
            yield _to_json(value)
            continue
        yield "["
        for batch in _make_batches(len(value)):
            yield ", " * (batch.start > 0) + _to_json(value[batch])[1:-1]
        yield "]"
    yield "}"


def _format_tag_columns(block: str, decoding: Decoding) -> Iterator[str]:
    """Yield a BMES row for each non-whitespace character, and a blank row for each line feed."""
    code_points, offsets, (starts, ends) = to_code_points(block), decoding.lattice[OFFSETS], decoding.lattice_spans.T
    line_ends = offsets[starts].searchsorted(np.flatnonzero(code_points == ord("\n")).astype(offsets.dtype))
    word_lengths = np.insert(ends - starts, line_ends, 0)
    for batch in _make_batches(len(word_lengths)):
        batch_offsets, offsets = np.split(offsets, [word_lengths[batch].sum()])
        yield fill_row_templates(map(make_row_template, word_lengths[batch].tolist()), code_points[batch_offsets])


def _format_conllu(line_number: int, line: _Line) -> Iterator[str]:
    """Yield one sentence whose `sent_id` is `line_number`. CoNLL-U has no empty sentence, so skip a blank line."""
    text = line.text
    if not line.words:
        return
    has_whitespace = text.split(None, 1) != [text]
    yield format_conllu_header(line_number, " ".join(text.split()))
    for batch in _make_batches(len(line.words)):
        words = line.words[batch]
        misc_fields = [NO_SPACE_AFTER] * len(words)
        if has_whitespace:
            words, ends = [" ".join(word.split()) for word in words], line.offsets[batch, 1].tolist()
            misc_fields = ["_" if text[end : end + 1].isspace() else NO_SPACE_AFTER for end in ends]
        if len(line.confidences):
            pairs = zip(line.confidences[batch].tolist(), misc_fields, strict=True)
            misc_fields = [f"Confidence={confidence:.4f}|{misc}".removesuffix("|_") for confidence, misc in pairs]
        yield format_conllu_rows(words, misc_fields, first_id=batch.start + 1)
    yield "\n"
