"""Segments with an ensemble of models, by decoding the sum of their lattices.

A model that runs on torch is far slower than a compiled one, so it can be limited to the uncertain clauses.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mccws.crf.forward_backward import compute_marginals, run_forward_backward
from mccws.crf.transitions import WITHIN_SEQUENCE, find_sequence_offsets, make_transition_indices
from mccws.crf.viterbi import decode_bmes_viterbi
from mccws.features.batches import list_chunks
from mccws.runtime.lattice import EMISSIONS, Lattice, get_word_spans
from mccws.runtime.segmenter import Segmenter
from mccws.runtime.words import slice_words, split_words_by_line
from mccws.text.chunks import MIN_CHUNK_LENGTH
from mccws.text.normalization import encode_utf32
from mccws.text.tags import END


def cut_with_ensemble(
    segmenters: Sequence[Segmenter], texts: list[str], criterion: str, min_uncertainty: float = 0.0
) -> list[list[str]]:
    """Return the words of each of `texts` whose product of probabilities under `segmenters` is highest.

    If only some run on torch, those together count as much as the rest, and score only the chunks in which the rest
    expect at least `min_uncertainty` incorrect boundaries.
    """
    if len(segmenters) == 1:
        return segmenters[0].cut_many(texts, criterion)
    on_torch = [segmenter for segmenter in segmenters if segmenter.resolve_criterion(criterion)[0].emission_function]
    compiled = [segmenter for segmenter in segmenters if segmenter not in on_torch]
    if compiled and on_torch:  # One batch, since torch has its own threads and groups the chunks by length.
        return _cut_batch(compiled, on_torch, min_uncertainty, texts, criterion)
    return segmenters[0].map_batches(partial(_cut_batch, segmenters, (), 0.0), texts, criterion, None)


def _cut_batch(
    segmenters: Sequence[Segmenter],
    torch_segmenters: Sequence[Segmenter],
    min_uncertainty: float,
    texts: list[str],
    criterion: str | None,
) -> list[list[str]]:
    text = "\n".join(texts)
    decodings = [segmenter.decode(text, criterion) for segmenter in segmenters]
    _, transition_indices, offsets, normalized = decodings[0].lattice
    emissions = np.mean([decoding.lattice[EMISSIONS] for decoding in decodings], axis=0)
    transitions = np.mean([decoding.transitions for decoding in decodings], axis=0)
    if torch_segmenters:
        lattice = emissions, transition_indices, offsets, normalized
        is_selected, lengths = _select_uncertain_chunks(lattice, transitions, min_uncertainty)
        chunk_indices = make_transition_indices(lengths)
        transitions = np.concatenate([transitions, transitions[None, WITHIN_SEQUENCE]])  # The last is for those chunks.
        transition_indices[np.flatnonzero(is_selected)[chunk_indices == WITHIN_SEQUENCE]] = len(transitions) - 1
        for builder, criterion_index in (segmenter.resolve_criterion(criterion) for segmenter in torch_segmenters):
            if builder.emission_function and len(lengths):
                scores = builder.emission_function(normalized[is_selected], chunk_indices, criterion_index)
                emissions[is_selected] += scores / len(torch_segmenters)
                transitions[-1] += builder.transitions[WITHIN_SEQUENCE] / len(torch_segmenters)
    spans = get_word_spans(decode_bmes_viterbi(emissions, transitions, transition_indices), offsets)
    return split_words_by_line(slice_words(encode_utf32(text), spans), spans, texts)


def _select_uncertain_chunks(
    lattice: Lattice, transitions: np.ndarray, min_uncertainty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return bool [positions] and the lengths of the chunks with `min_uncertainty` or more expected boundary errors."""
    emissions, transition_indices, _, normalized = lattice
    ends = list_chunks(normalized, find_sequence_offsets(transition_indices), MIN_CHUNK_LENGTH)[:, -1]
    lengths = np.diff(ends, prepend=0)
    probabilities = compute_marginals(run_forward_backward(emissions, transitions, transition_indices))[:, END:].sum(1)
    is_uncertain = (
        np.add.reduceat(np.minimum(probabilities, 1 - probabilities).clip(0), ends - lengths) >= min_uncertainty
    )
    return is_uncertain.repeat(lengths), lengths[is_uncertain]
