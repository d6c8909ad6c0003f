"""`Tagger`, the public API for named entity recognition and part-of-speech tagging."""

from collections.abc import Iterable
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from mccws.crf.transitions import BETWEEN_SEQUENCES
from mccws.crf.viterbi import decode_viterbi
from mccws.errors import MccwsError
from mccws.model.model import EmissionFunction, Model
from mccws.model.serialization import serialize_model
from mccws.runtime.decoder import SPAN_LABEL, Decoder, Decoding, check_text
from mccws.runtime.pickles import build_pickle_header, restore_decoder
from mccws.runtime.segmenter import Segmenter
from mccws.runtime.tokens import Span
from mccws.runtime.words import split_spans_by_line
from mccws.text.boundaries import BOUNDARY, UNKNOWN
from mccws.text.normalization import encode_utf32
from mccws.text.tags import ENTITIES, POSITION_TAGS, WORDS

MAX_LATTICE_SIZE = 100_000_000  # The limit on a line's length times the tag count.
# An entity raises the expected F1 only if its probability is above half of that F1.
ENTITY_THRESHOLD = 0.45


class Tagger(Decoder):
    """Tags entities, or words with their parts of speech. It is immutable, so threads may share it.

    `mccws.load_tagger` creates one. `criterion` names the annotation standard; None means `default_criterion`.
    """

    def __init__(self, model: Model, emission_function: EmissionFunction | None = None) -> None:
        if model.tag_set.task == WORDS:
            raise MccwsError("this model only segments: use `mccws segment`, or mccws.load in Python")
        super().__init__(model, emission_function)
        self._model = model

    @property
    def task(self) -> str:
        """The model's task: `entities` or `parts of speech`."""
        return self._model.tag_set.task

    def labels(self, criterion: str | None = None) -> tuple[str, ...]:
        """Return the labels that the model predicts under `criterion`."""
        lattice_builder, criterion_index = self.resolve_criterion(criterion)
        return lattice_builder.tag_set.criterion_labels[criterion_index]

    def tag(self, text: str, criterion: str | None = None, *, threshold: float | None = None) -> list[Span]:
        """Return the spans of `text` under `criterion`, in order.

        A span's confidence is the probability that its start, end and label are all correct. Spans with a confidence
        below `threshold` are omitted. It defaults to 0.45 for entities, and to 0 for parts of speech.
        """
        return self.tag_many([text], criterion, threshold=threshold, threads=self.get_serial_thread_limit(criterion))[0]

    def tag_many(
        self,
        texts: Iterable[str],
        criterion: str | None = None,
        *,
        threshold: float | None = None,
        threads: int | None = None,
    ) -> list[list[Span]]:
        """Return `tag(text, criterion, threshold=threshold)` for each of `texts`, in order.

        `threads` is the maximum number of threads; None means all cores.
        """
        if isinstance(texts, str):
            raise TypeError("expected a list of texts; for one text, use tag")
        min_confidence = get_default_threshold(self.task) if threshold is None else threshold
        if not 0 <= min_confidence <= 1:
            raise MccwsError(f"threshold must be a probability, from 0 to 1, not {threshold}")
        # A lattice takes O(characters * tags) memory, so a long text is tagged in batches of lines.
        lines_by_text = [_split_lines(text) for text in texts]
        tagged = iter(self.map_batches(self._tag_lines, chain.from_iterable(lines_by_text), criterion, threads))
        return [
            [
                Span(line[start:end], offset + start, offset + end, label, confidence)
                for line, offset in zip(lines, accumulate((len(line) + 1 for line in lines), initial=0), strict=False)
                for start, end, label, confidence in next(tagged)
                if confidence >= min_confidence
            ]
            for lines in lines_by_text
        ]

    def decode(self, text: str, criterion: str | None = None) -> Decoding:
        """Internal to mccws: return the lattice of `text` under `criterion`, and the best path through it."""
        (lattice_builder, criterion_index), data = self.resolve_criterion(criterion), encode_utf32(text)
        tags, boundaries = lattice_builder.tag_set, lattice_builder.rule_boundaries(text, data)
        if tags.task == ENTITIES:
            boundaries[boundaries == BOUNDARY] = UNKNOWN  # An entity may contain spaces.
        emissions, transition_indices, _, _ = lattice = lattice_builder.lattice(data, boundaries, criterion_index)
        emissions += tags.penalties[criterion_index]
        line_starts = np.flatnonzero(transition_indices == BETWEEN_SEQUENCES)[:, None]
        emissions[line_starts, ~tags.is_start] = -np.inf
        emissions[line_starts - 1, ~tags.is_end] = -np.inf  # Index -1 is the end of the last line.
        path = decode_viterbi(emissions, lattice_builder.transitions, transition_indices)
        is_labeled = path < len(POSITION_TAGS) * len(tags.labels)
        starts, ends = (np.flatnonzero(mask[path] & is_labeled) for mask in (tags.is_start, tags.is_end))
        return Decoding(
            lattice, lattice_builder.transitions, path, np.column_stack([starts, ends + 1]).astype(np.int32)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_decoder, (build_pickle_header("Tagger", serialize_model(self._model)),)

    @staticmethod
    def _from_pickle(model: Model) -> "Tagger":
        return Tagger(model)

    def _tag_lines(self, lines: list[str], criterion: str | None) -> list[list[tuple[int, int, str, float]]]:
        tags = self.resolve_criterion(criterion)[0].tag_set
        max_length, limit = max(map(len, lines), default=0), MAX_LATTICE_SIZE // len(tags.names)
        if max_length > limit:
            raise MccwsError(f"this model tags lines of at most {limit:,} characters, and one has {max_length:,}")
        decoding = self.decode("\n".join(lines), criterion)
        offsets, span_offsets = split_spans_by_line(spans := decoding.spans(), lines)
        labels = map(tags.labels.__getitem__, spans[:, SPAN_LABEL].tolist())
        rows = [*zip(*offsets.T.tolist(), labels, decoding.confidences().tolist(), strict=True)]
        return [rows[start:end] for start, end in pairwise(span_offsets)]


def open_decoder(model: Model, emission_function: EmissionFunction | None = None) -> Segmenter | Tagger:
    """Return a `Segmenter` or a `Tagger`, according to the task of `model`."""
    return (Segmenter if model.tag_set.task == WORDS else Tagger)(model, emission_function)


def get_default_threshold(task: str) -> float:
    """Return the minimum confidence of the spans that a model of `task` gives by default."""
    return ENTITY_THRESHOLD if task == ENTITIES else 0.0


def select_default_spans(decoding: Decoding, task: str) -> np.ndarray:
    """Return the rows of `decoding.spans()` that a model of `task` gives by default."""
    threshold = get_default_threshold(task)
    return decoding.spans()[decoding.confidences() >= threshold] if threshold else decoding.spans()


def _split_lines(text: str) -> list[str]:
    check_text(text)
    return text.split("\n")
