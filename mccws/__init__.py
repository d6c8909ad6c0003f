"""Chinese word segmentation under the standard of your choice.

>>> import mccws
>>> mccws.cut("王小明在北京大学读书", criterion="msr")
['王小明', '在', '北京大学', '读书']
"""

import os
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, overload

from mccws.errors import MccwsError
from mccws.system import forks  # noqa: F401  It must be imported before a fork.
from mccws.system.optional_libraries import make_placeholder

if TYPE_CHECKING:
    from mccws.api.evaluation import evaluate
    from mccws.api.training import train
    from mccws.keywords.extraction import Keyword, KeywordMethod
    from mccws.runtime.segmenter import Segmenter
    from mccws.runtime.tagger import Tagger
    from mccws.runtime.tokens import Segmentation, Span, Token
    from mccws.runtime.word_tagging.tagger import WordTagger
    from mccws.training.callbacks import TrainingCallback
    from mccws.training.checkpoint import Evaluation
    from mccws.training.result import TrainingResult
    from mccws.training.trainer import StepMetrics

__all__ = [
    "Evaluation",
    "Keyword",
    "MccwsError",
    "Segmentation",
    "Segmenter",
    "Span",
    "StepMetrics",
    "Tagger",
    "Token",
    "TrainingCallback",
    "TrainingResult",
    "WordTagger",
    "cut",
    "discover",
    "evaluate",
    "extract_keywords",
    "load",
    "load_tagger",
    "train",
]
__version__ = "0.4.0"

_MODULES = {
    "Evaluation": "training.checkpoint",
    "Keyword": "keywords.extraction",
    "Segmenter": "runtime.segmenter",
    "StepMetrics": "training.trainer",
    "Tagger": "runtime.tagger",
    "TrainingCallback": "training.callbacks",
    "TrainingResult": "training.result",
    "WordTagger": "runtime.word_tagging.tagger",
    "evaluate": "api.evaluation",
    "train": "api.training",
}


def load(path: str | os.PathLike[str] | None = None) -> "Segmenter":
    """Load the segmenter in the model directory `path`, or return the shared one that is named `bundled` or `open`.

    None means the default model, which is also shared: the value of MCCWS_MODEL at first use, or else `bundled`.
    """
    if path is None:
        return _get_default_segmenter()
    from mccws.runtime.segmenter import load_segmenter

    return load_segmenter(Path(path))


@overload
def load_tagger(path: None = None) -> "WordTagger": ...
@overload
def load_tagger(path: str | os.PathLike[str]) -> "Tagger": ...
def load_tagger(path: str | os.PathLike[str] | None = None) -> "Tagger":
    """Load the tagger in the model directory `path`, or return the bundled part-of-speech tagger for `bundled`.

    None means that tagger on the default model's words. It is an error if that model is `open` or derives from it,
    because the tagger is for research only.
    """
    from mccws.model.serialization import BUNDLED_MODEL, find_model_directory, load_model
    from mccws.runtime.tagger import Tagger
    from mccws.runtime.word_tagging.tagger import check_implicit_use, load_bundled_tagger

    if path is None:
        check_implicit_use()
        return load_bundled_tagger(load())
    directory = find_model_directory(Path(path))
    return load_bundled_tagger(load(directory)) if directory == BUNDLED_MODEL else Tagger(load_model(directory))


def cut(text: str, criterion: str | None = None, *, keep_space: bool = False) -> list[str]:
    """Segment `text` into words with the default model.

    `criterion` names the segmentation standard. With `keep_space`, each run of whitespace is also an item.
    """
    return _get_default_segmenter().cut(text, criterion, keep_space=keep_space)


def discover(
    source: "str | os.PathLike[str] | Iterable[str]",
    criterion: str | None = None,
    *,
    segmenter: "Segmenter | None" = None,
    encoding: str = "utf-8",
) -> list[str]:
    """Find the out-of-vocabulary (OOV) words of raw text, highest score first, as lines for `with_dictionary`.

    `source` is an iterable of texts, or the path of a file in `encoding`. Candidates are scored under `criterion` by
    `segmenter`; None means the default model.
    """
    from mccws.discovery.ranking import discover_words

    return discover_words(source, segmenter or _get_default_segmenter(), criterion, encoding)


def extract_keywords(
    text: str,
    count: int | None = 10,
    *,
    method: "KeywordMethod" = "tfidf",
    stop_words: Iterable[str] = (),
    criterion: str | None = None,
    segmenter: "Segmenter | None" = None,
) -> "list[Keyword]":
    """Return the `count` best keywords of `text` with their weights, best first, or all if `count` is None.

    `method` is `tfidf` or `textrank`. `stop_words` are excluded in any letter case, besides the default ones. Keywords
    are the coarse words of `segmenter` under `criterion`; None means the default model.
    """
    from mccws.keywords.extraction import KeywordExtractor

    return KeywordExtractor(segmenter or _get_default_segmenter(), criterion, count, method, stop_words).extract([text])


@cache
def _get_default_segmenter() -> "Segmenter":
    """Cached, so that `cut` reads no variable and runs no import statement after its first call."""
    from mccws.model.default_model import attach_variable_to_error, find_default_directory

    directory = find_default_directory()
    with attach_variable_to_error():
        return load(directory)


def __getattr__(name: str) -> object:
    """Import the runtime classes lazily, so that `import mccws` and `mccws --help` do not import numba."""
    if name in __all__:
        try:
            return getattr(import_module(f"mccws.{_MODULES.get(name, 'runtime.tokens')}"), name)
        except ModuleNotFoundError as error:  # `from mccws import *` must work in mccws-lite.
            return make_placeholder(name, error)
    raise AttributeError(f"module 'mccws' has no attribute {name!r}")
