"""spaCy's `nlp.evaluate` scores the tokenizer."""

import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

from mccws.integrations.spacy import Tokenizer


def test_evaluate_gives_token_scores():
    nlp = spacy.blank("xx")
    nlp.tokenizer = Tokenizer(nlp.vocab)
    gold = Doc(nlp.vocab, words=["我", "喜欢", "图书", "馆"], spaces=[False] * 4)
    examples = [Example(nlp.make_doc(gold.text), gold)]
    scores = nlp.evaluate(examples)
    assert [scores[name] for name in ("token_p", "token_r", "token_f")] == pytest.approx([2 / 3, 2 / 4, 4 / 7])
    assert nlp.evaluate(examples, per_component=True)["tokenizer"]["token_f"] == scores["token_f"]
