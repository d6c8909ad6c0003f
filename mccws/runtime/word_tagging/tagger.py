"""`WordTagger`, the public API of the bundled part-of-speech tagger."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from mccws.constraints.dictionary_entries import DELETION_WEIGHT, DictionaryFormat, DictionarySource
from mccws.errors import MccwsError
from mccws.jit.decorators import bind_first_signature
from mccws.jit.struct_ref import StructRef
from mccws.model.ancestry import find_auxiliary_file, select_default_packaged_model
from mccws.model.serialization import BUNDLED, OPEN
from mccws.runtime.decoder import Decoding, check_text
from mccws.runtime.lattice import OFFSETS, get_word_spans
from mccws.runtime.lattice_builder import LatticeBuilder
from mccws.runtime.pickles import build_pickle_header, restore_decoder
from mccws.runtime.segmenter import Segmenter, check_segmenter
from mccws.runtime.tagger import Tagger
from mccws.runtime.word_tagging.decoding import CompiledWordTagger, compile_word_tagger, tag_words
from mccws.runtime.word_tagging.model import BUNDLED_TAGGER, PARTS_OF_SPEECH, load_word_tagger
from mccws.runtime.words import slice_words, split_spans_by_line
from mccws.text import tags
from mccws.text.normalization import decode_utf32, encode_utf32, to_code_points

_NO_PROBABILITIES = np.zeros((2, 0))
_tag_words = bind_first_signature(tag_words)

type Name = Sequence[int]  # The index of its first word, the index after its last, and its index in PARTS_OF_SPEECH.


class WordTagger(Tagger):
    """Tags a segmenter's words with the People's Daily parts of speech, and joins the words of each name.

    `mccws.load_tagger()` returns one. `criterion` names the segmenter's criterion; the tag set is the same for all.
    """

    def __init__(self, segmenter: Segmenter, handle: StructRef[CompiledWordTagger] | None = None) -> None:
        """`handle` replaces the bundled weights, to evaluate others. It is not pickled."""
        check_segmenter(segmenter)
        self._segmenter, self._handle = segmenter, handle or _load_bundled_handle()
        self._criteria, self._default_criterion = segmenter.criteria, segmenter.default_criterion

    @property
    def task(self) -> str:
        """The model's task: `parts of speech`."""
        return tags.PARTS_OF_SPEECH

    def labels(self, criterion: str | None = None) -> tuple[str, ...]:
        """Return the labels that the model predicts, under any `criterion`. A dictionary may give others."""
        self.resolve_criterion(criterion)
        return PARTS_OF_SPEECH

    def tag_words(self, words: Iterable[str]) -> list[str]:
        """Return the tag of each of `words`, a text that is already segmented. Whitespace is tagged as punctuation."""
        if isinstance(words, str):
            raise TypeError("expected a list of words; for a text, use tag")
        words = [*words]
        labels = [*map(PARTS_OF_SPEECH.__getitem__, self.predict_tags(words)[0])]
        return [tag or label for tag, label in zip(self._find_entry_tags(words), labels, strict=True)]

    def with_segmenter(self, segmenter: Segmenter) -> "WordTagger":
        """Return a tagger of the words of `segmenter`. An entry of its dictionary that has a tag gets that tag."""
        return WordTagger(segmenter, self._handle)

    def with_dictionary(
        self,
        source: DictionarySource,
        *,
        format: DictionaryFormat | None = None,
        encoding: str = "utf-8",
        ignore_case: bool = False,
    ) -> "WordTagger":
        """Return a tagger whose segmenter also has the dictionary `source`.

        `format`, `encoding` and `ignore_case` are as for `Segmenter.with_dictionary`.
        """
        segmenter = self._segmenter.with_dictionary(source, format=format, encoding=encoding, ignore_case=ignore_case)
        return self.with_segmenter(segmenter)

    def predict_tags(self, words: list[str]) -> tuple[list[int], list[Name]]:
        """Internal to mccws: return each word's index in PARTS_OF_SPEECH, and the names of several words."""
        check_text(text := "".join(words))
        offsets = np.fromiter(accumulate(map(len, words), initial=0), np.int32, len(words) + 1)
        tag_indices, names = _tag_words(self._handle, encode_utf32(text), offsets[:-1], offsets[1:], _NO_PROBABILITIES)
        return tag_indices.tolist(), names.tolist()

    @staticmethod
    def select_names(
        names: Iterable[Name], words: list[str], entry_words: Container[str], is_split: Callable[[str], bool]
    ) -> Iterator[Name]:
        """Internal to mccws: yield the `names` that hold none of `entry_words`, unless `is_split(name)`."""
        for name in names:
            parts = words[name[0] : name[1]]
            if not any(map(entry_words.__contains__, parts)) and not is_split("".join(parts)):
                yield name

    def resolve_criterion(self, criterion: str | None) -> tuple[LatticeBuilder, int]:
        """Internal to mccws: return the segmenter's lattice builder for `criterion`, and the criterion's index."""
        return self._segmenter.resolve_criterion(criterion)

    def decode(self, text: str, criterion: str | None = None) -> Decoding:
        """Internal to mccws: return the segmenter's lattice of `text` under `criterion`, and its best path."""
        return self._segmenter.decode(text, criterion)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_decoder, (build_pickle_header("WordTagger", None), (self._segmenter,))

    @staticmethod
    def _from_pickle(model: None, arguments: tuple[Segmenter]) -> "WordTagger":  # type: ignore[override]
        return WordTagger(*arguments)

    def _tag_lines(self, lines: list[str], criterion: str | None) -> list[list[tuple[int, int, str, float]]]:
        decoding, data = self.decode(text := "\n".join(lines), criterion), encode_utf32(text)
        spans = get_word_spans(decoding.path, decoding.lattice[OFFSETS])
        tag_probabilities, name_probabilities = probabilities = np.ones((2, len(spans)))
        tag_indices, names = _tag_words(self._handle, data, spans[:, 0].copy(), spans[:, 1].copy(), probabilities)
        words, word_probabilities = slice_words(data, spans), decoding.confidences()
        entry_tags = self._find_entry_tags(words)
        labels = [tag or PARTS_OF_SPEECH[index] for tag, index in zip(entry_tags, tag_indices.tolist(), strict=True)]
        confidences = word_probabilities * np.where(np.array([*map(bool, entry_tags)]), 1, tag_probabilities)
        entry_words = {word for word, tag in zip(words, entry_tags, strict=True) if tag is not None}
        is_kept = np.ones(len(spans), bool)
        names = self._drop_names_with_pattern_matches(names, text, spans)
        for start, end, tag_index in self.select_names(names.tolist(), words, entry_words, self._is_split):
            spans[start, 1], labels[start], is_kept[start + 1 : end] = spans[end - 1, 1], PARTS_OF_SPEECH[tag_index], 0
            confidences[start] = name_probabilities[start] * word_probabilities[[start, end - 1]].min()
        offsets, span_offsets = split_spans_by_line(spans[is_kept], lines)
        kept_labels = map(labels.__getitem__, np.flatnonzero(is_kept).tolist())
        rows = [*zip(*offsets.T.tolist(), kept_labels, confidences[is_kept].tolist(), strict=True)]
        return [rows[start:end] for start, end in pairwise(span_offsets)]

    def _drop_names_with_pattern_matches(self, names: np.ndarray, text: str, word_spans: np.ndarray) -> np.ndarray:
        """A match of a pattern is one word, like an entry, so no longer name holds it."""
        if not (pattern_spans := self._segmenter.list_pattern_spans(text)):
            return names
        match_starts = np.sort([start for start, _ in pattern_spans])
        name_starts, name_ends = word_spans[names[:, 0], 0], word_spans[names[:, 1] - 1, 1]
        return names[match_starts.searchsorted(name_starts) == match_starts.searchsorted(name_ends)]

    @cached_property
    def _entry_tags(self) -> tuple[dict[str, str], dict[str, str], set[str]]:
        """The tags of the entries by normal form, those that ignore case by lowercase form, and the forced cuts."""
        exact_tags, caseless_tags, split_words = dict[str, str](), dict[str, str](), set[str]()
        for entry in self._segmenter.list_entries():
            if entry.pieces:
                split_words.add(self._normalize(entry.word))
            for word in map(self._normalize, entry.pieces or [entry.word]):
                tags_by_word, key = (caseless_tags, word.lower()) if entry.ignore_case else (exact_tags, word)
                if entry.weight == DELETION_WEIGHT:
                    tags_by_word.pop(key, None)
                elif entry.weight > 0:
                    tags_by_word[key] = entry.tag or tags_by_word.get(key, "")
        return exact_tags, caseless_tags, split_words

    def _find_entry_tags(self, words: list[str]) -> Sequence[str | None]:
        """Return the tag of each word's entry: "" if that has none, and None if there is no entry."""
        exact_tags, caseless_tags, _ = self._entry_tags
        if not exact_tags and not caseless_tags:
            return [None] * len(words)
        normalized = self._normalize("".join(words))
        keys = (normalized[start:end] for start, end in pairwise(accumulate(map(len, words), initial=0)))
        return [exact_tags.get(key) or caseless_tags.get(key.lower(), exact_tags.get(key)) for key in keys]

    def _is_split(self, word: str) -> bool:
        return bool(split_words := self._entry_tags[2]) and self._normalize(word) in split_words

    def _normalize(self, text: str) -> str:
        """An entry also matches its Traditional, Simplified and full-width spellings."""
        return decode_utf32(self.resolve_criterion(None)[0].character_table.normal[to_code_points(text)])


@cache
def _load_bundled_handle() -> StructRef[CompiledWordTagger]:
    return compile_word_tagger(load_word_tagger(find_auxiliary_file(BUNDLED, BUNDLED_TAGGER.name)))


@cache
def load_bundled_tagger(segmenter: Segmenter) -> WordTagger:
    """Return the shared tagger of the words of `segmenter`, which must be shared too: the cache retains it."""
    return WordTagger(segmenter)


def check_implicit_use() -> None:
    """Raise MccwsError if the default model is `open` or derives from it: the tagger must then be selected by name."""
    if select_default_packaged_model() != OPEN:
        return
    remedy = (
        'To use it anyway, call mccws.load_tagger("bundled"), pass `--model bundled` to `mccws tag`, or call '
        "jieba.posseg.enable_bundled_tagger() before posseg, textrank or allowPOS"
        if BUNDLED_TAGGER.exists()
        else "This build of mccws-lite omits it. To use it anyway, install one that is built without MCCWS_MODEL=open"
    )
    raise MccwsError(
        "the part-of-speech tagger derives from the People's Daily corpus, which is licensed for research only, so it "
        f"is not loaded implicitly when the default model (MCCWS_MODEL) is `open` or derives from it. {remedy}"
    )
