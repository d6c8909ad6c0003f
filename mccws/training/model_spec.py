"""Builds the `ModelSpec` of a run: its criteria, tag set and architecture."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from mccws.corpora.registry import Corpus
from mccws.errors import MccwsError
from mccws.features.vocabulary import Vocabulary
from mccws.model.model import TEMPLATES, Architecture, Model, ModelSpec
from mccws.text.normalization import pack_character_table
from mccws.text.tags import MAX_LABELS, WORDS, TagSet
from mccws.text.unicode_tables import build_character_table
from mccws.training.config import Config


def build_model_spec(corpora: Sequence[Corpus], config: Config, base: Model | None = None) -> ModelSpec:
    """Return the spec of a model for `corpora`, with an empty vocabulary."""
    criteria, tag_set = tuple(corpus.name for corpus in corpora), _build_tag_set(corpora, base)
    known_criteria = [*dict.fromkeys(criteria + (base.all_criteria if base else ()))]
    for name in (config.default_criterion, *config.new_word_criteria):
        if name not in (None, *known_criteria):
            raise MccwsError(
                f"the config names the criterion {name!r}, which is not one of {', '.join(known_criteria)}"
            )
    if tag_set.task != WORDS and ((config.teacher and not config.raw_text) or config.encoder == TEMPLATES):
        raise MccwsError(
            f"the task is {tag_set.task}, but `teacher` without `raw_text` and the template preset "
            "support only segmentation. `mccws crf learn` trains a tagger from templates"
        )
    no_entries = np.zeros(0, np.uint64)
    return ModelSpec(
        criteria=criteria,
        default_criterion=config.default_criterion or criteria[0],
        architecture=Architecture(
            config.layers,
            config.markers,
            config.bigrams_at_output,
            config.crf,
            config.encoder,
            config.chunk_characters,
            config.wordhood,
        ),
        character_table=pack_character_table(build_character_table()),
        vocabulary=Vocabulary(np.zeros(0, np.int32), no_entries, no_entries, np.zeros((1, len(criteria)), np.uint8)),
        tag_set=tag_set,
    )


def _build_tag_set(corpora: Sequence[Corpus], base: Model | None) -> TagSet:
    """Collect the labels of `corpora`. A fine-tuned criterion also keeps its labels from `base`."""
    first = corpora[0]
    if mismatched := [corpus for corpus in corpora if corpus.task != first.task]:
        raise MccwsError(
            f"{first.name} marks {first.task} and {mismatched[0].name} marks {mismatched[0].task}, "
            "but a model has one task. Select corpora of one task with --corpora"
        )
    if base and base.tag_set.task != first.task:
        raise MccwsError(f"the base model's task is {base.tag_set.task}, but that of {first.name} is {first.task}")
    if first.task == WORDS:
        return TagSet()
    label_sets = [{*pc.unique(pc.list_flatten(corpus.train.data.column("labels"))).to_pylist()} for corpus in corpora]
    for corpus, labels in zip(corpora, label_sets, strict=True):
        if base and corpus.name in (base_model := base.get_model_for_criterion(corpus.name)).criteria:
            labels.update(base_model.tag_set.criterion_labels[base_model.criteria.index(corpus.name)])
    tag_set = TagSet(first.task, tuple(tuple(sorted(filter(None, labels))) for labels in label_sets))
    if () in tag_set.criterion_labels:
        raise MccwsError(f"the training text of {corpora[tag_set.criterion_labels.index(())].name} holds no entity")
    if len(tag_set.labels) > MAX_LABELS:
        raise MccwsError(f"the corpora have {len(tag_set.labels):,} labels, but the maximum is {MAX_LABELS}")
    return tag_set
