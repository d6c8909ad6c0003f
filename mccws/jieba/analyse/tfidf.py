"""jieba's `TFIDF`, and the base class of its extractors."""

import inspect
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property
from statistics import median_high
from typing import Any, ClassVar

import mccws
from mccws import jieba
from mccws.jieba.files import FilePath, resolve_existing_path
from mccws.keywords.ranking import compute_tfidf, count_candidates, is_candidate, select_top
from mccws.keywords.statistics import WORD_STATISTICS_FILENAME, load_idf, load_stop_words
from mccws.keywords.user_files import read_idf, read_stop_words
from mccws.model.ancestry import find_auxiliary_file, select_default_packaged_model
from mccws.model.serialization import get_packaged_name
from mccws.system.text_files import hash_file


def __getattr__(name: str) -> str:
    """Compute `DEFAULT_IDF` on access, so that importing this module does not select the default model."""
    if name == "DEFAULT_IDF":
        return str(find_auxiliary_file(select_default_packaged_model(), WORD_STATISTICS_FILENAME))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


class _LazyStopWords:
    """A class attribute that replaces itself with the default model's stop words on first access."""

    def __get__(self, instance: object, owner: type) -> set[str]:
        KeywordExtractor.STOP_WORDS = words = {*load_stop_words(select_default_packaged_model())}
        return words


class KeywordExtractor:
    """Holds the stop words. `STOP_WORDS` are the defaults of new extractors."""

    STOP_WORDS: ClassVar[Any] = _LazyStopWords()

    def __init__(self) -> None:
        if not isinstance(inspect.getattr_static(self, "STOP_WORDS"), _LazyStopWords):
            self.stop_words = {*self.STOP_WORDS}

    @cached_property
    def stop_words(self) -> set[str]:
        """The words that are never keywords. Unless a program used `STOP_WORDS`, they are read on first use."""
        return {*load_stop_words(self._select_packaged_model())}

    def _select_packaged_model(self) -> str:
        """Return the packaged model whose statistics apply to `tokenizer`, or to the default model for another type."""
        get_segmenter = getattr(getattr(self, "tokenizer", None), "get_segmenter", mccws.load)
        return get_segmenter().auxiliary_model_name

    @cached_property
    def postokenizer(self) -> Any:
        """The tokenizer whose `cut` gives words with their parts of speech."""
        return jieba.posseg.dt

    def set_stop_words(self, stop_words_path: FilePath) -> None:
        """Add the lines of the UTF-8 file `stop_words_path` to the stop words."""
        self.stop_words.update(read_stop_words(resolve_existing_path(stop_words_path)))

    def extract_tags(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Return the keywords of a text."""
        raise NotImplementedError


class IDFLoader:
    """Reads the file `idf_path`, which has a word and its inverse document frequency (IDF) on each line."""

    def __init__(self, idf_path: FilePath | None = None) -> None:
        self.path, self.median_idf = "", 0.0
        self.idf_freq: dict[str, float] = {}
        self._content_hash = ""
        if idf_path:
            self.set_new_path(idf_path)

    def set_new_path(self, new_idf_path: FilePath) -> None:
        """Replace the IDF table with that of the file `new_idf_path`."""
        path = resolve_existing_path(new_idf_path)
        content_hash = hash_file(path) if path.is_file() else ""
        if path.name == WORD_STATISTICS_FILENAME and (model_name := get_packaged_name(path.parent)):
            idf, self.median_idf = load_idf(model_name)
            self.idf_freq = {**idf}
        elif not content_hash or content_hash != self._content_hash:  # Programs set the path for each document.
            self.idf_freq = read_idf(path)
            self.median_idf = median_high(self.idf_freq.values())
        self.path, self._content_hash = str(path), content_hash

    def get_idf(self) -> tuple[dict[str, float], float]:
        """Return the IDF of each word, and their median."""
        return self.idf_freq, self.median_idf


class TFIDF(KeywordExtractor):
    """Ranks words by TF-IDF. `idf_path` is a file for `IDFLoader`; None means the model's statistics."""

    def __init__(self, idf_path: FilePath | None = None) -> None:
        super().__init__()
        self.tokenizer = jieba.dt
        if idf_path:
            self.set_idf_path(idf_path)

    @cached_property
    def idf_loader(self) -> IDFLoader:
        """The source of `idf_freq` and `median_idf`. The model's statistics are read on first use."""
        return IDFLoader(find_auxiliary_file(self._select_packaged_model(), WORD_STATISTICS_FILENAME))

    @cached_property
    def idf_freq(self) -> dict[str, float]:
        """The IDF of each word."""
        return self.idf_loader.idf_freq

    @cached_property
    def median_idf(self) -> float:
        """The IDF of a word that is not in `idf_freq`."""
        return self.idf_loader.median_idf

    def set_idf_path(self, idf_path: FilePath) -> None:
        """Replace the IDF table with that of the file `idf_path`."""
        idf_loader = vars(self).get("idf_loader") or IDFLoader()  # The property would read the model's statistics.
        idf_loader.set_new_path(idf_path)
        self.idf_loader = idf_loader
        self.idf_freq, self.median_idf = self.idf_loader.get_idf()

    def extract_tags(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = (),
        withFlag: bool = False,
    ) -> list[Any]:
        """Return the `topK` keywords of `sentence`, best first, or all if `topK` is None or 0.

        With `withWeight`, an item is (keyword, weight). If `allowPOS` is not empty, only words with those flags count,
        and `withFlag` makes each keyword a `posseg.pair`.
        """
        if not allowPOS:
            # A program's own tokenizer may have only `cut`, which is slower.
            cut = self.tokenizer.lcut if type(self.tokenizer) is jieba.Tokenizer else self.tokenizer.cut
            counts = count_candidates(cut(sentence), self.stop_words, self.idf_freq)
            return format_keywords(compute_tfidf(counts, self.idf_freq, self.median_idf), topK, withWeight)
        flags = parse_flags(allowPOS)
        pairs = [
            pair
            for pair in self.postokenizer.cut(sentence)
            if pair.flag in flags and is_candidate(pair.word, self.stop_words)
        ]
        keys = pairs if withFlag else [pair.word for pair in pairs]
        idf = {key: self.idf_freq.get(pair.word, self.median_idf) for key, pair in zip(keys, pairs, strict=True)}
        return format_keywords(compute_tfidf(Counter(keys), idf, self.median_idf), topK, withWeight)


def parse_flags(allowPOS: Collection[str]) -> frozenset[str]:
    """Return the flags of `allowPOS`. A str, as in `("nr")`, is one flag, and not one for each character."""
    return frozenset(allowPOS.replace(",", " ").split() if isinstance(allowPOS, str) else allowPOS)


def format_keywords(weights: Mapping[Any, float], topK: int | None, withWeight: bool) -> list[Any]:
    """Return the `topK` keys of highest weight, or all if it is None or 0. `withWeight` pairs each with its weight."""
    keywords = select_top(weights, topK or None)
    return [(keyword, weights[keyword]) for keyword in keywords] if withWeight else keywords
