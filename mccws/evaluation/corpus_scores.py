"""Evaluates a segmenter or a tagger on the test or dev sets of a manifest."""

from collections.abc import Callable, Sequence
from typing import Any

from mccws.corpora.registry import Registry
from mccws.corpora.schema import collect_vocabulary, get_labels, get_sentences
from mccws.errors import MccwsError
from mccws.evaluation.scores import Scores, score_words
from mccws.evaluation.span_scores import score_spans
from mccws.runtime.segmenter import Segmenter
from mccws.runtime.tagger import Tagger
from mccws.text.tags import WORDS


def score_corpora(
    decoder: Segmenter | Tagger,
    registry: Registry,
    candidate_names: Sequence[str],
    *,
    criterion: str | None = None,
    dev: bool = False,
    on_skip: Callable[[list[str]], None] | None = None,
) -> dict[str, dict[str, Any]]:
    """Return the test (or `dev`) scores by corpus name, each under `criterion` or else the one with its name.

    `on_skip` receives the names of the corpora that lack a criterion or a test file. Without it, they are an error.
    """
    task = decoder.task if isinstance(decoder, Tagger) else WORDS
    names, skip_reasons = [], {}
    for name in candidate_names:
        if not criterion and name not in decoder.criteria:
            skip_reasons[name] = f"the model's criteria are {', '.join(decoder.criteria)}; select one with --criterion"
        elif not dev and not registry.manifest.corpora[name].has_test:
            skip_reasons[name] = "it has no test file in the manifest; use --dev to score its dev set"
        else:
            names.append(name)
    if skip_reasons and not (on_skip and names):
        name = next(iter(skip_reasons))
        raise MccwsError(f"{name} cannot be scored: {skip_reasons[name]}")
    if skip_reasons and on_skip:
        on_skip([*skip_reasons])
    for name in names:
        if (corpus_task := registry.get_task(name, "train" if dev else "test")) != task:
            raise MccwsError(f"{name} cannot be scored: it marks {corpus_task}, but the model predicts {task}")
    if isinstance(decoder, Segmenter):
        return {
            name: score_corpus(decoder, registry, name, criterion=criterion or name, dev=dev)._asdict()
            for name in names
        }
    return {name: _score_tagged_corpus(decoder, registry, name, criterion=criterion or name, dev=dev) for name in names}


def score_corpus(segmenter: Segmenter, registry: Registry, name: str, *, criterion: str, dev: bool = False) -> Scores:
    """Score `segmenter.cut_many` under `criterion` on the unsegmented test (or `dev`) lines of the corpus `name`."""
    gold, corpus = get_sentences(registry.read_gold(name, dev=dev)), registry.load_corpus(name) if dev else None
    vocabulary = collect_vocabulary(corpus.train, corpus.lexicon) if corpus else registry.collect_known_words(name)
    return score_words(gold, segmenter.cut_many(map("".join, gold), criterion), vocabulary)


def _score_tagged_corpus(tagger: Tagger, registry: Registry, name: str, *, criterion: str, dev: bool) -> dict[str, Any]:
    """Score `tagger.tag_many` on unsegmented lines, so a label is correct only if its span is correct too."""
    dataset = registry.read_gold(name, dev=dev)
    gold = get_sentences(dataset)
    micro, types = score_spans(gold, get_labels(dataset) or [], tagger.tag_many(map("".join, gold), criterion))
    return micro._asdict() | {"types": {label: scores._asdict() for label, scores in types.items()}}
