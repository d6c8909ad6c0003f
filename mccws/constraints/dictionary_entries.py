"""Reads user dictionaries: our own format, those of jieba, HanLP and THUOCL, and spreadsheets."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from mccws.constraints.dictionary_tables import (
    NUMBER,
    TAG,
    NumberedLine,
    Table,
    read_table,
    reject_unsupported_delimiter,
    unquote_field,
)
from mccws.errors import MccwsError
from mccws.system.text_files import read_lines
from mccws.text.normalization import HAN

DictionarySource = str | os.PathLike[str] | Iterable[str]
DictionaryFormat = Literal["plain", "jieba"]

MAX_ENTRY_LENGTH = 1000
DEFAULT_HINT_WEIGHT = 4.0
DELETION_WEIGHT = -1000.0  # The weight of an entry that deletes the earlier contextual entries for its word.
_MAX_BARE_WEIGHT = 100  # A larger integer after a tab is a count.
_MAX_FREQUENCY = 1 << 53

_WEIGHT = r"[-+]?(?:\d{1,9}\.?\d*|\.\d+)"
_HINT = re.compile(rf"hint|hint\s*[=:\s]\s*({_WEIGHT})", re.IGNORECASE)
_BARE_WEIGHT = re.compile(_WEIGHT)
_NUMBER = re.compile(NUMBER)
_FREQUENCY_OR_TAG = re.compile(rf"(?:{NUMBER}|{TAG})(?:\s+(?:{NUMBER}|{TAG}))*+", re.ASCII)
_TAG = re.compile(TAG)
_BAR = re.compile("[|｜]")
_JIEBA_TAG = r"(?:eng|nrfg|nrt|[a-hj-z]|[abdmnrtvz]g|a[dn]|df|mq|n[rstxz]|r[rz]|u[dgjlvz]|v[dinq]|i)"
_JIEBA_LINE = re.compile(
    rf"""(?P<word>\S++(?:\s++\S++)*?)
    # HanLP has pairs of a tag and a frequency. After a Latin word, only a known tag counts: `machine learning 5`.
    (?: (?: (?<![A-Za-z]) | (?=\s+{_JIEBA_TAG}\s) )
        \s+(?P<hanlp_tag>[a-z][A-Za-z0-9]*)\s+\d+ (?:\s+[a-z][A-Za-z0-9]*\s+\d+)*
      | \s+(?P<frequency>{NUMBER}) (?:\s+(?P<tag>[^\W\d]\w*))?
      | \s+(?P<bare_tag>[a-z]+)  # Capitals are a tag only after a frequency: `华为 P` is a name.
    )?""",
    re.VERBOSE,
)
_CSV_ROW = re.compile(rf"([^\s,;]*[{HAN}])(?:[,;，；]\s*(?:[0-9.]+|[a-z]{{1,4}}))+[,;]*")
# One word, then a frequency or a tag or both, unless it is a Latin name and a numeral like `iPhone 15`; or any phrase
# that ends as the lines of jieba or HanLP do.
_LOOKS_LIKE_JIEBA = re.compile(
    rf"^\S+\s+{NUMBER}\s+[a-z]+$ | ^(?=\S*[{HAN}])\S+\s+(?:{NUMBER}|{_JIEBA_TAG})$ | ^\S*\W\s+\d+$"
    rf"| [{HAN}]\s+(?:{NUMBER}|{_JIEBA_TAG})$ | \s{NUMBER}\s+(?i:{_JIEBA_TAG})$"
    rf"| \s{_JIEBA_TAG}\s+\d+$ | [{HAN}]\s+[a-z]+\s+\d+$ | [{HAN}]\s+\d+\s+[{HAN}]+$",
    re.VERBOSE,
)


class Entry(NamedTuple):
    """A dictionary entry: a forced word, a weighted hint, a forced cut or a contextual word."""

    word: str
    weight: float = math.inf  # Finite for a hint: what it adds to the model's log odds for the word.
    pieces: tuple[str, ...] = ()  # The words of a forced cut.
    is_contextual: bool = False  # One word only where it fits the sentence, like an entry of jieba's.
    tag: str = ""  # The part of speech that the dictionary gives.
    frequency: int = 0  # The frequency that a dictionary in jieba's format gives. It does not affect matching.
    ignore_case: bool = False


def read_entries(
    source: DictionarySource, format: DictionaryFormat | None, encoding: str, *, has_options: bool = False
) -> Iterator[Entry]:
    """Parse `source`, which is the path of a file in `encoding` or an iterable of lines. `format` None is detected.

    `has_options` is whether the user can set `format` and `encoding`, so that an error may recommend them.
    """
    if format not in (None, "plain", "jieba"):
        raise MccwsError(f"unknown dictionary format {format!r}; choose plain or jieba")
    if isinstance(source, str | os.PathLike):
        encoding_option = "--dict-encoding (encoding=)" if has_options else None
        location, numbered_lines = f"{source}:", read_lines(Path(source), encoding, encoding_option)
    else:
        location, numbered_lines = "dictionary entry ", enumerate(source, 1)
    lines = _collect_lines(numbered_lines, location)
    try:
        table = None if format == "plain" or _has_entry_options(lines) else read_table(lines, location)
    except MccwsError:
        if format != "jieba":
            raise
        table = None  # jieba loads any line, so one that is not valid CSV is a word.
    if format is None and not table:
        reject_unsupported_delimiter([line for line in lines if "\t" not in line[1]], location)
    rows, may_have_weights, has_frequencies = table or _split_at_tabs(lines, format)
    has_counts = not may_have_weights or (format is None and _has_counts(rows))
    for line_number, word, fields in rows:
        try:
            check_word(word)
            if format == "jieba":
                yield _parse_jieba_row(word, fields)
            elif has_frequencies:
                yield Entry(word, is_contextual=True, tag=_find_tag(fields))
            elif fields:
                yield _parse_row(word, fields, has_counts)
            else:
                yield Entry(word) if format == "plain" or table else _parse_bare_line(word, has_options)
        except MccwsError as error:
            raise MccwsError(f"{location}{line_number}: {error}") from None


def check_word(word: str) -> None:
    """Raise MccwsError if `word` contains a line break or exceeds MAX_ENTRY_LENGTH."""
    if len(word) > MAX_ENTRY_LENGTH or "\n" in word or "\r" in word:
        raise MccwsError(f"an entry is one line of at most {MAX_ENTRY_LENGTH} characters")


def make_jieba_entry(word: str, frequency: float | None, tag: str = "") -> Entry:
    """Make a contextual entry or, if `frequency` is not positive, an entry that deletes the word."""
    if frequency is None:
        return Entry(word, math.inf, (), True, tag)
    if frequency <= 0:
        return Entry(word, DELETION_WEIGHT)
    return Entry(word, math.inf, (), True, tag, math.ceil(min(_MAX_FREQUENCY, frequency)))


def _collect_lines(numbered_lines: Iterable[NumberedLine], location: str) -> list[NumberedLine]:
    lines = []
    for line_number, line in numbered_lines:
        if not isinstance(line, str):
            raise TypeError(f"{location}{line_number}: expected a str, not {type(line).__name__}")
        if (line := line.strip("\ufeff\u200b")).strip():
            lines.append((line_number, line))
    return lines


def _has_entry_options(lines: Sequence[NumberedLine]) -> bool:
    """Whether the first two fields of a line are a word and an option that only our own format has."""
    for _, line in lines:
        if "\t" in line:
            word, _, option = line.strip().partition("\t")
            if option.lower() == "context" or option.lower().startswith("hint") or _split_pieces(word, option)[1:]:
                return True
    return False


def _split_at_tabs(lines: Sequence[NumberedLine], format: DictionaryFormat | None) -> Table:
    rows: list[tuple[int, str, list[str]]] = []
    for line_number, line in lines:
        word, *fields = filter(None, map(str.strip, line.split("\t"))) if "\t" in line else (line.strip(),)
        rows.append((line_number, unquote_field(word) if fields and format != "plain" else word, fields))
    return Table(rows, True)


def _has_counts(rows: Sequence[tuple[int, str, list[str]]]) -> bool:
    """Whether the integers after the words include one that makes no sense as a weight."""
    integers = (float(fields[0]) for _, _, fields in rows if fields and fields[0].isdecimal())
    return any(not 0 < integer <= _MAX_BARE_WEIGHT for integer in integers)


def _parse_jieba_row(word: str, fields: list[str]) -> Entry:
    frequency, tag = None, ""
    if fields:
        frequency, tag = fields[0] if _NUMBER.fullmatch(fields[0]) else None, _find_tag(fields)
    elif not word.isalnum():
        if match := _CSV_ROW.fullmatch(word):
            word = match[1] if re.search(r"\d", word[match.end(1) :]) else word
        elif (unquoted := unquote_field(word)) != word:
            word = unquoted
        else:
            word, hanlp_tag, frequency, tag, bare_tag = _JIEBA_LINE.fullmatch(word).groups("")  # type: ignore[union-attr]
            tag = tag or bare_tag or hanlp_tag
    return make_jieba_entry(word, float(frequency.replace(",", "")) if frequency else None, tag)


def _find_tag(fields: list[str]) -> str:
    """Return the part of speech among `fields`: the first item that is not a number, if it is a Latin tag."""
    for item in " ".join(fields).split():
        if not _NUMBER.fullmatch(item):
            return item if _TAG.fullmatch(item) else ""
    return ""


def _parse_bare_line(line: str, has_options: bool) -> Entry:
    if line.isalnum():
        return Entry(line)
    if (unquoted := unquote_field(line)) != line:
        return Entry(unquoted)
    if match := _CSV_ROW.fullmatch(line):
        return Entry(match[1], is_contextual=True)
    if len(line.split()) > 1 and _LOOKS_LIKE_JIEBA.search(line):
        as_jieba = 'use --jieba-dict (format="jieba")' if has_options else "put a tab and `context` after the word"
        as_word = ', or use --plain-dict (format="plain")' if has_options else ""
        raise MccwsError(
            f"{line!r} is ambiguous. If it is a word with its frequency or part of speech, {as_jieba}; "
            f"if the whole line is one word, spaces and all, put it in double quotes{as_word}"
        )
    return Entry(line)


def _parse_row(word: str, fields: list[str], has_counts: bool) -> Entry:
    """The first of `fields` is an option of our own format, another tool's frequency or tag, or a note."""
    option = fields[0]
    if len(fields) == 1 and _BARE_WEIGHT.fullmatch(option) and not (has_counts and option.isdecimal()):
        return Entry(word, float(option))
    if hint := _HINT.fullmatch(option):
        return Entry(word, float(hint[1] or DEFAULT_HINT_WEIGHT))
    if pieces := _split_pieces(word, " ".join(fields)) or _split_pieces(word, option):
        return Entry(word, pieces=pieces if len(pieces) > 1 else ())
    if option.lower().startswith("hint") or (_BAR.search(option) and option[0] == word[0]):
        raise MccwsError(
            f"after the word, expected `context`, `hint`, a weight, or {word!r} with | at each cut, not {option!r}"
        )
    if not _FREQUENCY_OR_TAG.fullmatch(option):
        return Entry(word)
    return Entry(word, is_contextual=True, tag=_find_tag(fields[option.lower() == "context" :]))


def _split_pieces(word: str, option: str) -> tuple[str, ...]:
    """Return the pieces that `option` cuts `word` into, or () if they do not spell `word`."""
    if option.lstrip("|｜ ")[:1] != word[:1]:
        return ()
    pieces = tuple(filter(None, map(str.strip, _BAR.split(option) if _BAR.search(option) else option.split())))
    return pieces if re.fullmatch(r"\s*".join(map(re.escape, pieces)), word) else ()
