"""Score search mode and coarse words, compared with jieba, in results/accuracy.md.

The medical posts, PUD and the other domains must be in the manifest's directory.
"""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import jieba
import numpy as np

import mccws.jieba
from mccws.evaluation.crossing import compute_crossing_rate
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import Sentences, read_sentences, write_auxiliary_manifest
from scripts.measurement.results import Row, format_table, write_section

SEARCH_METHOD = (
    "Each sentence is indexed by its search tokens, and each of its gold words is a query. A query misses unless every "
    "word of it, cut alone, is among the tokens. Queries are cut by `cut` for "
    "`tokenize_for_search`, and by `lcut` for `lcut_for_search`."
)
SEARCH_HEADER = ("corpus", "index", "queries", "misses", "jieba's", "ratio", "tokens", "jieba's", "ratio")
COARSE_METHOD = (
    "Agreement is word F1 against jieba's output, and the word ratio is the number of words over jieba's. The "
    "[crossing rate](../docs/scoring.md#the-crossing-rate) is against the gold words. The rules were chosen on "
    "dev sets."
)
COARSE_HEADER = ("corpus", "words", "agreement with jieba", "word ratio", "crossing rate")

type Cutter = Callable[[str], list[str]]


def count_misses(sentences: Sentences, cut_document: Cutter, cut_query: Cutter) -> tuple[int, int]:
    """Return the number of queries that miss their sentence, and the number of search tokens."""
    miss_count, token_count, cut_query = 0, 0, cache(cut_query)
    for words in sentences:
        tokens = cut_document("".join(words))
        token_count += len(tokens)
        miss_count += sum(not {*cut_query(word)} <= {*tokens} for word in words)
    return miss_count, token_count


def score_search(name: str, sentences: Sentences) -> Iterator[Row]:
    segmenter, query_count = mccws.load(), sum(map(len, sentences))
    peer_misses, peer_tokens = count_misses(sentences, jieba.lcut_for_search, jieba.lcut)
    for label, cut_document, cut_query in (
        ("`tokenize_for_search`", lambda text: [token[0] for token in segmenter.tokenize_for_search(text)], mccws.cut),
        ("`mccws.jieba.lcut_for_search`", mccws.jieba.lcut_for_search, mccws.jieba.lcut),
    ):
        misses, tokens = count_misses(sentences, cut_document, cut_query)
        ratios = misses / peer_misses, tokens / peer_tokens
        yield name, label, query_count, misses, peer_misses, ratios[0], tokens, peer_tokens, ratios[1]


def compute_spans(sentences: Sentences) -> np.ndarray:
    """int [words, 2]: the offsets of the words in their concatenation, without whitespace."""
    lengths = np.array([length for words in sentences for word in words if (length := len("".join(word.split())))])
    return np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])


def score_coarse_words(name: str, sentences: Sentences) -> Iterator[Row]:
    texts, gold_spans = [*map("".join, sentences)], compute_spans(sentences)
    cutters = {"plain": mccws.cut, "coarse": mccws.load().with_coarse_words().cut, "jieba": jieba.lcut}
    spans = {label: compute_spans([*map(cut, texts)]) for label, cut in cutters.items()}
    peer_spans = {*map(tuple, spans["jieba"].tolist())}
    for label, predicted in spans.items():
        match_count = len(peer_spans.intersection(map(tuple, predicted.tolist())))
        agreement = 200 * match_count / (len(predicted) + len(peer_spans))
        yield name, label, agreement, len(predicted) / len(peer_spans), compute_crossing_rate(gold_spans, predicted)


def main() -> None:
    manifest = create_parser(__doc__).parse_args().manifest
    jieba.setLogLevel("ERROR")
    with TemporaryDirectory() as directory:
        auxiliary = write_auxiliary_manifest(manifest.parent, Path(directory))
        splits = {"medical": "test", "pud": "train", "novel": "train", "speech": "train"}
        domains = {name: read_sentences(auxiliary, split, name) for name, split in splits.items()}
    search_rows = [row for name, sentences in domains.items() for row in score_search(name, sentences)]
    write_section("accuracy.md", "Search", SEARCH_METHOD, format_table(SEARCH_HEADER, search_rows))
    pooled = {
        "the ten test sets": read_sentences(manifest, "test"),
        "medical, pud, novel, speech": [words for sentences in domains.values() for words in sentences],
    }
    coarse_rows = [row for name, sentences in pooled.items() for row in score_coarse_words(name, sentences)]
    write_section("accuracy.md", "Coarse words", COARSE_METHOD, format_table(COARSE_HEADER, coarse_rows))


if __name__ == "__main__":
    main()
