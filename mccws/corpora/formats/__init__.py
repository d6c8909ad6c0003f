"""Corpus formats: one module per format, with its reader and writer.

To add a corpus format, write such a module and list it in `registry.CORPUS_FORMATS`. `readers` opens a file in any
listed format, and `sentence` defines the types that all formats share.

`mccws segment` imports the writers, so only the `datasets` subpackage may import pyarrow or `datasets`.
"""
