"""The markup of partial labels: `|` is a word boundary, `+` is no boundary, and `[...]` is one word.

Every other position is unlabeled, with or without a space. A backslash escapes a markup character.
"""

import re
from collections.abc import Iterable

from mccws.errors import MccwsError
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN

_MARKUP = re.compile(r"[][|+\\]")
_TOKEN = re.compile(r"\\[][|+\\]|\S")


def format_unlabeled_line(words: Iterable[str]) -> str:
    """Join `words` with spaces and escape any markup, so that no boundary is labeled."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(words))


def parse_partial_line(line: str) -> tuple[str, list[int]]:
    """Return the text and the boundary label after each character. The text is empty if `line` has no labels."""
    characters: list[str] = []
    boundaries, in_brackets, has_labels = [BOUNDARY], False, False
    for token in _TOKEN.findall(line):
        if token not in ("[", "]", "|", "+"):
            if boundaries[-1] == UNKNOWN and in_brackets:
                boundaries[-1] = NO_BOUNDARY
            characters.append(token[-1])
            boundaries.append(UNKNOWN)
            continue
        if token in "[]" and in_brackets != (token == "]"):
            raise MccwsError(f"this {token} has no partner. For the character itself, write \\{token}")
        if in_brackets and (token == "|" or (token == "]" and boundaries[-1] == BOUNDARY)):
            raise MccwsError("[ ] holds one word, with no | in it. For the characters themselves, write \\[ and \\]")
        if boundaries[-1] == NO_BOUNDARY or (token == "+" and boundaries[-1] == BOUNDARY):
            raise MccwsError("a + stands alone between two characters. For the character itself, write \\+")
        boundaries[-1] = NO_BOUNDARY if token == "+" else BOUNDARY
        in_brackets, has_labels = in_brackets != (token in "[]"), True
    if in_brackets or boundaries[-1] == NO_BOUNDARY:
        markup = "[" if in_brackets else "+"
        raise MccwsError(f"the line ends before this {markup} is complete. For the character itself, write \\{markup}")
    return ("".join(characters), [*boundaries[1:-1], BOUNDARY]) if has_labels and characters else ("", [])
