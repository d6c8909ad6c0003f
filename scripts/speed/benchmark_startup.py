"""Measure the time and memory from process start to the first results, on an installed wheel, in results/speed.md."""

import argparse
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from scripts.measurement import REPOSITORY_ROOT
from scripts.measurement.environments import LITE_DIRECTORY, build_wheel, create_environment
from scripts.measurement.processes import run_process
from scripts.measurement.results import Row, format_table, write_section
from scripts.measurement.timing import time_jobs

METHOD = (
    "A wheel of `{distribution}` is installed in a new environment, beside jieba and rjieba. A time is the median of "
    "nine new Python processes. The four calls cut, search, add a word and tokenize, through jieba's interface. A "
    "first start has an empty temporary directory, so jieba builds its own cache."
)
IMPORTS = {
    "mccws": "from mccws import jieba",
    "jieba": "import jieba; jieba.setLogLevel('ERROR')",
    "rjieba": "import rjieba as jieba",
}
ONE_CUT = "list(jieba.cut('你好'))"
FOUR_CALLS = (
    "text = '王小明把文件传到青禾云盘'; jieba.lcut(text); jieba.lcut_for_search(text); jieba.add_word('青禾云盘'); "
    "assert ('青禾云盘', 8, 12) in jieba.tokenize(text)"
)
MEMORY_ROWS = {
    "VmRSS": "resident memory after the first result, MB",
    "RssAnon": "the part that no other process can share, MB",
    "VmHWM": "peak resident memory, MB",
}


def run_program(python: Path, program: str, temporary_directory: Path, *, is_first_start: bool, has_home: bool) -> str:
    """Run `program` in isolated mode, and return its output. A first start has caches of its own."""
    directory = mkdtemp(dir=temporary_directory) if is_first_start else str(temporary_directory)
    variables = {"HOME": directory if has_home else os.devnull, "TMPDIR": directory}
    return run_process(
        python, "-I", "-c", program, environment=variables | {"XDG_CACHE_HOME": "", "MCCWS_CACHE": ""}
    ).output


def measure_startup(python: Path, directory: Path) -> Iterator[Row]:
    for label, calls, is_first_start, has_home in (
        ("first start, four calls, empty cache, s", FOUR_CALLS, True, True),
        ("first start, four calls, no writable home, s", FOUR_CALLS, True, False),
        ("later starts, one cut, s", ONE_CUT, False, True),
    ):
        run = partial(
            run_program, python, temporary_directory=directory, is_first_start=is_first_start, has_home=has_home
        )
        imports = [line for name, line in IMPORTS.items() if name != "rjieba" or calls == ONE_CUT]
        yield label, *time_jobs(*(partial(run, f"{line}; {calls}") for line in imports), round_count=9)
    statuses = [run(f"{line}; {ONE_CUT}; print(open('/proc/self/status').read())") for line in IMPORTS.values()]
    for key, label in MEMORY_ROWS.items():
        yield label, *(round(int(status.split(f"{key}:")[1].split()[0]) * 1024 / 1e6) for status in statuses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wheel", type=Path, help="default: mccws-lite, built from this checkout")
    wheel = parser.parse_args().wheel
    with TemporaryDirectory() as name:
        directory = Path(name)
        wheel = wheel or build_wheel(REPOSITORY_ROOT / LITE_DIRECTORY, directory / "wheel")[0]
        python = create_environment(directory / "environment", wheel, "jieba", "rjieba")
        table = format_table(("measurement", *IMPORTS), measure_startup(python, directory))
    distribution = wheel.name.partition("-")[0].replace("_", "-")
    write_section("speed.md", "Starting", METHOD.format(distribution=distribution), table)


if __name__ == "__main__":
    main()
