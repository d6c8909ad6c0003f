"""A spaCy tokenizer."""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example, validate_examples
from spacy.vocab import Vocab

import mccws
from mccws.constraints.dictionary_entries import read_entries
from mccws.errors import MccwsError
from mccws.model.model import Model
from mccws.model.serialization import BUNDLED, load_model, save_model
from mccws.runtime.segmenter import open_segmenter
from mccws.system.atomic_write import open_atomic_path
from mccws.system.text_files import read_lines


class Tokenizer:
    """Segments text into a Doc of `vocab`, under `criterion`.

    `model` is as for `mccws.load`. `dictionary` is a user dictionary's path or lines. Both are serialized with the
    tokenizer, and loaded lazily: spaCy constructs a tokenizer from the config, whose paths may no longer exist, before
    it loads the saved state.
    """

    def __init__(
        self,
        vocab: Vocab,
        criterion: str | None = None,
        model: str | None = None,
        dictionary: str | list[str] | None = None,
    ) -> None:
        self.vocab, self.criterion, self._model_directory, self._dictionary = vocab, criterion, model, dictionary

    @cached_property
    def _lines(self) -> list[str]:
        """The lines of the dictionary."""
        lines = self._dictionary or []
        if isinstance(lines, str):
            deque(read_entries(lines, None, "utf-8"), 0)  # Validate here, so that an error names the file.
            lines = [line for _, line in read_lines(Path(lines))]
        return lines

    @cached_property
    def segmenter(self) -> "mccws.Segmenter":
        """The segmenter, with the dictionary applied."""
        return mccws.load(self._model_directory or None).with_dictionary(self._lines)

    def __call__(self, text: str) -> Doc:
        if text.split(None, 1) == [text]:
            words = self.segmenter.cut(text, self.criterion)
            return Doc(self.vocab, words=words, spaces=[False] * len(words))
        words, spaces = [], list[bool]()
        for item in self.segmenter.cut(text, self.criterion, keep_space=True):
            # As in spaCy's tokenizers, one space belongs to the preceding word, and other whitespace is a token.
            if item[0] == " " and words:
                spaces[-1], item = True, item[1:]
            if item:
                words.append(item)
                spaces.append(False)
        return Doc(self.vocab, words=words, spaces=spaces)

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        """Tokenize each of `texts` lazily. `batch_size` is accepted for spaCy's interface, and has no effect."""
        return map(self, texts)

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        """Compute `token_acc`, `token_p`, `token_r` and `token_f`, for `nlp.evaluate`."""
        validate_examples(examples, "mccws.Tokenizer.score")
        return Scorer.score_tokenization(examples)

    def to_bytes(self, **options: Any) -> bytes:
        """Serialize the criterion, the dictionary and the model: a packaged one by name, and any other as files."""
        model = self.segmenter._model
        with tempfile.TemporaryDirectory() as directory:
            if isinstance(model, Model):
                save_model(model, Path(directory))
            files = {path.name: path.read_bytes() for path in Path(directory).iterdir()}
        state = {"criterion": self.criterion, "dictionary": self._lines, "files": files}
        return bytes(srsly.msgpack_dumps(state if files else state | {"model": model}))

    def from_bytes(self, data: bytes, **options: Any) -> Self:
        """Restore the state that `to_bytes` wrote to `data`, and return this tokenizer."""
        try:
            saved = srsly.msgpack_loads(data)
            self.criterion, lines, files = saved["criterion"], [*saved["dictionary"]], {**saved["files"]}
            model_name = str(saved.get("model", BUNDLED))  # Release 0.3.0 saved no name.
        except (ValueError, LookupError, TypeError):
            raise MccwsError("the saved tokenizer is corrupt, or was not saved by mccws") from None
        with tempfile.TemporaryDirectory() as directory:
            for name, content in files.items():
                Path(directory, Path(name).name).write_bytes(content)
            segmenter = open_segmenter(load_model(Path(directory)) if files else model_name)
        self._lines, self.segmenter = lines, segmenter.with_dictionary(lines)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Include the loaded segmenter, since the loading process may have another default model."""
        return {
            "vocab": self.vocab,
            "criterion": self.criterion,
            "_dictionary": self._lines,
            "segmenter": self.segmenter,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.3.0 saved the model's directory as `_folder`, and any loaded model and lines as `_parts`."""
        model, dictionary = state.get("_parts", (None, state["_dictionary"]))
        Tokenizer.__init__(self, state["vocab"], state["criterion"], state.get("_folder"), dictionary)
        if "segmenter" in state:
            self.segmenter = state["segmenter"]
        elif "_parts" in state or not self._model_directory:
            self.segmenter = open_segmenter(model or BUNDLED).with_dictionary(self._lines)

    def to_disk(self, path: str | Path, **options: Any) -> None:
        """Write `to_bytes()` to the file `path`, atomically."""
        with open_atomic_path(Path(path)) as temporary_path:
            temporary_path.write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, **options: Any) -> Self:
        """Restore the state that `to_disk` wrote to `path`, and return this tokenizer."""
        return self.from_bytes(Path(path).read_bytes())
