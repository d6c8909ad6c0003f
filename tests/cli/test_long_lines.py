"""A long line is formatted in batches, within the documented memory."""

import tracemalloc
from collections import deque

import numpy as np
import pytest

from mccws.cli import output_formats
from mccws.cli.output_formats import Formatter
from mccws.runtime import span_probabilities

OPTIONS = [
    *({"format": name} for name in ("text", "jsonl", "conllu", "bmes", "partial")),
    *({"format": name, "confidence": True} for name in ("jsonl", "conllu")),
    {"format": "jsonl", "search": True},
]
BLOCK = '\n王小明在 北京大学\u2028读书，"C++"[笑]😀\n \n好\n南京市长江大桥internationalization\n'


@pytest.mark.parametrize("options", [*OPTIONS, {"format": "jsonl", "n_best": 3}], ids=str)
def test_the_output_does_not_depend_on_the_batch_size(bundled, monkeypatch, options):
    formatter = Formatter(bundled, **options)
    expected = "".join(formatter.format_block(1, BLOCK))
    monkeypatch.setattr(output_formats, "BATCH_SIZE", 2)
    monkeypatch.setattr(output_formats, "MAX_BUFFERED_BLOCK_LENGTH", 0)
    assert "".join(formatter.format_block(1, BLOCK)) == expected


@pytest.mark.parametrize("window_length", [1, 2, 3, 7, 20])
def test_confidences_do_not_depend_on_the_window_length(bundled, monkeypatch, window_length):
    decoding = bundled.decode(BLOCK + "哈" * 31 + "结合成分子时")
    expected = decoding.confidences()
    monkeypatch.setattr(span_probabilities, "WINDOW_LENGTH", window_length)
    np.testing.assert_allclose(decoding.confidences(), expected, atol=1e-5)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_memory_of_a_long_line(bundled, monkeypatch, options):
    """Model a line of 1,000,000 characters, with its length and all batch sizes divided by 20."""
    formatter, block = Formatter(bundled, **options), "好，" * 25_000 + "😀\n"
    monkeypatch.setattr(output_formats, "BATCH_SIZE", output_formats.BATCH_SIZE // 20)
    monkeypatch.setattr(output_formats, "MAX_BUFFERED_BLOCK_LENGTH", output_formats.MAX_BUFFERED_BLOCK_LENGTH // 20)
    monkeypatch.setattr(span_probabilities, "WINDOW_LENGTH", span_probabilities.WINDOW_LENGTH // 20)
    deque(formatter.format_block(1, block[-10_000:]), 0)
    tracemalloc.start()
    try:
        deque(map(str.encode, formatter.format_block(1, block)), 0)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes / len(block) < (300 if formatter.search else 100)
