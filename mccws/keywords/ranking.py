"""Ranks the words of a text by TF-IDF or by TextRank."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

DAMPING = 0.85
WINDOW_LENGTH = 5
_ITERATION_COUNT = 10
_NUMERALS = "〇零一二两兩三四五六七八九十百千万萬亿億几幾半"
_MEASURES = "个個位名次条條种種届屆期只天年月日号號岁歲元块塊点點倍成米斤吨噸"
_NUMBER_STARTS = frozenset(_NUMERALS + "第上近数數")
# No letter at all, or a number with an optional measure word. 一 alone also starts words that are no quantities.
_NUMBER_OR_SYMBOL = re.compile(
    rf"[\W\d_]*|(?:第|百分之|[上近数數])?[\d.,．{_NUMERALS}]++(?:点[{_NUMERALS}]+)?[多余餘]?[{_MEASURES}]?"
    rf"|\d[\d.,{_NUMERALS}]*[多余餘]?(?:年代|月份|分钟|分鐘|小时|小時|[时時分秒])"
)


def is_number_or_symbol(word: str) -> bool:
    """Whether `word` is punctuation, whitespace, a number, or a number with its measure word."""
    return bool(_NUMBER_OR_SYMBOL.fullmatch(word))


def is_candidate(word: str, stop_words: Container[str]) -> bool:
    """Whether `word` has at least two characters, and neither it nor its lower case is in `stop_words`."""
    return len(word.strip()) > 1 and word not in stop_words and word.lower() not in stop_words


def count_candidates(words: Iterable[str], stop_words: Container[str], known_words: Container[str]) -> dict[str, int]:
    """Count the candidates among `words`, except the numbers and symbols that are not in `known_words`."""
    counts: dict[str, int] = {}
    for word in words:
        if len(word) > 1 and word not in stop_words:
            counts[word] = counts.get(word, 0) + 1
    # The regular expression and `lower` are slow, so cheaper tests come first.
    for word in [word for word in counts if not word.isalpha() or word[0] in _NUMBER_STARTS]:
        if word not in known_words and is_number_or_symbol(word):
            del counts[word]
    if (joined := "".join(counts)).lower() != joined:
        return {word: count for word, count in counts.items() if word.lower() not in stop_words}
    return counts


def compute_tfidf(counts: Mapping[str, int], idf: Mapping[str, float], default_idf: float) -> dict[str, float]:
    """Return each word's fraction of `counts` times its `idf`, or times `default_idf` if it has none."""
    total, get_idf = sum(counts.values()), idf.get
    return {word: count * (get_idf(word, default_idf) / total) for word, count in counts.items()}


def count_cooccurrences[Node: Hashable](nodes: Sequence[Node | None], window_length: int) -> Counter[tuple[Node, Node]]:
    """Count the ordered pairs of `nodes` that fit in a window. None is a word that is not a candidate."""
    return Counter(
        (node, neighbor)
        for index, node in enumerate(nodes)
        if node is not None
        for neighbor in nodes[index + 1 : index + window_length]
        if neighbor is not None
    )


def compute_textrank(edges: Mapping[Any, Sequence[tuple[Any, Any, float]]], damping: float) -> dict[Any, float]:
    """Run weighted PageRank. `edges` maps each node to its (node, neighbor, weight) triples, and is symmetric.

    The update order and the scaling, which gives the best node 1, are jieba's, so that its users' thresholds apply.
    """
    degrees = {node: sum(map(itemgetter(2), node_edges)) for node, node_edges in edges.items()}
    ranks = dict.fromkeys(edges, 1 / max(len(edges), 1))
    inflows = [(node, [(other, weight / degrees[other]) for _, other, weight in edges[node]]) for node in sorted(edges)]
    for _ in range(_ITERATION_COUNT):
        for node, inflow in inflows:
            ranks[node] = 1 - damping + damping * sum([fraction * ranks[other] for other, fraction in inflow])
    offset, max_rank = min(ranks.values(), default=0) / 10, max(ranks.values(), default=0)
    return {node: (rank - offset) / (max_rank - offset) for node, rank in ranks.items()}


def build_edges[Node](cooccurrences: Mapping[tuple[Node, Node], float]) -> dict[Node, list[tuple[Node, Node, float]]]:
    """Convert the weights of pairs to the `edges` of `compute_textrank`."""
    edges = defaultdict(list)
    for (node, neighbor), weight in cooccurrences.items():
        edges[node].append((node, neighbor, weight))
        edges[neighbor].append((neighbor, node, weight))
    return edges


def select_top[Key](weights: Mapping[Key, float], count: int | None) -> list[Key]:
    """Return the `count` keys of highest weight, or all if `count` is None. Ties keep their order."""
    return sorted(weights, key=weights.__getitem__, reverse=True)[:count]
