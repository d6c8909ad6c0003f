"""The results of a benchmark. These types are also the schema of report.json."""

from typing import Any, TypedDict

CONDITIONS = ("alone", "mixed", "joint")


class SegmentationError(TypedDict):
    """A maximal run of incorrect words, and how often it occurs."""

    gold: list[str]
    predicted: list[str]
    count: int


class CorpusResult(TypedDict):
    """The results on one test set."""

    training_words: int
    shared_sentences: int  # Test sentences of MIN_SHARED_LENGTH or more characters in another corpus's training set.
    maximum_matching: float  # F1 of the forward maximum matching baseline.
    f1: dict[str, list[float]]  # By condition, then by seed.
    crossing_rate: dict[str, list[float]]  # Crossing words per 1,000 gold words, by condition, then by seed.
    gain: float  # Joint F1 minus alone F1, with counts pooled over seeds.
    gain_interval: tuple[float, float]  # The 95% bootstrap confidence interval of `gain`.
    under_marker: dict[str, float]  # F1 of the joint models by criterion, averaged over seeds.
    curves: dict[str, list[list[tuple[int, float]]]]  # By condition, then by seed: (training characters, dev F1).
    mistakes: list[SegmentationError]  # The most frequent errors of the first seed's joint model.


class Results(TypedDict):
    """The settings of a benchmark, and its results by corpus name."""

    preset: str
    config: dict[str, Any]
    protocol: str
    seeds: list[int]
    corpora: dict[str, CorpusResult]
