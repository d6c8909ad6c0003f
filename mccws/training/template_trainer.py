"""Trains a linear CRF segmenter on template features. A step is one L-BFGS iteration."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from mccws.corpora.registry import Corpus
from mccws.corpora.schema import is_partial
from mccws.crf.transitions import WITHIN_SEQUENCE, make_transition_indices
from mccws.errors import MccwsError
from mccws.linear.character_features import COLUMN_COUNT, CRITERION, compile_character_templates, make_character_keys
from mccws.linear.feature_index import build_feature_index
from mccws.linear.float32_crf import Float32Crf
from mccws.linear.lbfgs import BLOCK_LATTICE_SIZE, Example
from mccws.linear.templates import Template, parse_templates
from mccws.linear.weights import FeatureBlock
from mccws.model.model import EmissionFunction, ModelSpec
from mccws.system.parallel import count_cores
from mccws.system.text_files import read_lines
from mccws.text.boundaries import BOUNDARY
from mccws.text.normalization import unpack_character_table
from mccws.text.tags import ALLOWED_BMES_TRANSITIONS, BEGIN, END, MIDDLE, POSITION_TAGS, SINGLE
from mccws.training.config import Config
from mccws.training.data.encoded_corpus import encode_corpus
from mccws.training.trainer import StepMetrics

_BUILT_IN_TEMPLATES = Path(__file__).with_name("segmenting.template")
_TAG_BY_BOUNDARIES = np.array([[MIDDLE, END], [BEGIN, SINGLE]], np.int32)  # [boundary before, boundary after]


class TemplateTrainer:
    """A `Trainer` whose only state is the weights, since L-BFGS restarts at each evaluation."""

    device = "cpu"
    emission_function: EmissionFunction | None = None

    def __init__(self, corpora: Sequence[Corpus], config: Config, spec: ModelSpec) -> None:
        if any(corpus.weight != 1 for corpus in corpora):
            raise MccwsError(
                "the template preset reads each corpus once per iteration, so it does not support `weight`"
            )
        if any(is_partial(corpus.train) for corpus in corpora):
            raise MccwsError("the template preset needs fully labeled corpora")
        templates = _read_templates(config.templates, is_joint=config.markers and len(corpora) > 1)
        compiled, character_table = (
            compile_character_templates(templates),
            unpack_character_table(spec.character_table),
        )
        texts = [encode_corpus(character_table, corpus.train) for corpus in corpora]
        block_characters = BLOCK_LATTICE_SIZE // len(POSITION_TAGS)
        blocks = [
            (criterion, text_slice)
            for criterion, text in enumerate(texts)
            for text_slice in text.slices(block_characters)
        ]
        keys = (
            make_character_keys(compiled, text.normalized, text.sentence_offsets, criterion)
            for criterion, text in blocks
        )
        features = build_feature_index(keys, config.least_feature_count, on_disk=True)
        has_transitions = config.crf and templates[-1].line[0] == "B"
        transition_rows = np.array([[0], [has_transitions]], np.int32)  # Between sequences, and within one.
        feature_rows = features.blocks

        def load_example(index: int) -> Example:
            _, text = blocks[index]
            is_boundary = (text.boundaries == BOUNDARY).astype(int)
            transition_indices = make_transition_indices(np.diff(text.sentence_offsets))
            block = FeatureBlock(feature_rows[index], transition_rows, transition_indices)
            return Example(block, _TAG_BY_BOUNDARIES[is_boundary[:-1], is_boundary[1:]])

        character_count = sum(len(text.normalized) for text in texts)
        self._crf = Float32Crf(
            load_example,
            len(blocks),
            (features.counts, np.array([character_count])),
            np.where(ALLOWED_BMES_TRANSITIONS, 0, -np.inf),
            cost=config.cost,
            threads=config.threads or count_cores(),
        )
        self._keys, self._weights = features.keys, np.zeros(self._crf.size, np.float32)
        lines = tuple(template.line for template in templates)
        self.spec = replace(spec, architecture=spec.architecture._replace(templates=lines, crf=True))
        self.vocabulary, self.step_sizes = spec.vocabulary, np.full(config.iterations, character_count)

    def run(self, steps: Sequence[int], on_step_end: Callable[[StepMetrics], None]) -> float:
        """Run one L-BFGS iteration for each of `steps`, and return the summed objective."""
        objectives, self._weights = [], self._weights.copy()  # The last snapshot must not change.
        for objective in islice(self._crf.minimize(self._weights), len(steps)):
            objectives.append(objective)
            size = int(self.step_sizes[0])
            on_step_end(StepMetrics(steps[0] + len(objectives), size, float(objective) / size, 1.0))
        return float(np.mean(objectives)) * len(steps) if objectives else 0.0

    def export(self) -> dict[str, np.ndarray]:
        """Return the current weights under their saved names."""
        unigrams, bigrams = self._crf.split(self._weights)
        transitions = bigrams[WITHIN_SEQUENCE].reshape(len(POSITION_TAGS), -1).astype(np.float32)
        return {"keys": self._keys, "features": unigrams[1:].astype(np.float16), "transitions": transitions}

    def snapshot(self) -> dict[str, np.ndarray]:
        """Return the weight vector, for a checkpoint."""
        return {"weights": self._weights}

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        """Load a state that `snapshot` returned."""
        self._weights = snapshot["weights"].astype(np.float32, copy=False)


def _read_templates(path: Path | None, is_joint: bool) -> list[Template]:
    lines = [*read_lines(path or _BUILT_IN_TEMPLATES)]
    templates = parse_templates(lines, path or _BUILT_IN_TEMPLATES, COLUMN_COUNT)
    for template in templates:
        if template.line[0] == "B" and template.macros:
            line_number = next(line_number for line_number, line in lines if line.strip() == template.line)
            raise MccwsError(f"{path}:{line_number}: a segmenter's B template takes no macro; `mccws crf learn` does")
    if not path and not is_joint:
        templates = [template for template in templates if all(column != CRITERION for _, column in template.macros)]
    if templates[0].line[0] != "U":
        raise MccwsError(f"{path}: a segmenter needs at least one U template")
    return templates
