"""A tokenizer for scikit-learn's vectorizers."""

from typing import Any

from sklearn.base import BaseEstimator

import mccws
from mccws.model.serialization import BUNDLED
from mccws.runtime.segmenter import check_segmenter, open_segmenter


class Tokenizer(BaseEstimator):
    """A tokenizer for `TfidfVectorizer(tokenizer=Tokenizer(), token_pattern=None)` that supports grid search.

    It segments under `criterion` with `segmenter`; None means the default model. With `search`, it returns the
    overlapping tokens of `Segmenter.tokenize_for_search`.
    """

    def __init__(
        self, criterion: str | None = None, *, segmenter: "mccws.Segmenter | None" = None, search: bool = False
    ) -> None:
        self.criterion, self.segmenter, self.search = criterion, segmenter, search

    def __call__(self, text: str) -> list[str]:
        segmenter = self.segmenter or mccws.load()
        check_segmenter(segmenter)
        if text == text.lower():  # A vectorizer lowercases by default, before it calls the tokenizer.
            segmenter = segmenter.for_lowercased_text
        if self.search:
            return [token.text for token in segmenter.tokenize_for_search(text, self.criterion)]
        return segmenter.cut(text, self.criterion)

    def __getstate__(self) -> dict[str, Any]:
        """Save the default model as `segmenter`, since the loading process may have another."""
        return {**super().__getstate__(), "segmenter": self.segmenter or mccws.load()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In a pickle of release 0.3.0, a `segmenter` of None means the bundled model."""
        super().__setstate__(state | {"segmenter": state["segmenter"] or open_segmenter(BUNDLED)})
