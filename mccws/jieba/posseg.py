"""jieba's part-of-speech interface on the bundled tagger."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import mccws
from mccws import jieba
from mccws.jieba.files import FilePath

# The flags of jieba's that are not the lowercase People's Daily tags.
_FLAG_BY_TAG = {"w": "x", "nx": "eng"}
_PARTICLE_FLAGS = {"的": "uj", "了": "ul", "地": "uv", "得": "ud", "着": "uz", "著": "uz", "过": "ug", "過": "ug"}
_FLAGS_TO_REFINE = frozenset(("u", "y", "eng"))
_LATIN_LETTER = re.compile("[A-Za-zＡ-Ｚａ-ｚ]")
_is_tagger_enabled = False


class pair:
    """A `word` and its part of speech, `flag`. It unpacks as a tuple does."""

    def __init__(self, word: str, flag: str) -> None:
        self.word = word
        self.flag = flag

    def __repr__(self) -> str:
        return f"pair({self.word!r}, {self.flag!r})"

    def __str__(self) -> str:
        return f"{self.word}/{self.flag}"

    __unicode__ = __str__

    def __iter__(self) -> Iterator[str]:
        return iter((self.word, self.flag))

    def __lt__(self, other: "pair") -> bool:
        return self.word < other.word

    def __eq__(self, other: object) -> bool:
        return isinstance(other, pair) and (self.word, self.flag) == (other.word, other.flag)

    def __hash__(self) -> int:
        return hash(self.word)

    def encode(self, arg: str) -> bytes:
        """Return word/flag in the encoding `arg`."""
        return str(self).encode(arg)


class POSTokenizer:
    """Tags the words of `tokenizer`, by default a new `Tokenizer`, whose other attributes it also has."""

    def __init__(self, tokenizer: "jieba.Tokenizer | None" = None) -> None:
        self.tokenizer = tokenizer or jieba.Tokenizer()

    def __repr__(self) -> str:
        return f"<POSTokenizer tokenizer={self.tokenizer!r}>"

    def __getattr__(self, name: str) -> Any:
        if name in ("cut_for_search", "lcut_for_search", "tokenize"):
            raise NotImplementedError(f"{name} gives no parts of speech; call it on a Tokenizer")
        if name == "tokenizer" or name.startswith("__"):  # pickle and copy look these up before `__init__` has run.
            raise AttributeError(name)
        return getattr(self.tokenizer, name)

    @property
    def word_tag_tab(self) -> dict[str, str]:
        """The flags that override the model's, by word: those of the user's entries. Programs may add to it."""
        return self.tokenizer.user_word_tag_tab

    def initialize(self, dictionary: FilePath | None = None) -> None:
        """Load the models now instead of on first use. `dictionary` is as for `Tokenizer.initialize`."""
        self.tokenizer.initialize(dictionary)
        self.lcut("好")

    def lcut(self, sentence: str | bytes, HMM: bool = True) -> list[pair]:
        """Return the words and whitespace of `sentence` with their flags. A name is one word. `HMM` has no effect."""
        tagger, flag_table, needs_refining = _load_tagger()
        tokenizer, words = self.tokenizer, self.tokenizer.lcut(sentence)
        tag_indices, names = tagger.predict_tags(words)
        pairs = [
            pair(word, _refine_flag(word, flag_table[index]) if needs_refining[index] else flag_table[index])
            for word, index in zip(words, tag_indices, strict=False)
        ]
        if names:
            word_pairs, pairs, previous_end, is_deleted = pairs, [], 0, tokenizer._deleted.__contains__
            for start, end, tag_index in tagger.select_names(names, words, tokenizer._entries, is_deleted):
                pairs += word_pairs[previous_end:start]
                pairs.append(pair("".join(words[start:end]), flag_table[tag_index]))
                previous_end = end
            pairs += word_pairs[previous_end:]
        if user_flags := tokenizer.user_word_tag_tab:
            for item in pairs:
                item.flag = user_flags.get(item.word, item.flag)
        return pairs

    def cut(self, sentence: str | bytes, HMM: bool = True) -> Iterator[pair]:
        """Yield the items of `lcut(sentence)`."""
        yield from self.lcut(sentence)


def _refine_flag(word: str, flag: str) -> str:
    """jieba has a flag for each common particle, and `x` for the letters of other alphabets."""
    if flag == "eng":
        return flag if _LATIN_LETTER.search(word) else "x"
    return _PARTICLE_FLAGS.get(word, flag)


def enable_bundled_tagger() -> None:
    """Allow the bundled tagger, which is for research only, although the default model is `open`."""
    global _is_tagger_enabled
    _is_tagger_enabled = True


@cache
def _load_tagger() -> tuple["mccws.WordTagger", list[str], list[bool]]:
    """Return the bundled tagger, the flag for each of its tags, and whether that flag also depends on the word."""
    tagger = mccws.WordTagger(mccws.load()) if _is_tagger_enabled else mccws.load_tagger()
    flags = [_FLAG_BY_TAG.get(tag, tag.lower()) for tag in tagger.labels()]
    return tagger, flags, [flag in _FLAGS_TO_REFINE for flag in flags]


dt = POSTokenizer(jieba.dt)
initialize = dt.initialize


def cut(sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> Iterator[pair]:
    """Yield the items of `lcut(sentence)`."""
    yield from dt.lcut(sentence)


def lcut(sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> list[pair]:
    """Return `dt.lcut(sentence)`. `HMM` and `use_paddle` have no effect."""
    return dt.lcut(sentence)
