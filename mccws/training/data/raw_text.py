"""Reads unlabeled text for distillation, and samples it evenly from all its files."""

from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mccws.errors import MccwsError
from mccws.system.text_files import read_lines

_LINES_PER_CHUNK = 100_000


def list_text_files(paths: Sequence[Path]) -> list[Path]:
    """Replace each directory in `paths` by the files below it, in order of name, without hidden ones."""
    files = []
    for path in paths:
        children = (child for child in sorted(path.rglob("*")) if child.is_file())
        visible = [
            child for child in children if not any(part.startswith(".") for part in child.relative_to(path).parts)
        ]
        if path.is_dir() and not visible:
            raise MccwsError(f"{path}: this directory holds no file")
        files += visible or [path]
    return files


def read_raw_text(paths: Sequence[Path]) -> pa.Array:
    """Return the distinct non-blank lines of `paths`, shuffled in an order that does not depend on the run's seed."""
    lines = (stripped for path in list_text_files(paths) for _, line in read_lines(path) if (stripped := line.strip()))
    chunks = [pa.array(chunk, pa.large_string()) for chunk in batched(lines, _LINES_PER_CHUNK)]
    if not chunks:
        raise MccwsError(f"{paths[0]}: `raw_text` holds no text")
    distinct_lines = pc.unique(pa.chunked_array(chunks))
    return distinct_lines.take(np.random.default_rng(0).permutation(len(distinct_lines)))


def sample_lines(lines: pa.Array, character_counts: Sequence[float]) -> Iterator[pa.Array]:
    """Yield lines for each of `character_counts`, starting at evenly spaced offsets. No sample repeats a line.

    A larger count only appends lines to its sample, so the labels that are cached for a smaller one stay useful.
    """
    for index, character_count in enumerate(character_counts):
        start = index * len(lines) // len(character_counts)
        order = np.roll(np.arange(len(lines)), -start)
        line_count = pc.utf8_length(lines).to_numpy()[order].cumsum().searchsorted(character_count) + 1
        yield lines.take(order[:line_count])
