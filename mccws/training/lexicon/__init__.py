"""Builds the lexicon behind the lexicon features.

`word_counts` counts each entry in each corpus, `cross_corpus_score` scores it from the other corpora, and `build` packs
both into lexicon categories; `transfer` does so for fine-tuning. `mccws.features.lexicon` then matches entries in text,
and `mccws.features.vocabulary` turns the matches into the lexicon features that the encoder embeds.
"""
