"""Serves the train, dev, test and lexicon splits of a manifest's corpora as memory-mapped `Dataset`s."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow.compute as pc
from datasets import Dataset

from mccws.corpora.formats.tag_columns import describe_repairs
from mccws.corpora.manifest import Manifest
from mccws.corpora.schema import collect_vocabulary, concatenate_corpora, is_partial, is_tagged
from mccws.corpora.sources import CorpusFile, CorpusSplit
from mccws.errors import MccwsError
from mccws.text.tags import ENTITIES, PARTS_OF_SPEECH, WORDS

_DEV_FRACTION, _MAX_DEV_SENTENCES = 0.05, 500


@dataclass(frozen=True)
class Corpus:
    """The splits of a corpus that training may read, with its sampling weight."""

    name: str
    train: Dataset
    dev: Dataset
    lexicon: Dataset | None = None
    weight: float = 1.0
    task: str = WORDS
    protocol: str = "raw"


class Registry:
    """Reads the corpora of `manifest`.

    `protocol` is `raw`, or `paper` for the preprocessing of He et al. With `pos`, POS tags are read too.
    """

    def __init__(self, manifest: Manifest, protocol: str = "raw", *, pos: bool = False) -> None:
        if protocol not in ("raw", "paper"):
            raise MccwsError(f"unknown protocol {protocol!r}; choose raw or paper")
        self.manifest, self._protocol, self._pos = manifest, protocol, pos
        self._files_by_split: dict[tuple[str, str], list[CorpusFile]] = {}

    def load_corpus(self, name: str) -> Corpus:
        """Load the corpus `name` for training.

        Without a dev file, the end of train is held out, since a contiguous block has OOV words as new text does.
        Partial labels are corrections that must all be learned, so their dev sentences also stay in train.
        """
        entry = self.manifest.corpora[name]
        train = self.read(name, "train")
        if entry.dev:
            dev = self.read(name, "dev")
        elif is_partial(train):
            dev = train.select(range(max(len(train) - _MAX_DEV_SENTENCES, 0), len(train)))
        elif len(train) < 2:
            source = self.list_files(name, "train")[0].name
            raise MccwsError(f"{source}: one sentence is too few to train on and hold out a dev set")
        else:
            train_size = len(train) - min(max(1, round(_DEV_FRACTION * len(train))), _MAX_DEV_SENTENCES)
            train, dev = train.select(range(train_size)), train.select(range(train_size, len(train)))
        lexicon = self.read(name, "lexicon") if entry.lexicon else None
        return Corpus(name, train, dev, lexicon, entry.weight, self._infer_task(train), self._protocol)

    def get_task(self, name: str, split: str = "train") -> str:
        """Return the task that a split is labeled for: words, parts of speech or entities."""
        return self._infer_task(self.read(name, split))

    def load_corpora(self, names: Sequence[str]) -> list[Corpus]:
        """Load `names` for training. Test files are parsed too, so that an invalid one fails before training."""
        for name in names:
            entry = self.manifest.corpora[name]
            if entry.has_test:
                self.read_gold(name, dev=False)
            splits = (split for split in entry.sources if split != "lexicon")
            self._check_same_task([file for split in splits for file in self._read_files(name, split)])
        return [self.load_corpus(name) for name in names]

    def read_gold(self, name: str, *, dev: bool) -> Dataset:
        """Return the dev or test split of `name` for scoring. It must be fully labeled."""
        dataset = self.load_corpus(name).dev if dev else self.read(name, "test")
        if is_partial(dataset):
            split = "dev" if dev else "test"
            raise MccwsError(
                f"the {split} set of {name} is partly labelled, and cannot be scored. Name a fully labelled one, as in "
                f"`{split}: {{path: {split}.txt, format: words}}`"
            )
        return dataset

    def list_warnings(self, names: Sequence[str]) -> Iterator[str]:
        """Describe each file's joined sentences, repairs, partial labels, duplicates and test leakage."""
        entries = ((name, split) for name in names for split in self.manifest.corpora[name].sources)
        files = [(name, split, file) for name, split in entries for file in self._read_files(name, split)]
        listing_counts = Counter((name, split, file.content_hash) for name, split, file in files)
        for name, split, (source, content_hash, dataset, repair_counts) in files:
            if (listing_count := listing_counts.pop((name, split, content_hash), 0)) > 1:
                yield f"{source}: the {split} files of {name} contain this same text {listing_count} times."
            if is_tagged(dataset) and (lines := pc.list_flatten(dataset.data.column("joined")).to_pylist()):
                line_list = ", ".join(map(str, lines[:20])) + (
                    f" and {len(lines) - 20} more" if len(lines) > 20 else ""
                )
                yield f"{source}: an entity runs across the sentence break before line {line_list}; joined."
            if repair_counts:
                yield f"{source}: {describe_repairs(repair_counts)}."
            if is_partial(dataset):
                yield f"{source}: {len(dataset):,} lines have a |, + or [ ]; any others are skipped."
            for other_name, other_split, file in files:
                if split == "test" and other_split in ("train", "dev") and file.content_hash == content_hash:
                    yield (
                        f"Warning: the test file of {name} is the {other_split} file of {other_name}, "
                        "so it will score too high."
                    )

    def collect_known_words(self, name: str) -> set[str]:
        """Return the words of the train and lexicon splits. Any other word is out of vocabulary (OOV)."""
        splits = {"train", "lexicon"} & self.manifest.corpora[name].sources.keys()
        return collect_vocabulary(*(self.read(name, split) for split in splits))

    def read(self, name: str, split: str) -> Dataset:
        """Return the `split` (train, dev, test or lexicon) of the corpus `name`, memory-mapped from the cache."""
        return concatenate_corpora([file.dataset for file in self.list_files(name, split)])

    def list_files(self, name: str, split: str) -> list[CorpusFile]:
        """Return the files of a split. With `test_share`, the last training sentences form the test split."""
        test_fraction = self.manifest.corpora[name].test_share
        if not test_fraction or split not in ("train", "test"):
            return self._read_files(name, split)
        train_files, files = self._read_files(name, "train"), []
        sentence_count = sum(len(file.dataset) for file in train_files)
        if not (train_count := sentence_count - max(1, round(test_fraction * sentence_count))):
            raise MccwsError(f"{train_files[0].name}: one sentence is too few to hold out a test set")
        for file in train_files:
            rows = range(len(file.dataset))
            if selected_rows := rows[:train_count] if split == "train" else rows[train_count:]:
                files.append(file._replace(dataset=file.dataset.select(selected_rows)))
            train_count = max(train_count - len(rows), 0)
        return files

    def _infer_task(self, dataset: Dataset) -> str:
        return (PARTS_OF_SPEECH if self._pos else ENTITIES) if is_tagged(dataset) else WORDS

    def _check_same_task(self, files: list[CorpusFile]) -> list[CorpusFile]:
        for file in files:
            if (task := self._infer_task(file.dataset)) != self._infer_task(files[0].dataset):
                raise MccwsError(f"{file.name}: this marks {task}, unlike {files[0].name}")
        return files

    def _read_files(self, name: str, split: str) -> list[CorpusFile]:
        """Memoized, so a registry does not see later changes to a file."""
        if (name, split) not in self._files_by_split:
            files = CorpusSplit(self.manifest, name, split, self._protocol, self._pos).read_files()
            self._files_by_split[name, split] = self._check_same_task([*files])
        return self._files_by_split[name, split]
