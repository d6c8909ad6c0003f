"""The `word_pos` corpus format: one sentence per line, as whitespace-separated word/tag tokens.

The reader also removes the markup of the People's Daily corpus: line ids, and compounds such as [中央/n 电台/n]nt.
"""

import re

from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, ParseError, Sentence, Sentences

_LINE_ID = re.compile(r"\d{8}-\d\d-\d{3}-\d{3}\D")


def read_word_pos(lines: Lines, file_format: FileFormat, on_repair: OnInvalidRow | None) -> Sentences:
    """Split each token at its last `file_format.separator`."""
    separator = file_format.separator
    for line_number, line in lines:
        tokens = line.split()
        if tokens and _LINE_ID.match(tokens[0]):
            del tokens[0]
        partitions = [token.rpartition(separator) for token in tokens]
        words, tags = [word for word, _, _ in partitions], [tag for _, _, tag in partitions]
        compounds = _remove_compound_brackets(words, tags) if "]" in "".join(tags) else []
        if not all(words):
            raise ParseError(
                line_number,
                f"expected word{separator}tag, not {tokens[words.index('')]!r}; if the separator is not "
                f"{separator}, set `separator:` in the manifest, or --separator for `mccws convert`",
            )
        yield Sentence(line_number, words, tags, compounds=compounds)


def format_word_pos(sentence: Sentence, sentence_id: int, file_format: FileFormat) -> str:
    """Format a sentence as one line. Every word needs a tag that does not contain the separator."""
    tags, separator = sentence.labels or [""] * len(sentence.words), file_format.separator
    if not all(tags):
        raise ParseError(sentence.line, f"the word {sentence.words[tags.index('')][:60]!r} has no tag to write")
    if invalid_tag := next((tag for tag in tags if separator in tag), None):
        raise ParseError(sentence.line, f"the tag {invalid_tag!r} contains {separator!r}; set another --separator")
    return " ".join(map(separator.join, zip(sentence.words, tags, strict=True))) + "\n"


def _remove_compound_brackets(words: list[str], tags: list[str]) -> list[tuple[int, int, str]]:
    """Edit both lists in place, and return the compounds. A bracket that no later tag closes is text."""
    open_indices, compounds = [], []
    for index, (word, tag) in enumerate(zip(words, tags, strict=True)):
        if len(word) > 1 and word[0] == "[":
            open_indices.append(index)
        tags[index] = tag.partition("]")[0] or tag
        for compound_tag in tag[1:].split("]")[1 : len(open_indices) + 1]:
            start = open_indices.pop()
            words[start] = words[start][1:]
            compounds.append((start, index + 1, compound_tag))
    return compounds
