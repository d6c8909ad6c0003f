"""The `spans` corpus format: JSON records of a text and its entities.

`mccws tag`, doccano, Label Studio, Prodigy, spaCy and CLUENER each have their own keys for them.
"""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, chain, groupby
from typing import Any, NamedTuple

from mccws.corpora.formats.json_records import SURROGATE, read_json, read_json_lines
from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, ParseError, Sentence, Sentences
from mccws.corpora.formats.tag_columns import OUTSIDE_TAG, REPAIR_HINT

_TEXT_KEYS = ("text", "data", "content", "sentence")
_SPAN_LIST_KEYS = ("entities", "ents", "spans", "label", "labels", "ner", "annotations")
_START_KEYS, _END_KEYS = ("start", "start_offset", "start_idx"), ("end", "end_offset", "end_idx")
_LABEL_KEYS, _SURFACE_KEYS = ("label", "labels", "type"), ("text", "entity")
_DOCUMENT_START = re.compile(r"\s*(\[.*[,\[{]|[\[{])\s*$")  # The first of a JSON value's several lines.


class _Span(NamedTuple):
    start: int
    end: int
    label: str


class _InvalidRecordError(Exception):
    pass


def read_spans(lines: Lines, file_format: FileFormat, on_repair: OnInvalidRow | None) -> Sentences:
    """Yield a sentence for each line of each record's text. With `on_repair`, overlaps are resolved and reported."""
    for line_number, prefix, record in _read_records(lines):
        try:
            if not (parsed := _parse_record(record)):
                continue
            text, spans = parsed
            owners: list[_Span | None] = [None] * len(text)
            for span in sorted({*spans}, key=lambda span: (span.start - span.end, span)):
                if not (other := next(filter(None, owners[span.start : span.end]), None)):
                    owners[span.start : span.end] = [span] * (span.end - span.start)
                elif on_repair:
                    on_repair(line_number, "spans that overlap a longer one are dropped")
                else:
                    raise _InvalidRecordError(f"the spans {_show([*other])} and {_show([*span])} overlap{REPAIR_HINT}")
        except _InvalidRecordError as error:
            raise ParseError(line_number, f"{prefix}{error}") from None
        yield from _split_sentences(line_number, text, owners)


def format_spans(sentence: Sentence, sentence_id: int, file_format: FileFormat) -> str:
    """Format a sentence as `mccws tag` does, without confidences."""
    if sentence.labels is None:
        raise ParseError(sentence.line, "this sentence has no entity types or parts of speech to write as spans")
    offsets = [*accumulate(map(len, sentence.words), initial=0)]
    spans = [
        {"start": start, "end": end, "label": label, "text": word}
        for start, end, label, word in zip(offsets, offsets[1:], sentence.labels, sentence.words, strict=False)
        if label not in ("", OUTSIDE_TAG)
    ]
    return json.dumps({"text": "".join(sentence.words), "spans": spans}, ensure_ascii=False) + "\n"


def _read_records(lines: Lines) -> Iterator[tuple[int, str, Any]]:
    """Yield the line number, a prefix that locates the record within an array, and the record."""
    head = []
    for line in lines:
        head.append(line)
        if line[1].strip():
            break
    if head and _DOCUMENT_START.match(head[-1][1]):
        values: Any = [(head[-1][0], [*read_json(chain(head, lines))])]
    else:
        values = read_json_lines(chain(head, lines))
    for line_number, value in values:
        if isinstance(value, list) and not (value and isinstance(value[0], str)):
            yield from ((line_number, f"record {index}: ", record) for index, record in enumerate(value, 1))
        else:
            yield line_number, "", value


def _parse_record(record: Any) -> tuple[str, list[_Span]] | None:
    """Return None for a record that the annotator skipped or rejected."""
    if isinstance(record, list) and len(record) == 2 and isinstance(record[1], dict):  # spaCy's training tuple.
        record = record[1] | {"text": record[0]}
    if not isinstance(record, dict):
        raise _InvalidRecordError(f"expected an object with a text and its spans, not {_show(record)}")
    record = _lowercase_keys(record)
    if record.get("answer") in ("reject", "ignore"):
        return None
    fields = _lowercase_keys(record["data"]) if isinstance(record.get("data"), dict) else record
    text = next((fields[key] for key in _TEXT_KEYS if isinstance(fields.get(key), str)), None)
    if text is None:
        raise _InvalidRecordError(f"expected a string under the key `text`; the keys are {_show([*fields])}")
    if fields is not record and "annotations" in record:
        spans = _parse_label_studio_task(text, record["annotations"])
        return None if spans is None else (text, spans)
    # Prodigy and Label Studio omit the key if an annotator found no entity.
    if not record.keys() & {*_SPAN_LIST_KEYS, "answer", "annotation_id"}:
        raise _InvalidRecordError(f"expected the entities under the key `spans`; the keys are {_show([*record])}")
    values = [value for key in _SPAN_LIST_KEYS if (value := record.get(key))]
    value = next((value for value in values if not isinstance(value, str)), values[0] if values else [])
    return text, _parse_spans(text, value)


def _parse_label_studio_task(text: str, annotations: Any) -> list[_Span] | None:
    try:
        completed = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
        results = [item["result"] for item in [item for item in completed if item.get("ground_truth")] or completed]
        values = [[item["value"] for item in result if item.get("type", "labels") == "labels"] for result in results]
    except (AttributeError, KeyError, TypeError):
        raise _InvalidRecordError(f"expected Label Studio's annotations, not {_show(annotations)}") from None
    span_sets = {frozenset(_parse_spans(text, value)) for value in values}
    if len(span_sets) > 1:
        raise _InvalidRecordError("the task's annotations differ; delete all but one, or mark one as ground truth")
    return [*span_sets.pop()] if span_sets else None


def _parse_spans(text: str, value: Any) -> list[_Span]:
    if SURROGATE.search(text):
        raise _InvalidRecordError("the text contains a lone surrogate, which is not a valid character")
    if isinstance(value, list):
        return [_parse_span(text, item) for item in value]
    if not isinstance(value, dict):
        raise _InvalidRecordError(f"expected a list of spans, not {_show(value)}")
    spans = []
    for key, group in value.items():
        if not isinstance(group, dict):  # One of spaCy's span groups.
            spans += _parse_spans(text, group)
            continue
        for surface, pairs in group.items():  # CLUENER: {label: {surface: [[first, last]]}}
            if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
                raise _InvalidRecordError(f"expected a list of [start, end] for {_show(surface)}, not {_show(pairs)}")
            spans += [_parse_span(text, [*pair, key, surface]) for pair in pairs]
    return spans


def _parse_span(text: str, item: Any) -> _Span:
    """If the span quotes its own text, that determines whether the end is inclusive and the offsets count UTF-16."""
    fields = [*item, None, None, None, None][:4] if isinstance(item, list) else [None] * 4
    if isinstance(item, dict):
        keyed, key_groups = _lowercase_keys(item), (_START_KEYS, _END_KEYS, _LABEL_KEYS, _SURFACE_KEYS)
        fields = [next((keyed[key] for key in keys if key in keyed), None) for keys in key_groups]
    start, end = map(_parse_offset, fields[:2])
    label, surface = fields[2][0] if isinstance(fields[2], list) and len(fields[2]) == 1 else fields[2], fields[3]
    if start is None or end is None or type(label) not in (str, int) or not (label := "_".join(str(label).split())):
        raise _InvalidRecordError(f"expected a span with a start, an end and one label, not {_show(item)}")
    if label == OUTSIDE_TAG or SURROGATE.search(label):
        raise _InvalidRecordError(f"{_show(label)} is not a valid entity type, in {_show(item)}")
    if isinstance(surface, str):
        candidates, surface = _list_offset_candidates(text, start, end), surface.strip()
        if not (offsets := next((pair for pair in candidates if text[slice(*pair)].strip() == surface), None)):
            raise _InvalidRecordError(
                f"the text from {start} to {end} is {_show(text[start:end])}, not {_show(surface)}"
            )
        start, end = offsets
    if end > len(text) or not text[start:end].strip():
        raise _InvalidRecordError(f"the span {_show(item)} is blank, or outside the text of {len(text)} characters")
    return _Span(end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip()), label)


def _list_offset_candidates(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    yield from ((start, end), (start, end + 1))
    units = text.encode("utf-16-le")
    yield len(units[: 2 * start].decode("utf-16-le", "ignore")), len(units[: 2 * end].decode("utf-16-le", "ignore"))


def _parse_offset(value: Any) -> int | None:
    """Spreadsheets and data frames export an integer as 3, 3.0 or "3"."""
    match = re.fullmatch(r"\s*([0-9]{1,9})(\.0*)?\s*", str(value)) if isinstance(value, int | float | str) else None
    return int(match[1]) if match else None


def _split_sentences(line_number: int, text: str, owners: list[_Span | None]) -> Sentences:
    """As in `columns`, each character outside an entity is a token, and whitespace is removed."""
    words: list[str] = []
    labels: list[str] = []
    for owner, indices in groupby(range(len(text)), owners.__getitem__):
        for token in ["".join(text[owner.start : owner.end].split())] if owner else map(text.__getitem__, indices):
            if token in "\r\n" and words:
                yield Sentence(line_number, words, labels)
                words, labels = [], []
            elif not token.isspace() and token != "\ufeff":
                words.append(token)
                labels.append(owner.label if owner else "")
    if words:
        yield Sentence(line_number, words, labels)


def _lowercase_keys(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in fields.items()}


def _show(value: Any) -> str:
    return SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)[:100])
