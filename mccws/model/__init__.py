"""A model in memory (`model`), its directory on disk (`serialization`) and the checks on loading it (`validation`).

`mccws.training` produces a model, and `mccws.runtime` runs inference with it.
"""
