"""jieba's `Tokenizer` on an mccws segmenter."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import itemgetter
from typing import Any

import numpy as np

import mccws
from mccws.constraints.dictionary_entries import DELETION_WEIGHT, Entry, check_word, make_jieba_entry, read_entries
from mccws.errors import MccwsError
from mccws.jieba._compat import strdecode
from mccws.jieba.files import FilePath, resolve_existing_path
from mccws.jieba.frequencies import FrequencyMethods, set_frequency
from mccws.keywords.statistics import read_word_statistics
from mccws.model.serialization import BUNDLED
from mccws.runtime.words import slice_words
from mccws.system.forks import create_fork_safe_lock
from mccws.system.parallel import map_in_order
from mccws.text.normalization import encode_utf32

DEFAULT_DICT = None

_SPACE = re.compile(r"\r\n|\s")
_MAX_SEGMENTATIONS = 64
_BLOCK_LENGTH = 20_000
_BLOCK = re.compile(rf"(?s).{{1,{_BLOCK_LENGTH}}}[^\n]*\n?")  # Whole lines.


class Tokenizer(FrequencyMethods):
    """jieba's Tokenizer. `HMM` and `use_paddle` are accepted everywhere, and have no effect.

    `dictionary` is the path of a user dictionary. Text is segmented under `criterion` by `segmenter`; None means
    the default model. If neither is given, the words are coarse, like jieba's.
    """

    def __init__(
        self,
        dictionary: FilePath | None = DEFAULT_DICT,
        *,
        criterion: str | None = None,
        segmenter: "mccws.Segmenter | None" = None,
    ) -> None:
        if segmenter is not None:
            from mccws.runtime.segmenter import check_segmenter

            check_segmenter(segmenter)
        self._base_segmenter, self.criterion, self.lock = segmenter, criterion, create_fork_safe_lock()
        self._is_coarse = segmenter is None and criterion is None
        self.dictionary: str | None = None
        self.user_word_tag_tab: dict[str, str] = {}
        self.initialized, self.thread_count = False, 1
        self.tmp_dir = self.cache_file = None  # Programs set these. No dictionary cache is written.
        self._entries: dict[str, Entry] = {}
        self._deleted: dict[str, Sequence[str]] = {}  # Maps each deleted word to its pieces, if the user gave them.
        self._predicted_splits: dict[str, Sequence[str]] = {}  # A cache, valid for the current `_entries`.
        self._segmenter: mccws.Segmenter | None = None  # Has all of `_entries` but `_pending_entries`.
        self._pending_entries: list[Entry] = []
        if dictionary:
            self.set_dictionary(dictionary)

    def __repr__(self) -> str:
        return f"<Tokenizer dictionary={self.dictionary!r}>"

    @cached_property
    def FREQ(self) -> dict[str, int]:  # type: ignore[override]
        """Each word's count in the model's word statistics or its entry's frequency, and 0 for other prefixes."""
        frequencies: dict[str, int] = {}
        statistics = read_word_statistics((self._base_segmenter or mccws.load()).auxiliary_model_name)
        for word, count in zip(statistics.words, statistics.counts.tolist(), strict=True):
            set_frequency(frequencies, word, count)
        with self.lock:
            for word, entry in self._entries.items():
                set_frequency(frequencies, word, entry.frequency or frequencies.get(word) or 1)
            return frequencies | dict.fromkeys(self._deleted, 0)

    @cached_property
    def total(self) -> int:  # type: ignore[override]
        """The sum of `FREQ`."""
        return sum(self.FREQ.values())

    def initialize(self, dictionary: FilePath | None = None) -> None:
        """Load the model now instead of on first use, after `set_dictionary(dictionary)` if that is a new path."""
        if dictionary and str(resolve_existing_path(dictionary)) != self.dictionary:
            self.set_dictionary(dictionary)
        self.lcut("好")

    def check_initialized(self) -> None:
        """Load the model if it is not loaded yet."""
        self.initialize()

    def lcut(
        self, sentence: str | bytes, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
    ) -> list[str]:
        """Return the words and whitespace of `sentence`. With `cut_all`, also return the words inside longer words."""
        text = sentence if isinstance(sentence, str) else strdecode(sentence)
        cut_block = self._cut_all if cut_all else self._cut
        return cut_block(text) if self.thread_count == 1 else self._map_blocks(cut_block, text)

    def cut(
        self, sentence: str | bytes, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
    ) -> Iterator[str]:
        """Yield the items of `lcut(sentence, cut_all)`."""
        yield from self.lcut(sentence, cut_all)

    def lcut_for_search(self, sentence: str | bytes, HMM: bool = True) -> list[str]:
        """Return the words of `sentence`, each preceded by the shorter words inside it."""
        return self._map_blocks(self._cut_for_search, strdecode(sentence))

    def cut_for_search(self, sentence: str | bytes, HMM: bool = True) -> Iterator[str]:
        """Yield the items of `lcut_for_search(sentence)`."""
        yield from self.lcut_for_search(sentence)

    def tokenize(
        self, unicode_sentence: str, mode: str = "default", HMM: bool = True
    ) -> Iterator[tuple[str, int, int]]:
        """Yield (word, start, end) for `unicode_sentence`. `mode` is "default" or "search"."""
        if not isinstance(unicode_sentence, str):
            raise MccwsError(f"unicode_sentence must be a str, not {type(unicode_sentence).__name__}")
        if mode == "default":
            yield from _add_offsets(self.lcut(unicode_sentence))
        else:
            spans = self._find_search_spans(unicode_sentence)
            yield from zip(slice_words(encode_utf32(unicode_sentence), spans), *spans.T.tolist(), strict=True)

    def load_userdict(self, f: FilePath | Iterable[str | bytes]) -> None:
        """Add the entries of `f`: the path, file object or lines of a UTF-8 dictionary in jieba's format."""
        self._add_entries(_read_dictionary(f))

    def set_dictionary(self, dictionary_path: FilePath) -> None:
        """Replace all added and deleted words with the entries of the file `dictionary_path`. The model stays."""
        entries = _read_dictionary(dictionary_path)
        with self.lock:
            self.dictionary = str(resolve_existing_path(dictionary_path))
            self._entries, self._deleted, self._segmenter, self._pending_entries = {}, {}, None, []
            self.user_word_tag_tab.clear()
            for name in ("FREQ", "total"):
                vars(self).pop(name, None)
            self._add_entries(entries)

    def add_word(self, word: str | bytes, freq: int | None = None, tag: str | None = None) -> None:
        """Add `word` as a contextual entry, or delete it if `freq` is 0. `tag` is its flag in `posseg`."""
        if text := strdecode(word).removeprefix("\ufeff").strip():
            check_word(text)
            self._add_entries([make_jieba_entry(text, None if freq is None else float(freq), tag or "")])

    def del_word(self, word: str | bytes) -> None:
        """Remove the entry for `word`, and split the word wherever the model predicts it."""
        self.add_word(word, 0)

    def suggest_freq(self, segment: str | bytes | Sequence[str | bytes], tune: bool = False) -> int:
        """Return a frequency that keeps `segment` whole if it is a word, and 0 if it is a sequence of words.

        With `tune`, also add the word, or split it into those words.
        """
        if not isinstance(segment, str | bytes):
            pieces = [*filter(None, map(strdecode, segment))]
            if tune and len(pieces) > 1:
                self._add_entries([Entry("".join(pieces), DELETION_WEIGHT, tuple(pieces))])
            return 0
        frequency = self.FREQ.get(strdecode(segment)) or 1
        if tune:
            self.add_word(segment, frequency)
        return frequency

    def __getstate__(self) -> dict[str, Any]:
        """Return plain data under the saved key names, which do not follow the attribute names."""
        # The loading process may have another default model. A packaged one is saved as its name.
        segmenter = self._base_segmenter or mccws.load()
        is_named = not self._base_segmenter and isinstance(segmenter._model, str)
        with self.lock:
            entries = {word: tuple(entry) for word, entry in self._entries.items()}
            return {
                "_plain": segmenter._model if is_named else segmenter,
                "_criterion": self.criterion,
                "_entries": entries,
                "_deleted": {**self._deleted},
                "is_coarse": self._is_coarse,
                "dictionary": self.dictionary,
                "tags": {**self.user_word_tag_tab},
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        from mccws.runtime.segmenter import open_segmenter

        saved = state["_plain"] or BUNDLED  # Release 0.3.0 saved None for the bundled model.
        segmenter = open_segmenter(saved) if isinstance(saved, str) else saved
        Tokenizer.__init__(self, criterion=state["_criterion"], segmenter=segmenter)
        self._entries = {word: Entry(*fields) for word, fields in state["_entries"].items()}
        self._deleted, self.dictionary = state["_deleted"], state.get("dictionary")
        self._is_coarse = state.get("is_coarse", False)  # A pickle of 0.3.0 keeps the words that it gave.
        self.user_word_tag_tab.update(state.get("tags", {}))

    def _add_entries(self, entries: Iterable[Entry]) -> None:
        with self.lock:
            self._predicted_splits = {}
            for entry in entries:
                previous, is_deletion = self._entries.pop(entry.word, None), entry.weight == DELETION_WEIGHT
                if previous and not previous.is_contextual:  # Only a contextual entry can be deleted from an index.
                    self._segmenter = None
                if self._segmenter and (is_deletion or not previous):  # Programs reload a file for each document.
                    self._pending_entries.append(entry._replace(pieces=()))
                self._deleted.pop(entry.word, None)
                self._update_frequency(entry)
                if entry.tag:
                    self.user_word_tag_tab[entry.word] = entry.tag
                if is_deletion:
                    self._deleted[entry.word] = entry.pieces
                else:
                    self._entries[entry.word] = (
                        entry._replace(tag=previous.tag) if previous and not entry.tag else entry
                    )

    def _update_frequency(self, entry: Entry) -> None:
        """Apply `entry` to `FREQ` and `total`, if they have been computed."""
        if frequencies := vars(self).get("FREQ"):
            previous = frequencies.get(entry.word, 0)
            frequency = 0 if entry.weight == DELETION_WEIGHT else entry.frequency or previous or 1
            set_frequency(frequencies, entry.word, frequency)
            if "total" in vars(self):
                self.total += frequency - previous

    def get_segmenter(self) -> "mccws.Segmenter":
        """Internal to mccws: return the segmenter that has the current entries."""
        # `_pending_entries` is read first, and is cleared only after `_segmenter` has them.
        if not self._pending_entries and (segmenter := self._segmenter):
            return segmenter
        with self.lock:
            if self._segmenter:
                self._segmenter = self._segmenter.with_entries(self._pending_entries)
            else:
                segmenter = (self._base_segmenter or mccws.load()).with_entries(self._entries.values())
                self._segmenter = segmenter.with_coarse_words() if self._is_coarse else segmenter
            self._pending_entries, self.initialized = [], True
            return self._segmenter

    def _map_blocks(self, cut_block: Callable[[str], list[str]], text: str) -> list[str]:
        """Apply `cut_block` to blocks of the lines of `text` on `thread_count` threads, and concatenate the results."""
        if self.thread_count == 1 or len(text) <= _BLOCK_LENGTH:
            return cut_block(text)
        words: list[str] = []
        map_in_order(cut_block, map(itemgetter(0), _BLOCK.finditer(text)), words.extend, self.thread_count)
        return words

    def _cut(self, text: str) -> list[str]:
        words = self.get_segmenter().cut_with_space_characters(text, self.criterion)
        if self._deleted and not self._deleted.keys().isdisjoint(words):
            return [*self._split_deleted_words(words)]
        return words

    def _cut_all(self, text: str) -> list[str]:
        spans = self._find_search_spans(text)
        return slice_words(encode_utf32(text), spans[np.lexsort(spans.T[::-1])])

    def _cut_for_search(self, text: str) -> list[str]:
        return slice_words(encode_utf32(text), self._find_search_spans(text))

    def _split_deleted_words(self, words: Iterable[str]) -> Iterator[str]:
        for word in words:
            pieces = (self._deleted.get(word) or self._predict_split(word)) if word in self._deleted else ()
            yield from self._split_deleted_words(pieces) if pieces else [word]

    def _predict_split(self, word: str) -> Sequence[str]:
        """Return the most probable split of `word`, under the current entries if they allow one. It may be empty."""
        with self.lock:
            if word not in self._predicted_splits:
                segmenters = self.get_segmenter().without_coarse_words(), self._base_segmenter or mccws.load()
                splits = (
                    words
                    for segmenter in segmenters
                    for words, _ in segmenter.n_best(word, _MAX_SEGMENTATIONS, self.criterion)
                    if len(words) > 1 and "".join(words) == word
                )
                self._predicted_splits[word] = next(splits, ())
            return self._predicted_splits[word]

    def _find_search_spans(self, text: str) -> np.ndarray:
        """int32 [tokens, 2], with whitespace, in jieba's order: a word follows the shorter words inside it."""
        spans = self.get_segmenter().spans(text, self.criterion, search=True)
        if self._deleted:
            remaining = {(start, end) for start, end in spans.tolist() if text[start:end] not in self._deleted}
            remaining.update((start, end) for _, start, end in _add_offsets(self._cut(text)))
            spans = np.array([*remaining], np.int32).reshape(-1, 2)
        elif space_spans := [match.span() for match in _SPACE.finditer(text)]:
            spans = np.concatenate([spans, space_spans], dtype=np.int32)
        return spans.take(np.lexsort((-spans[:, 0], spans[:, 1])), axis=0)


def _read_dictionary(source: FilePath | Iterable[str | bytes]) -> list[Entry]:
    lines = resolve_existing_path(source) if isinstance(source, str | os.PathLike) else map(strdecode, source)
    try:
        return [*read_entries(lines, "jieba", "utf-8")]
    except UnicodeDecodeError:
        raise MccwsError(f"{getattr(source, 'name', 'the dictionary')}: this is not utf-8 text") from None


def _add_offsets(words: list[str]) -> Iterator[tuple[str, int, int]]:
    offsets = [*accumulate(map(len, words), initial=0)]
    return zip(words, offsets, offsets[1:], strict=False)
