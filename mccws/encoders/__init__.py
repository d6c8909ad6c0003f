"""The torch encoders, from features to emission scores: BiLSTM, transformer, and wordhood attention.

`encoder.py` embeds the tokens, bigrams and lexicon features that `mccws.features` extracts. A trained BiLSTM runs
without torch, in `mccws.runtime.backends`.
"""
