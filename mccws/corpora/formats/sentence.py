"""The types that all corpus readers and writers share."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple


class Sentence(NamedTuple):
    """A parsed sentence. Field names double as the column names of a corpus's `Dataset`."""

    line: int  # The line number at which the sentence starts.
    words: list[str]
    labels: list[str] | None = None  # One per word; "" for a word outside any entity, or without a POS tag.
    joined: Sequence[int] = ()  # Line numbers at which an entity continued after a sentence break.
    spaced: Sequence[bool] = ()  # Whether a space follows each word, if the format records it.
    free: Sequence[bool] = ()  # With partial labels: whether the boundary after each word is unlabeled.
    repairs: Sequence[str] = ()  # With `repair_rows`: a description of each repair.
    compounds: Sequence[tuple[int, int, str]] = ()  # word_pos: (start index, end index, tag) of each bracketed run.

    def get_text(self) -> str:
        """Join the words, with a space wherever `spaced` records one between them."""
        return "".join(
            [f"{word} " if space else f"{word}" for word, space in zip_longest(self.words, self.spaced[:-1])]
        )


class FileFormat(NamedTuple):
    """The name of a corpus format, with the options of its reader and writer."""

    name: str
    encoding: str = "utf-8"
    separator: str = "/"  # word_pos: the string between a word and its tag.
    pos_column: str | None = None  # conllu: "upos", "xpos", or None to infer it.
    check_format: bool = True  # words: whether to run the plausibility check.
    scheme: str = "bmes"  # columns: the tag scheme to write.


class ParseError(Exception):
    """Invalid input at `line_number`. The caller, which knows the file name, converts it to an `MccwsError`."""

    def __init__(self, line_number: int, message: str) -> None:
        self.line_number, self.message = line_number, message


Lines = Iterator[tuple[int, str]]  # (line number, line without its line ending)
Sentences = Iterator[Sentence]
OnInvalidRow = Callable[[int, str], None]  # Receives the line number and a description.
