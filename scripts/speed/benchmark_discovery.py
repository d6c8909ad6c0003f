"""Measure the time and memory of `mccws discover` at three input sizes, in results/adaptation.md."""

import random
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import run_mccws
from scripts.measurement.corpora import read_lines
from scripts.measurement.results import Row, format_table, write_section

METHOD = (
    "`mccws discover FILE`, from process start to exit. The text is the ten training files and, beyond their 28 "
    "million characters, the same lines with the Han characters permuted."
)
HEADER = ("characters", "discovered words", "seconds", "peak GB")
CHARACTER_COUNTS = (10**5, 10**7, 10**8)


def generate_lines(lines: list[str]) -> Iterator[str]:
    """Yield `lines`, and then endless copies with the frequent Han characters permuted, which contain new n-grams."""
    rng = random.Random(0)
    characters = sorted({character for line in lines[::50] for character in line if "一" <= character <= "鿿"})
    yield from lines
    while True:
        permutation = dict(zip(map(ord, characters), rng.sample(characters, len(characters)), strict=True))
        yield from (line.translate(permutation) for line in lines)


def write_text_files(manifest: Path, paths: dict[int, Path]) -> None:
    """Write at least as many characters to each of `paths` as its key."""
    training_lines = read_lines(manifest, "train")
    for min_character_count, path in paths.items():
        lines, character_count = generate_lines(training_lines), 0
        with path.open("w", encoding="utf-8") as file:
            while character_count < min_character_count:
                character_count += file.write(next(lines) + "\n")


def time_discovery(manifest: Path, directory: Path) -> Iterator[Row]:
    paths = {character_count: directory / f"{character_count}.txt" for character_count in CHARACTER_COUNTS}
    with ProcessPoolExecutor(1) as pool:  # A child's peak memory includes this process's, so the corpora stay out.
        pool.submit(write_text_files, manifest, paths).result()
    run_mccws("discover", paths[min(paths)])  # Compiles the kernels.
    for character_count, path in paths.items():
        result = run_mccws("discover", path)
        yield f"{character_count:,}", result.output.count("\n"), result.wall_seconds, result.peak_bytes / 1e9


def main() -> None:
    manifest = create_parser(__doc__).parse_args().manifest
    with TemporaryDirectory() as directory:
        table = format_table(HEADER, time_discovery(manifest, Path(directory)))
    write_section("adaptation.md", "Word discovery time", METHOD, table)


if __name__ == "__main__":
    main()
