"""Builds the character table from Unicode and OpenCC. A model stores a copy, so its normalization never changes."""

import unicodedata
from functools import cache

import numpy as np
import opencc
import regex

from mccws.text import normalization as classes
from mccws.text.normalization import CODE_POINT_COUNT, CharacterTable, decode_utf32

# A later row overrides an earlier one.
_CLASS_PATTERNS = {
    classes.LETTER: r"[\p{L}--\p{Han}--\p{Ideographic}]",
    classes.CAPITAL: r"\p{Lu}",
    classes.DIGIT: r"\p{Nd}",
    classes.PICTOGRAPH: r"[\p{Extended_Pictographic}\p{Emoji_Presentation}]",
    classes.EXTENDER: r"[\p{GCB=Extend}\p{GCB=SpacingMark}]",
    classes.JOINER: r"\p{GCB=ZWJ}",
    classes.REGIONAL_INDICATOR: r"\p{GCB=Regional_Indicator}",
    classes.PREFIX: r"\p{GCB=Prepend}",
    classes.SPACE: r"[\p{White_Space}\x1c-\x1f]",  # What `str.split` splits on.
    classes.LINE_BREAK: r"[\n\r]",
}
_WIDTH_VARIANTS = r"[\uff01-\uff65\uffe0-\uffe6\ufe50-\ufe6b\uf900-\ufaff\u2f00-\u2fd5\U0002f800-\U0002fa1d]"
_REGIONAL_PUNCTUATION = dict(zip("「」『』○◯‧・•─―\u3000\xa0", "“”‘’〇〇···——  ", strict=True))


@cache
def build_character_table() -> CharacterTable:
    """Compute the class and the normal form (half width, Simplified) of every code point."""
    all_characters = decode_utf32(np.arange(CODE_POINT_COUNT, dtype=np.uint32))
    character_table = CharacterTable(np.zeros(CODE_POINT_COUNT, np.uint8), np.arange(CODE_POINT_COUNT, dtype=np.uint32))
    for char_class, pattern in _CLASS_PATTERNS.items():
        for run in regex.finditer(pattern + "+", all_characters, regex.VERSION1):
            character_table.classes[run.start() : run.end()] = char_class

    forms = {
        variant: unicodedata.normalize("NFKC", variant) for variant in regex.findall(_WIDTH_VARIANTS, all_characters)
    }
    han = regex.findall(r"\p{Han}", all_characters)
    for conversion in ("hk2s", "tw2s", "t2s"):
        # One character per line, so that OpenCC's phrase tables do not apply.
        simplified = opencc.OpenCC(conversion).convert("\n".join(han)).split("\n")
        forms |= {old: new for old, new in zip(han, simplified, strict=True) if old != new}
    forms = {old: new for old, new in (forms | _REGIONAL_PUNCTUATION).items() if len(new) == 1}
    for character in forms:
        chain = [character]
        while (following := forms.get(chain[-1], chain[-1])) not in chain:
            chain.append(following)
        # The conversions disagree on a few pairs, which then form a cycle: any one member can stand for it.
        character_table.normal[ord(character)] = ord(min(chain[chain.index(following) :]))
    return character_table
