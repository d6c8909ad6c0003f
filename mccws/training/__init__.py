"""Training, from corpora to a model directory. The entry point is `loop.train`.

`config` and `presets` hold the hyperparameters (epochs, hidden size, learning rate). `preparation` builds the
vocabulary, the lexicon features (`lexicon/`) and the batch sampler (`data/`), with pseudo-labels from `distillation`.
`neural/` and `template_trainer` take the optimizer steps. `checkpoint_selection` does early stopping, `calibration`
fits the temperature, and `fine_tuning/` initializes from a base model.
"""
