"""Code that the scripts share: subprocesses, timing, corpora, scores and the pages of `results/`."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).absolute().parents[2]
