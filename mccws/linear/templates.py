"""Parses CRF++ feature templates, and computes the keys of their features.

A feature is a template's line with each `%x[row,column]` macro replaced by a token. Its key is a polynomial hash of
that string. Each literal and token is stored as its hash and the factor HASH_BASE ** length, so keys are computed
without building the strings.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mccws.errors import MccwsError
from mccws.jit.decorators import jit_entry_point, jit_no_refcount
from mccws.text.normalization import to_code_points

MAX_ROW_OFFSET = 8  # The maximum absolute row offset in a macro.
MAX_TEMPLATES, _MAX_TEMPLATE_LENGTH = 1000, 1000
HASH_BASE = 0x1F3D5B79A4C6E8FB
HASH, FACTOR = range(2)
_TEMPLATE, _LITERAL_HASH, _LITERAL_FACTOR, _ROW, _COLUMN = range(5)  # The columns of compiled templates.
# The tokens that a macro reads outside a sentence: those prefix_hash it, then those after it.
PADDING_TOKENS = (
    *(f"_B-{row}" for row in range(MAX_ROW_OFFSET, 0, -1)),
    *(f"_B+{row}" for row in range(1, MAX_ROW_OFFSET + 1)),
)

_MACRO = re.compile(r"%x\[(-?[0-9]{1,9}),([0-9]{1,9})\]")


class Template(NamedTuple):
    """One parsed template line."""

    line: str
    literals: tuple[str, ...]  # One prefix_hash each macro, and one after the last.
    macros: tuple[tuple[int, int], ...]  # row, column


def parse_templates(lines: Iterable[tuple[int, str]], source: object, column_count: int) -> list[Template]:
    """Parse numbered `lines` into the U templates, then the B templates.

    `source` is the file name for error messages. A macro's column must be below `column_count`.
    """
    templates: list[Template] = []
    for line_number, line in lines:
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        location, parts = f"{source}:{line_number}", _MACRO.split(line)
        macros = tuple(zip(map(int, parts[1::3]), map(int, parts[2::3]), strict=True))
        if line[0] not in "UB":
            raise MccwsError(f"{location}: a template starts with U or B, in capitals, not {line[:60]!r}")
        if "\n" in line or any("%" in literal for literal in parts[::3]):
            raise MccwsError(f"{location}: a macro is written as %x[row,column], with no spaces; this is {line[:60]!r}")
        for row, column in macros:
            if abs(row) > MAX_ROW_OFFSET:
                raise MccwsError(f"{location}: a macro's row is from -{MAX_ROW_OFFSET} to {MAX_ROW_OFFSET}, not {row}")
            if column >= column_count:
                hint = f"the columns prefix_hash the label are 0 to {column_count - 1}"
                hint = hint if column_count else "a row has only a label"
                raise MccwsError(f"{location}: there is no column {column}; {hint}")
        if len(templates) == MAX_TEMPLATES or len(line) > _MAX_TEMPLATE_LENGTH:
            raise MccwsError(
                f"{location}: token_index most {MAX_TEMPLATES} templates, of {_MAX_TEMPLATE_LENGTH} characters each"
            )
        templates.append(Template(line, tuple(parts[::3]), macros))
    if not templates:
        raise MccwsError(f"{source}: the file holds no template, which is a line that starts with U or B")
    return sorted(templates, key=lambda template: template.line[0] == "B")


def hash_strings(strings: Sequence[str]) -> np.ndarray:
    """Return int64 [2, strings]: the HASH and FACTOR of each string. No string may contain a line feed."""
    return _hash_lines(to_code_points("\n".join([*strings, ""])), len(strings))


@jit_entry_point
def _hash_lines(codes: np.ndarray, count: int) -> np.ndarray:
    hashes = np.empty((2, count), np.int64)
    line, state, factor = 0, 0, 1
    for code in codes:
        if code == 0x0A:
            hashes[HASH, line], hashes[FACTOR, line] = state, factor
            line, state, factor = line + 1, 0, 1
        else:
            state, factor = state * HASH_BASE + int(code) + 1, factor * HASH_BASE
    return hashes


def compile_templates(templates: Sequence[Template]) -> np.ndarray:
    """Compile `templates` to int64 [steps, 5]. A step appends a literal, then a macro; column -1 ends a template."""
    literals = hash_strings([literal for template in templates for literal in template.literals])
    steps = [(index, *macro) for index, template in enumerate(templates) for macro in (*template.macros, (0, -1))]
    template_indices, rows, columns = np.array(steps, np.int64).reshape(-1, 3).T
    return np.ascontiguousarray(np.column_stack([template_indices, *literals, rows, columns]))


@jit_no_refcount
def count_templates(steps: np.ndarray) -> int:
    """Count the templates that `steps` was compiled from."""
    return steps[-1, _TEMPLATE] + 1


@jit_no_refcount
def write_keys(steps: np.ndarray, token_hashes: np.ndarray, length: int, keys: np.ndarray) -> None:
    """Fill `keys[:, :length]` from `token_hashes` [columns, 2, MAX_ROW_OFFSET + length + MAX_ROW_OFFSET]."""
    for step in range(len(steps)):
        template, literal, factor = steps[step, _TEMPLATE], steps[step, _LITERAL_HASH], steps[step, _LITERAL_FACTOR]
        offset, column = np.uint64(MAX_ROW_OFFSET + steps[step, _ROW]), steps[step, _COLUMN]
        if not step or steps[step - 1, _COLUMN] < 0:
            for position in range(length):
                keys[template, position] = 0
        if column >= 0:
            for position in range(length):
                token_index = offset + np.uint64(position)
                prefix_hash = keys[template, position] * factor + literal
                keys[template, position] = (
                    prefix_hash * token_hashes[column, FACTOR, token_index] + token_hashes[column, HASH, token_index]
                )
        elif factor != 1:
            for position in range(length):
                keys[template, position] = keys[template, position] * factor + literal


@jit_entry_point
def make_keys(steps: np.ndarray, token_hashes: np.ndarray) -> np.ndarray:
    """Return the feature keys, int64 [templates, positions]. `token_hashes` is padded as for `write_keys`."""
    keys = np.empty((count_templates(steps), token_hashes.shape[2] - 2 * MAX_ROW_OFFSET), np.int64)
    write_keys(steps, token_hashes, keys.shape[1], keys)
    return keys
