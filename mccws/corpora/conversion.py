"""Converts a file between corpus formats, or between tag schemes, for `mccws convert`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, groupby
from pathlib import Path

from mccws.corpora.formats.readers import open_numbered_lines, parse_lines
from mccws.corpora.formats.registry import CORPUS_FORMATS
from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, Sentences
from mccws.corpora.formats.tag_columns import (
    OUTSIDE_TAG,
    convert_tag_scheme,
    format_untagged_rows,
    parse_cell_rows,
    split_rows,
    strip_token_indices,
)
from mccws.errors import MccwsError

_WRITERS = {name: format.write for name, format in CORPUS_FORMATS.items() if format.write}
_FORMAT_NAMES = ("raw", *_WRITERS)  # `raw` is unsegmented text, one sentence per line.


@dataclass(frozen=True)
class Converter:
    """Converts files from the format `source` to `target`. CoNLL-U sentence ids continue across files."""

    source: FileFormat
    target: FileFormat
    keep_labels: bool = True  # If false, entity types and POS tags are omitted.
    _sentence_ids: Iterator[int] = field(default_factory=lambda: count(1))

    def __post_init__(self) -> None:
        for name in (self.source.name, self.target.name):
            if name not in _FORMAT_NAMES:
                raise MccwsError(f"unknown format {name!r}; choose {', '.join(_FORMAT_NAMES)}")
        if self.source.name == "raw" and self.target.name not in ("raw", "columns"):
            raise MccwsError(f"raw text has no words to write as {self.target.name}; run `mccws segment` on it")
        if (separator := self.source.separator).split() != [separator]:
            raise MccwsError(f"--separator must be non-empty and contain no whitespace, not {separator!r}")

    def convert_file(self, path: Path, on_misplaced: OnInvalidRow, on_repair: OnInvalidRow | None) -> Iterator[str]:
        """Yield the output for each sentence or line of `path`.

        CRF++ can predict any tag sequence, so from `columns` to `words` a misplaced tag goes to `on_misplaced` and is
        not an error. With `on_repair`, invalid `columns` rows are repaired and reported.
        """
        with open_numbered_lines(path, self.source.encoding) as lines:
            yield from self._convert_lines(lines, on_misplaced, on_repair)

    def _convert_lines(self, lines: Lines, on_misplaced: OnInvalidRow, on_repair: OnInvalidRow | None) -> Iterator[str]:
        cell_rows = split_rows(lines, allow_untagged=bool(on_repair))  # Lazy, and consumed only for `columns`.
        match self.source.name, self.target.name:
            case "columns", "columns":
                return convert_tag_scheme(cell_rows, self.target.scheme, on_repair, keep_labels=self.keep_labels)
            case "columns", "raw":  # Tags are not parsed, so this also inverts raw to columns.
                tokens = (cells[0] if cells else "" for _, cells in strip_token_indices(cell_rows, on_repair))
                return ("".join(group) + "\n" for is_sentence, group in groupby(tokens, bool) if is_sentence)
            case "columns", "words":
                return self._format_sentences(parse_cell_rows(cell_rows, on_misplaced, on_repair))
            case "raw", "columns":
                return (format_untagged_rows(line) for _, line in lines)
            case source, target if source == target and (self.keep_labels or source == "raw"):
                return (f"{line}\n" for _, line in lines)
        return self._format_sentences(parse_lines(lines, self.source, on_repair))

    def _format_sentences(self, sentences: Sentences) -> Iterator[str]:
        for sentence in sentences:
            labels = sentence.labels if self.keep_labels else None
            if labels and CORPUS_FORMATS[self.source.name].has_entities:  # A token outside any entity is O.
                labels = [label or OUTSIDE_TAG for label in labels]
            if self.target.name == "raw":
                yield sentence.get_text() + "\n"
            elif sentence.words or CORPUS_FORMATS[self.target.name].is_line_based:
                write = _WRITERS[self.target.name]
                yield write(sentence._replace(labels=labels), next(self._sentence_ids), self.target)
