"""Corpora stored as Hugging Face datasets or as JSON, CSV or Parquet tables.

`files` and `loading` yield table rows, and `rows` parses them in the corpus format that the manifest names.
"""
