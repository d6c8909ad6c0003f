"""Finds the files and datasets of one corpus split, and reads them through the cache."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow.compute as pc
from datasets import Dataset

from mccws.corpora.arrow_cache import read_cached_batches
from mccws.corpora.formats.datasets.files import FILE_SUFFIXES, get_data_suffix
from mccws.corpora.formats.datasets.loading import hash_dataset, list_split_files, open_dataset, reject_split
from mccws.corpora.formats.registry import CORPUS_FORMATS
from mccws.corpora.formats.sentence import FileFormat
from mccws.corpora.manifest import Manifest, MemorySource, Source
from mccws.corpora.parsing import ParseOptions, parse_source
from mccws.corpora.schema import REPAIRS_FIELD, as_dataset
from mccws.errors import MccwsError
from mccws.jit.fingerprint import fingerprint_code
from mccws.system.text_files import hash_file

_UnparsedSource = tuple[str, object, Path | Dataset]  # (name, content_hash, content)


class CorpusFile(NamedTuple):
    """One parsed file or dataset of a corpus."""

    name: str
    content_hash: object  # Equal for equal content.
    dataset: Dataset
    repair_counts: Counter[str]  # By description.


@dataclass(frozen=True)
class CorpusSplit:
    """One split (train, dev, test or lexicon) of a manifest's corpus."""

    manifest: Manifest
    corpus: str
    split: str
    protocol: str
    pos: bool

    def read_files(self) -> Iterator[CorpusFile]:
        """Yield each file or dataset of the split, parsing it on a cache miss."""
        entry = self.manifest.corpora[self.corpus]
        if self.split not in entry.sources:
            raise MccwsError(f"the manifest gives {self.corpus} no {self.split} file")
        parser_fingerprint = fingerprint_code(parse_source)
        for source in entry.sources[self.split]:
            format = "lexicon" if self.split == "lexicon" else source.format or entry.format
            if self.pos and format != "lexicon" and not CORPUS_FORMATS[format].has_pos:
                raise MccwsError(
                    f"{self.corpus} is in the format {format}; parts of speech come from word_pos and conllu"
                )
            file_format = FileFormat(format, entry.encoding, entry.separator, entry.pos_column, entry.check_format)
            options = ParseOptions(file_format, source.columns, self.protocol, self.pos, entry.repair_rows)
            for name, content_hash, content in (
                self._list_datasets(source, format) if source.dataset else self._list_files(source, format)
            ):
                key = content_hash, get_data_suffix(Path(name)) if source.dataset else None, options, parser_fingerprint
                dataset = read_cached_batches(key, partial(parse_source, name, content, options))
                yield CorpusFile(name, content_hash, *_extract_repairs(dataset))

    def _list_files(self, source: Source, format: str) -> Iterator[_UnparsedSource]:
        for path in self._expand_glob(source):
            if get_data_suffix(path) == ".parquet" or (get_data_suffix(path) == ".jsonl" and format != "spans"):
                raise MccwsError(
                    f"{path}: name this as a data set, with its column: {{dataset: FILE, words: COLUMN}}. "
                    "For JSON lines of texts and their entities, set `format: spans`"
                )
            yield str(path), hash_file(path), path

    def _list_datasets(self, source: Source, format: str) -> Iterator[_UnparsedSource]:
        """A name that is not a directory and matches no file refers to the Hugging Face Hub."""
        name, columns = str(source.dataset), tuple(source.columns)
        if format in ("conllu", "spans") or (format == "columns" and not source.tags):
            raise MccwsError(f"{name}: a data set's format is words, word_pos, partial, or columns with `tags`")
        if source.tags and format not in ("columns", "word_pos"):
            raise MccwsError(f"{name}: `tags` goes with the format columns or word_pos, not {format}")
        if isinstance(source, MemorySource):
            yield name, hash_dataset(source.data, source.columns), source.data
            return
        if get_data_suffix(Path(name)) in FILE_SUFFIXES:
            paths = self._expand_glob(source)
            reject_split(source)
        elif not (paths := list_split_files(source, self.manifest.locate(name), self.split)):
            dataset = open_dataset(source, self.manifest.locate(name), self.split)
            yield name, hash_dataset(dataset, source.columns), dataset
        yield from ((str(path), (hash_file(path), columns), path) for path in paths)

    def _expand_glob(self, source: Source) -> list[Path]:
        pattern = Path(source.path or source.dataset or "")
        if paths := self.manifest.expand(pattern):
            return paths
        location, hint = self.manifest.locate(pattern), "; `mccws fetch` downloads it" if source.url else ""
        if location.is_dir():
            hint = f"; for the files of this directory, write '{pattern}/*'"
        raise MccwsError(f"{location}: no such file (the {self.split} file of {self.corpus}){hint}")


def _extract_repairs(dataset: Dataset) -> tuple[Dataset, Counter[str]]:
    if REPAIRS_FIELD.name not in dataset.column_names:
        return dataset, Counter()
    repairs = pc.list_flatten(dataset.data.column(REPAIRS_FIELD.name)).to_pylist()
    return as_dataset(dataset.data.table.drop_columns(REPAIRS_FIELD.name), dataset._fingerprint), Counter(repairs)
