"""The command-line arguments that most scripts have."""

import argparse
from pathlib import Path


def create_parser(description: str | None, *, output_directory: str | None = None) -> argparse.ArgumentParser:
    """Return a parser with the argument `manifest`, and with `--out` if `output_directory` gives its default."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path, help="the manifest of the ten corpora")
    if output_directory:
        help_text = "the directory for trained models (default: %(default)s)"
        parser.add_argument("--out", type=Path, default=Path(output_directory), help=help_text)
    return parser
