"""The base class of `Segmenter` and `Tagger`: criterion lookup, and batching of texts across threads."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np

from mccws.errors import MccwsError
from mccws.model.model import EmissionFunction, Model
from mccws.runtime.lattice import OFFSETS, Lattice
from mccws.runtime.lattice_builder import LatticeBuilder
from mccws.runtime.span_probabilities import compute_windowed_span_probabilities
from mccws.system.parallel import THREAD_LIMIT, count_cores, map_in_order
from mccws.system.text_files import MAX_LINE_CHARACTERS
from mccws.text.tags import POSITION_TAGS

SPAN_START, SPAN_END, SPAN_LABEL = range(3)  # The columns of `Decoding.spans()`.
_BATCH_CHARACTERS = 20_000
MAX_TEXT_CHARACTERS = 2 * MAX_LINE_CHARACTERS


class Decoding(NamedTuple):
    """The best path through a text's lattice."""

    lattice: Lattice
    transitions: np.ndarray
    path: np.ndarray
    lattice_spans: np.ndarray  # int32 [spans, 2]: the lattice positions where each word or entity starts and ends

    def spans(self) -> np.ndarray:
        """int32 [spans, 3]: each span's start and end in the text, and its label index."""
        offsets, (starts, ends) = self.lattice[OFFSETS], self.lattice_spans.T
        return np.column_stack([offsets[starts], offsets[ends - 1] + 1, self.path[starts] // len(POSITION_TAGS)])

    def confidences(self) -> np.ndarray:
        """float64 [spans]: the marginal probability of each span."""
        emissions, transition_indices, _, _ = self.lattice
        return compute_windowed_span_probabilities(
            emissions, self.transitions, transition_indices, self.path, self.lattice_spans
        )


class Decoder:
    """An immutable model prepared for inference. See `LatticeBuilder` for `emission_function`."""

    def __init__(self, model: Model, emission_function: EmissionFunction | None = None) -> None:
        self._criteria, self._default_criterion = model.all_criteria, model.default_criterion
        self._builders: dict[str | None, tuple[LatticeBuilder, int]] = {}
        current_model: Model | None = model
        while current_model:
            lattice_builder = LatticeBuilder(current_model, emission_function)
            self._builders = {
                name: (lattice_builder, index) for index, name in enumerate(current_model.criteria)
            } | self._builders
            current_model, emission_function = current_model.base, None
        self._builders[None] = self._builders[model.default_criterion]

    @property
    def criteria(self) -> tuple[str, ...]:
        """The names of the model's criteria: the segmentation or annotation standards that it was trained on."""
        return self._criteria

    @property
    def default_criterion(self) -> str:
        """The criterion that is used when `criterion` is None."""
        return self._default_criterion

    def resolve_criterion(self, criterion: str | None) -> tuple[LatticeBuilder, int]:
        """Internal to mccws: return the lattice builder that handles `criterion`, and the criterion's index in it."""
        if criterion not in self._builders:
            raise MccwsError(f"unknown criterion {criterion!r}; this model knows {', '.join(self.criteria)}")
        return self._builders[criterion]

    def get_serial_thread_limit(self, criterion: str | None) -> int | None:
        """Internal to mccws: return the `threads` that starts no Python thread and does not limit torch's."""
        return None if self.resolve_criterion(criterion)[0].emission_function else 1

    def decode(self, text: str, criterion: str | None = None) -> Decoding:
        """Internal to mccws: return the lattice of `text` under `criterion`, and the best path through it."""
        raise NotImplementedError

    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {', '.join(self.criteria)}>"

    def map_batches[Result](
        self,
        function: Callable[[list[str], str | None], list[Result]],
        texts: Iterable[str],
        criterion: str | None,
        threads: int | None,
    ) -> list[Result]:
        """Internal to mccws: concatenate `function` of each batch of `texts`, run on `threads` (None: all cores)."""
        lattice_builder, _ = self.resolve_criterion(criterion)
        if threads is not None and threads < 1:
            raise MccwsError(f"threads must be at least 1, not {threads}")
        batches: list[list[str]] = [[]]
        batch_length = 0
        for text in texts:
            check_text(text)
            if batch_length and batch_length + len(text) > _BATCH_CHARACTERS:
                batches.append([])
                batch_length = 0
            batches[-1].append(text)
            batch_length += len(text) + 1
        is_serial = len(batches) == 1 or lattice_builder.emission_function  # torch has its own thread pool.
        thread_count = 1 if is_serial else min(threads or count_cores(), len(batches))
        results: list[Result] = []
        token = THREAD_LIMIT.set(threads)
        try:
            map_in_order(lambda batch: function(batch, criterion), batches, results.extend, thread_count)
        finally:
            THREAD_LIMIT.reset(token)
        return results


def check_text(text: str) -> None:
    """Raise TypeError if `text` is not a str, and MccwsError if it is too long."""
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {type(text).__name__}")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise MccwsError(f"a text may hold at most {MAX_TEXT_CHARACTERS:,} characters, not {len(text):,}; split it")
