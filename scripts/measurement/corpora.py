"""Read the corpora of a manifest."""

import gzip
import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_sentences
from scripts.measurement.commands import train_model

type Sentences = list[list[str]]

# The split of each other domain in `write_auxiliary_manifest` that is scored. No bundled model is trained on any.
DOMAIN_SPLITS = {"novel": "train", "speech": "train", "beginner": "train", "pud": "train", "medical": "dev"}
DAILY_ENTRY = {"format": "word_pos", "encoding": "gb18030", "train": "pku/199801.pos.txt.gz", "test_share": 0.1}


@cache
def open_registry(manifest: Path) -> Registry:
    """Return the registry of `manifest`, which reads each file once."""
    return Registry(read_manifest(manifest))


def list_corpora(manifest: Path) -> list[str]:
    """Return the names of the corpora that `manifest` selects by default."""
    return open_registry(manifest).manifest.select(None)


def read_sentences(manifest: Path, split: str, corpus: str | None = None) -> Sentences:
    """Return the gold words of one split of `corpus`, or of all corpora. `dev` is held out if it has no file."""
    registry = open_registry(manifest)
    names = [corpus] if corpus else list_corpora(manifest)
    datasets = (registry.read_gold(name, dev=True) if split == "dev" else registry.read(name, split) for name in names)
    return [words for dataset in datasets for words in get_sentences(dataset)]


def read_lines(manifest: Path, split: str, corpus: str | None = None) -> list[str]:
    """Return the unsegmented text of `read_sentences`."""
    return [*map("".join, read_sentences(manifest, split, corpus))]


def read_thuocl_terms(corpus_directory: Path) -> list[str]:
    """Return the terms of the THUOCL lexicon (Tsinghua NLP)."""
    with gzip.open(corpus_directory / "lexicons/thuocl.txt.gz", "rt", encoding="utf-8") as file:
        return file.read().split()


def warm_training_caches(manifest: Path) -> None:
    """Fill the corpus cache for `manifest`, and the kernel cache by training on the sample."""
    open_registry(manifest).load_corpora(list_corpora(manifest))
    with TemporaryDirectory() as directory:
        train_model(Path(directory, "warmup"), "--manifest", "sample")


def write_auxiliary_manifest(corpus_directory: Path, output_directory: Path) -> Path:
    """Write a manifest of ResumeNER, the medical posts, GSD, PUD, other domains and the People's Daily."""
    corpora: dict[str, dict[str, object]] = {
        name: {"format": "columns"} | {split: f"{name}/{split}.{extension}.gz" for split in ("train", "dev", "test")}
        for name, extension in (("resume", "bmes"), ("medical", "bies"))
    }
    corpora["gsd"] = {"format": "conllu"} | {split: f"gsd/{split}.conllu.gz" for split in ("train", "dev", "test")}
    corpora["pud"] = {"format": "conllu", "train": "pud/test.conllu.gz"}  # A manifest requires a `train` split.
    corpora |= {
        name: {"format": "words", "train": f"domains/{name}.txt.gz"} for name in ("novel", "speech", "beginner")
    }
    corpora["daily"] = DAILY_ENTRY
    output_directory.mkdir(parents=True, exist_ok=True)
    path = output_directory / "auxiliary.yaml"
    path.write_text(json.dumps({"folder": str(corpus_directory.absolute()), "corpora": corpora}))
    return path
