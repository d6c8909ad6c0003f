"""jieba's keyword extraction, and its analyzer for Whoosh."""

from contextlib import suppress

from mccws.jieba.analyse.textrank import TextRank
from mccws.jieba.analyse.tfidf import TFIDF
from mccws.jieba.files import FilePath as _FilePath

with suppress(ModuleNotFoundError):  # As in jieba, the name exists only if Whoosh is installed.
    from mccws.jieba.analyse.analyzer import ChineseAnalyzer  # noqa: F401

default_tfidf, default_textrank = TFIDF(), TextRank()
# As in jieba, `tfidf` and `textrank` hide the submodules of those names.
extract_tags = tfidf = default_tfidf.extract_tags
textrank = default_textrank.textrank
set_idf_path = default_tfidf.set_idf_path


def set_stop_words(stop_words_path: _FilePath) -> None:
    """Add the lines of the UTF-8 file `stop_words_path` to the stop words of `extract_tags` and `textrank`."""
    default_tfidf.set_stop_words(stop_words_path)
    default_textrank.set_stop_words(stop_words_path)
