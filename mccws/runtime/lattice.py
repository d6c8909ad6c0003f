"""Kernels that build a text's lattice, and convert a path through it to spans of the text.

`text` is UTF-32 bytes. The lattice has one position for each character that is not whitespace.
"""

from typing import NamedTuple

import numpy as np

from mccws.constraints.default_rules import compute_default_boundaries
from mccws.crf.transitions import BETWEEN_SEQUENCES, WITHIN_SEQUENCE
from mccws.crf.viterbi import decode_bmes_viterbi
from mccws.features.vocabulary import FeatureTables
from mccws.jit.decorators import jit_entry_point, jit_no_refcount, jit_with_refcount
from mccws.jit.struct_ref import StructRef
from mccws.runtime.backends.lstm import compute_lstm_emissions
from mccws.runtime.backends.quantization import QuantizedLstm
from mccws.runtime.backends.templates import TemplateWeights, compute_template_emissions
from mccws.text.boundaries import NO_BOUNDARY
from mccws.text.normalization import LINE_BREAK, CharacterTable, is_space, normalize_code_point
from mccws.text.tags import END, mask_tags

# A sentinel: the kernel computes the default rules' boundaries itself, which saves a call from Python.
DEFAULT_BOUNDARIES = np.zeros(0, np.int8)


class CompiledModel(NamedTuple):
    """What the kernels read of a model.

    For a torch model `network` and `templates` are both None, and `LatticeBuilder` adds the emissions.
    """

    character_table: CharacterTable
    tables: FeatureTables
    network: StructRef[QuantizedLstm] | None
    templates: TemplateWeights | None
    transitions: np.ndarray


# A plain tuple, which numba returns to Python faster than a named tuple:
#   EMISSIONS           float32 [positions, tags]: -inf for the tags that the boundary constraints forbid
#   TRANSITION_INDICES  int32 [positions]: each line is a separate sequence
#   OFFSETS             int32 [positions]: each character's offset in the text
#   NORMALIZED          int32 [positions]: each character's normalized code point
Lattice = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
EMISSIONS, TRANSITION_INDICES, OFFSETS, NORMALIZED = range(4)


@jit_entry_point
def make_default_boundaries(model: StructRef[CompiledModel], text: bytes) -> np.ndarray:
    """int8 [characters + 1]: the boundary constraints of the default rules."""
    return compute_default_boundaries(model.content.character_table, np.frombuffer(text, np.uint32))


@jit_entry_point
def build_lattice(model: StructRef[CompiledModel], text: bytes, boundaries: np.ndarray, criterion: int) -> Lattice:
    """Compute the emissions of `text` under the criterion of that index, constrained by `boundaries`."""
    character_table, tables, network, templates, transitions = model.content
    code_points = np.frombuffer(text, np.uint32)
    boundaries = boundaries if len(boundaries) else make_default_boundaries(model, text)
    columns = np.empty((3, len(code_points)), np.int32)
    transition_indices, offsets, normalized = columns[0], columns[1], columns[2]
    count = _collect_non_space_characters(character_table, code_points, transition_indices, offsets, normalized)
    emissions = np.zeros((count, transitions.shape[1]), np.float32)
    _compute_line_emissions(tables, network, templates, normalized[:count], transition_indices, criterion, emissions)
    constrain_emissions(emissions, offsets, boundaries)
    return emissions, transition_indices[:count], offsets[:count], normalized[:count]


@jit_entry_point
def constrain_emissions(emissions: np.ndarray, offsets: np.ndarray, boundaries: np.ndarray) -> None:
    """Set to -inf the `emissions` of the tags that `boundaries` forbid."""
    for position in range(len(emissions)):
        before, after = boundaries[offsets[position]], boundaries[offsets[position] + 1]
        # SOFT_NO_BOUNDARY acts as NO_BOUNDARY.
        mask_tags(emissions, position, min(before, NO_BOUNDARY), min(after, NO_BOUNDARY))


@jit_with_refcount
def _compute_line_emissions(
    tables: FeatureTables,
    network: StructRef[QuantizedLstm] | None,
    templates: TemplateWeights | None,
    normalized: np.ndarray,
    transition_indices: np.ndarray,
    criterion: int,
    emissions: np.ndarray,
) -> None:
    """Fill `emissions` line by line. numba compiles only the branch whose argument is not None."""
    start = 0
    while start < len(normalized):
        end = start + 1
        while end < len(normalized) and transition_indices[end] == WITHIN_SEQUENCE:
            end += 1
        if network is not None:
            compute_lstm_emissions(tables, network, normalized[start:end], criterion, emissions[start:end])
        if templates is not None:
            compute_template_emissions(templates, normalized[start:end], criterion, emissions[start:end])
        start = end


@jit_no_refcount
def _collect_non_space_characters(
    character_table: CharacterTable,
    code_points: np.ndarray,
    transition_indices: np.ndarray,
    offsets: np.ndarray,
    normalized: np.ndarray,
) -> int:
    """Fill the three output arrays for the characters that are not whitespace, and return their count."""
    count, transition_index = 0, BETWEEN_SEQUENCES
    for offset in range(len(code_points)):
        char_class = character_table.classes[code_points[offset]]
        if char_class == LINE_BREAK:
            transition_index = BETWEEN_SEQUENCES
        elif not is_space(char_class):
            transition_indices[count], offsets[count] = transition_index, offset
            normalized[count] = normalize_code_point(character_table, code_points[offset])
            count, transition_index = count + 1, WITHIN_SEQUENCE
    return count


@jit_entry_point
def get_word_spans(path: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """int32 [words, 2]: the start and end in the text of each word of `path`, a sequence of BMES tags."""
    spans = np.empty((len(path), 2), np.int32)
    count = word_start = 0
    for position in range(len(path)):
        spans[count, 0], spans[count, 1] = offsets[word_start], offsets[position] + 1
        is_word_end = path[position] >= END
        word_start = position + 1 if is_word_end else word_start
        count += is_word_end
    return spans[:count]


@jit_entry_point
def decode_word_spans(model: StructRef[CompiledModel], lattice: Lattice) -> np.ndarray:
    """int32 [words, 2]: the start and end in the text of each word of the best path through `lattice`."""
    emissions, transition_indices, offsets, _ = lattice
    return get_word_spans(decode_bmes_viterbi(emissions, model.content.transitions, transition_indices), offsets)
