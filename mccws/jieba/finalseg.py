"""jieba's module for unknown words. One model segments known and unknown words here."""

from collections.abc import Iterator

from mccws import jieba


def cut(sentence: str | bytes) -> Iterator[str]:
    """Yield the words of `sentence`, like `jieba.cut`."""
    yield from jieba.dt.lcut(sentence)


def add_force_split(word: str) -> None:
    """Split `word` wherever the model predicts it, like `jieba.del_word`."""
    jieba.dt.del_word(word)
