"""The `conllu` corpus format (CoNLL-U): surface tokens, the spaces between them, and one column of POS tags."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, count, repeat
from typing import NamedTuple

from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, ParseError, Sentence, Sentences

NO_SPACE_AFTER = "SpaceAfter=No"
_ID_FIELD, _FORM_FIELD, _MISC_FIELD, _FIELD_COUNT = 0, 1, 9, 10
_POS_FIELDS = {"upos": 3, "xpos": 4}
_MIDDLE_FIELDS = "\t_\t{}\t_\t_\t_\t_\t"  # From LEMMA to DEPS, with a slot for UPOS and XPOS.
_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_UNIVERSAL_TAG = re.compile("ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X")


class _Row(NamedTuple):
    line_number: int
    fields: list[str]
    is_surface: bool  # False for the parts of a multiword token.


def read_conllu(lines: Lines, file_format: FileFormat, on_repair: OnInvalidRow | None) -> Sentences:
    """Yield the surface tokens of each sentence. A multiword token has its parts' tags, joined by +.

    Without `file_format.pos_column`, tags come from UPOS, or from XPOS in a sentence that has no UPOS.
    """
    for rows in _group_rows(lines):
        has_upos = any(row.fields[_POS_FIELDS["upos"]].strip() != "_" for row in rows)
        pos_field = _POS_FIELDS[file_format.pos_column or ("upos" if has_upos else "xpos")]
        words: list[str] = []
        tags: list[str] = []
        spaced: list[bool] = []
        for _, fields, is_surface in rows:
            tag = "" if "-" in fields[_ID_FIELD] or fields[pos_field].strip() == "_" else fields[pos_field].strip()
            if is_surface and (subwords := fields[_FORM_FIELD].split()):
                words += subwords
                tags += [tag] * len(subwords)
                spaced += [True] * (len(subwords) - 1) + [
                    NO_SPACE_AFTER not in map(str.strip, fields[_MISC_FIELD].split("|"))
                ]
            elif tag and tags:
                tags[-1] = f"{tags[-1]}+{tag}" if tags[-1] else tag
        if words:
            yield Sentence(rows[0].line_number, words, tags, spaced=spaced)


def format_conllu(sentence: Sentence, sentence_id: int, file_format: FileFormat) -> str:
    """Format a sentence. Without `file_format.pos_column`, universal tags go in UPOS and any other tag set in XPOS."""
    tags, pos_column = sentence.labels or [""] * len(sentence.words), file_format.pos_column
    is_universal = all(_UNIVERSAL_TAG.fullmatch(part) for tag in tags if tag for part in tag.split("+"))
    template = "{}\t_" if pos_column == "upos" or (is_universal and not pos_column) else "_\t{}"
    pos_fields = (template.format(tag or "_") for tag in tags)
    misc_fields = chain(("_" if space else NO_SPACE_AFTER for space in sentence.spaced[:-1]), repeat(NO_SPACE_AFTER))
    rows = format_conllu_rows(sentence.words, misc_fields, pos_fields)
    return f"{format_conllu_header(sentence_id, sentence.get_text())}{rows}\n"


def format_conllu_header(sentence_id: int, text: str) -> str:
    """Format the comment lines that precede a sentence's rows."""
    return f"# sent_id = {sentence_id}\n# text = {text}\n"


def format_conllu_rows(
    words: Iterable[str], misc_fields: Iterable[str], pos_fields: Iterable[str] | None = None, first_id: int = 1
) -> str:
    """Format one row per word, with IDs from `first_id`. Each of `pos_fields` is UPOS and XPOS, joined by a tab."""
    middles = map(_MIDDLE_FIELDS.format, pos_fields) if pos_fields else repeat(_MIDDLE_FIELDS.format("_\t_"))
    rows = zip(count(first_id), words, middles, misc_fields)
    return "".join([f"{word_id}\t{word}{middle}{misc}\n" for word_id, word, middle, misc in rows])


def _group_rows(lines: Lines) -> Iterator[list[_Row]]:
    """Group rows by sentence, omitting empty nodes. IDs delimit sentences, so blank lines have no effect."""
    rows: list[_Row] = []
    last_id = range_end = 0
    for line_number, line in lines:
        if not (stripped := line.strip()) or stripped.startswith("#"):
            continue
        fields = stripped.split("\t") if "\t" in stripped else stripped.split()
        identifier = _ID.fullmatch(fields[_ID_FIELD].strip())
        if not identifier or len(fields) < _FIELD_COUNT or not fields[_FORM_FIELD]:
            message = f"expected a CoNLL-U row of 10 columns that starts with an ID, not {line[:60]!r}"
            raise ParseError(line_number, message)
        index, id_separator, end = int(identifier[1]), identifier[2], int(identifier[3] or 0)
        if id_separator == ".":
            continue
        if index == 1 and last_id:
            yield rows
            rows, last_id, range_end = [], 0, 0
        if index != last_id + 1:
            raise ParseError(line_number, f"expected word {last_id + 1} of the sentence, not word {index}")
        if id_separator and end <= index:
            raise ParseError(
                line_number, f"a multiword token spans two words or more, and {fields[_ID_FIELD]} does not"
            )
        rows.append(_Row(line_number, fields, index > range_end))
        last_id, range_end = (last_id, end) if id_separator else (index, range_end)
    yield rows
