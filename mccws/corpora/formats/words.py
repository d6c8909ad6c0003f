"""The `words` corpus format: one sentence per line, with whitespace between words.

Any text parses as `words`, so a plausibility check keeps a file in another format from being trained on or scored.
"""

import re
from collections import Counter
from itertools import chain, islice

from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, ParseError, Sentence, Sentences
from mccws.text.normalization import HAN

SAMPLE_LINES, _SAMPLE_CHARACTERS, _MIN_IMPLAUSIBLE_LINES, _MAX_MEAN_WORD_LENGTH = 200, 1000, 3, 4
_SYMBOL, _HAN_RUN = re.compile(r"[^\w\s]|_"), re.compile(f"[{HAN}]+")
_TABLE_ROW = re.compile(
    r"^\d\S*(\t[^\t]+){9}$"  # Ten tab-separated cells.
    r"|^\S+\t(\S{5,}$|[^\t]+ \S)| \S+\t\S+$"  # A cell beside a sentence.
    r"|\s(?i:[BMIESO])([-_]\S+)?$"  # A token beside a position tag.
    r"|^(?:[^\s!-~]+ +[a-z]{1,3}(?: +|$))+$"  # A part of speech after every word.
)
_DELIMITERS = r'"[\]|,;，。！？；'
_ATTACHED_DELIMITER = re.compile(f"[{HAN}][{_DELIMITERS}]|[{_DELIMITERS}][{HAN}]")


def read_words(lines: Lines, file_format: FileFormat, on_repair: OnInvalidRow | None) -> Sentences:
    """Split each line at whitespace."""
    lines = check_words_format(lines) if file_format.check_format else lines
    return (Sentence(line_number, line.split()) for line_number, line in lines)


def read_word_list(lines: Lines) -> Sentences:
    """Read a lexicon file of one word per line. Further fields, such as a frequency, are ignored."""
    return (Sentence(line_number, line.split()[:1]) for line_number, line in lines)


def format_words(sentence: Sentence, sentence_id: int, file_format: FileFormat) -> str:
    """Format a sentence as one line of space-separated words."""
    return " ".join(sentence.words) + "\n"


def check_words_format(lines: Lines) -> Lines:
    """Return `lines`, unless at least half of the first ones are implausible as segmented text."""
    head = [*islice(lines, SAMPLE_LINES)]
    texts = ((line_number, line.strip()[:_SAMPLE_CHARACTERS]) for line_number, line in head)
    sample = [(line_number, text) for line_number, text in texts if text and text[0] != "#"]
    anomalies = [(line_number, text, anomaly) for line_number, text in sample if (anomaly := _find_anomaly(text))]
    if len(anomalies) >= max(_MIN_IMPLAUSIBLE_LINES, len(sample) / 2):
        [(most_frequent, _)] = Counter(anomaly for _, _, anomaly in anomalies).most_common(1)
        line_number, text, _ = next(item for item in anomalies if item[2] == most_frequent)
        raise ParseError(
            line_number,
            f"expected only words and whitespace, but saw {most_frequent} in {text[:40]!r}; "
            f"{len(anomalies)} of the first {len(sample)} lines are implausible. "
            "Separate the words with spaces, or set the format (word_pos, "
            "conllu, columns, spans, partial). If the file is correct, set `check_format: false` in the manifest, or "
            "pass --no-check-format to `score` or `convert`",
        )
    return chain(head, lines)


def _find_anomaly(line: str) -> str | None:
    """Describe what `line` contains besides short words and whitespace."""
    if _TABLE_ROW.search(line):
        return "the columns of a table"
    han_runs = _HAN_RUN.findall(line)
    if sum(map(len, han_runs)) > _MAX_MEAN_WORD_LENGTH * len(han_runs):
        return "unsegmented text"
    for symbol, count in Counter(_SYMBOL.findall(line)).most_common(1):
        if count >= max(2, len(line.split()) // 2):
            return f"the separator {symbol!r}"
    return "punctuation attached to a word" if _ATTACHED_DELIMITER.search(line) else None
