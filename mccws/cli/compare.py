"""`mccws compare`."""

import shutil
import sys
from typing import Annotated

import typer

import mccws
from mccws.cli.options import Encoding, ModelDirectory, decode_surrogate_escapes
from mccws.cli.streaming import process_blocks, read_numbered_blocks


def compare(
    text: Annotated[list[str] | None, typer.Argument(help="Text to segment. Default: standard input.")] = None,
    model: ModelDirectory = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Print the aligned segmentations of a text under every criterion, with ^ where they differ."""
    from mccws.cli.alignment import align_segmentations

    segmenter = mccws.load(model)
    max_width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 400

    def format_block(line_number: int, block: str) -> list[str]:
        word_ends = {name: segmenter.spans(block, name)[:, 1] for name in segmenter.criteria}
        return ["\n".join([*align_segmentations(block, word_ends, max_width), ""])]

    blocks = [(1, decode_surrogate_escapes(" ".join(text)))] if text else read_numbered_blocks(None, encoding)
    process_blocks(format_block, blocks, None)
