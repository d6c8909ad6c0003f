"""`mccws convert`: converts between corpus formats and tag schemes."""

import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from mccws.cli.options import Encoding, decode_surrogate_escapes
from mccws.system.escaping import escape_controls
from mccws.system.text_files import STANDARD_INPUT, get_display_name


def convert(
    source: Annotated[
        str, typer.Option("--from", help="The input format: raw, words, word_pos, conllu, columns or spans.")
    ],
    target: Annotated[str, typer.Option("--to", help="The output format; the same choices as --from.")],
    files: Annotated[list[Path] | None, typer.Argument(help="Default: standard input.")] = None,
    scheme: Annotated[
        Literal["bmes", "bioes", "bies", "bio", "bi", "bilou"],
        typer.Option(case_sensitive=False, help="The tag scheme of `columns` output."),
    ] = "bmes",
    no_tags: Annotated[bool, typer.Option("--no-tags", help="Omit entity types and POS tags.")] = False,
    separator: Annotated[str, typer.Option(help="The separator of word and tag in word_pos.")] = "/",
    pos_column: Annotated[
        Literal["upos", "xpos"] | None,
        typer.Option(case_sensitive=False, help="The CoNLL-U column of POS tags. Default: inferred from the tags."),
    ] = None,
    no_check_format: Annotated[
        bool, typer.Option("--no-check-format", help="Skip the plausibility check of `words` files.")
    ] = False,
    repair_rows: Annotated[
        bool, typer.Option("--repair-rows", help="Repair and count invalid `columns` or `spans` rows.")
    ] = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Convert between raw text, words, word/pos, CoNLL-U, tag columns and JSON spans, and between tag schemes."""
    from mccws.corpora.conversion import Converter
    from mccws.corpora.formats.registry import normalize_format_name
    from mccws.corpora.formats.sentence import FileFormat
    from mccws.corpora.formats.tag_columns import describe_repairs

    options = encoding, decode_surrogate_escapes(separator), pos_column, not no_check_format, scheme
    source_format, target_format = (FileFormat(normalize_format_name(name), *options) for name in (source, target))
    converter = Converter(source_format, target_format, keep_labels=not no_tags)
    repair_counts: Counter[str] = Counter()
    on_repair = (lambda _, description: repair_counts.update([description])) if repair_rows else None
    for path in files or [STANDARD_INPUT]:
        sys.stdout.writelines(converter.convert_file(path, partial(_report_misplaced_tag, path), on_repair))
        if repair_counts:
            print(f"mccws: {get_display_name(path)}: {describe_repairs(repair_counts)}", file=sys.stderr)
            repair_counts.clear()


def _report_misplaced_tag(path: Path, line_number: int, message: str) -> None:
    print(
        f"mccws: {get_display_name(path)}:{line_number}: {escape_controls(message)}; a word boundary is inserted",
        file=sys.stderr,
    )
