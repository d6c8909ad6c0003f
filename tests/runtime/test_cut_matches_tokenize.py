"""`cut` has a fused path of its own, so every other call is compared with it under dictionaries and patterns."""

import random
import re

import pytest

SENTENCES = [
    "他从马上摔下来以后去了北京大学第三医院",
    "南京市长江大桥上的车辆越来越多",
    "这家软体公司在臺中，豆制品卖得很好。",
    "研究生命起源的老师把文件传到云盘里",
]
FRAGMENTS = [
    " ",
    "  ",
    "\u3000",
    "\t",
    "\n",
    "\r\n",
    "AI",
    "Nova Pad",
    "3.75%",
    "C++",
    "，",
    "👍🏽",
    "𠮷",
    "a@example.org",
]
PATTERNS = ["[南北]京.", r"\d+\.\d", "的.{2}", "[A-Z][a-z]+ [A-Z][a-z]+", "上.?[下的]"]


def generate_text(rng):
    parts = []
    for _ in range(rng.randint(1, 6)):
        sentence = rng.choice(SENTENCES)
        start = rng.randrange(len(sentence))
        parts += [sentence[start : start + rng.randint(1, 15)], *rng.choices(FRAGMENTS, k=rng.randint(0, 1))]
    return "".join(parts)


def generate_dictionary(rng, texts, entry_types):
    """Lines for random substrings of `texts`, so that matches are frequent and overlap."""
    runs = re.findall("[\u4e00-\u9fff]{2,}", " ".join(texts))
    lines = ["Nova Pad", "AI"] if "word" in entry_types else []
    for entry_type in entry_types * 6:
        run = rng.choice(runs)
        start = rng.randrange(len(run) - 1)
        word = run[start : start + rng.randint(2, 4)]
        offset = rng.randrange(1, len(word))
        options = {"word": "", "forced cut": f"{word[:offset]}|{word[offset:]}", "hint": rng.choice([1, 4, 12, 30])}
        lines.append(f"{word}\t{options[entry_type]}")
    return lines


def assert_calls_agree(segmenter, text, criterion):
    """Return the words of `cut`, after comparing each single-text call with them."""
    words, expected_spans, end = segmenter.cut(text, criterion), [], 0
    for word in words:
        start = text.index(word, end)
        assert not text[end:start].strip()
        end = start + len(word)
        expected_spans.append([start, end])
    assert not text[end:].strip()

    expected_tokens = [(word, *span) for word, span in zip(words, expected_spans, strict=True)]
    assert segmenter.spans(text, criterion).tolist() == expected_spans
    for confidence in (False, True):
        assert [token[:3] for token in segmenter.tokenize(text, criterion, confidence=confidence)] == expected_tokens
    assert segmenter.n_best(text, 3, criterion)[0].words == words

    items = segmenter.cut(text, criterion, keep_space=True)
    assert "".join(items) == text
    assert [item for item in items if not item.isspace()] == words

    lines = [[] for _ in text.split("\n")]
    for word, start, _ in expected_tokens:
        lines[text.count("\n", 0, start)].append(word)
    assert segmenter.cut_lines(text, criterion) == "\n".join(map(" ".join, lines))
    return words


@pytest.mark.parametrize(
    ("entry_types", "pattern_count"),
    [
        pytest.param(["word"], 0, id="words"),
        pytest.param(["forced cut"], 0, id="forced cuts"),
        pytest.param(["hint"], 0, id="hints"),
        pytest.param([], 3, id="patterns"),
        pytest.param(["word", "forced cut", "hint"], 0, id="all entry types"),
        pytest.param(["word", "forced cut", "hint"], 2, id="all entry types and patterns"),
    ],
)
def test_all_calls_give_the_words_of_cut(bundled, entry_types, pattern_count):
    rng, changed_count = random.Random(0), 0
    for _ in range(15):
        texts, criterion = ["", " \n", "好", *(generate_text(rng) for _ in range(8))], rng.choice(bundled.criteria)
        rng.shuffle(texts)
        segmenter = bundled.with_dictionary(generate_dictionary(rng, texts, entry_types), format="plain")
        segmenter = segmenter.with_patterns(rng.sample(PATTERNS, pattern_count))
        expected = [assert_calls_agree(segmenter, text, criterion) for text in texts]
        assert segmenter.cut_many(texts, criterion) == expected
        changed_count += sum(words != bundled.cut(text, criterion) for text, words in zip(texts, expected, strict=True))
    assert changed_count >= 10, "too few texts are changed by the constraints for the comparison to test them"
