"""spaCy's entry point, `mccws.Tokenizer.v1`. spaCy imports it for any pipeline, so it imports nothing heavy itself."""

from collections.abc import Callable
from typing import Any


def create_tokenizer(
    criterion: str | None = None, model: str | None = None, dictionary: str | list[str] | None = None
) -> Callable[[Any], Any]:
    """Return spaCy's tokenizer factory. The parameters are those of `mccws.integrations.spacy.Tokenizer`."""
    from mccws.integrations.spacy import Tokenizer

    return lambda nlp: Tokenizer(nlp.vocab, criterion, model, dictionary)
