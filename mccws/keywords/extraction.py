"""Extracts the keywords of a document."""

import operator
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from mccws.errors import MccwsError
from mccws.keywords import ranking
from mccws.keywords.statistics import load_idf, load_stop_words
from mccws.runtime.segmenter import Segmenter, check_segmenter

KeywordMethod = Literal["tfidf", "textrank"]


class Keyword(NamedTuple):
    """A keyword, and its weight in its document."""

    text: str
    weight: float


class KeywordExtractor:
    """Finds the `count` best keywords among the coarse words of `segmenter`. See `mccws.extract_keywords`."""

    def __init__(
        self,
        segmenter: Segmenter,
        criterion: str | None,
        count: int | None,
        method: KeywordMethod,
        stop_words: Iterable[str],
    ) -> None:
        if method not in ("tfidf", "textrank"):
            raise MccwsError(f"unknown keyword method {method!r}; choose tfidf or textrank")
        if count is not None and operator.index(count) < 1:
            raise MccwsError(f"count must be at least 1, not {count}")
        if isinstance(stop_words, str):
            raise TypeError("stop_words takes a list of words, not a str")
        check_segmenter(segmenter)
        segmenter.resolve_criterion(criterion)
        self._segmenter, self._criterion = segmenter.with_coarse_words(), criterion
        self._count, self._rank = count, self._rank_by_tfidf if method == "tfidf" else self._rank_by_textrank
        default_words, extra_words = load_stop_words(segmenter.auxiliary_model_name), {*map(str.lower, stop_words)}
        self._stop_words = default_words | extra_words if extra_words else default_words
        self._idf, self._median_idf = load_idf(segmenter.auxiliary_model_name)

    def extract(self, blocks: Iterable[str]) -> list[Keyword]:
        """Return the keywords of the document that consists of `blocks`, each of whole lines."""
        weights = self._rank(blocks)
        return [Keyword(word, weights[word]) for word in ranking.select_top(weights, self._count)]

    def _rank_by_tfidf(self, blocks: Iterable[str]) -> dict[str, float]:
        counts: Counter[str] = Counter()
        spellings: dict[str, str] = {}
        for block in blocks:
            words = _unify_letter_case(self._segmenter.cut(block, self._criterion), spellings)
            counts.update(ranking.count_candidates(words, self._stop_words, self._idf))
        return ranking.compute_tfidf(counts, self._idf, self._median_idf)

    def _rank_by_textrank(self, blocks: Iterable[str]) -> dict[str, float]:
        cooccurrences: Counter[tuple[str, str]] = Counter()
        spellings: dict[str, str] = {}
        for block in blocks:
            for line_words in self._segmenter.cut_many(str.splitlines(block), self._criterion, threads=1):
                words = _unify_letter_case(line_words, spellings)
                candidates = ranking.count_candidates(words, self._stop_words, self._idf)
                nodes = [word if word in candidates else None for word in words]
                cooccurrences.update(ranking.count_cooccurrences(nodes, ranking.WINDOW_LENGTH))
        return ranking.compute_textrank(ranking.build_edges(cooccurrences), ranking.DAMPING)


def _unify_letter_case(words: list[str], spellings: dict[str, str]) -> list[str]:
    """Replace each word by its first spelling in any letter case, which `spellings` records by lower case."""
    return [*map(spellings.setdefault, map(str.lower, words), words)]
