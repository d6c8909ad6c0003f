"""Renders the sections of a report as self-contained HTML or as Markdown, escaping all corpus text."""

import html
import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from mccws.system.escaping import escape_controls

_HTML_HEADER = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>mccws benchmark</title>
<style>
body { font: 15px/1.5 system-ui, "Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", sans-serif;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem; color: #1a1a1a; background: #fff }
section { overflow-x: auto } svg { max-width: 100%; height: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #ddd }
td { white-space: nowrap } tr > :first-child, .words td, .words th { text-align: left }
</style>
<h1>mccws benchmark</h1>
"""


class Table(NamedTuple):
    """A table of plain-text cells."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    shades: np.ndarray | None = None  # [rows, columns - 1]: background intensity from 0 to 1, from the second column.
    has_corpus_text: bool = False


class Section(NamedTuple):
    """A heading and a paragraph of plain text, with a table or an SVG plot."""

    title: str
    text: str
    table: Table | None = None
    svg: str = ""


def render_html(sections: Sequence[Section]) -> str:
    """Return an HTML page with all `sections`."""
    body = "".join(
        f"<section>\n<h2>{html.escape(title)}</h2>\n<p>{html.escape(text)}</p>\n"
        f"{_render_html_table(table) if table else svg}\n</section>\n"
        for title, text, table, svg in sections
    )
    return _HTML_HEADER + escape_controls(body)


def _render_html_table(table: Table) -> str:
    rows = ["".join(f"<th>{html.escape(cell)}</th>" for cell in table.header)]
    for index, row in enumerate(table.rows):
        shades = [] if table.shades is None else table.shades[index]
        styles = ["", *(f' style="background: rgb(0 114 178 / {0.6 * shade:.2f})"' for shade in shades)]
        cells = zip_longest(row, styles, fillvalue="")
        rows.append("".join(f"<td{style}>{html.escape(cell)}</td>" for cell, style in cells))
    start_tag = '<table class="words" lang="zh">' if table.has_corpus_text else "<table>"
    return "\n".join([start_tag, *(f"<tr>{row}</tr>" for row in rows), "</table>"])


def render_markdown(sections: Sequence[Section]) -> str:
    """Return a Markdown page with the `sections` that have a table."""
    lines = ["# mccws benchmark"]
    for title, text, table, _ in sections:
        if table:
            rows = (table.header, ["---"] * len(table.header), *table.rows)
            lines += ["", f"## {_escape_markdown(title)}", "", escape_controls(text), ""]
            lines += [f"| {' | '.join(map(_escape_markdown, row))} |" for row in rows]
    return "\n".join(lines) + "\n"


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_<>&|~$!:@]|(?<=\])\(|(?<=www)\.", r"\\\g<0>", escape_controls(text))
