"""Time every command, call and adapter as a complete process, at three input sizes, in results/speed.md.

`pku/199801.pos.txt.gz` must be in the manifest's directory.
"""

import json
import shutil
import subprocess
import sys
from bisect import bisect_left
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import run_mccws, train_model
from scripts.measurement.crf_templates import write_template_file
from scripts.measurement.processes import ProcessResult, run_python
from scripts.measurement.results import Row, format_table, write_section
from scripts.speed.timed_commands import BASELINES, COMMANDS_WITHOUT_INPUT, TIMED_COMMANDS, PythonArguments

CHARACTER_COUNTS = {"small": 300, "medium": 200_000, "large": 2_000_000}
METHOD = (
    "Seconds for a complete process, including startup, with compiled kernels; the better of two runs if under 6 s. "
    "*Small*, *medium* and *large* are 300, 200,000 and 2,000,000 characters of the ten test sets, with one call per "
    "line. Training runs two epochs over half as much of ctb's training text, as two corpora. The *baseline* is the "
    "fastest peer, whatever its accuracy, or a trivial lower bound. The *ratio* is the time that the large input adds "
    "to the small one's, divided by the same for the baseline; the highest is first. `crf learn` has "
    "[its own benchmark](training.md#crf-learn)."
)
HEADER = ("job", *CHARACTER_COUNTS, "MB, medium", "MB, large", "baseline", "ratio")


def write_words(path: Path, sentences: list[list[str]], character_count: int, separator: str = " ") -> None:
    """Write the shortest prefix of `sentences` that has `character_count` characters."""
    end = 1 + bisect_left([*accumulate(len("".join(words)) for words in sentences)], character_count)
    path.write_text("".join(separator.join(words) + "\n" for words in sentences[:end]), "utf-8")


def write_inputs(manifest: Path, directory: Path) -> None:
    """Write a subdirectory of input files for each size, and the files and models that they share."""
    from scripts.measurement.corpora import read_sentences, write_auxiliary_manifest  # Keeps the parent process small.

    test, train = read_sentences(manifest, "test"), read_sentences(manifest, "train", "ctb")
    for size, character_count in CHARACTER_COUNTS.items():
        (inputs := directory / size).mkdir()
        write_words(inputs / "raw", test, character_count, "")
        write_words(inputs / "gold", test, character_count)
        write_words(inputs / "training", train, character_count // 2)
        write_words(inputs / "a", train[::2], character_count // 4)
        write_words(inputs / "b", train[1::2], character_count // 4)
        for source, target in (("gold", "columns"), ("training", "training-columns")):
            columns = run_mccws("convert", "--from", "words", "--to", "columns", inputs / source).output
            (inputs / target).write_text(columns, "utf-8")
        test_files = {"a": "gold", "b": "../small/gold"}
        corpora = {name: {"format": "words", "train": name, "test": path} for name, path in test_files.items()}
        (inputs / "manifest").write_text(json.dumps({"corpora": corpora}))
    (directory / "terms").write_text("\n".join(sorted({word for words in train for word in words})), "utf-8")
    (directory / "config").write_text("passes: 2")
    write_template_file(directory / "template")
    selection = ("--manifest", write_auxiliary_manifest(manifest.parent, directory), "--corpora", "daily")
    train_model(directory / "pos", *selection, "--pos", config={"passes": 0.3})
    run_mccws("crf", "learn", "-m", 20, "-f", 3, "template", "medium/training-columns", "crf", cwd=directory)


def run_job(arguments: PythonArguments, input_directory: Path, **options: Any) -> ProcessResult:
    shutil.rmtree(input_directory / "out", ignore_errors=True)  # `mccws benchmark` would skip its finished runs.
    with (input_directory / "raw").open("rb") as raw_file:
        options |= {"stdin": raw_file, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return run_python(*arguments, cwd=input_directory, **options)


def time_job(arguments: PythonArguments, input_directory: Path, **options: Any) -> ProcessResult:
    """Return the faster of two runs, or the first if it takes 6 s or more."""
    results = [run_job(arguments, input_directory, **options)]
    if results[0].wall_seconds < 6:
        results.append(run_job(arguments, input_directory, **options))
    return min(results, key=lambda result: result.wall_seconds)


@cache
def time_baseline(name: str, directory: Path) -> float:
    """Return the seconds that the large input adds to the small one's."""
    large, small = (time_job(BASELINES[name], directory / size) for size in ("large", "small"))
    return large.wall_seconds - small.wall_seconds


def measure_command(label: str, directory: Path) -> Row:
    arguments, baseline = TIMED_COMMANDS[label]
    run_job(arguments, directory / "small")  # Compiles the kernels.
    small, medium, large = (time_job(arguments, directory / size) for size in CHARACTER_COUNTS)
    ratio = (large.wall_seconds - small.wall_seconds) / time_baseline(baseline, directory) if baseline else None
    seconds = (result.wall_seconds for result in (small, medium, large))
    row = (label, *seconds, round(medium.peak_bytes / 1e6), round(large.peak_bytes / 1e6), baseline, ratio)
    print(row, file=sys.stderr)
    return row


def time_commands_without_input(directory: Path) -> Iterator[Row]:
    for label, (arguments, exit_code) in COMMANDS_WITHOUT_INPUT.items():
        yield (
            label,
            time_job(arguments, directory / "small", expected_exit_code=exit_code).wall_seconds,
        )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--only", default="", help="only print the rows whose labels contain this text")
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        with ProcessPoolExecutor(1) as pool:  # A child's peak memory includes this process's, so the corpora stay out.
            pool.submit(write_inputs, arguments.manifest, Path(directory)).result()
        rows = [measure_command(label, Path(directory)) for label in TIMED_COMMANDS if arguments.only in label]
        if not arguments.only:
            table = format_table(HEADER, sorted(rows, key=lambda row: -(row[HEADER.index("ratio")] or 0)))
            fixed_table = format_table(("with no input", "seconds"), time_commands_without_input(Path(directory)))
            write_section("speed.md", "Commands", METHOD, table, fixed_table)


if __name__ == "__main__":
    main()
