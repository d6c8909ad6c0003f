"""The kernel that tags the words of a text, and finds its names, one sentence at a time."""

from typing import NamedTuple

import numpy as np

from mccws.crf import BMES_TAG_COUNT
from mccws.crf.forward_backward import compute_span_probability, run_forward_backward
from mccws.crf.transitions import stack_transitions
from mccws.crf.viterbi import decode_viterbi
from mccws.jit.decorators import jit_entry_point, jit_with_refcount
from mccws.jit.simd import VECTOR_16, convert_to_float, fill_vector, load_vector, prefetch, store_vector
from mccws.jit.static_hash_table import build_static_table, compute_bucket, lookup_value
from mccws.jit.struct_ref import StructRef, make_struct_ref
from mccws.runtime.word_tagging.features import (
    HAN_WORD,
    WORD_TYPE_COUNT,
    TagDictionary,
    find_sequences,
    get_unambiguous_tag,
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
from mccws.text.tags import BEGIN, END, POSITION_TAGS, SINGLE

_POSITION_COUNT = len(POSITION_TAGS)
_JOINS_PREVIOUS, _JOINS_NEXT = 1, 2  # The bits of a row index of the name CRF's penalties.
_SYMBOL_TAG = PARTS_OF_SPEECH.index("w")
_NAME_TAGS = np.array([*map(PARTS_OF_SPEECH.index, NAME_TAG_SET.labels)])
# A word that always has one of these tags is in no name, nor is this punctuation.
_IS_FUNCTION_TAG, _CLAUSE_ENDS = np.isin(PARTS_OF_SPEECH, [*"dpruy"]), tuple(map(ord, ",。;:!?"))
_BEAM_SIZE = BMES_TAG_COUNT  # The CRF kernels are unrolled for this tag count.

type _Lattice = tuple[np.ndarray, np.ndarray, np.ndarray]  # The three arrays that `mccws.crf` describes.


class CompiledCrf(NamedTuple):
    """A `SparseCrf` with dense rows."""

    steps: np.ndarray
    table: np.ndarray  # A static hash table from a feature's key to its row of `weights`.
    weights: np.ndarray  # int8 [1 + features, tags padded to a multiple of VECTOR_16]
    scale: np.float32
    transitions: np.ndarray  # float32 [1, tags, tags]
    penalties: np.ndarray  # float32 [constraints, tags]: -inf for the tags that a constraint forbids
    is_ambiguous: np.ndarray  # bool [constraints]: whether it allows several tags. If not, no feature is looked up.


class CompiledWordTagger(NamedTuple):
    """All that `tag_words` reads."""

    dictionary: TagDictionary
    tag_crf: CompiledCrf
    name_crf: CompiledCrf


def compile_word_tagger(model: WordTaggerModel) -> StructRef[CompiledWordTagger]:
    """Prepare `model` for `tag_words`."""
    is_start, is_end = NAME_TAG_SET.is_start, NAME_TAG_SET.is_end
    allowed_name_tags = np.array([is_start & is_end, is_end, is_start, np.ones_like(is_end)])
    allowed_name_tags[:, SINGLE::_POSITION_COUNT] = False
    allowed_tags = np.vstack([ALLOWED_TAGS, np.eye(len(PARTS_OF_SPEECH), dtype=bool)])  # By word type, then by tag.
    return make_struct_ref(
        CompiledWordTagger(
            build_tag_dictionary(model.character_table, model.words, model.attributes),
            _compile_crf(model.tag_crf, np.ones_like(model.tag_crf.transitions, bool), allowed_tags),
            _compile_crf(model.name_crf, NAME_TAG_SET.allowed_transitions, allowed_name_tags),
        )
    )


def _compile_crf(crf: SparseCrf, allowed_transitions: np.ndarray, allowed_tags: np.ndarray) -> CompiledCrf:
    rows = np.arange(1, len(crf.feature_keys) + 1, dtype=np.uint32)
    weights = np.zeros((len(rows) + 1, -(-len(crf.transitions) // VECTOR_16) * VECTOR_16), np.int8)
    weights[rows.repeat(crf.weight_counts), crf.weight_tags] = crf.weights
    return CompiledCrf(
        compile_word_templates(crf.templates),
        build_static_table(crf.feature_keys | rows),
        weights,
        np.float32(crf.scale),
        stack_transitions(crf.transitions, allowed_transitions)[1:],
        np.where(allowed_tags, 0, -np.inf).astype(np.float32),
        allowed_tags.sum(axis=1) > 1,
    )


@jit_with_refcount
def _compute_emissions(crf: CompiledCrf, columns: np.ndarray, constraints: np.ndarray) -> np.ndarray:
    """float32 [words, tags]. The lookups run in three passes, so that their cache misses overlap."""
    _, table, weights, scale, _, penalties, is_ambiguous = crf
    keys, row_size = make_feature_keys(crf.steps, columns), weights.shape[1]
    rows = np.empty((len(constraints), len(keys)), np.int64)
    for word in range(len(constraints)):
        for template in range(len(keys) * is_ambiguous[constraints[word]]):
            prefetch(table, compute_bucket(table, keys[template, word]))
    for word in range(len(constraints)):
        for template in range(len(keys) * is_ambiguous[constraints[word]]):
            rows[word, template] = offset = lookup_value(table, keys[template, word]) * row_size
            prefetch(weights, offset)
            prefetch(weights, offset + row_size - 1)
    emissions, sums = np.empty((len(constraints), penalties.shape[1]), np.float32), np.empty(row_size, np.float32)
    for word in range(len(constraints)):
        for offset in range(0, row_size, VECTOR_16):
            total = fill_vector(np.float32(0), VECTOR_16)
            for template in range(len(keys) * is_ambiguous[constraints[word]]):
                total = total + convert_to_float(load_vector(weights, rows[word, template] + offset, VECTOR_16))
            store_vector(sums, offset, total * scale)
        for tag in range(penalties.shape[1]):
            emissions[word, tag] = sums[tag] + penalties[constraints[word], tag]
    return emissions


@jit_with_refcount
def _prune_lattice(emissions: np.ndarray, transitions: np.ndarray) -> tuple[np.ndarray, _Lattice]:
    """Return the tags with the highest emissions, int32 [words, _BEAM_SIZE], and the lattice of only those."""
    candidates, scores = (
        np.zeros((len(emissions), _BEAM_SIZE), np.int32),
        np.empty((len(emissions), _BEAM_SIZE), np.float32),
    )
    matrices = np.empty((len(emissions), _BEAM_SIZE, _BEAM_SIZE), np.float32)
    for word in range(len(emissions)):
        for rank in range(_BEAM_SIZE):
            scores[word, rank] = -np.inf
        for tag in range(emissions.shape[1]):
            score, rank = emissions[word, tag], _BEAM_SIZE - 1
            if score > scores[word, rank]:
                while rank and score > scores[word, rank - 1]:
                    scores[word, rank], candidates[word, rank] = scores[word, rank - 1], candidates[word, rank - 1]
                    rank -= 1
                scores[word, rank], candidates[word, rank] = score, tag
        for previous in range(_BEAM_SIZE):
            for rank in range(_BEAM_SIZE):
                previous_tag = np.uint32(candidates[max(word - 1, 0), previous])
                matrices[word, previous, rank] = transitions[0, previous_tag, np.uint32(candidates[word, rank])]
    return candidates, (scores, matrices, np.arange(len(emissions), dtype=np.int32))


@jit_with_refcount
def _decode_lattice(lattice: _Lattice) -> np.ndarray:
    return decode_viterbi(lattice[0], lattice[1], lattice[2])


@jit_with_refcount
def _write_probabilities(
    lattice: _Lattice, path: np.ndarray, run_lengths: np.ndarray, indices: np.ndarray, probabilities: np.ndarray
) -> None:
    """Write to `probabilities[indices]` the probability of `path`'s tags over the run that starts at each word."""
    sums = run_forward_backward(lattice[0], lattice[1], lattice[2])
    for word in range(len(path)):
        probabilities[indices[word]] = compute_span_probability(sums, path, word, word + run_lengths[word])


@jit_entry_point
def tag_words(
    handle: StructRef[CompiledWordTagger], text: bytes, starts: np.ndarray, ends: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Tag the words from `starts` to `ends`, int32 [words], of `text`, UTF-32 bytes.

    Return each word's index in PARTS_OF_SPEECH, and the names as int32 [names, 3]: the index of the first word, the
    index after the last, and the tag. Unless it is empty, `probabilities`, float64 [2, words], receives the probability
    of each word's tag, and that of the name that starts at the word.
    """
    (dictionary, tag_crf, name_crf), code_points = handle.content, np.frombuffer(text, np.uint32)
    tags, names, name_count = np.full(len(starts), _SYMBOL_TAG, np.int32), np.empty((len(starts) // 2, 3), np.int32), 0
    all_indices, offsets = find_sequences(dictionary.character_table, code_points, starts, ends)
    for sequence in range(len(offsets) - 1):
        indices = all_indices[offsets[sequence] : offsets[sequence + 1]]
        columns, constraints = make_columns(dictionary, code_points, starts, ends, indices)
        for word in range(len(indices)):
            if constraints[word] == HAN_WORD and get_unambiguous_tag(columns, word) >= 0:
                constraints[word] = WORD_TYPE_COUNT + get_unambiguous_tag(columns, word)
        candidates, lattice = _prune_lattice(_compute_emissions(tag_crf, columns, constraints), tag_crf.transitions)
        path, run_lengths = _decode_lattice(lattice), np.ones(len(indices), np.int32)
        if probabilities.size:
            _write_probabilities(lattice, path, run_lengths, indices, probabilities[0])
        is_outside = True
        for word in range(len(indices)):
            tags[indices[word]] = path[word] = candidates[word, path[word]]
            constraints[word], follows_outside = 0, is_outside
            is_outside = _IS_FUNCTION_TAG[path[word]] and get_unambiguous_tag(columns, word) >= 0
            if path[word] == _SYMBOL_TAG:
                is_outside = dictionary.character_table.normal[code_points[starts[indices[word]]]] in _CLAUSE_ENDS
            is_adjacent = ends[indices[word - 1]] == starts[indices[word]] and indices[word - 1] + 1 == indices[word]
            if is_adjacent and not is_outside and not follows_outside:
                constraints[word - 1] |= _JOINS_NEXT
                constraints[word] |= _JOINS_PREVIOUS
        write_predicted_tags(columns, path)
        emissions = _compute_emissions(name_crf, columns, constraints)
        lattice = emissions, name_crf.transitions, np.zeros(len(indices), np.int32)
        path, first = _decode_lattice(lattice), 0
        for word in range(len(indices)):
            label, position = divmod(path[word], _POSITION_COUNT)
            if position == BEGIN:
                first = word
            elif position == END:
                names[name_count, 0], names[name_count, 1] = indices[first], indices[word] + 1
                names[name_count, 2], run_lengths[first] = _NAME_TAGS[label], word + 1 - first
                name_count += 1
        if probabilities.size:
            _write_probabilities(lattice, path, run_lengths, indices, probabilities[1])
    return tags, names[:name_count]
