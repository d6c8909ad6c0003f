"""The BMES tag scheme, its labeled forms for NER and part-of-speech tagging, and the masking of tags by boundaries."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mccws.jit.decorators import jit_no_refcount
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN

POSITION_TAGS = "BMES"
BEGIN, MIDDLE, END, SINGLE = range(4)

WORDS, PARTS_OF_SPEECH, ENTITIES = TASKS = ("words", "parts of speech", "entities")
OUTSIDE = -1  # The label of a character that is in no entity.
MAX_LABELS = 250


@dataclass(frozen=True)
class TagSet:
    """A model's tags. A tag id is 4 * label + position (B, M, E or S); for entities, one more tag at the end is O.

    Word segmentation has the single label "". Criteria share the tags of the labels that they have in common.
    """

    task: str = WORDS
    criterion_labels: tuple[tuple[str, ...], ...] = ()  # For each criterion of a tagger.

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The sorted labels of all criteria."""
        return tuple(sorted({label for labels in self.criterion_labels for label in labels})) or ("",)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each tag id, such as B-PER."""
        typed = (f"{position}-{label}" if label else position for label in self.labels for position in POSITION_TAGS)
        return (*typed, *"O" * (self.task == ENTITIES))

    @cached_property
    def is_start(self) -> np.ndarray:
        """bool [tags]: whether the tag does not continue a span."""
        return np.array([name[0] in "BSO" for name in self.names])

    @cached_property
    def is_end(self) -> np.ndarray:
        """bool [tags]: whether the tag leaves no span open."""
        return np.array([name[0] in "ESO" for name in self.names])

    @cached_property
    def allowed_transitions(self) -> np.ndarray:
        """bool [previous, next]: a span starts where none is open, and keeps its label until it ends."""
        label = np.arange(len(self.names)) // len(POSITION_TAGS)
        continues = np.outer(~self.is_end, ~self.is_start) & np.equal.outer(label, label)
        return np.outer(self.is_end, self.is_start) | continues

    @cached_property
    def penalties(self) -> np.ndarray:
        """float32 [criteria, tags]: -inf for the tags of labels that a tagger's criterion lacks, and otherwise 0."""
        is_known = [[name == "O" or name[2:] in labels for name in self.names] for labels in self.criterion_labels]
        return np.where(is_known, 0, -np.inf).astype(np.float32)

    def allow(self, allowed_positions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the allowed tags, bool [characters, tags], from `allowed_positions` [characters, 4] and `labels`."""
        allowed = np.zeros((len(labels), len(self.names)), bool)
        inside = np.flatnonzero(labels != OUTSIDE)
        columns = labels[inside, None] * len(POSITION_TAGS) + np.arange(len(POSITION_TAGS))
        allowed[inside[:, None], columns] = allowed_positions[inside]
        allowed[labels == OUTSIDE, -1] = True
        return allowed


ALLOWED_BMES_TRANSITIONS = TagSet().allowed_transitions


def word_to_tags(length: int) -> str:
    """Return the BMES tags of a word of `length` characters."""
    return "S" if length == 1 else f"B{'M' * (length - 2)}E"


@jit_no_refcount
def get_position_tag(index: int, start: int, end: int) -> int:
    """Return the BMES tag id of character `index` in the word from `start` to `end`."""
    if index == start:
        return SINGLE if end == start + 1 else BEGIN
    return END if index == end - 1 else MIDDLE


@jit_no_refcount
def mask_tags(scores: np.ndarray, index: int, before: int, after: int) -> None:
    """Set `scores[index]` to -inf for the tags that the constraints `before` and `after` forbid. O is never masked."""
    if before == UNKNOWN and after == UNKNOWN:
        return
    for offset in range(0, scores.shape[1] - SINGLE, SINGLE + 1):
        if before == BOUNDARY:
            scores[index, offset + MIDDLE] = scores[index, offset + END] = -np.inf
        elif before == NO_BOUNDARY:
            scores[index, offset + BEGIN] = scores[index, offset + SINGLE] = -np.inf
        if after == BOUNDARY:
            scores[index, offset + BEGIN] = scores[index, offset + MIDDLE] = -np.inf
        elif after == NO_BOUNDARY:
            scores[index, offset + END] = scores[index, offset + SINGLE] = -np.inf
