"""Character classes and text normalization. One code point maps to one, so offsets do not change."""

import codecs
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from mccws.jit.decorators import jit_entry_point, jit_no_refcount

CODE_POINT_COUNT = 0x110000

HAN = "\u3400-\u9fff\U00020000-\U0003ffff"  # The ranges of `is_han`, for a regular expression's class.
OTHER, SPACE, LINE_BREAK, DIGIT, LETTER, CAPITAL, EXTENDER, JOINER, PICTOGRAPH, REGIONAL_INDICATOR, PREFIX = range(11)


class CharacterTable(NamedTuple):
    """The class and the normal form of every code point. `text.unicode_tables` builds it, and a model stores it."""

    classes: np.ndarray  # uint8 [CODE_POINT_COUNT]
    normal: np.ndarray  # uint32 [CODE_POINT_COUNT]: full width to half, Traditional to Simplified


def encode_utf32(text: str) -> bytes:
    """Encode `text` as UTF-32. Kernels take these bytes, which are much cheaper to pass than an array."""
    return codecs.utf_32_le_encode(text, "surrogatepass")[0]  # `str.encode` would look the codec up each time.


def decode_utf32(codes: np.ndarray) -> str:
    """Convert an array of 32-bit code points to a str."""
    return codecs.utf_32_le_decode(codes, "surrogatepass", True)[0]


def to_code_points(text: str) -> np.ndarray:
    """Convert `text` to a read-only uint32 array."""
    return np.frombuffer(encode_utf32(text), np.uint32)


@jit_no_refcount
def normalize_code_point(character_table: CharacterTable, code: int) -> int:
    """Return the model's input for `code`: its normal form, or 0, a or A for a digit or a letter."""
    char_class = character_table.classes[code]
    if char_class == DIGIT:
        return 0x30  # 0
    if char_class == LETTER:
        return 0x61  # a
    if char_class == CAPITAL:
        return 0x41  # A
    return np.int64(character_table.normal[code])  # type: ignore[return-value]


@jit_no_refcount
def is_space(char_class: int) -> bool:
    """Whether `char_class` is whitespace, including line breaks."""
    return char_class in (SPACE, LINE_BREAK)


@register_jitable
def is_han(codes: Any) -> Any:
    """Whether `codes`, an array of code points or a single one, is in the Han ranges."""
    return ((codes >= 0x3400) & (codes <= 0x9FFF)) | ((codes >= 0x20000) & (codes <= 0x3FFFF))


def normalize_text(character_table: CharacterTable, text: str) -> np.ndarray:
    """Apply `normalize_code_point` to `text`, giving int32 [characters]."""
    return _normalize_code_points(character_table, to_code_points(text))


@jit_entry_point
def _normalize_code_points(character_table: CharacterTable, codes: np.ndarray) -> np.ndarray:
    normalized = np.empty(len(codes), np.int32)
    for index in range(len(codes)):
        normalized[index] = normalize_code_point(character_table, codes[index])
    return normalized


def pack_character_table(character_table: CharacterTable) -> np.ndarray:
    """Run-length encode the table as int32 [runs, 3]: the length, the class and the offset to the normal form."""
    rows = np.stack([character_table.classes, character_table.normal - np.arange(CODE_POINT_COUNT)], axis=1)
    starts = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])
    return np.column_stack([np.diff(starts, append=CODE_POINT_COUNT), rows[starts]]).astype(np.int32)


def unpack_character_table(runs: np.ndarray) -> CharacterTable:
    """Invert `pack_character_table`."""
    lengths, classes, shifts = runs.T
    normal = np.repeat(shifts, lengths)
    normal += np.arange(CODE_POINT_COUNT, dtype=np.int32)
    return CharacterTable(np.repeat(classes.astype(np.uint8), lengths), normal.view(np.uint32))
