"""Run a subprocess, and measure its time and peak memory."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from scripts.measurement import REPOSITORY_ROOT

# Containers often set these. The first slows a program that prints each line, and the second slows every startup.
_UNSET_VARIABLES = {"PYTHONUNBUFFERED": "", "PYTHONDONTWRITEBYTECODE": ""}
_MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


class ProcessResult(NamedTuple):
    """`peak_bytes` is the peak resident memory. On Linux it is never below that of the parent process."""

    output: str
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


def run_process(
    *command: object,
    environment: Mapping[str, str] = {},
    stdout: int | None = subprocess.PIPE,
    expected_exit_code: int = 0,
    **popen_options: Any,
) -> ProcessResult:
    """Run `command` with the additional variables in `environment`, and exit on an unexpected exit code."""
    arguments, start_time = [*map(str, command)], time.perf_counter()
    variables = {**os.environ, **_UNSET_VARIABLES, **environment}
    with subprocess.Popen(arguments, stdout=stdout, env=variables, **popen_options) as process:
        output = process.stdout.read().decode() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if (exit_code := os.waitstatus_to_exitcode(status)) != expected_exit_code:
        sys.exit(f"exit code {exit_code}: {' '.join(arguments)}")
    wall_seconds = time.perf_counter() - start_time
    return ProcessResult(output, wall_seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _MAXRSS_UNIT_BYTES)


def run_python(
    *arguments: object, checkout: Path = REPOSITORY_ROOT, environment: Mapping[str, str] = {}, **options: Any
) -> ProcessResult:
    """Run this interpreter so that it imports mccws from `checkout`. `options` are passed to `run_process`."""
    search_path = [str(checkout.absolute()), *filter(None, [os.environ.get("PYTHONPATH")])]
    variables = {"PYTHONPATH": os.pathsep.join(search_path), **environment}
    return run_process(sys.executable, "-P", *arguments, environment=variables, **options)
