"""CRF++ compatibility, for `mccws crf learn` and `mccws crf test`.

`data` reads data files and `corpus` extracts training features. `likelihood` (L-BFGS) and `mira` train, `text_model`
serializes, and `tagging` predicts. Feature templates and the optimizer are in `mccws.linear`.
"""
