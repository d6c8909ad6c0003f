"""The result types of `Segmenter` and `Tagger`."""

from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple


class Token(NamedTuple):
    """A word, with `source[start:end] == text`."""

    text: str
    start: int
    end: int
    confidence: float | None = None


def make_tokens(
    words: Iterable[str], starts: Iterable[int], ends: Iterable[int], confidences: Iterable[float | None] = ()
) -> list[Token]:
    """Zip the arguments into tokens, bypassing the slow Python-level `Token.__new__`."""
    rows = zip(words, starts, ends, confidences or repeat(None))  # noqa: B905  A keyword argument is slow too.
    return [*map(tuple.__new__, repeat(Token), rows)]


class Span(NamedTuple):
    """An entity, or a word with its part of speech, with `source[start:end] == text`."""

    text: str
    start: int
    end: int
    label: str
    confidence: float


class Segmentation(NamedTuple):
    """One way to segment a text, with its probability under the model."""

    words: list[str]
    probability: float
