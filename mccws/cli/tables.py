"""Prints tables to standard output. Cells are plain text, never rich markup."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mccws.cli.standard_streams import escape_message

_SCORE_HEADERS = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "crossing_rate": "crossing",
    "oov_rate": "OOV rate",
    "oov_recall": "OOV recall",
    "iv_recall": "IV recall",
}


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table with right-aligned numeric columns, escaping unprintable characters. None is printed as a dash."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    title, rows = escape_message(title), list(rows)
    table = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD, min_width=cell_len(title))
    for index, name in enumerate(header):
        is_numeric = not any(isinstance(row[index], str) for row in rows)
        table.add_column(Text(_format_cell(name)), justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_format_cell(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table if rows else Text(f"{title}: none\n"))


def _format_cell(cell: object) -> str:
    if isinstance(cell, str):
        return "".join(
            character if character.isprintable() else ascii(character)[1:-1] for character in escape_message(cell)
        )
    return "-" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else f"{cell:,}"


def print_scores(scores: Mapping[str, Mapping[str, Any]]) -> None:
    """Print one row of word-level metrics per name in `scores`, and the macro average if there are several."""
    rows = [(name, *(metrics[key] for key in _SCORE_HEADERS)) for name, metrics in scores.items()]
    if len(rows) > 1:
        keys = "precision", "recall", "f1", "crossing_rate"
        means = [sum(metrics[key] for metrics in scores.values()) / len(scores) for key in keys]
        rows.append(("mean", *means, None, None, None))
    print_table("", ("", *_SCORE_HEADERS.values()), rows)
