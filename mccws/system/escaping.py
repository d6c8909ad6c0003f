"""Escapes the characters in users' text that a terminal would interpret."""

import json
import re

# C0 except tab and line feed, DEL, C1, and the bidirectional embeddings, overrides and isolates.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Lone surrogates, as a JSON file can contain. U+DC80 to U+DCFF are excluded: they are the bytes of a file name.
_LONE_SURROGATE_ESCAPES = {code: f"\\u{code:x}" for code in (*range(0xD800, 0xDC80), *range(0xDD00, 0xE000))}


def escape_controls(text: str) -> str:
    """Replace each control character with its Python escape sequence."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def decode_surrogate_escapes(text: str) -> str:
    """Decode as UTF-8 the bytes of an argument or file name that an ASCII locale left as surrogate escapes."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def escape_message(message: str) -> str:
    """Make `message` safe for a terminal: decode the file names in it, and escape control characters."""
    return escape_controls(decode_surrogate_escapes(message.translate(_LONE_SURROGATE_ESCAPES)))


def format_json(value: object, indent: int | None = 2) -> str:
    """Serialize a report as JSON in which Chinese is readable and every control character is escaped."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False, indent=indent))
