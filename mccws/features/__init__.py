"""Encoder inputs: token ids, bigram ids and lexicon features, from one code path for training and inference.

`mccws.training.lexicon` builds the lexicon from the corpora. Here `lexicon` matches its words in text, `vocabulary`
turns the matches into feature ids, and `batches` collates them. `mccws.encoders` embeds them in torch, and
`mccws.runtime.backends.lstm` in the compiled LSTM.
"""
