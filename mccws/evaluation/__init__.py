"""Evaluation metrics: precision, recall, F1, OOV recall and the crossing rate, for words and for labeled spans.

`corpus_scores` evaluates a model on the corpora of a manifest. Reported scores (`scores`, `span_scores`), dev F1
during training (`gold_spans`) and the crossing rate (`crossing`) are all built on the span matching in `matching`.
Significance tests are in `mccws.experiments.bootstrap`.
"""
