"""Inference with a loaded model: `Segmenter` and `Tagger`.

A text goes through boundary constraints (`mccws.constraints`, `dictionary_matching`), emissions (`backends`,
`lattice`), Viterbi decoding (`mccws.crf`) and string slicing (`words`).
torch is imported only for a model that needs it.
"""
