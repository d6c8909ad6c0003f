"""`mccws discover`."""

from typing import Annotated

import typer

import mccws
from mccws.cli.options import Criterion, Encoding, InputFiles, ModelDirectory
from mccws.cli.streaming import read_numbered_blocks


def discover(
    files: InputFiles = None,
    model: ModelDirectory = None,
    criterion: Criterion = None,
    top: Annotated[int | None, typer.Option(min=1, help="Print only the N highest-scoring words.")] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Extract out-of-vocabulary words from raw text, and print them as a dictionary, highest score first."""
    blocks = (block for _, block in read_numbered_blocks(files, encoding))
    for line in mccws.discover(blocks, criterion, segmenter=mccws.load(model))[:top]:
        print(line)
