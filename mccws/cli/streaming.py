"""Processes blocks of input lines on a thread pool, and writes the results to standard output in input order."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from mccws.system.atomic_write import attach_path_to_os_error
from mccws.system.text_files import STANDARD_INPUT, STANDARD_OUTPUT, read_blocks


def read_numbered_blocks(files: list[Path] | None, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield (first line number, block of complete lines) from `files`, or from standard input if there are none."""
    line_number = 1
    for path in files or [STANDARD_INPUT]:
        for block in read_blocks(path, encoding, "--encoding"):
            yield line_number, block
            line_number += block.count("\n")


def process_blocks(
    format_block: Callable[[int, str], Iterable[str]], blocks: Iterable[tuple[int, str]], threads: int | None
) -> None:
    """Write `format_block(line_number, block)` for each of `blocks`, using `threads` threads or one per CPU core."""
    from mccws.system.parallel import count_cores, map_in_order

    map_in_order(lambda block: format_block(*block), blocks, _write_fragments, threads or count_cores())


def _write_fragments(fragments: Iterable[str]) -> None:
    with attach_path_to_os_error(STANDARD_OUTPUT):
        sys.stdout.writelines(fragments)
        sys.stdout.flush()
