"""The `partial` corpus format: one partially labeled sentence per line.

`mccws.text.partial_labels` defines the markup, and writes it for `mccws segment --format partial`.
"""

from itertools import pairwise

from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, ParseError, Sentence, Sentences
from mccws.errors import MccwsError
from mccws.text.boundaries import NO_BOUNDARY, UNKNOWN
from mccws.text.partial_labels import parse_partial_line


def read_partial(lines: Lines, file_format: FileFormat, on_repair: OnInvalidRow | None) -> Sentences:
    """Split each line at its labeled and unlabeled boundaries; `Sentence.free` flags the unlabeled ones."""
    for line_number, line in lines:
        try:
            text, boundaries = parse_partial_line(line)
        except MccwsError as error:
            raise ParseError(line_number, str(error)) from None
        ends = [end for end, boundary in enumerate(boundaries, 1) if boundary != NO_BOUNDARY]
        words = [text[start:end] for start, end in pairwise([0, *ends])]
        yield Sentence(line_number, words, free=[boundaries[end - 1] == UNKNOWN for end in ends])
