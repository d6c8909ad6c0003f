"""The preprocessing of He et al. (2017), only for comparison with their results.

It uses gold words and so leaks some boundaries: its scores are not comparable with those on raw text.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

_NUMBER = re.compile(r"\d+(?:[.．·]\d+)*")
_LETTERS = re.compile(r"[A-Za-zＡ-Ｚａ-ｚ]+")
_CLAUSE_ENDS = frozenset("。！？：；…、，（）”’,;!?")


@lru_cache(1 << 16)
def _collapse_runs(word: str) -> str:
    return _LETTERS.sub("X", _NUMBER.sub("0", word))


def preprocess_sentences(sentences: Iterable[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    """Replace each run of digits or letters in a word by one character, and split sentences into clauses."""
    for line_number, words in sentences:
        clause = []
        for word in words:
            clause.append(_collapse_runs(word))
            if word in _CLAUSE_ENDS:
                yield line_number, clause
                clause = []
        if clause:
            yield line_number, clause
