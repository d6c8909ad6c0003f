"""Corpus statistics: sizes, OOV rates, train/test overlap (data leakage) and annotation inconsistencies.

The keys of the TypedDicts are those that `mccws inspect --json` prints.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_texts, is_partial
from mccws.errors import MccwsError

MIN_SHARED_LENGTH = 10  # Shorter sentences recur by chance.
_MAX_STRING_LENGTH = 12  # The longest string that is checked for inconsistent segmentation.


class SharedText(TypedDict):
    """The test sentences that also occur in the training split of the corpus `trained_in`."""

    trained_in: str
    sentences: int
    test_place: str  # The file:line of the first such sentence.
    train_place: str


class Variant(TypedDict):
    """One segmentation of a string, with its count and the file:line of its first occurrence."""

    words: list[str]
    count: int
    place: str


class Audit(TypedDict):
    """The statistics of one corpus. The first four fields describe its training split."""

    sentences: int
    words: int
    characters: int
    word_types: int
    test_words: int | None
    oov_rate: float | None
    shared: list[SharedText]
    inconsistent: list[list[Variant]]


class _StringCount(NamedTuple):
    frequency: int
    first_sentence: int
    string: str


class _SplitArrays:
    """One split of a corpus as Arrow arrays, since it may have millions of words."""

    def __init__(self, registry: Registry, name: str, split: str) -> None:
        dataset, self._files = registry.read(name, split), registry.list_files(name, split)
        if is_partial(dataset):
            raise MccwsError(f"the {split} set of {name} has partial labels, so its words cannot be counted")
        column = dataset.data.column("words")
        self.words, self.sentences = pc.list_flatten(column), get_texts(dataset)
        self.sentence_indices = pc.list_parent_indices(column).to_numpy()
        self._file_ends = np.cumsum([len(file.dataset) for file in self._files])
        self._line_numbers = dataset.data.column("line").to_numpy()

    def format_location(self, sentence_index: int) -> str:
        """Return the sentence's file:line."""
        file = self._files[self._file_ends.searchsorted(sentence_index, "right")]
        return f"{file.name}:{self._line_numbers[sentence_index]}"


def audit_corpora(registry: Registry, names: Sequence[str], max_strings: int) -> dict[str, Audit]:
    """Compute the statistics of the corpora `names`, with at most `max_strings` inconsistent strings for each."""
    tests = {name: _SplitArrays(registry, name, "test") for name in names if registry.manifest.corpora[name].has_test}
    test_texts = pa.chunked_array([chunk for test in tests.values() for chunk in test.sentences.chunks], pa.string())
    audits: dict[str, Audit] = {}
    shared: dict[str, list[SharedText]] = {name: [] for name in names}
    for name in names:
        train, test = _SplitArrays(registry, name, "train"), tests.get(name)
        word_counts = _count_strings(train.words, train.sentence_indices)
        is_known = pc.is_in(test.words, pa.array(registry.collect_known_words(name))).to_numpy() if test else None
        audits[name] = Audit(
            sentences=len(train.sentences),
            words=len(train.words),
            characters=sum(len(word) * count.frequency for word, count in word_counts.items()),
            word_types=len(word_counts),
            test_words=None if is_known is None else len(is_known),
            oov_rate=None if is_known is None else 100 * float(1 - is_known.mean()),
            shared=shared[name],
            inconsistent=[
                [
                    Variant(words=string.split(), count=frequency, place=train.format_location(first_sentence))
                    for frequency, first_sentence, string in variants
                ]
                for variants in _find_inconsistent_segmentations(train, word_counts)[:max_strings]
            ],
        )
        train_rows = np.flatnonzero(pc.is_in(train.sentences, test_texts).to_numpy())
        for test_name, test in tests.items():
            matches = pc.index_in(test.sentences, train.sentences.take(train_rows)).fill_null(-1).to_numpy()
            rows = np.flatnonzero((matches >= 0) & (pc.utf8_length(test.sentences).to_numpy() >= MIN_SHARED_LENGTH))
            if len(rows):
                shared[test_name].append(
                    SharedText(
                        trained_in=name,
                        sentences=len(rows),
                        test_place=test.format_location(rows[0]),
                        train_place=train.format_location(train_rows[matches[rows[0]]]),
                    )
                )
    return audits


def _count_strings(strings: pa.ChunkedArray, sentence_indices: np.ndarray) -> dict[str, _StringCount]:
    table = pa.table({"string": strings, "sentence": sentence_indices})
    columns = table.group_by("string").aggregate([("sentence", "count"), ("sentence", "min")]).to_pydict()
    counts = map(_StringCount, columns["sentence_count"], columns["sentence_min"], columns["string"])
    return {count.string: count for count in counts}


def _find_inconsistent_segmentations(
    train: _SplitArrays, word_counts: dict[str, _StringCount]
) -> list[list[_StringCount]]:
    """Find the strings that occur both as one word and as a sequence of words.

    Each string has a list of its space-separated segmentations, most frequent first. The strings are sorted by their
    number of occurrences with a minority segmentation, descending.
    """
    vocabulary = pa.array([*word_counts])
    prefixes = pa.array(
        {word[:end] for word in word_counts for end in range(1, min(len(word), _MAX_STRING_LENGTH))}, pa.string()
    )
    variants_by_string: dict[str, list[_StringCount]] = {}
    starts, strings, sentence_indices = np.arange(len(train.words)), train.words, np.r_[train.sentence_indices, -1]
    for word_count in range(2, _MAX_STRING_LENGTH + 1):
        is_in_sentence = sentence_indices[starts + word_count - 1] == sentence_indices[starts]
        is_extendable = pc.is_in(strings, prefixes).to_numpy() & is_in_sentence
        if not len(starts := starts[is_extendable]):
            break
        strings = pc.binary_join_element_wise(
            strings.filter(is_extendable), train.words.take(starts + word_count - 1), ""
        )
        matches = starts[pc.is_in(strings, vocabulary).to_numpy()]
        spaced = pc.binary_join_element_wise(*(train.words.take(matches + index) for index in range(word_count)), " ")
        for variant in _count_strings(spaced, sentence_indices[matches]).values():
            string = variant.string.replace(" ", "")
            variants_by_string.setdefault(string, [word_counts[string]]).append(variant)
    ranked = (
        sorted(variants, key=lambda variant: (-variant.frequency, variant.first_sentence, variant.string))
        for variants in variants_by_string.values()
    )
    return sorted(
        ranked,
        key=lambda variants: (
            -sum(variant.frequency for variant in variants[1:]),
            variants[0].first_sentence,
            variants[0].string,
        ),
    )
