"""The sources of the lexicon that belong to no criterion: jieba's dictionary, and the user's word lists."""

from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mccws.constraints.dictionary_entries import read_entries
from mccws.errors import MccwsError
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY
from mccws.text.normalization import CharacterTable, normalize_text
from mccws.training.data.encoded_corpus import EncodedCorpus


class WordList(NamedTuple):
    """Words with their frequencies and parts of speech."""

    words: EncodedCorpus  # One word per sentence.
    frequencies: np.ndarray
    parts_of_speech: np.ndarray  # 1-based ids.


def find_jieba_dictionary() -> Path:
    """Return the path of jieba's dict.txt, without importing jieba, which `register_as_jieba` may replace."""
    return Path(PathFinder.find_spec("jieba").origin).with_name("dict.txt")  # type: ignore[union-attr, arg-type]


def read_jieba_dictionary(character_table: CharacterTable) -> WordList:
    """Read jieba's dictionary, normalized by `character_table`."""
    fields = find_jieba_dictionary().read_text("utf-8").split()  # word, frequency, part of speech
    words = _encode_words(fields[::3], character_table)
    return WordList(words, np.array([*map(int, fields[1::3])]), 1 + np.unique(fields[2::3], return_inverse=True)[1])


def read_word_list(path: Path, character_table: CharacterTable) -> EncodedCorpus:
    """Read the words of a dictionary file, normalized by `character_table`. A forced cut gives its pieces."""
    entries = read_entries(path, None, "utf-8")
    words = ["".join(word.split()) for entry in entries for word in entry.pieces or [entry.word]]
    if not words:
        raise MccwsError(f"{path}: this word list holds no word")
    return _encode_words(words, character_table)


def _encode_words(words: list[str], character_table: CharacterTable) -> EncodedCorpus:
    offsets = np.cumsum([0, *map(len, words)])
    boundaries = np.full(offsets[-1] + 1, NO_BOUNDARY, np.int8)
    boundaries[offsets] = BOUNDARY
    return EncodedCorpus(normalize_text(character_table, "".join(words)), boundaries, offsets)
