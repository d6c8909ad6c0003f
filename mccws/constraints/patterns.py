"""Patterns whose matches are single words: URLs and email addresses by default, and the user's regular expressions."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from mccws.errors import MccwsError
from mccws.text.boundaries import force_single_token

# For half width and full width: a substring that every URL or email address contains, and the runs that may contain
# one. A match has a single width, and contains none of ，；！（）.
_PREFILTERS = [
    (re.compile(r"\.[A-Za-z]|://|www\."), re.compile("[!-~]{4,}")),
    (re.compile("．[Ａ-Ｚａ-ｚ]|：／／|ｗｗｗ．"), re.compile("[＂-＇＊＋－-：＜-～]{4,}")),
]
_HALF_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_LABEL = r"[a-z0-9][a-z0-9-]{0,62}"
_COMMON_DOMAINS = "com|net|org|edu|gov|int|info|io|ai|dev|app|cn|hk|tw|mo|sg|jp|uk|co|me|tv|cc"
_NEXT_IN_LIST = (
    rf"[,;] (?: https?:// | www\. | [a-z0-9_.+-]{{1,64}}@ | (?:{_LABEL}\.){{1,8}} (?:{_COMMON_DOMAINS}) (?![a-z0-9]) )"
)
_URL_CHARACTER = rf"(?: (?!{_NEXT_IN_LIST}) [^\"<>\\^`{{|}}()\[\]] )"
_URL_PART = rf"(?: {_URL_CHARACTER} | \( {_URL_CHARACTER}*+ \) | \[ {_URL_CHARACTER}*+ \] )"  # Brackets come in pairs.
# Every repetition that can fail is bounded, or stops at the next bracket, so the search is linear on any text.
_URL_OR_EMAIL = re.compile(
    rf"""
    (?: (?:https?|ftps?|sftp|file|wss?):// | (?<![a-z0-9]) (?: [a-z][a-z0-9+]{{1,15}}:// | www\. ) ) {_URL_PART}++
    | (?<![a-z0-9_%+-]) (?:mailto:)? [a-z0-9_][a-z0-9_.%+'-]{{0,63}} @ (?:{_LABEL}\.){{1,8}} [a-z]{{2,24}}
    | (?<![a-z0-9-]) (?:{_LABEL}\.){{1,8}} (?-i:{_COMMON_DOMAINS}) (?![a-z0-9])
      (?::[0-9]{{1,5}})? (?:/{_URL_PART}*+)?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LINE = re.compile(r"[^\r\n]+")


def may_contain_url_or_email(text: str) -> bool:
    """Test a necessary condition for a URL or email address in `text`, much faster than a search for one."""
    has_separator = "." in text or "://" in text or "．" in text or "：／／" in text
    return has_separator and any(prefilter.search(text) for prefilter, _ in _PREFILTERS)


def write_pattern_boundaries(text: str, patterns: Sequence[re.Pattern[str]], boundaries: np.ndarray) -> None:
    """Constrain each URL, email address and match of `patterns` in `text` to be one word."""
    url_spans = [*_find_urls_and_emails(text)]
    force_single_token(boundaries, url_spans)
    if patterns:
        force_single_token(boundaries, _find_matches(patterns, text, url_spans))


def find_pattern_spans(text: str, patterns: Sequence[re.Pattern[str]]) -> list[tuple[int, int]]:
    """Return the spans of the matches of `patterns` that `write_pattern_boundaries` applies to `text`."""
    return [*_find_matches(patterns, text, [*_find_urls_and_emails(text)])] if patterns else []


def _find_urls_and_emails(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of URLs and email addresses, without trailing punctuation."""
    present = ((prefilter, runs) for prefilter, runs in _PREFILTERS if prefilter.search(text))
    for run in (run for prefilter, runs in present for run in runs.finditer(text) if prefilter.search(run[0])):
        half_width_run, position = run[0].translate(_HALF_WIDTH), 0
        while match := _URL_OR_EMAIL.search(half_width_run, position):
            position = match.start() + len(match.group().rstrip(".,;:!?'"))
            yield run.start() + match.start(), run.start() + position


def compile_pattern(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    """Compile a user's `pattern`. Raise TypeError unless it matches str, and MccwsError if it is invalid."""
    if not isinstance(getattr(pattern, "pattern", pattern), str):
        raise TypeError(f"expected a pattern for str, not {pattern!r}")
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise MccwsError(f"the pattern {pattern!r} is not a regular expression: {error}") from None


def _find_matches(
    patterns: Sequence[re.Pattern[str]], text: str, url_spans: list[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """Yield the spans that `patterns` match within each line, without leading and trailing whitespace.

    A match is skipped if it starts or ends inside one of `url_spans`, or overlaps a match of an earlier pattern.
    """
    is_inside_url, is_taken = bytearray(len(text) + 1), bytearray(len(text))
    for start, end in url_spans:
        is_inside_url[start + 1 : end] = b"\1" * (end - start - 1)
    for line in _LINE.finditer(text):
        content, offset = line.group(), line.start()
        for pattern in patterns:
            position = 0
            while position < len(content) and (match := pattern.search(content, position)):
                start = offset + match.end() - len(match.group().lstrip())
                end = start + len(match.group().strip())
                position = (
                    is_inside_url.find(0, start) - offset if is_inside_url[start] else max(match.end(), position + 1)
                )
                if (
                    start < end
                    and not (is_inside_url[start] or is_inside_url[end])
                    and is_taken.find(1, start, end) < 0
                ):
                    is_taken[start:end] = b"\1" * (end - start)
                    yield start, end
