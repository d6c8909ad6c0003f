"""Derives a coarser standard from UD Chinese GSD's, whose words are very short, with open word lists alone."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mccws.system.text_files import read_lines
from mccws.text.normalization import decode_utf32, is_han, to_code_points
from mccws.text.unicode_tables import build_character_table
from mccws.training.lexicon.word_lists import find_jieba_dictionary

_MAX_JOINED_LENGTH = 3
# By a word's length, the initials of jieba's tags that most standards split: numerals, pronouns, phrases and verbs.
_SPLIT_TAGS = {2: "mrl", 3: "lv"}
_MIN_NAMES_PER_SURNAME = 150


class CoarseCriterion:
    """Joins the runs of words that both jieba's dictionary and `cedict` have, and a surname to its given name."""

    def __init__(self, cedict: Path) -> None:
        self._normal_forms = build_character_table().normal
        fields = find_jieba_dictionary().read_text("utf-8").split()  # word, frequency, part of speech
        self._tags = dict(zip(self._normalize(fields[::3]), fields[2::3], strict=True))
        self._cedict = {*self._normalize([line for _, line in read_lines(cedict)])}
        name_counts = Counter(word[0] for word, tag in self._tags.items() if tag.startswith("nr") and len(word) == 3)
        self._surnames = {
            surname
            for surname, count in name_counts.items()
            if count >= _MIN_NAMES_PER_SURNAME and self._tags.get(surname, "n").startswith(("n", "j", "q", "z"))
        }

    def convert(self, words: Sequence[str]) -> list[str]:
        """Return the coarse words of a sentence. The longest run wins, from left to right."""
        normalized, joined, start = self._normalize(words), [], 0
        while start < len(words):
            ends = range(min(start + _MAX_JOINED_LENGTH, len(words)), start + 1, -1)
            end = next((end for end in ends if self._is_word(normalized[start:end])), start + 1)
            joined.append("".join(words[start:end]))
            start = end
        return joined

    def _is_word(self, run: Sequence[str]) -> bool:
        word, tag = "".join(run), self._tags.get("".join(run), "")
        if run[0] in self._surnames and len(run[1]) == 2 == len(run) and is_han(to_code_points(run[1])).all():
            return run[1] not in self._cedict or tag.startswith("nr")
        return bool(tag) and word in self._cedict and len(word) in _SPLIT_TAGS and tag[0] not in _SPLIT_TAGS[len(word)]

    def _normalize(self, words: Sequence[str]) -> list[str]:
        return decode_utf32(self._normal_forms[to_code_points("\n".join(words))]).split("\n")
