"""The options that several commands share, and the decoding of text arguments."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import mccws
from mccws import __version__
from mccws.errors import MccwsError
from mccws.system.escaping import decode_surrogate_escapes


def print_version(is_requested: bool) -> None:
    """Print the version and exit, if `--version` was given."""
    if is_requested:
        print(f"mccws {__version__}")
        raise typer.Exit


def _limit_torch_threads(threads: int | None) -> int | None:
    """Set the variables from which torch reads its thread count when it is imported."""
    if threads:
        os.environ.update(OMP_NUM_THREADS=str(threads), MKL_NUM_THREADS=str(threads))
    return threads


def parse_assignments(assignments: Sequence[str] | None) -> dict[str, Any]:
    """Parse the `key=value` arguments of `--set`. A value is `null`, a `[list]`, or else left for its key to type."""
    settings: dict[str, Any] = {}
    for assignment in assignments or ():
        key, separator, value = map(str.strip, assignment.partition("="))
        if not key or not separator:
            raise MccwsError(f"--set takes key=value, as in passes=3, not {assignment!r}")
        if value.startswith("[") and value.endswith("]"):
            settings[key] = [item.strip().strip("\"'") for item in value[1:-1].split(",") if item.strip()]
        else:
            settings[key] = None if value.lower() in ("", "~", "null") else value
    return settings


# For values that may be Chinese. A path keeps its surrogate escapes, which the file system functions need.
make_text_option = partial(typer.Option, parser=decode_surrogate_escapes, metavar="<str>")
make_choice_option = partial(typer.Option, case_sensitive=False)

InputFiles = Annotated[list[Path] | None, typer.Argument(help="Raw text files. Default: standard input.")]
ModelDirectory = Annotated[
    Path | None,
    typer.Option("--model", help="Model directory, `bundled` or `open`. Default: $MCCWS_MODEL, or else `bundled`."),
]
ManifestFile = Annotated[
    Path | None,
    typer.Option("--manifest", help="Manifest file, or `sample` for the sample corpora. Default: the public corpora."),
]
Corpora = Annotated[str | None, make_text_option(help="Comma-separated corpus or group names. Default: all.")]
Criterion = Annotated[
    str | None,
    make_text_option(help="Segmentation criterion. Default: the model's default (bundled: ctb; open: coarse)."),
]
Dictionaries = Annotated[
    list[Path] | None, typer.Option("--dict", help="User dictionary: a word list or a table. Repeatable.")
]
JiebaDictionaries = Annotated[list[Path] | None, typer.Option(help="User dictionary in jieba's format. Repeatable.")]
PlainDictionaries = Annotated[list[Path] | None, typer.Option(help="Like --dict, but every word is read literally.")]
DictionaryEncoding = Annotated[str, typer.Option(help="Encoding of the dictionaries.")]
IgnoreCase = Annotated[bool, typer.Option("--ignore-case", help="Match dictionary entries in any letter case.")]
Encoding = Annotated[str, typer.Option(help="Encoding of the input files.")]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON, with unrounded values.")]
Preset = Annotated[str, typer.Option(help="Training preset: fast, accurate, paper, template or bert.")]
ConfigFile = Annotated[Path | None, typer.Option("--config", help="YAML file of settings that override the preset.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting of the preset or --config. Repeatable."),
]
Protocol = Annotated[
    Literal["raw", "paper"], make_choice_option(help="Corpus preprocessing: none (raw) or that of He et al. (paper).")
]
Threads = Annotated[
    int | None,
    typer.Option(min=1, max=1024, callback=_limit_torch_threads, help="Number of threads. Default: one per CPU core."),
]
Version = Annotated[bool, typer.Option("--version", callback=print_version, is_eager=True, help="Print the version.")]
Device = Annotated[str, typer.Option(help="Training device: auto, cpu, cuda or mps.")]


def add_dictionaries[Target: (mccws.Segmenter, mccws.WordTagger)](
    target: Target,
    dictionaries: list[Path] | None,
    jieba_dictionaries: list[Path] | None,
    plain_dictionaries: list[Path] | None,
    encoding: str,
    ignore_case: bool,
) -> Target:
    """Return `target` with the dictionaries that the options name."""
    sources: dict[Any, list[Path] | None] = {
        None: dictionaries,
        "jieba": jieba_dictionaries,
        "plain": plain_dictionaries,
    }
    for format, paths in sources.items():
        for path in paths or ():
            target = target.with_dictionary(path, format=format, encoding=encoding, ignore_case=ignore_case)
    return target


def accept_version_option(version: Version = False) -> None:
    """Declare `--version` for a command group. The option's callback prints the version."""
