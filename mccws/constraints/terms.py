"""The default rules for terms: foreign words, numbers, codes, dates and names with symbols.

A run is a sequence of digits, of letters of one script, or of subscripts and superscripts. A term is a sequence of
runs, each linked to the next directly (CZ3102) or through one separator (3.75, R&B), with optional affixes (.NET, C++).
"""

from typing import NamedTuple

import numpy as np

from mccws.constraints.rule_ids import (
    AMBIGUOUS,
    CODE,
    CONNECTOR,
    DATE_OR_TIME,
    EXPONENT,
    LETTER_RUN,
    NO_RULE,
    NUMBER,
    SCRIPT_CHANGE,
    SUFFIX,
    TERM_EDGE,
)
from mccws.jit.decorators import jit_no_refcount
from mccws.text.normalization import CAPITAL, DIGIT, LETTER, PREFIX, is_han, is_space
from mccws.text.unicode_scripts import COMMON, CYRILLIC, GREEK, LATIN, get_script

SUBSCRIPT_OR_SUPERSCRIPT = PREFIX + 1  # A character class that the rules add to those of the character table.
PADDING = 4

_POINT, _COMMA, _COLON, _SLASH, _HYPHEN, _PLUS, _HASH, _AMPERSAND, _UNDERSCORE, _ZERO = map(ord, ".,:/-+#&_0")
_APOSTROPHES = tuple(map(ord, "'＇’\xad"))  # And the soft hyphen. Not normal forms: that of 』 is ’.
_EXPONENT_LETTERS, _EXPONENT_SIGNS = tuple(map(ord, "eE")), tuple(map(ord, "+-−"))
_RANGE_SEPARATORS = tuple(map(ord, "-~–—"))
_DELIMITERS = tuple(map(ord, '()[]{}<>《》〈〉【】〔〕〖〗“”‘’"…—'))
_ABBREVIATION_SUFFIXES = tuple(map(ord, "制机群卡值"))  # As in AA制, POS机, QQ群, IC卡 and pH值.
_MAX_KEY_LENGTH, _MAX_EXTENSION_LENGTH, _MAX_HASHTAG_LENGTH = 4, 4, 32


def _pack_keys(words: str) -> tuple[int, ...]:
    """Encode each word as `_pack_run` does."""
    return tuple(int.from_bytes(word.encode("utf-16-be")) for word in words.split())


_UNITS = _pack_keys(
    "m km cm mm μm µm nm kg mg μg µg oz lb ml dl cc min ms ns hz khz mhz ghz kb mb gb tb kbps mbps gbps "
    "kw mw kwh kv mv ma mah pa hpa kpa mpa kj kcal mol mmol db ppm rpm fps px"
)
_DOT_PREFIXED_NAMES = _pack_keys("net")


class RuleText(NamedTuple):
    """All arrays but `codes` end in PADDING zeros, so indices just outside the text, negative ones too, are valid.

    In `normal` and `classes`, every code point of a grapheme cluster has the values of its base.
    """

    codes: np.ndarray  # uint32 [characters]
    normal: np.ndarray  # int32 [characters + PADDING]
    classes: np.ndarray  # int8 [characters + PADDING]
    rule_ids: np.ndarray  # int8 [characters + PADDING]: the output, for each boundary


@jit_no_refcount
def label_boundaries(text: RuleText, first: int, last: int, rule_id: int) -> None:
    """Assign `rule_id` to the boundaries from `first` to `last`, inclusive, that have no rule yet."""
    for index in range(first, last + 1):
        if text.rule_ids[index] == NO_RULE:
            text.rule_ids[index] = rule_id


@jit_no_refcount
def label_term(text: RuleText, start: int) -> int:
    """Label the boundaries inside and around the term whose first run begins at `start`, and return its end."""
    classes, run_start, point_count = text.classes, start, 0
    # A compound number is a date, time, fraction or version. numba would compile each callee again for a literal False.
    is_compound: bool = np.bool_(False).item()
    has_letter = _is_letter(text, start)
    while True:
        end = _find_run_end(text, run_start)
        has_letter |= _is_letter(text, run_start)
        label_boundaries(text, run_start + 1, end - 1, LETTER_RUN if _is_letter(text, run_start) else NUMBER)
        next_start = end if _is_alphanumeric(text, end) else end + 1
        if next_start == end:
            rule_id = _classify_adjacent_runs(text, end, has_letter)
        elif classes[end - 1] == DIGIT and classes[next_start] == DIGIT:
            rule_id = _classify_digit_separator(text, run_start, end, has_letter, is_compound)
        else:
            rule_id = _classify_connector(text, start, run_start, end, has_letter)
        label_boundaries(text, end, next_start, rule_id)
        if rule_id in (NO_RULE, SCRIPT_CHANGE):
            break
        point_count += text.normal[end] == _POINT
        is_compound |= rule_id == DATE_OR_TIME or point_count > 1
        run_start = next_start
    if has_letter or is_compound:
        return _label_edges(text, start, run_start, end)
    return end  # Whether 第, 年 or % attaches to a plain number is the criterion's choice.


@jit_no_refcount
def _label_edges(text: RuleText, start: int, last_run_start: int, end: int) -> int:
    """Attach a term's affixes, cut it from adjacent words and delimiters, and return its end."""
    normal = text.normal
    term_start, term_end = start - _has_dot_prefix(text, start), end + _measure_suffix(text, last_run_start, end)
    label_boundaries(text, term_start + 1, start, CONNECTOR)
    is_single_plus = normal[end] == _PLUS and term_end == end + 1  # It may also mean "and", so an entry can end there.
    label_boundaries(text, end, term_end - 1, CONNECTOR if is_single_plus else SUFFIX)
    # One letter may start a Chinese word (T恤), and one or two may end it (维生素C, 卡拉OK).
    length = term_end - term_start
    is_single_run = last_run_start == start and length == end - start
    is_short = is_single_run and length <= 2
    may_start_word = length == 1 or (is_single_run and length <= 3 and normal[end] in _ABBREVIATION_SUFFIXES)
    follows_word = is_han(normal[start - 1]) or _is_alphanumeric(text, start - 1)
    precedes_word = is_han(normal[end]) or _is_alphanumeric(text, end)
    if (follows_word and not is_short) or normal[start - 1] == _POINT or normal[start - 1] in _DELIMITERS:
        label_boundaries(text, term_start, term_start, TERM_EDGE)
    is_initial = end - last_run_start == 1 and _is_letter(text, last_run_start)  # U.S. may keep its last point.
    precedes_delimiter = normal[end] in _DELIMITERS or (normal[end] == _POINT and not is_initial)
    if (precedes_word and not may_start_word) or precedes_delimiter or term_end > end:
        label_boundaries(text, term_end, term_end, TERM_EDGE)
    _label_underscore_edge(text, start - 1, -1)
    _label_underscore_edge(text, end, 1)
    if normal[end] in _RANGE_SEPARATORS and text.classes[end - 1] == DIGIT and text.classes[end + 1] == DIGIT:
        label_boundaries(text, end, end + 1, TERM_EDGE)  # 9:00-17:00
    return term_end


@jit_no_refcount
def _label_underscore_edge(text: RuleText, first: int, step: int) -> None:
    """Cut the underscores of __init__, which run from character `first` in direction `step`, from adjacent Han."""
    index = first
    while text.normal[index] == _UNDERSCORE:
        index += step
    if index != first and is_han(text.normal[index]):
        boundary = index + (step < 0)
        label_boundaries(text, boundary, boundary, TERM_EDGE)


@jit_no_refcount
def _classify_adjacent_runs(text: RuleText, index: int, has_letter: bool) -> int:
    """Return the rule for boundary `index`, which is between two runs."""
    if text.classes[index] == SUBSCRIPT_OR_SUPERSCRIPT:
        return EXPONENT
    if _is_letter(text, index - 1) and _is_letter(text, index):
        return SCRIPT_CHANGE
    if not (_is_code_character(text, index - 1) and _is_code_character(text, index)):
        return NO_RULE
    if not has_letter and _is_letter(text, index):
        end = _find_run_end(text, index)
        if text.classes[end] != DIGIT and _pack_run(text, index, end) in _UNITS:
            return AMBIGUOUS
    return CODE


@jit_no_refcount
def _classify_digit_separator(text: RuleText, run_start: int, index: int, has_letter: bool, is_compound: bool) -> int:
    """Return the rule for both boundaries of character `index`, which is between two digits."""
    normal, classes, separator = text.normal, text.classes, text.normal[index]
    next_end = _find_run_end(text, index + 1)
    left_length, right_length = index - run_start, next_end - index - 1
    is_number = not (has_letter or is_compound)
    has_mixed_width = _has_mixed_width(text, index)
    if separator == _POINT:
        return NUMBER
    if separator == _COMMA and left_length <= 3 and right_length == 3 and not is_compound:
        return NUMBER if not has_mixed_width else AMBIGUOUS if is_number else NO_RULE
    if separator == _COLON:
        is_time = left_length <= 2 and right_length == 2 and not (has_letter and has_mixed_width)
        return DATE_OR_TIME if is_time else AMBIGUOUS if is_number else NO_RULE
    if separator in (_SLASH, _HYPHEN):
        has_three_fields = (normal[run_start - 1] == separator and classes[run_start - 2] == DIGIT and is_compound) or (
            normal[next_end] == separator and classes[next_end + 1] == DIGIT
        )
        # With two fields, a hyphen makes a range (3-5), except in 2027-01 and 01-09.
        has_date_shape = right_length == 2 and (left_length == 4 or (left_length == 2 and normal[run_start] == _ZERO))
        if has_three_fields or (is_number and (separator == _SLASH or has_date_shape)):
            return DATE_OR_TIME
    return CONNECTOR if separator == _UNDERSCORE else NO_RULE


@jit_no_refcount
def _classify_connector(text: RuleText, start: int, run_start: int, index: int, has_letter: bool) -> int:
    """Return the rule for both boundaries of character `index`, which follows a run and is not between two digits."""
    normal, classes, connector = text.normal, text.classes, text.normal[index]
    if _is_letter(text, index - 1) and _is_letter(text, index + 1) and text.codes[index] in _APOSTROPHES:
        return LETTER_RUN
    if not (_is_code_character(text, index - 1) and _is_code_character(text, index + 1)):
        return NO_RULE
    follows_single_letter, precedes_digit = index - run_start == 1, classes[index + 1] == DIGIT
    follows_mantissa = run_start > start and follows_single_letter and classes[run_start - 1] == DIGIT
    if follows_mantissa and normal[run_start] in _EXPONENT_LETTERS and connector in _EXPONENT_SIGNS and precedes_digit:
        return EXPONENT
    if connector == _HYPHEN:  # Wi-Fi and GPT-4, but not 9am-5pm or x-1.
        is_variable = follows_single_letter and classes[run_start] == LETTER and normal[run_start] < 0x80  # Not ω-3.
        is_subtraction = is_variable and precedes_digit
        return CONNECTOR if _is_letter(text, start) and _is_letter(text, run_start) and not is_subtraction else NO_RULE
    precedes_title_case = classes[index + 1] == CAPITAL and classes[index + 2] == LETTER
    if connector == _AMPERSAND:  # R&B, but not Tom&Jerry.
        return CONNECTOR if _is_letter(text, run_start) and not (precedes_digit or precedes_title_case) else NO_RULE
    if connector == _POINT and not precedes_digit:  # Node.js and 600519.SH, but not A.apple, 1.vue or done.Next.
        is_letter_item = index - start == 1 and classes[start] == CAPITAL and classes[index + 1] == LETTER
        is_list_item = is_letter_item or (index - start <= 2 and not has_letter)
        is_long = _find_run_end(text, index + 1) - index - 1 > _MAX_EXTENSION_LENGTH
        ends_sentence = (
            precedes_title_case or (classes[run_start] == DIGIT and is_long) or _has_mixed_width(text, index)
        )
        return CONNECTOR if _is_dot_prefixed_name(text, index + 1) or not (is_list_item or ends_sentence) else NO_RULE
    return CONNECTOR if connector == _UNDERSCORE else NO_RULE


@jit_no_refcount
def _has_mixed_width(text: RuleText, index: int) -> bool:
    """Whether character `index` is full-width and the next is ASCII. Such punctuation may end a clause."""
    return text.codes[index] >= 0x80 and text.codes[index + 1] < 0x80


@jit_no_refcount
def _has_dot_prefix(text: RuleText, start: int) -> bool:
    """True for .NET and .txt. Before any other capital, the point more likely ends a sentence."""
    if text.normal[start - 1] != _POINT or text.normal[start - 2] == _POINT or _is_alphanumeric(text, start - 2):
        return False
    is_lower_case = text.classes[start] == LETTER and text.classes[start + 1] != CAPITAL and text.normal[start] < 0x80
    return is_lower_case or _is_dot_prefixed_name(text, start)


@jit_no_refcount
def _is_dot_prefixed_name(text: RuleText, start: int) -> bool:
    return _pack_run(text, start, _find_run_end(text, start)) in _DOT_PREFIXED_NAMES


@jit_no_refcount
def _measure_suffix(text: RuleText, run_start: int, end: int) -> int:
    """Return the length of the suffix of g++, C# or A+. It is 0 in A+B, and in the hashtag #NBA#."""
    normal = text.normal
    if not (_is_letter(text, run_start) and _is_code_character(text, run_start)):
        return 0
    if normal[end] == _PLUS and normal[end + 1] == _PLUS:
        return 2
    if end - run_start > 1 or text.classes[run_start - 1] == DIGIT:
        return 0
    is_grade = normal[end] == _PLUS and text.classes[run_start] == CAPITAL and not _is_alphanumeric(text, end + 1)
    return 1 if is_grade or (normal[end] == _HASH and not _closes_hashtag(text, end)) else 0


@jit_no_refcount
def _closes_hashtag(text: RuleText, index: int) -> bool:
    """Whether an unpaired # precedes the one at `index` with no whitespace between them, as in #维生素C#."""
    is_open = False
    for previous in range(index - 1, max(index - _MAX_HASHTAG_LENGTH, 0) - 1, -1):
        if is_space(text.classes[previous]):
            break
        is_open ^= text.normal[previous] == _HASH and text.rule_ids[previous] != SUFFIX
    return is_open


@jit_no_refcount
def _find_run_end(text: RuleText, start: int) -> int:
    end = start
    if not _is_letter(text, start):
        while end < len(text.codes) and text.classes[end] == text.classes[start]:
            end += 1
        return end
    run_script = COMMON
    while _is_letter(text, end):
        script = get_script(text.normal[end])
        if script == GREEK and get_script(text.normal[end - 1]) != GREEK and get_script(text.normal[end + 1]) != GREEK:
            script = LATIN  # A single Greek letter is a symbol in a Latin term: μm, TNFα.
        if script != COMMON:
            if run_script != COMMON and script != run_script:
                break
            run_script = script
        end += 1
    return end


@jit_no_refcount
def _pack_run(text: RuleText, start: int, end: int) -> int:
    """Pack the run into an integer of 16 bits per letter, with ASCII in lower case; 0 if it is too long."""
    key = 0
    for index in range(start, end if end - start <= _MAX_KEY_LENGTH else start):
        key = key << 16 | text.normal[index] | 0x20
    return key


@jit_no_refcount
def _is_letter(text: RuleText, index: int) -> bool:
    return text.classes[index] == LETTER or text.classes[index] == CAPITAL


@jit_no_refcount
def _is_alphanumeric(text: RuleText, index: int) -> bool:
    return _is_letter(text, index) or text.classes[index] == DIGIT or text.classes[index] == SUBSCRIPT_OR_SUPERSCRIPT


@jit_no_refcount
def _is_code_character(text: RuleText, index: int) -> bool:
    """Of the letters, only Latin, Greek and Cyrillic ones form codes."""
    if _is_letter(text, index):
        return get_script(text.normal[index]) in (LATIN, GREEK, CYRILLIC)
    return _is_alphanumeric(text, index)
