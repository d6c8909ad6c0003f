"""The registry of corpus formats. Add a new corpus format to `CORPUS_FORMATS`.

A listed format is accepted by a manifest's `format` key and, if it has a writer, by `mccws convert`.
"""

from collections.abc import Callable
from typing import NamedTuple

from mccws.corpora.formats.conllu import format_conllu, read_conllu
from mccws.corpora.formats.partial import read_partial
from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, Sentence, Sentences
from mccws.corpora.formats.spans import format_spans, read_spans
from mccws.corpora.formats.tag_columns import format_columns, read_columns
from mccws.corpora.formats.word_pos import format_word_pos, read_word_pos
from mccws.corpora.formats.words import format_words, read_words


class CorpusFormat(NamedTuple):
    """The reader and writer of a corpus format."""

    read: Callable[[Lines, FileFormat, OnInvalidRow | None], Sentences]  # (lines, file_format, on_repair)
    write: Callable[[Sentence, int, FileFormat], str] | None  # (sentence, sentence_id, file_format)
    is_line_based: bool = False  # One sentence per line, so a blank line is an empty sentence.
    has_pos: bool = False  # The labels are part-of-speech tags.
    has_entities: bool = False  # Any labels are entity types.


CORPUS_FORMATS = {
    "words": CorpusFormat(read_words, format_words, is_line_based=True),
    "word_pos": CorpusFormat(read_word_pos, format_word_pos, is_line_based=True, has_pos=True),
    "conllu": CorpusFormat(read_conllu, format_conllu, has_pos=True),
    "columns": CorpusFormat(read_columns, format_columns, has_entities=True),
    "spans": CorpusFormat(read_spans, format_spans, has_entities=True),
    "partial": CorpusFormat(read_partial, None, is_line_based=True),
}


def normalize_format_name(name: object) -> str:
    """Map a spelling such as `CoNLL-U` or `word/pos` to its key in `CORPUS_FORMATS`."""
    return str(name).lower().replace("conll-u", "conllu").replace("word/pos", "word_pos")
