"""Trains the word tagger: a teacher on gold tags, then a student whose dictionary also has the teacher's tags."""

from collections.abc import Callable, Iterator, Sequence
from itertools import batched, cycle, pairwise
from typing import NamedTuple

import numpy as np

from mccws.jit.decorators import jit_entry_point
from mccws.jit.struct_ref import StructRef
from mccws.linear.templates import count_templates
from mccws.runtime.segmenter import Segmenter
from mccws.runtime.word_tagging.decoding import CompiledWordTagger, compile_word_tagger, tag_words
from mccws.runtime.word_tagging.features import (
    TagDictionary,
    find_sequences,
    make_columns,
    make_feature_keys,
    write_predicted_tags,
)
from mccws.runtime.word_tagging.model import (
    ALLOWED_TAGS,
    NAME_TAG_SET,
    PARTS_OF_SPEECH,
    SparseCrf,
    WordTaggerModel,
    build_tag_dictionary,
    compile_word_templates,
)
from mccws.text.normalization import encode_utf32, pack_character_table
from mccws.text.unicode_tables import build_character_table
from mccws.training.data.encoded_corpus import FOLD_COUNT
from mccws.training.word_tagging.crf_trainer import CrfConfig, Examples, train_crf
from mccws.training.word_tagging.projection import ProjectedLabels, TaggedCorpus, project_labels
from mccws.training.word_tagging.tag_dictionary import Occurrences, TagDictionaryBuilder, hash_words
from mccws.training.word_tagging.templates import NAME_TEMPLATES, TAG_TEMPLATES

TEACHER_CONFIG = CrfConfig(TAG_TEMPLATES, epochs=2, max_weights=4_000_000)
TAG_CONFIG = CrfConfig(TAG_TEMPLATES, epochs=3, max_weights=900_000)
NAME_CONFIG = CrfConfig(NAME_TEMPLATES, epochs=3, max_weights=120_000)

_RAW_LINES_PER_BLOCK = 5000
_ALL_TRANSITIONS = np.ones((len(PARTS_OF_SPEECH),) * 2, bool)
_ALLOWED_TAG_MASKS = ALLOWED_TAGS @ (1 << np.arange(len(PARTS_OF_SPEECH)))
_NO_NAMES = SparseCrf(
    NAME_TEMPLATES[:1],
    1.0,
    np.zeros(0, np.uint64),
    np.zeros(0, np.uint8),
    np.zeros(0, np.uint8),
    np.zeros(0, np.int8),
    np.zeros(NAME_TAG_SET.allowed_transitions.shape, np.float32),
)

type Cut = tuple[Segmenter, str]  # A segmenter and one of its criteria.


class _Fold(NamedTuple):
    """Contiguous lines in several segmentations, and the dictionary of the other folds."""

    text: str
    labels: ProjectedLabels
    words: np.ndarray
    attributes: np.ndarray


def train_word_tagger(corpus: TaggedCorpus, cuts: Sequence[Cut], raw_lines: Sequence[str]) -> WordTaggerModel:
    """Train on the gold words of `corpus`, and on the words that `cuts` give for its text and for `raw_lines`."""
    character_table = build_character_table()
    packed_table = pack_character_table(character_table)
    spans = np.unique(np.vstack([corpus.words, corpus.joined_words]), axis=0)
    gold = Occurrences(hash_words(character_table, corpus.text, spans), spans[:, 2])
    line_offsets = _split_folds(corpus.text)
    fold_indices = line_offsets.searchsorted(spans[:, 0], "right") - 1

    labeled_folds = [_label_lines(corpus, start, end, cuts) for start, end in pairwise(line_offsets)]

    def make_folds(builder: TagDictionaryBuilder, select_known: Callable[[int], np.ndarray]) -> list[_Fold]:
        return [
            _Fold(*lines, *builder.build(gold.select(select_known(fold)))) for fold, lines in enumerate(labeled_folds)
        ]

    raw_blocks = [*_segment_raw_text(cuts, raw_lines)]
    raw_hashes = np.concatenate([hash_words(character_table, *block) for block in raw_blocks])
    builder = TagDictionaryBuilder(character_table, gold, raw_hashes)
    # Raw text has many more unknown words than a fold, so every second fold gets the dictionary of only one other.
    folds = make_folds(
        builder,
        lambda fold: fold_indices == (fold + FOLD_COUNT // 2) % FOLD_COUNT if fold % 2 else fold_indices != fold,
    )
    teacher_crf = train_crf(_make_examples(packed_table, folds), _ALL_TRANSITIONS, TEACHER_CONFIG)
    # The teacher must not know a word that only one fold has: the student would learn that its guesses are gold.
    _, word_ids = np.unique(gold.hashes, return_inverse=True)
    fold_counts = np.bincount(np.unique(word_ids * FOLD_COUNT + fold_indices) // FOLD_COUNT)
    shared = gold.select(fold_counts[word_ids] > 1)
    teacher = compile_word_tagger(WordTaggerModel(packed_table, *builder.build(shared), teacher_crf, _NO_NAMES))
    raw_tags = np.concatenate([_predict_tags(teacher, *block) for block in raw_blocks])
    builder.add_pseudo_labels(raw_tags, shared.hashes)

    folds = make_folds(builder, lambda fold: fold_indices != fold)
    tag_crf = train_crf(_make_examples(packed_table, folds), _ALL_TRANSITIONS, TAG_CONFIG)
    name_crf = train_crf(_make_examples(packed_table, folds, tag_crf), NAME_TAG_SET.allowed_transitions, NAME_CONFIG)
    return WordTaggerModel(packed_table, *builder.build(gold), tag_crf, name_crf)


def _split_folds(text: str) -> np.ndarray:
    """Return the offsets in `text` of the folds, each of which starts a line."""
    line_offsets = np.cumsum([0, *(len(line) + 1 for line in text.split("\n"))])
    return line_offsets[np.linspace(0, len(line_offsets) - 1, FOLD_COUNT + 1).astype(int)]


def _label_lines(corpus: TaggedCorpus, start: int, end: int, cuts: Sequence[Cut]) -> tuple[str, ProjectedLabels]:
    """Return the lines `start:end` twice: with the gold words, and with those of one of `cuts` for each line."""
    text = corpus.text[start : end - 1]
    lines, gold_spans = text.split("\n"), corpus.words[slice(*corpus.words[:, 0].searchsorted([start, end]))]
    rows = zip(lines, np.cumsum([start, *(len(line) + 1 for line in lines)]), cycle(cuts), strict=False)
    segmentations = (
        gold_spans,
        np.vstack([segmenter.spans(line, name) + offset for line, offset, (segmenter, name) in rows]),
    )
    copies = [project_labels(corpus, spans) for spans in segmentations]
    copies = [copy._replace(spans=copy.spans + index * (end - start) - start) for index, copy in enumerate(copies)]
    spans, tag_masks, name_masks = map(np.concatenate, zip(*copies, strict=True))
    return "\n".join([text] * len(copies)), ProjectedLabels(spans.astype(np.int32), tag_masks, name_masks)


def _segment_raw_text(cuts: Sequence[Cut], lines: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Yield blocks of `lines` with their word spans, under each of `cuts` in turn."""
    for block, (segmenter, criterion) in zip(batched(lines, _RAW_LINES_PER_BLOCK), cycle(cuts), strict=False):
        text = "\n".join(block)
        yield text, segmenter.spans(text, criterion)


def _predict_tags(handle: StructRef[CompiledWordTagger], text: str, spans: np.ndarray) -> np.ndarray:
    starts, ends = spans.T.copy()
    return tag_words(handle, encode_utf32(text), starts, ends, np.zeros((2, 0)))[0]


def _make_examples(packed_table: np.ndarray, folds: Sequence[_Fold], tag_crf: SparseCrf | None = None) -> Examples:
    """Return the examples of the part-of-speech CRF or, given that as `tag_crf`, those of the name CRF."""
    steps, parts = compile_word_templates(NAME_TEMPLATES if tag_crf else TAG_TEMPLATES), []
    for text, (spans, tag_masks, name_masks), words, attributes in folds:
        dictionary, tags = build_tag_dictionary(packed_table, words, attributes), np.zeros(len(spans), np.int32)
        if tag_crf:
            handle = compile_word_tagger(WordTaggerModel(packed_table, words, attributes, tag_crf, _NO_NAMES))
            tags = _predict_tags(handle, text, spans)
        starts, ends = spans.T.copy()
        keys, offsets, word_types = _make_keys(dictionary, steps, encode_utf32(text), starts, ends, tags)
        masks = (name_masks, np.full(len(spans), -1)) if tag_crf else (tag_masks, _ALLOWED_TAG_MASKS[word_types])
        parts.append(Examples(keys, np.diff(offsets), *masks))
    return Examples(*map(np.hstack, zip(*parts, strict=True)))


@jit_entry_point
def _make_keys(
    dictionary: TagDictionary, steps: np.ndarray, text: bytes, starts: np.ndarray, ends: np.ndarray, tags: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the feature keys [templates, words], the sequence offsets and the word types. No span may be blank."""
    code_points = np.frombuffer(text, np.uint32)
    indices, offsets = find_sequences(dictionary.character_table, code_points, starts, ends)
    keys, word_types = np.empty((count_templates(steps), len(starts)), np.uint64), np.empty(len(starts), np.uint8)
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        columns, sequence_types = make_columns(dictionary, code_points, starts, ends, indices[start:end])
        write_predicted_tags(columns, tags[start:end])
        sequence_keys = make_feature_keys(steps, columns)
        for word in range(start, end):
            word_types[word] = sequence_types[word - start]
            for template in range(len(keys)):
                keys[template, word] = sequence_keys[template, word - start]
    return keys, offsets, word_types
