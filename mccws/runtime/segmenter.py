"""`Segmenter`, the public API for word segmentation."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from mccws.constraints.dictionary_entries import DictionaryFormat, DictionarySource, Entry, read_entries
from mccws.constraints.dictionary_trie import MATCH_COLUMN_COUNT
from mccws.constraints.patterns import compile_pattern, find_pattern_spans, may_contain_url_or_email
from mccws.crf.forward_backward import run_forward_backward
from mccws.crf.transitions import stack_transitions
from mccws.crf.viterbi import decode_bmes_viterbi, decode_n_best
from mccws.errors import MccwsError
from mccws.jit.decorators import bind_first_signature
from mccws.model.ancestry import collect_ancestors, select_packaged_model
from mccws.model.model import EmissionFunction, Model
from mccws.model.serialization import (
    BUNDLED,
    find_model_directory,
    find_packaged_directory,
    get_packaged_name,
    load_model,
    serialize_model,
)
from mccws.runtime.decoder import MAX_TEXT_CHARACTERS, Decoder, Decoding, check_text
from mccws.runtime.dictionary_matching import DictionaryIndex, apply_entries, list_matches
from mccws.runtime.fused_cut import cut_text_with_options, insert_space_characters, search_text
from mccws.runtime.granularity.coarse_words import join_terms
from mccws.runtime.granularity.search import find_search_spans
from mccws.runtime.lattice import DEFAULT_BOUNDARIES, EMISSIONS, OFFSETS, TRANSITION_INDICES, Lattice, get_word_spans
from mccws.runtime.lattice_builder import LatticeBuilder
from mccws.runtime.pickles import build_pickle_header, restore_decoder
from mccws.runtime.soft_matches import apply_soft_matches
from mccws.runtime.tokens import Segmentation, Token, make_tokens
from mccws.runtime.words import find_offsets, format_spaced_lines, insert_whitespace, slice_words, split_words_by_line
from mccws.text.normalization import encode_utf32
from mccws.text.tags import ALLOWED_BMES_TRANSITIONS, WORDS

MAX_SEGMENTATIONS = 1000
MAX_N_BEST_CHARACTERS = 10_000_000  # The limit on n * len(text).

_list_matches = bind_first_signature(list_matches)
_apply_entries = bind_first_signature(apply_entries)
_apply_soft_matches = bind_first_signature(apply_soft_matches)
_join_terms = bind_first_signature(join_terms)
_insert_space_characters = bind_first_signature(insert_space_characters)


class _BoundKernels(dict[tuple[Any, ...], Callable[..., Any]]):
    """Binds kernels on first use. A key is a kernel, followed by the values that determine its argument types."""

    def __missing__(self, key: tuple[Any, ...]) -> Callable[..., Any]:
        return self.setdefault(key, bind_first_signature(key[0]))


class Segmenter(Decoder):
    """Segments text into words. It is immutable, so threads may share it. `mccws.load` creates one.

    In every method, `criterion` names the segmentation standard; None means `default_criterion`.
    """

    def __init__(self, model: Model, emission_function: EmissionFunction | None = None) -> None:
        if model.tag_set.task != WORDS:
            raise MccwsError(f"this model tags {model.tag_set.task}: use `mccws tag`, or mccws.load_tagger in Python")
        super().__init__(model, emission_function)
        self._model: Model | str = model  # For pickling. A str is the name of a packaged model.
        self._patterns: tuple[re.Pattern[str], ...] = ()
        self._is_coarse, self._bound_kernels = False, _BoundKernels()
        self._dictionary = DictionaryIndex(self.resolve_criterion(None)[0].character_table)

    def cut(self, text: str, criterion: str | None = None, *, keep_space: bool = False) -> list[str]:
        """Return the words of `text` under `criterion`.

        With `keep_space`, each run of whitespace is an item too, so the items concatenate to `text`.
        """
        lattice_builder, criterion_index = self._builders.get(criterion) or self.resolve_criterion(criterion)
        if not self._can_fuse(lattice_builder, text):
            words = slice_words(*self._segment(text, criterion))
        elif self._is_coarse:
            words = self._run_fused(cut_text_with_options, lattice_builder, text, criterion_index, True, False)
        else:
            dictionary = self._dictionary.handle
            cut_text = lattice_builder.cut if dictionary is None else lattice_builder.cut_with_dictionary
            words = cut_text(lattice_builder.handle, dictionary, encode_utf32(text), criterion_index)
        return insert_whitespace(text, words) if keep_space else words

    def cut_with_space_characters(self, text: str, criterion: str | None = None) -> list[str]:
        """Internal to mccws: `cut`, with an item for each whitespace character or CRLF between the words."""
        lattice_builder, criterion_index = self._builders.get(criterion) or self.resolve_criterion(criterion)
        if self._can_fuse(lattice_builder, text):
            return self._run_fused(cut_text_with_options, lattice_builder, text, criterion_index, self._is_coarse, True)
        data, spans = self._segment(text, criterion)
        return slice_words(data, _insert_space_characters(data, spans))

    def cut_many(
        self,
        texts: Iterable[str],
        criterion: str | None = None,
        *,
        keep_space: bool = False,
        threads: int | None = None,
    ) -> list[list[str]]:
        """Return `cut(text, criterion, keep_space=keep_space)` for each of `texts`, in order.

        `threads` is the maximum number of threads; None means all cores.
        """
        if isinstance(texts, str):
            raise TypeError("cut_many takes a list of texts; for one text, use cut")
        return self.map_batches(partial(self._cut_batch, keep_space=keep_space), texts, criterion, threads)

    def cut_lines(self, text: str, criterion: str | None = None) -> str:
        """Return `text` segmented under `criterion`, with one space between words and its line feeds preserved."""
        return format_spaced_lines(*self._segment(text, criterion))

    def tokenize(self, text: str, criterion: str | None = None, *, confidence: bool = False) -> list[Token]:
        """Return the words of `text` under `criterion`, with their offsets.

        With `confidence`, each token also has the probability that it is a word.
        """
        if not confidence:
            words = self.cut(text, criterion)
            return make_tokens(words, *find_offsets(text, words))
        decoding = self.decode(text, criterion)
        return _slice_tokens(
            encode_utf32(text),
            get_word_spans(decoding.path, decoding.lattice[OFFSETS]),
            decoding.confidences().tolist(),
        )

    def tokenize_for_search(self, text: str, criterion: str | None = None) -> list[Token]:
        """Return the words of `text` under `criterion`, and the other words that a query for it may have.

        The tokens overlap, and are sorted by start, then by end. They always include the coarse words.
        """
        spans = self._find_search_spans(text, criterion)
        return _slice_tokens(encode_utf32(text), spans)

    def n_best(self, text: str, n: int, criterion: str | None = None) -> list[Segmentation]:
        """Return the `n` most probable segmentations of `text` under `criterion`, in order, or all if fewer exist."""
        max_n = min(MAX_SEGMENTATIONS, MAX_N_BEST_CHARACTERS // max(len(text), 1))
        if not 1 <= operator.index(n) <= max_n:
            raise MccwsError(
                f"n must be from 1 to {MAX_SEGMENTATIONS}, and n * len(text) at most {MAX_N_BEST_CHARACTERS:,}; "
                f"n is {n}, and the maximum for this text is {max_n}"
            )
        lattice_builder, criterion_index = self.resolve_criterion(criterion)
        data, (emissions, transition_indices, offsets, _) = self._build_lattice(lattice_builder, criterion_index, text)
        if not len(transition_indices):
            return [Segmentation([], 1.0)]
        # Only valid BMES paths are distinct segmentations, and a model trained without the CRF allows all paths.
        transitions = stack_transitions(lattice_builder.transitions[1], ALLOWED_BMES_TRANSITIONS)
        paths, scores = decode_n_best(emissions, transitions, transition_indices, n)
        probabilities = np.exp(scores - run_forward_backward(emissions, transitions, transition_indices).log_partition)
        return [
            Segmentation(slice_words(data, get_word_spans(path, offsets)), min(probability, 1.0))
            for path, probability in zip(paths, probabilities.tolist(), strict=True)
        ]

    def spans(self, text: str, criterion: str | None = None, *, search: bool = False) -> np.ndarray:
        """Return int32 [words, 2]: the start and end of each word of `text` under `criterion`. It creates no strings.

        With `search`, the words are those of `tokenize_for_search`.
        """
        return self._find_search_spans(text, criterion) if search else self._segment(text, criterion)[1]

    def decode(self, text: str, criterion: str | None = None) -> Decoding:
        """Internal to mccws: return the lattice of `text` under `criterion`, and the best path through it."""
        lattice_builder, criterion_index = self.resolve_criterion(criterion)
        _, lattice = self._build_lattice(lattice_builder, criterion_index, text)
        emissions, transition_indices, _, _ = lattice
        path = decode_bmes_viterbi(emissions, lattice_builder.transitions, transition_indices)
        return Decoding(
            lattice, lattice_builder.transitions, path, get_word_spans(path, np.arange(len(path), dtype=np.int32))
        )

    def with_dictionary(
        self,
        source: DictionarySource,
        *,
        format: DictionaryFormat | None = None,
        encoding: str = "utf-8",
        ignore_case: bool = False,
    ) -> "Segmenter":
        """Return a new segmenter that also applies a user dictionary.

        `source` is a list of lines, or the path of a file in `encoding`.
        `format` is `plain` or `jieba`; None detects it. With `ignore_case`, these entries match in any letter case.
        """
        entries = read_entries(source, format, encoding, has_options=True)
        return self.with_entries((entry._replace(ignore_case=True) for entry in entries) if ignore_case else entries)

    def with_entries(self, entries: Iterable[Entry]) -> "Segmenter":
        """Internal to mccws: `with_dictionary` for `entries` that are already parsed."""
        return self._add_constraints([*entries], ())

    def list_entries(self) -> tuple[Entry, ...]:
        """Internal to mccws: return the entries of all the dictionaries, oldest first."""
        return self._dictionary.list_entries()

    def with_coarse_words(self) -> "Segmenter":
        """Return a new segmenter that joins runs of words into the established terms and names of its lexicon."""
        clone = self._add_constraints((), ())
        clone._is_coarse = True
        return clone

    def without_coarse_words(self) -> "Segmenter":
        """Internal to mccws: return a segmenter with the same constraints that joins no terms."""
        clone = self._add_constraints((), ())
        clone._is_coarse = False
        return clone

    def with_patterns(self, patterns: Iterable[str | re.Pattern[str]]) -> "Segmenter":
        """Return a new segmenter that also makes one word of each match of `patterns`, regular expressions."""
        patterns = [patterns] if isinstance(patterns, str | re.Pattern) else patterns
        return self._add_constraints((), map(compile_pattern, patterns))

    def list_pattern_spans(self, text: str) -> list[tuple[int, int]]:
        """Internal to mccws: return the start and end of each match of the patterns in `text`."""
        return find_pattern_spans(text, self._patterns)

    @cached_property
    def for_lowercased_text(self) -> "Segmenter":
        """Internal to mccws: a segmenter whose entries and patterns also match text after `str.lower`."""
        entries = [
            entry._replace(ignore_case=True) for entry in self.list_entries() if entry.word.lower() != entry.word
        ]
        clone = self._add_constraints(entries, ())
        clone._patterns = tuple(re.compile(each.pattern, each.flags | re.IGNORECASE) for each in self._patterns)
        return clone

    @cached_property
    def auxiliary_model_name(self) -> str:
        """Internal to mccws: the packaged model whose word statistics and discovery coefficients apply."""
        return self._model if isinstance(self._model, str) else select_packaged_model(collect_ancestors(self._model))

    def __reduce__(self) -> tuple[Any, ...]:
        saved_model = self._model if isinstance(self._model, str) else serialize_model(self._model)
        header = build_pickle_header("Segmenter", saved_model)
        patterns = tuple((pattern.pattern, pattern.flags) for pattern in self._patterns)
        return restore_decoder, (header, tuple(map(tuple, self.list_entries())), patterns, self._is_coarse)

    @staticmethod
    def _from_pickle(
        model: Model | str | None,
        entries: Iterable[tuple[Any, ...]],
        patterns: Iterable[tuple[str, int]],
        is_coarse: bool = False,
    ) -> "Segmenter":
        segmenter = _restore(model, entries, starmap(re.compile, patterns))
        return segmenter.with_coarse_words() if is_coarse else segmenter

    def _add_constraints(self, entries: Sequence[Entry], patterns: Iterable[re.Pattern[str]]) -> "Segmenter":
        clone = object.__new__(Segmenter)
        vars(clone).update(vars(self))
        vars(clone).pop("for_lowercased_text", None)
        clone._dictionary, clone._patterns = self._dictionary.add_entries(entries), (*self._patterns, *patterns)
        return clone

    def _can_fuse(self, lattice_builder: LatticeBuilder, text: str) -> bool:
        """Whether the kernels of `runtime.fused_cut` can handle `text`."""
        return (
            not (self._patterns or lattice_builder.emission_function)
            and isinstance(text, str)
            and len(text) <= MAX_TEXT_CHARACTERS
            and not may_contain_url_or_email(text)
        )

    def _run_fused(self, kernel: Callable[..., Any], lattice_builder: LatticeBuilder, text: str, *options: int) -> Any:
        """Call a `kernel` of `runtime.fused_cut`, whose last arguments are `options`."""
        dictionary = self._dictionary.handle
        bound_kernel = self._bound_kernels[kernel, lattice_builder, dictionary is None]
        return bound_kernel(lattice_builder.handle, dictionary, encode_utf32(text), *options)

    def _apply_rules(self, lattice_builder: LatticeBuilder, text: str) -> tuple[bytes, np.ndarray]:
        """Return `text` in UTF-32, and the boundary constraints of the default rules and the patterns."""
        check_text(text)
        data = encode_utf32(text)
        if self._patterns or may_contain_url_or_email(text):
            return data, lattice_builder.rule_boundaries(text, data, self._patterns)
        return data, DEFAULT_BOUNDARIES

    def _build_lattice(
        self, lattice_builder: LatticeBuilder, criterion_index: int, text: str, *, may_join_terms: bool = True
    ) -> tuple[bytes, Lattice]:
        """Return `text` in UTF-32, and its lattice under the rules, the patterns, the dictionary and coarse words."""
        data, boundaries = self._apply_rules(lattice_builder, text)
        soft_matches = None
        if self._dictionary.handle:
            boundaries = boundaries if len(boundaries) else lattice_builder.rule_boundaries(text, data)
            soft_matches = _apply_entries(self._dictionary.handle, data, boundaries)
        lattice, tables = lattice_builder.lattice(data, boundaries, criterion_index), lattice_builder.tables
        if self._dictionary.handle and soft_matches is not None:
            _apply_soft_matches(
                soft_matches,
                lattice,
                lattice_builder.transitions,
                tables.words,
                tables.categories,
                criterion_index,
                self._dictionary.handle.owner.entry_count,
            )
        if self._is_coarse and may_join_terms:
            transitions = lattice_builder.transitions
            path = decode_bmes_viterbi(lattice[EMISSIONS], transitions, lattice[TRANSITION_INDICES])
            _join_terms(tables.words, tables.categories, criterion_index, lattice, transitions, boundaries, path)
        return data, lattice

    def _segment(self, text: str, criterion: str | None) -> tuple[bytes, np.ndarray]:
        lattice_builder, criterion_index = self.resolve_criterion(criterion)
        data, lattice = self._build_lattice(lattice_builder, criterion_index, text)
        return data, lattice_builder.decode_best_spans(lattice_builder.handle, lattice)

    def _find_search_spans(self, text: str, criterion: str | None) -> np.ndarray:
        lattice_builder, criterion_index = self.resolve_criterion(criterion)
        if self._can_fuse(lattice_builder, text):
            return self._run_fused(search_text, lattice_builder, text, criterion_index)
        data, lattice = self._build_lattice(lattice_builder, criterion_index, text, may_join_terms=False)
        path = decode_bmes_viterbi(lattice[EMISSIONS], lattice_builder.transitions, lattice[TRANSITION_INDICES])
        matches = np.empty((0, MATCH_COLUMN_COUNT), np.int32)
        if dictionary := self._dictionary.handle:
            matches = _list_matches(dictionary, data, lattice_builder.rule_boundaries(text, data, self._patterns))
        find_spans = self._bound_kernels[find_search_spans, lattice_builder]
        return find_spans(lattice_builder.handle, data, criterion_index, lattice, path, matches)

    def _cut_batch(self, texts: list[str], criterion: str | None, keep_space: bool) -> list[list[str]]:
        """Segment `texts` as the lines of one text. Lines are independent sequences, so the results equal `cut`'s."""
        data, spans = self._segment("\n".join(texts), criterion)
        results = split_words_by_line(slice_words(data, spans), spans, texts)
        return [*map(insert_whitespace, texts, results)] if keep_space else results


def check_segmenter(segmenter: object) -> None:
    """Raise TypeError if `segmenter` is not a Segmenter, such as the name or the path of a model."""
    if not isinstance(segmenter, Segmenter):
        raise TypeError(f"segmenter must be a Segmenter, not {type(segmenter).__name__}; mccws.load returns one")


def load_segmenter(path: Path) -> Segmenter:
    """Load the model that `path` names, as for `find_model_directory`. A packaged model's segmenter is shared."""
    directory = find_model_directory(path)
    return open_segmenter(get_packaged_name(directory) or load_model(directory))


def open_segmenter(model: Model | str) -> Segmenter:
    """Return a segmenter for `model`, which may be the name of a packaged model."""
    return _load_packaged_segmenter(model) if isinstance(model, str) else Segmenter(model)


@cache
def _load_packaged_segmenter(name: str) -> Segmenter:
    """The segmenter pickles by reference, so it does not retain the saved arrays."""
    segmenter = Segmenter(load_model(find_packaged_directory(name)))
    segmenter._model = name
    return segmenter


def _slice_tokens(data: bytes, spans: np.ndarray, confidences: Sequence[float] = ()) -> list[Token]:
    starts, ends = spans.T.tolist()
    return make_tokens(slice_words(data, spans), starts, ends, confidences)


def _restore(
    model: Model | str | None, entries: Iterable[tuple[Any, ...]], patterns: Iterable[re.Pattern[str]]
) -> Segmenter:
    """Rebuild a pickled segmenter. The pickles of release 0.3.0 name this function: never move or rename it."""
    return open_segmenter(model or BUNDLED)._add_constraints([*starmap(Entry, entries)], patterns)
