"""Reads the records of JSON lines and of JSON documents."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mccws.corpora.formats.sentence import Lines, ParseError

SURROGATE = re.compile("[\ud800-\udfff]")  # JSON can escape a lone one, which Arrow cannot store.
_NON_SPACE = re.compile(r"\S")


def read_json_lines(lines: Lines) -> Iterator[tuple[int, Any]]:
    """Yield the number and the value of each line that is not blank."""
    for line_number, line in lines:
        if line := line.strip():
            try:
                yield line_number, json.loads(line)
            except (ValueError, RecursionError):
                raise ParseError(line_number, "this line is not one complete JSON value") from None


def read_json(lines: Lines) -> Iterator[Any]:
    """Yield the records of an array, or of consecutive values, as `Dataset.to_json` writes them."""
    text, decoder, offset = "\n".join(line for _, line in lines), json.JSONDecoder(), 0
    while start := _NON_SPACE.search(text, offset):
        try:
            value, offset = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise ParseError(getattr(error, "lineno", 1), f"not valid JSON: {getattr(error, 'msg', error)}") from None
        yield from value if isinstance(value, list) else [value]
