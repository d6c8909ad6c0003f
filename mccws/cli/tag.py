"""`mccws tag`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import mccws
from mccws.cli.options import (
    Dictionaries,
    DictionaryEncoding,
    Encoding,
    IgnoreCase,
    InputFiles,
    JiebaDictionaries,
    PlainDictionaries,
    Threads,
    add_dictionaries,
    make_choice_option,
    make_text_option,
)
from mccws.cli.streaming import process_blocks, read_numbered_blocks
from mccws.errors import MccwsError


def tag(
    files: InputFiles = None,
    model: Annotated[
        Path | None, typer.Option(help="Directory of a tagger, or `bundled`, the default: the part-of-speech tagger.")
    ] = None,
    criterion: Annotated[
        str | None, make_text_option(help="Training corpus whose standard to follow. Default: the model's default.")
    ] = None,
    dictionaries: Dictionaries = None,
    jieba_dict: JiebaDictionaries = None,
    plain_dict: PlainDictionaries = None,
    dict_encoding: DictionaryEncoding = "utf-8",
    ignore_case: IgnoreCase = False,
    output_format: Annotated[
        Literal["jsonl", "text"], make_choice_option("--format", help="Output format; text is word/label.")
    ] = "jsonl",
    threshold: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Minimum confidence of a span. Default: 0.45 for entities, otherwise 0."),
    ] = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Tag named entities or parts of speech, writing one output line per input line."""
    from mccws.cli.output_formats import SpanFormatter

    tagger = mccws.load_tagger(model)
    if dictionaries or jieba_dict or plain_dict:
        if not isinstance(tagger, mccws.WordTagger):
            raise MccwsError(f"{model}: only the bundled tagger takes --dict, --jieba-dict and --plain-dict")
        tagger = add_dictionaries(tagger, dictionaries, jieba_dict, plain_dict, dict_encoding, ignore_case)
    formatter = SpanFormatter(tagger, criterion, output_format, threshold)
    process_blocks(formatter.format_block, read_numbered_blocks(files, encoding), threads)
