"""Train the bundled part-of-speech tagger, and write it into the package. It takes a few minutes on one core."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import mccws
from mccws.corpora.formats.readers import read_file
from mccws.corpora.formats.sentence import Sentence
from mccws.model.serialization import BUNDLED_MODEL
from mccws.runtime.word_tagging.model import BUNDLED_TAGGER, WordTaggerModel, save_word_tagger
from mccws.training.data.raw_text import read_raw_text, sample_lines
from mccws.training.word_tagging.pipeline import train_word_tagger
from mccws.training.word_tagging.projection import build_tagged_corpus

RAW_TEXT_CHARACTERS = 30_000_000
CRITERIA = ("ctb", "msr", "as", "cnc", "pku")


def read_daily(path: Path) -> list[Sentence]:
    """Return the sentences of the People's Daily, with their tags and compounds."""
    return [sentence for sentence in read_file(path, "word_pos", "gb18030") if sentence.words]


def train_tagger(sentences: Sequence[Sentence], segmenter: mccws.Segmenter, raw_text: Path) -> WordTaggerModel:
    """Train on `sentences`, also as `segmenter` cuts them, and on the text files below `raw_text`."""
    cuts = [(segmenter.with_coarse_words(), "ctb")] * 2 + [(segmenter, criterion) for criterion in CRITERIA]
    [raw_lines] = sample_lines(read_raw_text([raw_text]), [RAW_TEXT_CHARACTERS])
    return train_word_tagger(build_tagged_corpus(sentences), cuts, raw_lines.to_pylist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("daily", type=Path, help="the People's Daily of January 1998, with parts of speech")
    parser.add_argument("raw_text", type=Path, help="a directory of unlabeled text")
    arguments = parser.parse_args()
    save_word_tagger(
        train_tagger(read_daily(arguments.daily), mccws.load(BUNDLED_MODEL), arguments.raw_text), BUNDLED_TAGGER
    )
    print("Replaced the bundled tagger. Measure it again for results/tagging.md.")


if __name__ == "__main__":
    main()
