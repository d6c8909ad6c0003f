"""The bundled part-of-speech tagger, which tags words that are already segmented.

Two linear-chain CRFs run over the words of a sentence: the first gives each word a part of speech, and the second finds
the runs of words that form a name. `mccws.training.word_tagging` trains them.
"""
