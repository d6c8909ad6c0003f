"""A corpus with parts of speech and whole names, and the projection of its labels onto any other segmentation."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mccws.corpora.formats.sentence import Sentence
from mccws.evaluation.gold_spans import GoldSpans
from mccws.runtime.word_tagging.model import NAME_TAG_SET, PARTS_OF_SPEECH
from mccws.text.tags import BEGIN, END, MIDDLE, POSITION_TAGS

_MISSPELLED_TAGS = {"vvn": "vn", "na": "n", "Yg": "y"}
_MAX_NAME_PART_LENGTH = 2


class TaggedCorpus(NamedTuple):
    """Sentences joined by line feeds. A span is a start, an end and an index into PARTS_OF_SPEECH."""

    text: str
    words: np.ndarray  # int64 [words, 3]: as the corpus segments them
    joined_words: np.ndarray  # The same, with each name as one word.


class ProjectedLabels(NamedTuple):
    """Partial labels, as a bit mask of the allowed tags of each word."""

    spans: np.ndarray  # int32 [words, 2]
    tag_masks: np.ndarray  # int64 [words], over PARTS_OF_SPEECH
    name_masks: np.ndarray  # int64 [words], over the tags of NAME_TAG_SET


def build_tagged_corpus(sentences: Sequence[Sentence]) -> TaggedCorpus:
    """Index `sentences`, which follow the People's Daily standard."""
    words = [sentence.words for sentence in sentences]
    tags = [*map(_correct_tags, sentences)]
    joined = [[*join_names(sentence)] for sentence in sentences]
    joined_words, joined_tags = ([[pair[index] for pair in pairs] for pairs in joined] for index in range(2))
    if unknown_tags := {*chain.from_iterable(tags)} - {*PARTS_OF_SPEECH}:
        raise ValueError(f"the tags {sorted(unknown_tags)} are not in the People's Daily tag set")
    gold = GoldSpans(words, tags, PARTS_OF_SPEECH)
    return TaggedCorpus(gold.text, gold.spans, GoldSpans(joined_words, joined_tags, PARTS_OF_SPEECH).spans)


def _correct_tags(sentence: Sentence) -> list[str]:
    return [_MISSPELLED_TAGS.get(tag, tag) for tag in sentence.labels or ()]


def join_names(sentence: Sentence) -> Iterator[tuple[str, str]]:
    """Yield each word and tag, joining bracketed names, and a surname with the given name that follows it."""
    words, tags, start = sentence.words, _correct_tags(sentence), 0
    names = {start: (end, tag) for start, end, tag in sentence.compounds if tag in NAME_TAG_SET.labels}
    while start < len(words):
        end, tag = names.get(start, (start + 1, tags[start]))
        if start not in names and start + 1 not in names and tags[start : start + 2] == ["nr", "nr"]:
            # In a list of names, a word of two characters is a whole name more often than a surname.
            is_surname = len(words[start]) == 1 or tags[start + 2 : start + 3] != ["nr"]
            end += is_surname and max(map(len, words[start : start + 2])) <= _MAX_NAME_PART_LENGTH
        yield "".join(words[start:end]), tag
        start = end


def _make_mask(*tags: str) -> int:
    return sum(1 << PARTS_OF_SPEECH.index(tag) for tag in tags)


def _locate_spans(gold: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the first and the last `gold` word that each span overlaps, and whether it covers them exactly."""
    first, last = (gold[:, 1].searchsorted(offsets, "right") for offsets in (spans[:, 0], spans[:, 1] - 1))
    return first, last, (gold[first, 0] == spans[:, 0]) & (gold[last, 1] == spans[:, 1])


def project_labels(corpus: TaggedCorpus, spans: np.ndarray) -> ProjectedLabels:
    """Label `spans`, a segmentation of some lines of `corpus.text`, as far as the gold labels determine them.

    A gold word or name keeps its tag. A run of words that ends in a noun is a noun, and any other has the tag of its
    first or its last word. A part of a word may have any tag, except that a part of a person's name is `nr`.
    """
    first, last, is_aligned = _locate_spans(corpus.words, spans)
    first_mask, last_mask = 1 << corpus.words[first, 2], 1 << corpus.words[last, 2]
    joined_first, joined_last, is_joined_aligned = _locate_spans(corpus.joined_words, spans)
    joined_starts, joined_ends, joined_tags = corpus.joined_words[joined_first].T
    is_inside = joined_first == joined_last
    is_noun_phrase = (last_mask & _make_mask("n", "Ng", "k", "an") > 0) & (first_mask & _make_mask("m", "r", "p") == 0)
    is_verb_phrase = (first_mask == _make_mask("v")) & (corpus.words[first, 1] - spans[:, 0] == 1)
    tag_masks = np.select(
        [
            is_aligned & (first == last),
            is_inside & (is_joined_aligned | (joined_tags == PARTS_OF_SPEECH.index("nr"))),
            is_aligned & (is_verb_phrase | (first_mask == _make_mask("m")) & (last_mask == _make_mask("q"))),
            is_aligned & is_noun_phrase,
            is_aligned,
        ],
        [first_mask, 1 << joined_tags, first_mask, _make_mask("n"), first_mask | last_mask],
        -1,
    )

    name_labels = np.full(len(PARTS_OF_SPEECH), -1)
    name_labels[[*map(PARTS_OF_SPEECH.index, NAME_TAG_SET.labels)]] = range(len(NAME_TAG_SET.labels))
    labels, last_labels = name_labels[joined_tags], name_labels[corpus.joined_words[joined_last, 2]]
    positions = np.select([spans[:, 0] == joined_starts, spans[:, 1] == joined_ends], [BEGIN, END], MIDDLE)
    is_outside = is_joined_aligned | ((labels < 0) & (last_labels < 0))
    is_recoverable = is_inside & np.isin(joined_starts, spans[:, 0]) & np.isin(joined_ends, spans[:, 1])
    name_tags = np.where(is_outside, len(NAME_TAG_SET.names) - 1, labels * len(POSITION_TAGS) + positions)
    name_masks = np.where(is_outside | is_recoverable, 1 << name_tags.clip(0), -1)
    return ProjectedLabels(np.ascontiguousarray(spans[:, :2], np.int32), tag_masks, name_masks)
