"""jieba's `TextRank`."""

import copy
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Any

from mccws.jieba.analyse.tfidf import KeywordExtractor, format_keywords, parse_flags
from mccws.keywords.ranking import (
    DAMPING,
    WINDOW_LENGTH,
    build_edges,
    compute_textrank,
    count_cooccurrences,
    is_candidate,
)

_DEFAULT_FLAGS = ("ns", "n", "vn", "v")


class UndirectWeightedGraph:
    """A graph that ranks its nodes by PageRank with the damping factor `d`."""

    d = DAMPING

    def __init__(self) -> None:
        self.graph: dict[Any, list[tuple[Any, Any, float]]] = defaultdict(list)

    def addEdge(self, start: Any, end: Any, weight: float) -> None:
        """Add an edge of `weight` between the nodes `start` and `end`."""
        for node, edges in build_edges({(start, end): weight}).items():
            self.graph[node] += edges

    def rank(self) -> dict[Any, float]:
        """Return the rank of each node. The highest is 1."""
        return defaultdict(float, compute_textrank(self.graph, self.d))


class TextRank(KeywordExtractor):
    """Ranks words by PageRank on their co-occurrences within `span` tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.pos_filt, self.span = frozenset(_DEFAULT_FLAGS), WINDOW_LENGTH

    @cached_property
    def tokenizer(self) -> Any:
        """The tokenizer that `textrank` uses, by default `postokenizer`."""
        return self.postokenizer

    def pairfilter(self, wp: Any) -> bool:
        """Whether the `posseg.pair` `wp` is a candidate."""
        return wp.flag in self.pos_filt and is_candidate(wp.word, self.stop_words)

    def textrank(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = _DEFAULT_FLAGS,
        withFlag: bool = False,
    ) -> list[Any]:
        """Return the `topK` keywords of `sentence`, best first, or all if `topK` is None or 0.

        Only words with the flags `allowPOS` count. With `withWeight`, an item is (keyword, weight). `withFlag` makes
        each keyword a `posseg.pair`.
        """
        extractor = copy.copy(self)  # Other threads may pass other flags.
        extractor.pos_filt = parse_flags(allowPOS)
        nodes = [
            (pair if withFlag else pair.word) if extractor.pairfilter(pair) else None
            for pair in self.tokenizer.cut(sentence)
        ]
        ranks = compute_textrank(build_edges(count_cooccurrences(nodes, self.span)), UndirectWeightedGraph.d)
        return format_keywords(ranks, topK, withWeight)

    extract_tags = textrank
