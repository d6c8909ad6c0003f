"""`mccws keywords`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import mccws
from mccws.cli import options
from mccws.cli.streaming import process_blocks, read_numbered_blocks
from mccws.system.escaping import escape_controls, format_json


def keywords(
    files: options.InputFiles = None,
    top: Annotated[int, typer.Option(min=1, help="Number of keywords for each document.")] = 10,
    lines: Annotated[bool, typer.Option("--lines", help="Each line is a document. Default: each file.")] = False,
    method: Annotated[Literal["tfidf", "textrank"], options.make_choice_option(help="Ranking method.")] = "tfidf",
    stop_words: Annotated[
        list[Path] | None, typer.Option(help="UTF-8 file of further stop words, one per line. Repeatable.")
    ] = None,
    output_format: Annotated[
        Literal["text", "jsonl"], options.make_choice_option("--format", help="Output format; jsonl has the weights.")
    ] = "text",
    model: options.ModelDirectory = None,
    criterion: options.Criterion = None,
    dictionaries: options.Dictionaries = None,
    jieba_dict: options.JiebaDictionaries = None,
    plain_dict: options.PlainDictionaries = None,
    dict_encoding: options.DictionaryEncoding = "utf-8",
    ignore_case: options.IgnoreCase = False,
    encoding: options.Encoding = "utf-8",
    threads: options.Threads = None,
) -> None:
    """Extract keywords, writing one output line per document, best keyword first."""
    from mccws.keywords.extraction import Keyword, KeywordExtractor
    from mccws.keywords.user_files import read_stop_words
    from mccws.system.text_files import STANDARD_INPUT

    segmenter = options.add_dictionaries(
        mccws.load(model), dictionaries, jieba_dict, plain_dict, dict_encoding, ignore_case
    )
    extra_words = [word for path in stop_words or () for word in read_stop_words(path)]
    extractor = KeywordExtractor(segmenter, criterion, top, method, extra_words)

    def format_keywords(items: list[Keyword]) -> str:
        words = [item.text for item in items]
        if output_format == "text":
            return escape_controls("\t".join(words)) + "\n"
        return format_json({"keywords": words, "weights": [item.weight for item in items]}, None) + "\n"

    def format_lines(line_number: int, block: str) -> list[str]:
        return [format_keywords(extractor.extract([line])) for line in block.split("\n")[:-1]]

    if lines:
        process_blocks(format_lines, read_numbered_blocks(files, encoding), threads)
        return
    for path in files or [STANDARD_INPUT]:
        print(format_keywords(extractor.extract(block for _, block in read_numbered_blocks([path], encoding))), end="")
