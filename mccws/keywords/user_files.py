"""Reads users' stop word lists and tables of inverse document frequencies (IDF)."""

import math
import re
from pathlib import Path

from mccws.constraints.dictionary_tables import unquote_field
from mccws.errors import MccwsError
from mccws.system.text_files import get_display_name, read_lines

_SEPARATORS = " \t\u3000\xa0,;"
# The word is greedy, so it may contain a separator, or be one.
_IDF_LINE = re.compile(rf'(.+)[{_SEPARATORS}]"?([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"?')


def read_stop_words(path: Path) -> list[str]:
    """Read a UTF-8 file with a stop word on each line."""
    return [word for _, line in read_lines(path) if (word := unquote_field(line.strip()))]


def read_idf(path: Path) -> dict[str, float]:
    """Read a UTF-8 file whose lines have a word, a separator and its IDF. The first line may be a header."""
    idf: dict[str, float] = {}
    lines = ((number, text) for number, line in read_lines(path) if (text := line.rstrip(_SEPARATORS)))
    for index, (line_number, line) in enumerate(lines):
        match = _IDF_LINE.fullmatch(line)
        if match and math.isfinite(value := float(match[2])):
            idf[unquote_field(match[1].rstrip(_SEPARATORS).strip() or match[1])] = value
        elif index or match:
            location = f"{get_display_name(path)}:{line_number}"
            raise MccwsError(f"{location}: expected a word and its IDF, as in `云计算 9.5`, not {line[:40]!r}")
    if not idf:
        raise MccwsError(f"{get_display_name(path)}: no line has a word and its IDF, as in `云计算 9.5`")
    return idf
