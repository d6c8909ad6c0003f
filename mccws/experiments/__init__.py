"""Experiments and analysis: the joint-training benchmark, corpus statistics and criterion embeddings.

`benchmark` trains and scores the conditions, with `baselines` and the significance test in `bootstrap`; `report`
writes its `results`. `corpus_audit` and `markers` serve `mccws inspect`. The metrics are in `mccws.evaluation`.
"""
