"""Training of the bundled part-of-speech tagger, `mccws.runtime.word_tagging`. `pipeline.py` has the steps in order."""
