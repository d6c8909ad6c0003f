"""A sorted set of spans for compiled code: one linked list for each start, in order of end."""

from typing import NamedTuple

import numpy as np

from mccws.jit.decorators import jit_no_refcount, jit_with_refcount

_END, _NEXT = range(2)


class SpanSet(NamedTuple):
    """Node i below `text_length` is the head of the list of start i. Node 0 also stands for the end of a list."""

    nodes: np.ndarray  # int32 [text_length + capacity + 1, 2]. The last row's _END is the span count.
    text_length: int


@jit_with_refcount
def make_span_set(text_length: int, capacity: int) -> SpanSet:
    """Return an empty set with a capacity of `capacity` spans."""
    return SpanSet(np.zeros((text_length + capacity + 1, 2), np.int32), text_length)


@jit_no_refcount
def add_span(spans: SpanSet, start: int, end: int) -> None:
    """Add a span unless it is present. If the set is full, only count it."""
    nodes, previous, following = spans.nodes, start, spans.nodes[start, _NEXT]
    while following != 0 and nodes[following, _END] <= end:
        previous, following = following, nodes[following, _NEXT]
    if nodes[previous, _END] != end:
        node = spans.text_length + nodes[-1, _END]
        nodes[-1, _END] += 1
        if node < len(nodes) - 1:
            nodes[node, _END], nodes[node, _NEXT], nodes[previous, _NEXT] = end, following, node


@jit_no_refcount
def count_spans(spans: SpanSet) -> int:
    """Return the number of spans. If it exceeds the capacity, spans were dropped, and it is an upper bound."""
    return spans.nodes[-1, _END]


@jit_with_refcount
def list_spans(spans: SpanSet) -> np.ndarray:
    """int32 [spans, 2], sorted by start and then by end."""
    nodes, count = spans.nodes, 0
    result = np.empty((count_spans(spans), 2), np.int32)
    for start in range(spans.text_length):
        node = nodes[start, _NEXT]
        while node:
            result[count, 0], result[count, 1] = start, nodes[node, _END]
            node, count = nodes[node, _NEXT], count + 1
    return result
