"""Index the lines of a UTF-8 file with SQLite FTS5, and print those that match a query, best first.

python with_sqlite.py FILE QUERY
"""

import sqlite3
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import mccws


def create_index(connection: sqlite3.Connection, documents: Iterable[str]) -> None:
    """Store each document with its search tokens. FTS5 splits them at the spaces, and ignores letter case."""
    segmenter = mccws.load()
    connection.execute("CREATE VIRTUAL TABLE documents USING fts5(text UNINDEXED, tokens)")
    rows = ((text, " ".join(token.text for token in segmenter.tokenize_for_search(text))) for text in documents)
    connection.executemany("INSERT INTO documents VALUES (?, ?)", rows)


def search_index(connection: sqlite3.Connection, query: str) -> list[str]:
    """Return the documents that have every word of `query`. Each word is quoted, so none is read as an operator."""
    words = [word for word in mccws.cut(query) if any(map(str.isalnum, word))]
    expression = " ".join('"' + word.replace('"', '""') + '"' for word in words) or '""'
    rows = connection.execute("SELECT text FROM documents WHERE tokens MATCH ? ORDER BY rank", [expression])
    return [text for (text,) in rows]


if __name__ == "__main__":
    path, query = sys.argv[1:]
    with closing(sqlite3.connect(":memory:")) as connection:
        create_index(connection, Path(path).read_text("utf-8-sig").splitlines())
        for text in search_index(connection, query):
            print(text)
