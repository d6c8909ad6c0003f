"""The spellings under which a dictionary entry matches, in Simplified and in Traditional text.

A model's character table maps each Traditional character to a Simplified one. A few of those characters are also
standard in Simplified text, where they spell other words: 著名 is not 着名, though Traditional 看著 is 看着. Matching
keeps these ambiguous characters distinct, and OpenCC's phrase tables decide which entries get a second spelling.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mccws.jit.decorators import jit_no_refcount
from mccws.text.normalization import CAPITAL, CharacterTable, decode_utf32, to_code_points

# A spelling matches only where the script score of its context is at least one of these.
ANY_SCRIPT, NOT_SIMPLIFIED, TRADITIONAL = -(1 << 30), 0, 1

_AMBIGUOUS, _SIMPLIFIED = "著乾徵夥於吒拚捱摺袷剋昇脩劄", "着干征伙于咤拼挨折夹克升修札"
_TO_AMBIGUOUS = dict(zip(_SIMPLIFIED, _AMBIGUOUS, strict=True))
_NORMAL_FORM_OVERRIDES = {"麼": "么", "麽": "么"} | {character: character for character in _AMBIGUOUS + "么薹苧"}
_HAS_VARIANTS = to_code_points(_AMBIGUOUS + _SIMPLIFIED)
_AMBIGUOUS_CHARACTER = re.compile(f"[{_AMBIGUOUS}]")
# Words that keep their character in Simplified text and that OpenCC's phrase tables lack.
_UNCONVERTED_WORD = re.compile("[土合原巨名新拙近大卓昭所撰]著|著[名作者述文]")
_MAX_VARIED_CHARACTERS = 3
_CONTEXT_LENGTH = 32
_LINE_FEED, _CARRIAGE_RETURN, _FINAL_SIGMA = map(ord, "\n\rς")


class CharacterForms(NamedTuple):
    """The per-character tables of dictionary matching."""

    normal: np.ndarray  # uint32 [CODE_POINT_COUNT]: the model's normal forms, with ambiguous characters kept distinct
    caseless: np.ndarray  # uint32 [CODE_POINT_COUNT]: `normal` in lower case
    script_scores: np.ndarray  # int8 [CODE_POINT_COUNT]: 1 if only Traditional, -1 if only Simplified, otherwise 0


def build_character_forms(character_table: CharacterTable) -> CharacterForms:
    """Derive the matching tables from a model's `character_table`."""
    normal = character_table.normal.copy()
    normal[[*map(ord, _NORMAL_FORM_OVERRIDES)]] = [*map(ord, _NORMAL_FORM_OVERRIDES.values())]
    common_han = np.arange(0x4E00, 0xA000, dtype=np.uint32)
    in_gb2312 = decode_utf32(common_han).encode("gb2312", "ignore").decode("gb2312")
    script_scores = np.zeros(len(normal), np.int8)
    script_scores[to_code_points(in_gb2312)] = -1
    script_scores[to_code_points(in_gb2312.encode("cp950", "ignore").decode("cp950"))] = 0
    script_scores[common_han[normal[common_han] != common_han]] = 1
    return CharacterForms(normal, _lowercase_forms(character_table, normal), script_scores)


def _lowercase_forms(character_table: CharacterTable, normal: np.ndarray) -> np.ndarray:
    caseless, cased = normal.copy(), np.r_[np.flatnonzero(character_table.classes == CAPITAL), _FINAL_SIGMA]
    # One character at a time, so that every sigma becomes the medial form. The lower case of İ has two code points.
    caseless[cased] = [ord(chr(code).replace("ς", "Σ").lower()[0]) for code in normal[cased].tolist()]
    return caseless


def list_spellings(forms: CharacterForms, words: list[str]) -> tuple[list[str], list[tuple[int, str, int]]]:
    """Return the normal form of each word, and the extra spellings as (word index, normal form, min script score)."""
    codes = forms.normal[to_code_points("\n".join(words))]
    spellings = decode_utf32(codes).split("\n")
    word_indices = np.flatnonzero(codes == _LINE_FEED).searchsorted(np.flatnonzero(np.isin(codes, _HAS_VARIANTS)))
    variants = [
        (index, variant, min_script_score)
        for index in dict.fromkeys(word_indices.tolist())
        for variant, min_script_score in _generate_variants(forms, words[index], spellings[index])
        if variant != spellings[index]
    ]
    return spellings, variants


def _generate_variants(forms: CharacterForms, word: str, spelling: str) -> Iterator[tuple[str, int]]:
    if _AMBIGUOUS_CHARACTER.search(spelling):
        spelling = _simplify_spelling(forms, word, spelling)
        yield spelling, ANY_SCRIPT
    varied = [character for character in dict.fromkeys(spelling) if character in _TO_AMBIGUOUS][:_MAX_VARIED_CHARACTERS]
    for replacements in product(*((character, _TO_AMBIGUOUS[character]) for character in varied)):
        variant = spelling.translate(dict(zip(map(ord, varied), replacements, strict=True)))
        if variant != spelling and _convert_ambiguous(variant, variant) == spelling:
            # Most words with 干 have 幹 or 干 in Traditional text, so 乾 there more likely belongs to a name.
            is_unlikely = "乾" in replacements and "乾" not in _load_converter("s2tw").convert(spelling)
            yield variant, TRADITIONAL if is_unlikely else NOT_SIMPLIFIED


def _simplify_spelling(forms: CharacterForms, word: str, spelling: str) -> str:
    """Convert the ambiguous characters if `word` is Traditional, or may be and converts back to itself."""
    script_score = forms.script_scores[to_code_points(word)].sum()
    if script_score < 0 or len(word) == 1 or (simplified := _convert_ambiguous(word, spelling)) == spelling:
        return spelling
    return simplified if script_score > 0 or _load_converter("s2tw").convert(simplified) == word else spelling


def _convert_ambiguous(word: str, spelling: str) -> str:
    """Replace each ambiguous character of `spelling` with the one that it stands for in Traditional `word`."""
    encodable = word.encode("utf-8", "replace").decode().replace("\0", "?")
    converted = _load_converter("tw2s").convert(_UNCONVERTED_WORD.sub(lambda match: "??", encodable))
    if len(converted) != len(spelling):
        return spelling
    return "".join(new if _TO_AMBIGUOUS.get(new) == old else old for old, new in zip(spelling, converted, strict=True))


@cache
def _load_converter(configuration: str) -> Any:
    import opencc  # Imported on first use: most small dictionaries never need it.

    return opencc.OpenCC(configuration)


@jit_no_refcount
def compute_script_score(forms: CharacterForms, codes: np.ndarray, position: int) -> int:
    """Count the Traditional-only minus the Simplified-only characters near `position`, within its line."""
    score = 0
    for step in (-1, 1):
        index = position + (step > 0)
        while 0 <= index < len(codes) and abs(index - position) <= _CONTEXT_LENGTH:
            if codes[index] == _LINE_FEED or codes[index] == _CARRIAGE_RETURN:
                break
            score += forms.script_scores[codes[index]]
            index += step
    return score
