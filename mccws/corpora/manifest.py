"""The manifest schema: the corpora, their files, and the options of their corpus formats."""

import glob
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from mccws.corpora.formats.registry import CORPUS_FORMATS, normalize_format_name
from mccws.errors import MccwsError
from mccws.system.text_files import expand_path
from mccws.system.yaml_config import Settings, read_settings

_PACKAGE = Path(__file__).parent.parent
SAMPLE_MANIFEST = _PACKAGE / "sample" / "manifest.yaml"
# A wheel has it inside the package, and a checkout beside it.
PUBLIC_MANIFEST = next(
    (path for directory in (_PACKAGE, _PACKAGE.parent) if (path := directory / "corpora_manifest.yaml").exists()),
    _PACKAGE / "corpora_manifest.yaml",
)
MAX_CORPORA = 200


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,63}", name):
        raise ValueError("a name is made of up to 64 letters, digits and . _ + -")
    return name


Name = Annotated[str, AfterValidator(_check_name)]
Format = Annotated[Literal[*CORPUS_FORMATS], BeforeValidator(normalize_format_name)]  # type: ignore[valid-type]


class Source(Settings):
    """A path or glob, optionally with the URL and hash for `mccws fetch`; or a Hugging Face dataset."""

    path: Path | None = None
    url: Annotated[str, Field(pattern="^https?://")] | None = None
    hash: Annotated[str, Field(pattern="^(git:[0-9a-fA-F]{40}|sha256:[0-9a-fA-F]{64})$")] | None = None
    format: Format | None = None
    dataset: str | None = None
    config: str | None = None
    revision: str | None = None
    split: str | None = None
    words: str | None = None
    tags: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _wrap_bare_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _check_source_keys(self) -> Self:
        if bool(self.path) == bool(self.dataset):
            raise ValueError("give either `path` or `dataset`")
        if self.url and not self.hash:
            raise ValueError("a file with a url needs a hash")
        if self.dataset and not self.words:
            raise ValueError("a data set needs `words`, the name of the column of words")
        invalid_keys = {"url", "hash"} if self.dataset else {"config", "revision", "split", "words", "tags"}
        if misplaced := sorted(invalid_keys & self.model_fields_set):
            raise ValueError(f"`{misplaced[0]}` does not go with `{'dataset' if self.dataset else 'path'}`")
        return self

    @property
    def columns(self) -> list[str]:
        """The dataset's column of words, then any column of tags. Empty for a text file."""
        return [*filter(None, (self.words, self.tags))]


class MemorySource(Source):
    """A `datasets.Dataset` that the caller passed. `dataset` is only its name in messages."""

    data: Any


Sources = Annotated[
    tuple[Source, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [] if value is None else [value]),
]


class CorpusEntry(Settings):
    """One corpus: its splits, format options, sampling weight and attribution."""

    format: Format
    train: Sources = Field(min_length=1)
    dev: Sources = ()
    test: Sources = ()
    lexicon: Sources = ()
    encoding: str = "utf-8"
    separator: str = Field("/", min_length=1)
    pos_column: Annotated[Literal["upos", "xpos"] | None, BeforeValidator(lambda name: name and str(name).lower())] = (
        None
    )
    check_format: bool = True
    repair_rows: bool = False
    test_share: float | None = Field(None, gt=0, le=0.5)
    weight: float = Field(1.0, gt=0, le=1000)
    description: str | None = None
    credit: str | None = None
    licence: str | None = None

    @model_validator(mode="after")
    def _check_test_keys(self) -> Self:
        if self.test and self.test_share:
            raise ValueError("give `test` or `test_share`, not both")
        return self

    @property
    def has_test(self) -> bool:
        """Whether the corpus has a test split, listed or held out."""
        return bool(self.test or self.test_share)

    @property
    def sources(self) -> dict[str, tuple[Source, ...]]:
        """The sources of each listed split."""
        return {split: sources for split in ("train", "dev", "test", "lexicon") if (sources := getattr(self, split))}


class Manifest(Settings):
    """Corpora and named groups of them. Paths are relative to `folder`, and `folder` to the manifest file."""

    corpora: dict[Name, CorpusEntry] = Field(min_length=1, max_length=MAX_CORPORA)
    groups: dict[Name, list[str]] = Field(default_factory=dict)
    folder: Path = Field(Path(), validate_default=True)

    @field_validator("folder")
    @classmethod
    def _resolve_directory(cls, directory: Path, info: ValidationInfo) -> Path:
        return (info.context or {}).get("directory", Path()) / expand_path(directory)

    @field_validator("groups")
    @classmethod
    def _check_groups(cls, groups: dict[str, list[str]], info: ValidationInfo) -> dict[str, list[str]]:
        for group, members in groups.items() if "corpora" in info.data else ():
            if group in info.data["corpora"] or not members:
                raise ValueError(f"the group {group!r} needs members, and a name that no corpus has")
            if unknown := [name for name in members if name not in info.data["corpora"]]:
                raise ValueError(f"the group {group!r} names {unknown[0]!r}, which is not among the corpora")
        return groups

    def locate(self, path: str | Path) -> Path:
        """Return `path` as an absolute path."""
        return (self.folder / expand_path(path)).absolute()

    def expand(self, path: Path) -> list[Path]:
        """Return the file at `path` if it exists, and otherwise the sorted matches of `path` as a glob."""
        if self.locate(path).is_file():
            return [self.locate(path)]
        matches = glob.glob(str(expand_path(path)), root_dir=self.folder, recursive=True)  # noqa: PTH207
        return sorted(filter(Path.is_file, map(self.locate, matches)))

    def select(self, selection: str | None) -> list[str]:
        """Resolve comma-separated corpus and group names. An empty `selection` is the group `default`, or all."""
        names = re.findall(r"[^,，\s]+", selection or "") or self.groups.get("default") or [*self.corpora]
        for name in names:
            if name not in self.corpora and name not in self.groups:
                raise MccwsError(
                    f"unknown corpus {name!r}; the manifest has {', '.join([*self.corpora, *self.groups])}"
                )
        return [*dict.fromkeys(member for name in names for member in self.groups.get(name, [name]))]


def locate_manifest(path: Path | None) -> Path:
    """Return the file that `path` names. None is the ten public corpora; `sample` is the bundled sample."""
    return SAMPLE_MANIFEST if path == Path("sample") and not path.is_file() else path or PUBLIC_MANIFEST


def read_manifest(path: Path | None) -> Manifest:
    """Read and validate the manifest that `path` names, as for `locate_manifest`."""
    return read_settings(locate_manifest(path), Manifest)
