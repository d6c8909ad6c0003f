"""Reads a gold file together with any tool's segmentation of the same text."""

from itertools import zip_longest
from pathlib import Path

from mccws.corpora.formats.readers import read_sentences
from mccws.errors import MccwsError


def read_file_pair(
    gold_path: Path, predicted_path: Path, encoding: str, predicted_encoding: str, *, check_format: bool = True
) -> tuple[list[list[str]], list[list[str]]]:
    """Return the gold and the predicted sentences. Blank lines are skipped; the others must have the same text.

    `check_format` applies to the gold file only, since a prediction may be arbitrarily poor.
    """
    gold, predicted = [], []
    for gold_row, predicted_row in zip_longest(
        read_sentences(gold_path, "words", encoding, check_format=check_format),
        read_sentences(predicted_path, "words", predicted_encoding, check_format=False),
    ):
        if not gold_row or not predicted_row:
            longer_path, shorter_path = (gold_path, predicted_path) if gold_row else (predicted_path, gold_path)
            raise MccwsError(f"{longer_path}:{(gold_row or predicted_row)[0]}: {shorter_path} ends before this line")
        (gold_line, gold_words), (predicted_line, predicted_words) = gold_row, predicted_row
        gold_text, predicted_text = "".join(gold_words), "".join(predicted_words)
        if gold_text != predicted_text:
            index = next(index for index, (a, b) in enumerate(zip_longest(gold_text, predicted_text)) if a != b)
            raise MccwsError(
                f"{predicted_path}:{predicted_line}: the text differs from {gold_path}:{gold_line} at character "
                f"{index + 1}: expected {gold_text[index : index + 10]!r}, got {predicted_text[index : index + 10]!r}"
            )
        gold.append(gold_words)
        predicted.append(predicted_words)
    if not gold:
        raise MccwsError(f"{gold_path}: the file contains no words")
    return gold, predicted
