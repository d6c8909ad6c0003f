"""Install both distributions of the last commit in new environments and use them there, for results/reliability.md.

It downloads several gigabytes, unless --lite-only is given.
"""

import argparse
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scripts.measurement import REPOSITORY_ROOT
from scripts.measurement.environments import LITE_DIRECTORY, build_wheel, create_environment, measure_disk_megabytes
from scripts.measurement.processes import run_process
from scripts.measurement.results import Row, format_table, write_section

METHOD = (
    "In each new environment, outside the checkout, `mccws warmup` found every kernel precompiled, and the bundled "
    "model segmented. `mccws` also trained on the sample, evaluated and inspected it; `mccws-lite` refused to train. "
    "A wheel's dependencies are the lowest allowed, and a git URL's are those that pip chooses. The size is that of "
    "the whole environment on disk."
)
REPORTED_LIBRARIES = ("numba", "numpy")
TRAINING_COMMANDS = (
    "train --manifest sample --out model",
    "evaluate --manifest sample --model model",
    "inspect --manifest sample",
    "inspect --plot markers.svg",
    "warmup --model model",
)
SMOKE_TEST_PROGRAM = """
import importlib.metadata, importlib.resources, platform, sys, mccws
assert mccws.__file__.startswith(sys.prefix) and (importlib.resources.files(mccws) / "py.typed").is_file()
assert mccws.cut("王小明在北京大学读书", "msr") == ["王小明", "在", "北京大学", "读书"]
print(platform.python_version(), *map(importlib.metadata.version, sys.argv[1:]))
"""


def write_lowest_constraints(path: Path) -> None:
    """Write a pip constraints file that pins each dependency of pyproject.toml to its lower bound."""
    dependencies = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    path.write_text("\n".join(re.sub(r">=([\d.]+).*", r"==\1", dependency) for dependency in dependencies))


def check_install(python: str, *requirements: object, is_lite: bool) -> Row:
    """Install and smoke-test `requirements` in a new environment. Returns its size in MB, and its versions."""
    with TemporaryDirectory() as directory:
        venv_python = create_environment(Path(directory), *requirements, python=python)
        size, program = measure_disk_megabytes(Path(directory)), venv_python.with_name("mccws")
        variables = {"MCCWS_CACHE": f"{directory}/cache", "PYTHONPATH": ""}
        options: dict[str, Any] = {"cwd": directory, "environment": variables}
        output = run_process(program, "warmup", **options).output
        if Path(variables["MCCWS_CACHE"]).exists():
            sys.exit(f"the precompiled kernels are incomplete: {output}")
        for command in TRAINING_COMMANDS[:1] if is_lite else TRAINING_COMMANDS:
            run_process(program, *command.split(), expected_exit_code=int(is_lite), **options)
        return size, *run_process(venv_python, "-c", SMOKE_TEST_PROGRAM, *REPORTED_LIBRARIES, **options).output.split()


def check_distribution(oldest_python: str, newest_python: str, *, is_lite: bool) -> Iterator[Row]:
    """Yield the rows of one distribution: from a wheel, and from a git URL."""
    name, fragment = ("mccws-lite", f"#subdirectory={LITE_DIRECTORY}") if is_lite else ("mccws", "")
    url = f"git+{REPOSITORY_ROOT.as_uri()}{fragment}"
    with TemporaryDirectory() as directory:
        write_lowest_constraints(constraints := Path(directory, "constraints.txt"))
        wheel, seconds = build_wheel(url, Path(directory, "wheel"), oldest_python, constraints)
        yield name, "a wheel", round(seconds), *check_install(oldest_python, wheel, "-c", constraints, is_lite=is_lite)
    yield name, "a git URL", None, *check_install(newest_python, url, is_lite=is_lite)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oldest_python", help="the interpreter of the oldest supported Python")
    parser.add_argument("newest_python", help="the interpreter of the newest supported Python")
    parser.add_argument("--lite-only", action="store_true", help="check only mccws-lite, and write no results")
    arguments = parser.parse_args()
    rows = [
        row
        for is_lite in ([True] if arguments.lite_only else [True, False])
        for row in check_distribution(arguments.oldest_python, arguments.newest_python, is_lite=is_lite)
    ]
    table = format_table(("distribution", "from", "build, s", "size, MB", "Python", *REPORTED_LIBRARIES), rows)
    if arguments.lite_only:
        print(table)
    else:
        write_section("reliability.md", "Installation", METHOD, table)


if __name__ == "__main__":
    main()
