"""The linear-chain CRF on CRF++ feature templates: feature hashing, weights and L-BFGS training.

The `template` preset and `mccws.crfpp` use it. Forward-backward and Viterbi are in `mccws.crf`.
"""
