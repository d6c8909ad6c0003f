"""Word F1 of a segmenter in this process."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import mccws
from mccws.evaluation.gold_spans import GoldSpans, compute_f1
from mccws.evaluation.scores import score_words
from scripts.measurement.corpora import DOMAIN_SPLITS, Sentences, read_sentences, write_auxiliary_manifest
from scripts.measurement.results import Row


def score_segmenter(segmenter: mccws.Segmenter, sentences: Sentences, criterion: str | None = None) -> float:
    """Return the F1 of `segmenter` under `criterion` against the gold `sentences`."""
    gold = GoldSpans(sentences)
    return compute_f1(gold.count_words(segmenter.spans(gold.text, criterion)))


def score_cut_function(cut: Callable[[str], list[str]], sentences: Sentences) -> float:
    """Return the F1 of any tool's `cut` function against the gold `sentences`."""
    return score_words(sentences, [cut("".join(words)) for words in sentences]).f1


def score_other_domains(corpus_directory: Path, *cut_functions: Callable[[str], list[str]]) -> Iterator[Row]:
    """Yield a row for each of `DOMAIN_SPLITS`: the F1 of each of `cut_functions`, then the crossing rate of each."""
    with TemporaryDirectory() as directory:
        manifest = write_auxiliary_manifest(corpus_directory, Path(directory))
        for corpus, split in DOMAIN_SPLITS.items():
            sentences = read_sentences(manifest, split, corpus)
            scores = [score_words(sentences, [cut("".join(words)) for words in sentences]) for cut in cut_functions]
            yield corpus, *(score.f1 for score in scores), *(score.crossing_rate for score in scores)


def compute_error_reduction(f1_before: float, f1_after: float) -> float:
    """Return the relative reduction of 100 - F1, in percent."""
    return 100 * (f1_after - f1_before) / (100 - f1_before)
