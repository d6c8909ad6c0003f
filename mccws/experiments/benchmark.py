"""Trains and scores three conditions: each corpus alone, all mixed without markers, and all jointly with markers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mccws.corpora.registry import Corpus, Registry
from mccws.corpora.schema import get_sentences, get_texts, is_partial
from mccws.errors import MccwsError
from mccws.evaluation.crossing import compute_crossing_rate
from mccws.evaluation.gold_spans import GoldSpans, compute_f1
from mccws.evaluation.matching import find_error_spans
from mccws.experiments.baselines import MIXED, mix_corpora, segment_by_maximum_matching
from mccws.experiments.bootstrap import compute_gain_interval
from mccws.experiments.corpus_audit import MIN_SHARED_LENGTH
from mccws.experiments.results import CONDITIONS, CorpusResult, SegmentationError
from mccws.model.serialization import load_model
from mccws.runtime.segmenter import Segmenter
from mccws.system.text_files import expand_path
from mccws.text.tags import WORDS
from mccws.training.checkpoint import read_metrics
from mccws.training.config import Config
from mccws.training.loop import TrainingCallback, is_trained, train


class Benchmark:
    """One training run per seed and condition on the corpora `names`, stored under `output_directory`/runs."""

    def __init__(
        self, registry: Registry, names: Sequence[str], config: Config, seeds: Sequence[int], output_directory: Path
    ) -> None:
        if len(names) < 2:
            raise MccwsError(f"a benchmark needs at least 2 corpora, but --corpora selects only {', '.join(names)}")
        if config.teacher:
            raise MccwsError(
                "`teacher` must be unset in a benchmark: distillation leaks other corpora into `alone` runs"
            )
        self._registry, self._seeds, self._output_directory = registry, seeds, output_directory
        self._config = config.model_copy(update={"default_criterion": None})
        self._test_sets = {name: registry.read_gold(name, dev=False) for name in names}
        self._corpora = registry.load_corpora(names)
        for corpus in self._corpora:
            if is_partial(corpus.train) or is_partial(corpus.dev):
                raise MccwsError(f"a benchmark needs fully labeled corpora, but {corpus.name} has partial labels")
            if corpus.task != WORDS:
                raise MccwsError(f"a benchmark needs segmentation corpora, but {corpus.name} annotates {corpus.task}")

    def train_models(
        self, device: str, overwrite: bool, callback: TrainingCallback, log: Callable[[str], None]
    ) -> None:
        """Train every run on `device`, skipping finished runs and resuming an interrupted one.

        `overwrite` allows replacing runs that have other settings. `log` receives one line per run.
        """
        mixed = replace(mix_corpora(self._corpora), protocol=self._corpora[0].protocol)
        conditions = [("joint", self._corpora), ("mixed", [mixed])]
        conditions += [("alone", [corpus]) for corpus in self._corpora]
        runs = [(seed, *condition) for seed in self._seeds for condition in conditions]
        for run_number, (seed, condition, corpora) in enumerate(runs, 1):
            directory = self._get_run_directory(condition, seed, corpora[0].name)
            is_finished = is_trained(corpora, self._config, directory, seed)
            log(f"Run {run_number} of {len(runs)}: {directory}{' is finished' if is_finished else ''}")
            if not is_finished:
                train(
                    corpora, self._config, directory, seed=seed, device=device, overwrite=overwrite, callback=callback
                )

    def score_models(self, max_errors: int) -> dict[str, CorpusResult]:
        """Score the trained runs on each test set, and list its `max_errors` most frequent errors."""
        return {corpus.name: self._score_corpus(corpus, max_errors) for corpus in self._corpora}

    def _get_run_directory(self, condition: str, seed: int, name: str) -> Path:
        run_name = f"alone-{name}" if condition == "alone" else condition
        return self._output_directory / "runs" / f"seed{seed}" / expand_path(run_name)

    def _score_corpus(self, corpus: Corpus, max_errors: int) -> CorpusResult:
        name, sentences = corpus.name, get_sentences(self._test_sets[corpus.name])
        gold, texts = GoldSpans(sentences), [*map("".join, sentences)]
        counts: dict[str, list[np.ndarray]] = {condition: [] for condition in CONDITIONS}
        crossing_rates: dict[str, list[float]] = {condition: [] for condition in CONDITIONS}
        f1_by_marker: dict[str, list[float]] = {other.name: [] for other in self._corpora}
        error_counts: Counter[tuple[tuple[str, ...], ...]] = Counter()
        for seed in self._seeds:
            segmenters = {
                condition: Segmenter(load_model(self._get_run_directory(condition, seed, name)))
                for condition in CONDITIONS
            }
            for condition, segmenter in segmenters.items():
                spans = segmenter.spans(gold.text, MIXED if condition == "mixed" else name)
                counts[condition].append(gold.count_words(spans))
                crossing_rates[condition].append(compute_crossing_rate(gold.spans, spans))
            for marker, scores in f1_by_marker.items():
                scores.append(compute_f1(gold.count_words(segmenters["joint"].spans(gold.text, marker))))
            if max_errors and seed == self._seeds[0]:
                error_counts.update(find_error_spans(sentences, segmenters["joint"].cut_many(texts, name)))
        baseline = GoldSpans(segment_by_maximum_matching(texts, self._registry.collect_known_words(name)))
        other_texts = {
            text for other in self._corpora if other is not corpus for text in get_texts(other.train).to_pylist()
        }
        return CorpusResult(
            training_words=sum(map(len, get_sentences(corpus.train))),
            shared_sentences=sum(len(text) >= MIN_SHARED_LENGTH and text in other_texts for text in texts),
            maximum_matching=compute_f1(gold.count_words(baseline.spans)),
            f1={condition: [*map(compute_f1, seed_counts)] for condition, seed_counts in counts.items()},
            crossing_rate=crossing_rates,
            gain=compute_f1(np.concatenate(counts["joint"])) - compute_f1(np.concatenate(counts["alone"])),
            gain_interval=compute_gain_interval(np.array(counts["alone"]), np.array(counts["joint"])),
            under_marker={marker: float(np.mean(scores)) for marker, scores in f1_by_marker.items()},
            curves={
                condition: [self._read_learning_curve(condition, seed, name) for seed in self._seeds]
                for condition in ("alone", "joint")
            },
            mistakes=[
                SegmentationError(gold=[*gold_words], predicted=[*predicted_words], count=count)
                for (gold_words, predicted_words), count in error_counts.most_common(max_errors)
            ],
        )

    def _read_learning_curve(self, condition: str, seed: int, name: str) -> list[tuple[int, float]]:
        metrics = read_metrics(self._get_run_directory(condition, seed, name))
        return [(row["characters"], row["dev_f1"][name]) for row in metrics]
