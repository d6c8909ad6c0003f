"""Selects the criterion of the base model from which each corpus is fine-tuned."""

from collections.abc import Sequence

import numpy as np
from datasets import Dataset

from mccws.corpora.registry import Corpus
from mccws.errors import MccwsError
from mccws.evaluation.comparison import count_sample_matches
from mccws.evaluation.gold_spans import compute_f1
from mccws.features.lexicon import UNSEEN, unpack_category
from mccws.model.model import Model
from mccws.runtime.decoder import Decoder
from mccws.runtime.tagger import open_decoder
from mccws.training.fine_tuning.label_evidence import select_fully_labeled
from mccws.training.fine_tuning.transfer import FineTuningSource

_MAX_SAMPLE_WORDS = 5000
_MIN_Z_SCORE = 3  # High, because the default is compared with every other criterion.
_SMALL_LEXICON_PENALTY = 2  # F1 points per halving: a criterion that knows fewer words gains less from fine-tuning.


def select_fine_tuning_source(
    base: Model, corpora: Sequence[Corpus], *, prefer_default: bool = True
) -> FineTuningSource:
    """Select the starting criterion in `base` for each of `corpora`.

    An existing criterion starts from itself. A new one starts from the criterion with the highest F1 on its training
    text; with `prefer_default`, from the default unless that F1 is significantly higher, after a penalty for a
    smaller lexicon.
    """
    # The corpora train one network, so their starting criteria must belong to one network.
    existing = [corpus.name for corpus in corpora if corpus.name in base.all_criteria]
    if conflicting := [
        name for name in existing if base.get_model_for_criterion(name) is not base.get_model_for_criterion(existing[0])
    ]:
        raise MccwsError(
            f"{existing[0]} and {conflicting[0]} were last trained in different runs, and have different weights. "
            "Fine-tune one from the base model and then the other from the result, with --corpora"
        )
    decoder, candidates = open_decoder(base), []
    scores = {
        corpus.name: _score_criteria(base, decoder, corpus.train, prefer_default)
        for corpus in corpora
        if corpus.name not in existing
    }
    for model in {
        id(model): model for model in map(base.get_model_for_criterion, existing or base.all_criteria)
    }.values():
        active_criteria = [name for name in model.criteria if base.get_model_for_criterion(name) is model]
        best = [
            (0.0, corpus.name)
            if corpus.name in existing
            else max((scores[corpus.name][name], name) for name in active_criteria)
            for corpus in corpora
        ]
        candidates.append((sum(score for score, _ in best), FineTuningSource(model, [name for _, name in best])))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _score_criteria(base: Model, decoder: Decoder, dataset: Dataset, prefer_default: bool) -> dict[str, float]:
    """The F1 of each criterion. With `prefer_default`, one that does not beat the default in a paired test over
    sentences scores below 0. Partial labels are then excluded: they are a biased sample, made of the errors of the
    very criterion that the user is correcting."""
    default = decoder.default_criterion
    if prefer_default and not len(dataset := select_fully_labeled(dataset)):
        return {name: -float(name != default) for name in decoder.criteria}
    counts = {name: count_sample_matches(decoder, name, dataset, _MAX_SAMPLE_WORDS) for name in decoder.criteria}
    scores = {name: compute_f1(counts[name]) for name in counts}
    for name in counts.keys() - {default} if prefer_default else ():
        error_reductions = (counts[default] - counts[name]) @ [-2, 1, 1]  # errors = gold + predicted - 2 * correct
        if error_reductions.sum() <= _MIN_Z_SCORE * np.linalg.norm(error_reductions):
            scores[name] -= 101
        size_ratio = (1 + _count_corpus_entries(base, default)) / (1 + _count_corpus_entries(base, name))
        scores[name] -= _SMALL_LEXICON_PENALTY * max(0, np.log2(size_ratio))
    return scores


def _count_corpus_entries(base: Model, criterion: str) -> int:
    """Count the lexicon entries that occur in the corpus of `criterion`."""
    model = base.get_model_for_criterion(criterion)
    categories = model.vocabulary.categories[:, model.criteria.index(criterion) * model.feature_config.channels]
    return int(np.count_nonzero(unpack_category(categories).corpus_status != UNSEEN))
