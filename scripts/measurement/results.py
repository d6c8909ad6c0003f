"""Write one section of a page in `results/`, with the hardware and the command that measured it."""

import platform
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import mean
from typing import Any

from mccws.system.parallel import count_cores
from scripts.measurement import REPOSITORY_ROOT

type Row = Sequence[Any]

RESULTS_DIRECTORY = REPOSITORY_ROOT / "results"
# Paths of the measuring machine are replaced by the placeholder of the first pattern that matches.
_PLACEHOLDERS = {r".*\.yaml": "MANIFEST", r".*/python[\d.]*": "PYTHON", ".*/.*": "DIR"}


def write_section(page: str, title: str, *paragraphs: str) -> None:
    """Print the section `## title`, and write it to results/`page`. The other sections are unchanged."""
    provenance = f"*Measured on {_describe_hardware()}. Reproduce with `{_describe_command()}`.*"
    section = "\n\n".join([f"## {title}", *paragraphs, provenance])
    print(section)
    path = RESULTS_DIRECTORY / page
    path.write_text(replace_section(path.read_text("utf-8"), section), "utf-8")


def replace_section(markdown: str, section: str) -> str:
    """Return `markdown` with `section` replacing the `##` section that has the same heading, or appended."""
    return "\n\n".join((split_sections(markdown) | split_sections(section)).values()) + "\n"


def split_sections(markdown: str) -> dict[str, str]:
    """Return the introduction and each `##` section of `markdown`, by its first line."""
    return {text.partition("\n")[0]: text.strip() for text in re.split("(?m)^(?=## )", markdown) if text}


def format_table(header: Sequence[str], rows: Iterable[Row]) -> str:
    """Return a Markdown table. Floats have two decimals; None and missing trailing cells are empty."""
    padded_rows = ([*row, *[None] * (len(header) - len(row))] for row in (header, ["---"] * len(header), *rows))
    return "\n".join(f"| {' | '.join(map(_format_cell, row))} |" for row in padded_rows)


def format_config(config: Mapping[str, object]) -> str:
    """Return the settings in `config` as Markdown."""
    return ", ".join(f"`{key}: {value}`" for key, value in config.items()) or "the default config"


def divide_cells(numerators: Row, denominators: Row) -> list[float]:
    return [numerator / denominator for numerator, denominator in zip(numerators, denominators, strict=True)]


def append_mean_row(rows: Sequence[Row]) -> list[Row]:
    """Return `rows` and a row with the mean of each column after the first."""
    _, *columns = zip(*rows, strict=True)
    return [*rows, ("mean", *map(mean, columns))]


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    return "" if value is None else str(value)


def _describe_command() -> str:
    module = ".".join(Path(sys.argv[0]).with_suffix("").parts[-3:])
    arguments = (
        next((name for pattern, name in _PLACEHOLDERS.items() if re.fullmatch(pattern, argument)), argument)
        for argument in sys.argv[1:]
    )
    return " ".join(["python -m", module, *arguments])


def _describe_hardware() -> str:
    import torch  # Imported after measuring, since a child's peak memory includes this process's.

    cpu_info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    name, family = (re.search(rf"{key}\s*: (.*)", cpu_info) for key in ("model name", "cpu family"))
    cpu = f"{name[1]} (family {family[1]})" if name and family else platform.processor()
    flags = ", ".join(flag for flag in ("avx2", "avx512_vnni", "avx512_bf16", "amx_bf16") if flag in cpu_info)
    gpu = f"{torch.cuda.get_device_name()} and " if torch.cuda.is_available() else ""
    cores = f"{count_cores()} core{'s' * (count_cores() > 1)}"
    libraries = ", ".join(f"{library} {version(library)}" for library in ("torch", "numba"))
    return f"{gpu}{cores} of {cpu} with {flags}; Python {platform.python_version()}, {libraries}"
