"""The helpers that jieba exports from its module of this name."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

__all__ = [
    "PY2",
    "check_paddle_install",
    "default_encoding",
    "iteritems",
    "iterkeys",
    "itervalues",
    "resolve_filename",
    "strdecode",
    "string_types",
    "text_type",
    "xrange",
]

PY2 = False
check_paddle_install = {"is_paddle_installed": False}
default_encoding = sys.getfilesystemencoding()
text_type, string_types, xrange = str, (str,), range


def strdecode(sentence: str | bytes) -> str:
    """Return `sentence`, decoded as UTF-8 if it is bytes."""
    return sentence.decode() if isinstance(sentence, (bytes, bytearray)) else sentence


def resolve_filename(f: object) -> str:
    """Return the name of the file object `f`, or else its repr."""
    return getattr(f, "name", repr(f))


def iterkeys[Key](d: Mapping[Key, Any]) -> Iterator[Key]:
    """Iterate over the keys of `d`."""
    return iter(d)


def itervalues[Value](d: Mapping[Any, Value]) -> Iterator[Value]:
    """Iterate over the values of `d`."""
    return iter(d.values())


def iteritems[Key, Value](d: Mapping[Key, Value]) -> Iterator[tuple[Key, Value]]:
    """Iterate over the items of `d`."""
    return iter(d.items())
