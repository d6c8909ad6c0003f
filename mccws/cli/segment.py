"""`mccws segment`."""

from collections.abc import Iterable
from typing import Annotated, Literal

import typer

import mccws
from mccws.cli.options import (
    Criterion,
    Dictionaries,
    DictionaryEncoding,
    Encoding,
    IgnoreCase,
    InputFiles,
    JiebaDictionaries,
    ModelDirectory,
    PlainDictionaries,
    Threads,
    add_dictionaries,
    make_choice_option,
    make_text_option,
)
from mccws.cli.streaming import process_blocks, read_numbered_blocks


def segment(
    files: InputFiles = None,
    model: ModelDirectory = None,
    criterion: Criterion = None,
    coarse: Annotated[bool, typer.Option("--coarse", help="Join words into established terms and names.")] = False,
    dictionaries: Dictionaries = None,
    jieba_dict: JiebaDictionaries = None,
    plain_dict: PlainDictionaries = None,
    ignore_case: IgnoreCase = False,
    patterns: Annotated[
        list[str] | None, make_text_option("--pattern", help="Regular expression whose matches are words. Repeatable.")
    ] = None,
    encoding: Encoding = "utf-8",
    dict_encoding: DictionaryEncoding = "utf-8",
    output_format: Annotated[
        Literal["text", "jsonl", "conllu", "bmes", "partial"] | None,
        make_choice_option("--format", help="Output format. Default: text, or partial with --least-confident."),
    ] = None,
    search: Annotated[bool, typer.Option("--search", help="Add overlapping words, for a search index.")] = False,
    confidence: Annotated[bool, typer.Option("--confidence", help="Add the probability of each word.")] = False,
    n_best: Annotated[int | None, typer.Option(help="Add the N most probable segmentations of each line.")] = None,
    least_confident: Annotated[
        int | None, typer.Option(min=1, help="Print only the N least confident lines, for manual annotation.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Segment text into words, writing one output record per input line."""
    from mccws.cli.output_formats import Formatter
    from mccws.runtime.uncertainty import select_least_confident
    from mccws.system.parallel import count_cores

    segmenter = add_dictionaries(mccws.load(model), dictionaries, jieba_dict, plain_dict, dict_encoding, ignore_case)
    segmenter = (segmenter.with_coarse_words() if coarse else segmenter).with_patterns(patterns or ())
    output_format = output_format or ("partial" if least_confident else "text")
    formatter = Formatter(segmenter, criterion, output_format, search, confidence, n_best)
    blocks: Iterable[tuple[int, str]] = read_numbered_blocks(files, encoding)
    if least_confident:
        blocks = select_least_confident(segmenter, criterion, blocks, least_confident, threads or count_cores())
    process_blocks(formatter.format_block, blocks, threads)
