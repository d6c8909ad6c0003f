"""New word discovery: extracts a domain's out-of-vocabulary (OOV) words from raw text as a user dictionary.

The steps are `candidates` (n-gram statistics), `posteriors` (the segmenter's probabilities for each occurrence),
`features` and `ranking` (a linear model). N-grams are counted in `mccws.text.accessor_variety`.
"""
