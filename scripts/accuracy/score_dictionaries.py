"""Score user dictionaries, compared with jieba, in results/accuracy.md.

`lexicons/thuocl.txt.gz` must be in the manifest's directory.
"""

import random
from collections.abc import Iterator
from typing import Any

import jieba

import mccws.jieba
from mccws.evaluation.crossing import compute_crossing_rate
from mccws.evaluation.gold_spans import GoldSpans
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import Sentences, read_sentences, read_thuocl_terms
from scripts.measurement.results import Row, format_table, write_section
from scripts.measurement.scores import score_segmenter

SAMPLE_SIZE = 1000
CARRIER_SENTENCES = [
    "我们正在讨论{}的问题。",
    "他昨天提到了{}。",
    "{}是什么意思？",
    "本文介绍{}的历史",
    "请把{}写在这里",
]
RECALL_METHOD = (
    "The terms are THUOCL's {term_count:,} (Tsinghua NLP). Of 1,000 random terms given to `add_word`, the table counts "
    "those that are one word, in a template sentence or substituted for a random word of a dev sentence."
)
CROSSING_METHOD = (
    "The [crossing rate](../docs/scoring.md#the-crossing-rate) on ctb's dev set with all the terms. F1 falls because "
    "many terms are several words in ctb."
)


def count_unsplit_terms(tokenizer: Any, terms: list[str], frequency: int | None, contexts: list[str]) -> int:
    """Add `terms` to a jieba-style tokenizer, and count those that are one word in their context."""
    for term in terms:
        tokenizer.add_word(term, frequency)
    return sum(
        term in tokenizer.lcut(context.replace("{}", term)) for term, context in zip(terms, contexts, strict=True)
    )


def score_term_recall(terms: list[str], sentences: Sentences) -> Iterator[Row]:
    rng = random.Random(0)
    sample, dev_contexts = rng.sample(terms, SAMPLE_SIZE), []
    for words in rng.sample(sentences, SAMPLE_SIZE):
        index = rng.randrange(len(words))
        dev_contexts.append("".join([*words[:index], "{}", *words[index + 1 :]]))
    template_contexts = rng.choices(CARRIER_SENTENCES, k=SAMPLE_SIZE)
    for label, contexts in (("five templates", template_contexts), ("ctb dev", dev_contexts)):
        for frequency in (None, 3, 1000):
            tokenizers = mccws.jieba.Tokenizer(), jieba.Tokenizer()
            counts = (count_unsplit_terms(tokenizer, sample, frequency, contexts) for tokenizer in tokenizers)
            yield label, frequency or "none", *counts


def score_crossing(terms: list[str], sentences: Sentences) -> Iterator[Row]:
    gold, bundled = GoldSpans(sentences), mccws.load()
    for label, segmenter in (
        ("none", bundled),
        ("jieba's format", bundled.with_dictionary(terms, format="jieba")),
        ("plain entries", bundled.with_dictionary(terms)),
    ):
        crossing_rate = compute_crossing_rate(gold.spans, segmenter.spans(gold.text, "ctb"))
        yield label, crossing_rate, score_segmenter(segmenter, sentences, "ctb")


def main() -> None:
    manifest = create_parser(__doc__).parse_args().manifest
    jieba.setLogLevel("ERROR")
    terms, sentences = read_thuocl_terms(manifest.parent), read_sentences(manifest, "dev", "ctb")
    write_section(
        "accuracy.md",
        "Dictionaries",
        RECALL_METHOD.format(term_count=len(terms)),
        format_table(("sentences", "frequency", "mccws", "jieba"), score_term_recall(terms, sentences)),
        CROSSING_METHOD,
        format_table(("dictionary", "crossing rate", "F1"), score_crossing(terms, sentences)),
    )


if __name__ == "__main__":
    main()
