"""Words that are longer or shorter than those of the best path: coarse words, and the tokens of search mode."""
