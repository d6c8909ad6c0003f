"""Build wheels, and install them in new virtual environments."""

import sys
from pathlib import Path

from scripts.measurement.processes import run_process

LITE_DIRECTORY = "packaging/lite"
_PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")


def build_wheel(
    source: object, output_directory: Path, python: str = sys.executable, constraints: Path | None = None
) -> tuple[Path, float]:
    """Build `source`, a directory or a URL, into the new `output_directory`. Returns the wheel and the wall seconds.

    `constraints` is a pip constraints file for the build's environment.
    """
    options = [
        "--no-deps",
        "--wheel-dir",
        output_directory,
        *(["--build-constraint", constraints] if constraints else []),
    ]
    seconds = run_process(python, *_PIP, "wheel", *options, source, environment={"PYTHONPATH": ""}).wall_seconds
    return next(output_directory.glob("*.whl")), seconds


def create_environment(directory: Path, *requirements: object, python: str = sys.executable) -> Path:
    """Create a virtual environment in `directory`, install `requirements` in it, and return its interpreter."""
    run_process(python, "-m", "venv", directory)
    run_process(directory / "bin/python", *_PIP, "install", *requirements, environment={"PYTHONPATH": ""})
    return directory / "bin/python"


def measure_disk_megabytes(directory: Path) -> int:
    """Return the disk space that `directory` takes, in MB."""
    return round(sum(path.lstat().st_blocks for path in directory.rglob("*")) * 512 / 1e6)
