"""jieba's analyzer for Whoosh."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from whoosh import analysis
from whoosh.lang.porter import stem

from mccws import jieba
from mccws.text.normalization import HAN

STOP_WORDS = frozenset({*analysis.STOP_WORDS, "的", "了", "和"})
accepted_chars = re.compile(f"[{HAN}]+")


class ChineseTokenizer(analysis.Tokenizer):
    """Gives the search tokens of a document, and only the words of a query, all of which a document must have."""

    def __call__(self, text: str, **kargs: Any) -> Iterator[analysis.Token]:
        token = analysis.Token()
        for word, start, end in jieba.tokenize(text, "default" if kargs.get("mode") == "query" else "search"):
            if (len(word) > 1 and not word.isspace()) or accepted_chars.match(word):
                token.text = token.original = word
                token.pos, token.startchar, token.endchar = start, start, end
                yield token


def ChineseAnalyzer(
    stoplist: Collection[str] | None = STOP_WORDS,
    minsize: int = 1,
    stemfn: Callable[[str], str] = stem,
    cachesize: int | None = 50000,
) -> analysis.Analyzer:
    """Return an analyzer that segments and lowercases.

    It drops the tokens that are in `stoplist` or shorter than `minsize`, and applies `stemfn` with a cache of
    `cachesize` words.
    """
    stop_filter = analysis.StopFilter(stoplist=stoplist, minsize=minsize)
    stem_filter = analysis.StemFilter(stemfn=stemfn, cachesize=cachesize)
    return ChineseTokenizer() | analysis.LowercaseFilter() | stop_filter | stem_filter
