"""Uncertainty sampling for active learning: the lines with the lowest word confidence."""

import heapq
from collections.abc import Iterable

import numpy as np

from mccws.runtime.decoder import SPAN_START
from mccws.runtime.segmenter import Segmenter
from mccws.system.parallel import map_in_order


def select_least_confident(
    segmenter: Segmenter, criterion: str | None, blocks: Iterable[tuple[int, str]], count: int, threads: int
) -> list[tuple[int, str]]:
    """Return the line number and text of the `count` distinct lines with the lowest minimum word confidence.

    The lowest is first. Each of `blocks` is the number of its first line, and the text of complete lines.
    """
    candidates: list[tuple[float, int, str]] = []

    def score_block(block: tuple[int, str]) -> list[tuple[float, int, str]]:
        first_line_number, text = block
        decoding, lines = segmenter.decode(text, criterion), text.split("\n")
        line_indices = np.cumsum([len(line) + 1 for line in lines]).searchsorted(
            decoding.spans()[:, SPAN_START], "right"
        )
        min_confidences = np.full(len(lines), np.inf)
        np.minimum.at(min_confidences, line_indices, decoding.confidences().round(9))
        return [
            (confidence, first_line_number + index, lines[index])
            for index, confidence in enumerate(min_confidences.tolist())
            if confidence <= 1
        ]

    def trim_candidates() -> None:
        distinct = {
            line.strip(): (confidence, line_number, line)
            for confidence, line_number, line in sorted(candidates, reverse=True)
        }
        candidates[:] = heapq.nsmallest(count, distinct.values())

    def add_candidates(scored_lines: list[tuple[float, int, str]]) -> None:
        candidates.extend(scored_lines)
        if len(candidates) > 2 * count:
            trim_candidates()

    map_in_order(score_block, blocks, add_candidates, threads)
    trim_candidates()
    return [(line_number, line + "\n") for _, line_number, line in candidates]
