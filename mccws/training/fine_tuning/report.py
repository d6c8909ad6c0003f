"""Compares a fine-tuned model with its base model: F1 on labeled text, and drift on unlabeled text."""

from typing import NamedTuple

import numpy as np

from mccws.corpora.manifest import SAMPLE_MANIFEST, read_manifest
from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_texts, is_partial
from mccws.evaluation.comparison import count_changed_boundaries, score_sample
from mccws.evaluation.gold_spans import sample_gold
from mccws.model.model import Model
from mccws.runtime.tagger import open_decoder


class ScoreChange(NamedTuple):
    """F1 on one split of a corpus, before and after fine-tuning."""

    criterion: str
    starting_criterion: str
    split: str
    f1_before: float
    f1_after: float


class BoundaryChange(NamedTuple):
    """How many of the unlabeled boundaries of one text fine-tuning changed."""

    criterion: str
    text_name: str  # "train", or "sample" for unrelated text
    boundary_count: int
    changed_count: int
    changed_percent: float


def compare_with_base(
    base: Model, tuned: Model, registry: Registry, starting_criteria: dict[str, str], max_words: int
) -> tuple[list[ScoreChange], list[BoundaryChange]]:
    """Compare each criterion of `tuned` with its starting criterion in `base`, on up to `max_words` words per split."""
    before, after = open_decoder(base), open_decoder(tuned)
    sample_text = "\n".join(get_texts(Registry(read_manifest(SAMPLE_MANIFEST)).read("fine", "train")).to_pylist())
    is_character = np.array([*sample_text]) != "\n"
    sample_boundaries = 1 + np.flatnonzero(is_character[:-1] & is_character[1:])
    score_changes, boundary_changes = [], []
    for name, start in starting_criteria.items():
        corpus, entry = registry.load_corpus(name), registry.manifest.corpora[name]
        splits = {"dev" if entry.dev or not is_partial(corpus.train) else "train": corpus.dev}
        if entry.has_test:
            splits["test"] = registry.read(name, "test")
        for split, dataset in splits.items():
            scores = score_sample(before, start, dataset, max_words), score_sample(after, name, dataset, max_words)
            score_changes.append(ScoreChange(name, start, split, *scores))

        gold = sample_gold(corpus.train, base.tag_set, max_words)
        texts = ("train", gold.text, gold.find_unlabeled_boundaries()), ("sample", sample_text, sample_boundaries)
        for text_name, text, boundaries in texts:
            if count := len(boundaries):
                spans = before.decode(text, start).spans(), after.decode(text, name).spans()
                changed_count = count_changed_boundaries(*spans, boundaries)
                boundary_changes.append(
                    BoundaryChange(name, text_name, count, changed_count, 100 * changed_count / count)
                )
    return score_changes, boundary_changes
