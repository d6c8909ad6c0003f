"""Train the model `open` from openly licensed data alone, and write it into the package. Run it again to resume.

BERT, tuned on UD Chinese GSD, labels a sample of the raw text. GSD and half of that text form the corpus `gsd`, and
`CoarseCriterion` converts the other half to the corpus `coarse`. A wide BiLSTM of the two then teaches the student on
all the raw text. CORPUS_DIRECTORY must have `gsd/`, `raw/open/` and `lexicons/`, and nothing else in it is read.
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mccws.corpora.schema import get_sentences
from mccws.model.serialization import METADATA_FILENAME, OPEN_MODEL, load_model, save_model
from mccws.system.text_files import hash_file
from mccws.training.data.raw_text import list_text_files, read_raw_text, sample_lines
from mccws.training.distillation import Teacher
from mccws.training.provenance import hash_corpora
from scripts.measurement.commands import train_model
from scripts.measurement.corpora import open_registry, read_sentences
from scripts.models.coarse_criterion import CoarseCriterion

BERT_CONFIG = {"transformer_layers": 8, "transformer_rate": 8e-5, "passes": 3, "evaluations": 2, "most_dev_words": 4000}
BERT_CHARACTERS_PER_FILE = 400_000
SHARED_CONFIG = {"character_width": 128, "lexicon_width": 32, "default_criterion": "coarse", "evaluations": 2}
TEACHER_CONFIG = SHARED_CONFIG | {
    "units": 64,
    "passes": 4,
    "dropout": 0.25,
    "lexicon_dropout": 0.2,
    "embedding_rate": 0.07,
}
STUDENT_CONFIG = SHARED_CONFIG | {"units": 16, "passes": 4, "dropout": 0.0, "lexicon_dropout": 0.2, "raw_text_ratio": 2}


def write_manifest(path: Path, corpora: dict[str, dict[str, str]]) -> Path:
    path.write_text(json.dumps({"corpora": corpora}))
    return path


def label_raw_text(bert: Path, gsd_manifest: Path, raw_text: Path) -> Iterator[list[str]]:
    """Yield the words of an equal amount of each file below `raw_text`, as the model `bert` labels them."""
    teacher = Teacher([bert], open_registry(gsd_manifest).load_corpora(["gsd"]), lambda *_: None)
    for path in list_text_files([raw_text]):
        print(f"Labeling {path.name}", flush=True)
        [lines] = sample_lines(read_raw_text([path]), [BERT_CHARACTERS_PER_FILE])
        for words in get_sentences(teacher.label(lines, "gsd")):
            yield [part for word in words for part in word.split()]


def write_corpora(corpora: dict[str, dict[str, Iterable[list[str]]]], directory: Path) -> Path:
    """Write the sentences of each split of `corpora`, and return their manifest."""
    entries = {name: {"format": "words"} for name in corpora}
    for name, splits in corpora.items():
        for split, sentences in splits.items():
            entries[name][split] = filename = f"{name}.{split}.txt"
            (directory / filename).write_text("".join(" ".join(words) + "\n" for words in sentences), "utf-8")
    return write_manifest(directory / "open.yaml", entries)


def describe_stage(directory: Path) -> dict[str, Any]:
    """Return the provenance of the model in `directory`, and the hash by which its students name it."""
    return load_model(directory).provenance | {"model": f"sha256:{hash_file(directory / METADATA_FILENAME)}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus_directory", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/open"), help="the directory for the stages")
    arguments = parser.parse_args()
    inputs, output_directory = arguments.corpus_directory.absolute(), arguments.out.absolute()
    raw_text, word_lists = inputs / "raw/open", {"word_lists": str(inputs / "lexicons")}
    bert, teacher, student = (output_directory / name for name in ("bert", "teacher", "student"))
    output_directory.mkdir(parents=True, exist_ok=True)

    gsd_files = {split: str(inputs / f"gsd/{split}.conllu.gz") for split in ("train", "dev")}
    gsd_manifest = write_manifest(output_directory / "gsd.yaml", {"gsd": {"format": "conllu", **gsd_files}})
    train_model(bert, "--manifest", gsd_manifest, "--preset", "bert", config=BERT_CONFIG | word_lists)
    gold, dev = (read_sentences(gsd_manifest, split, "gsd") for split in gsd_files)
    labeled = [*label_raw_text(bert, gsd_manifest, raw_text)]
    convert = CoarseCriterion(inputs / "lexicons/cedict.txt.gz").convert
    corpora: dict[str, dict[str, Iterable[list[str]]]] = {
        "gsd": {"train": gold + labeled[::2], "dev": dev},
        "coarse": {"train": map(convert, labeled[1::2]), "dev": map(convert, dev)},
    }
    manifest = write_corpora(corpora, output_directory)
    train_model(teacher, "--manifest", manifest, config=TEACHER_CONFIG | word_lists)
    distillation = {"teacher": str(teacher), "raw_text": str(raw_text)}
    train_model(student, "--manifest", manifest, config=STUDENT_CONFIG | word_lists | distillation)

    model = load_model(student)
    model.provenance["stages"] = [describe_stage(bert), describe_stage(teacher)]
    model.provenance["derived_corpora"] = {
        "corpora": hash_corpora(open_registry(manifest).load_corpora(["gsd", "coarse"])),
        "teacher": model.provenance["stages"][0]["model"],
        "raw_text": model.provenance["config"]["raw_text"],
    }
    save_model(model, OPEN_MODEL)
    print("Replaced the model `open`. Count its words, fit its `discover` coefficients, and measure it again.")


if __name__ == "__main__":
    main()
