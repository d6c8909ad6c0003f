"""Pretrained character embeddings: the bundled BERT table, or a word2vec text file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from mccws.errors import MccwsError
from mccws.system.text_files import read_lines
from mccws.text.normalization import CharacterTable, normalize_text, to_code_points
from mccws.training.config import BUILT_IN_EMBEDDINGS, NO_EMBEDDINGS

BERT_TABLE = Path(__file__).with_name("bert_characters.safetensors")
_TARGET_STD = 0.3
_MAX_DIMENSION = 1024


class Embeddings(NamedTuple):
    """Characters and their embeddings."""

    characters: np.ndarray  # int32 [characters], normalized, sorted
    rows: np.ndarray  # float32 [characters, dimension]


def load_embeddings(source: str, dimension: int, character_table: CharacterTable) -> Embeddings:
    """Load the embeddings that `source` names, scaled to a fixed standard deviation.

    The bundled table is truncated or padded to `dimension`; a file keeps its own dimension.
    """
    if source == NO_EMBEDDINGS:
        return Embeddings(np.zeros(0, np.int32), np.zeros((0, dimension), np.float32))
    if source == BUILT_IN_EMBEDDINGS:
        table = safetensors.numpy.load_file(BERT_TABLE)
        text, rows = "".join(map(chr, table["characters"])), table["rows"][:, :dimension].astype(np.float32)
    else:
        text, rows = read_word2vec(Path(source))
    # Where several characters normalize to one, prefer the embedding of the normal form.
    normalized = normalize_text(character_table, text)
    order = np.argsort(normalized != to_code_points(text), kind="stable")
    characters, first_indices = np.unique(normalized[order], return_index=True)
    rows = rows[order[first_indices]]
    rows *= _TARGET_STD / (rows.std() or 1)
    return Embeddings(
        characters, np.pad(rows, [(0, 0), (0, dimension - rows.shape[1] if source == BUILT_IN_EMBEDDINGS else 0)])
    )


def read_word2vec(path: Path) -> tuple[str, np.ndarray]:
    """Return the single characters in the file at `path` and their embeddings. The header line is optional."""
    characters, rows, dimension = [], [], 0
    for line_number, line in read_lines(path):
        fields = line.split()
        if not fields or (not dimension and len(fields) == 2 and all(map(str.isdecimal, fields))):
            continue
        dimension = dimension or len(fields) - 1
        if len(fields[0]) > 1 or (line[0].isspace() and len(fields) == dimension):  # A word or a space.
            continue
        try:
            row = np.array(fields[1:], np.float64)
        except ValueError:
            row = np.zeros(0)
        if len(row) != dimension or not 0 < dimension <= _MAX_DIMENSION or not (abs(row) < 1e9).all():
            raise MccwsError(
                f"{path}:{line_number}: expected a character and {min(dimension, _MAX_DIMENSION) or 'some'} "
                "finite numbers"
            )
        characters.append(fields[0])
        rows.append(row)
    if not rows:
        raise MccwsError(f"{path}: found no vector for a single character; expected word2vec's text format")
    return "".join(characters), np.array(rows, np.float32)
