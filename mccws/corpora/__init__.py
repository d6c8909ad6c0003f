"""Labeled corpora, from a manifest to memory-mapped datasets.

`manifest` lists the corpora and `registry` serves their splits. `sources` finds a split's files, `parsing` reads them
with the corpus formats of `formats`, and `arrow_cache` stores the result in the columns of `schema`. `download` and
`conversion` implement `mccws fetch` and `mccws convert`. Encoding and sampling are in `mccws.training.data`.
"""
