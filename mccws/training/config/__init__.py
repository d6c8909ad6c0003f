"""The training hyperparameters, in sections. See `presets.py` for named sets, and `run_config.py` for scaling."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mccws.model.serialization import resolve_model_directory
from mccws.system.text_files import expand_path
from mccws.system.yaml_config import Settings

BUILT_IN_EMBEDDINGS, NO_EMBEDDINGS = "bert", "none"

_DEFAULT_TRANSFORMER = "google-bert/bert-base-chinese"
_LOCAL_LEARNING_RATE_SCALE = 10  # A few bigram embeddings must outweigh all the frozen inputs.
_LOCAL_TUNING = {
    "learning_rate": 0.0,
    "transformer_rate": 0.0,
    "freeze_vectors": True,
    "bigram_dropout": 0.0,
    "character_dropout": 0.0,
    "dropout": 0.2,
    "lexicon_dropout": 0.5,
}


def _resolve_path(path: str | Path, info: ValidationInfo) -> Path:
    """Resolve a relative `path` against the directory of the config file."""
    return (info.context or {}).get("directory", Path()) / expand_path(path)


_IGNORE_CASE = BeforeValidator(lambda choice: str(choice).lower())
_ConfigPath = Annotated[Path, AfterValidator(_resolve_path)]
_ONE_OR_MORE = BeforeValidator(lambda paths: [paths] if isinstance(paths, str | Path) else paths or ())
_ConfigPaths = Annotated[tuple[_ConfigPath, ...], _ONE_OR_MORE]


class ConfigSection(Settings):
    """A group of related keys."""

    encoders: ClassVar[tuple[str, ...]] = ("bilstm", "transformer")  # The encoders that use this section's keys.


class ModelConfig(ConfigSection):
    """The encoder type, the criteria and the output layer."""

    encoders: ClassVar[tuple[str, ...]] = ("bilstm", "transformer", "templates")

    encoder: Annotated[Literal["bilstm", "transformer", "templates"], _IGNORE_CASE] = Field(
        "bilstm", description="`bilstm`, `transformer` or `templates`"
    )
    markers: bool = Field(True, description="wrap each sequence in its criterion's markers")
    crf: bool = Field(True, description="a CRF; if false, a softmax for each character")
    default_criterion: str | None = Field(None, description="the model's default; if not set, the first corpus")


class LstmConfig(ConfigSection):
    """The BiLSTM encoder."""

    encoders: ClassVar[tuple[str, ...]] = ("bilstm",)

    units: int = Field(32, ge=1, le=1024, description="LSTM hidden size in each direction")
    layers: int = Field(1, ge=1, le=8, description="LSTM layers")
    character_width: int = Field(96, ge=1, le=1024, description="character embedding size")
    bigrams_at_output: bool = Field(
        False, description="concatenate the bigram embeddings to the LSTM's output, not its input"
    )
    vectors: str = Field(
        BUILT_IN_EMBEDDINGS, description="pretrained character embeddings: `bert`, `none` or a word2vec file"
    )

    @field_validator("vectors")
    @classmethod
    def _resolve_vectors(cls, value: str, info: ValidationInfo) -> str:
        is_keyword = value.lower() in (BUILT_IN_EMBEDDINGS, NO_EMBEDDINGS)
        return value.lower() if is_keyword else str(_resolve_path(value, info))


class TransformerConfig(ConfigSection):
    """The pretrained transformer encoder."""

    encoders: ClassVar[tuple[str, ...]] = ("transformer",)

    transformer: str = Field(_DEFAULT_TRANSFORMER, description="a Hugging Face encoder's name or directory")
    transformer_layers: int | None = Field(None, ge=1, description="use only this many of its layers, from the bottom")
    transformer_rate: float = Field(6e-5, gt=0, le=1, description="AdamW's peak learning rate for its layers")

    @field_validator("transformer")
    @classmethod
    def _resolve_transformer(cls, value: str, info: ValidationInfo) -> str:
        return str(directory.absolute()) if (directory := _resolve_path(value, info)).is_dir() else value


class TemplateConfig(ConfigSection):
    """The linear CRF over feature templates."""

    encoders: ClassVar[tuple[str, ...]] = ("templates",)

    templates: _ConfigPath | None = Field(None, description="a CRF++ template file; if not set, the built-in templates")
    least_feature_count: int = Field(2, ge=1, description="minimum count of a feature, as CRF++'s `-f`")
    cost: float = Field(4.0, gt=0, le=1e9, description="the inverse of the L2 penalty, as CRF++'s `-c`")
    iterations: int = Field(60, ge=1, le=100_000, description="iterations of L-BFGS")


class InputConfig(ConfigSection):
    """The inputs of a neural encoder: chunks, bigrams and lexicon features."""

    chunk_characters: int = Field(
        24, ge=16, le=128, description="a chunk ends at the first clause boundary after this many characters"
    )
    criterion_vector: bool = Field(True, description="also add a criterion embedding to every character")
    bigram_width: int = Field(8, ge=0, le=256, description="bigram embedding size; 0 for no bigrams")
    least_bigram_count: int = Field(3, ge=1, description="minimum count of a bigram that gets an embedding")
    most_bigrams: int = Field(200_000, ge=1, le=10_000_000, description="maximum size of the bigram vocabulary")
    lexicon_width: int = Field(16, ge=0, le=256, description="lexicon feature embedding size; 0 for no lexicon")
    jieba_dictionary: bool = Field(True, description="use jieba's dictionary in the lexicon features")
    word_lists: _ConfigPaths = Field(
        (), description="files of words, one a line, that join the lexicon and belong to no criterion"
    )


class WordhoodConfig(ConfigSection):
    """Wordhood attention over n-grams."""

    wordhood: Annotated[Literal["none", "strings", "places", "two-way", "key-value"], _IGNORE_CASE] = Field(
        "none", description="attention: `none`, `strings`, `places`, `two-way` or `key-value`"
    )
    wordhood_width: int = Field(32, ge=1, le=1024, description="size of the n-gram and position embeddings")
    wordhood_text: _ConfigPaths = Field((), description="files of raw text, read beside the training text")
    wordhood_terms: _ConfigPaths = Field((), description="files of terms, one a line, that join the lexicon")
    least_variety: int = Field(2, ge=1, description="minimum accessor variety of an n-gram")
    most_strings: int = Field(
        1_000_000, ge=1, le=4_000_000, description="maximum number of n-grams, by accessor variety"
    )


class ScheduleConfig(ConfigSection):
    """Epochs, batch size and corpus sampling."""

    passes: float | None = Field(None, gt=0, le=1000, description="epochs; if null, derived from the corpus size")
    least_passes: float = Field(1.1, gt=0, le=1000, description="minimum number of epochs")
    least_characters: int = Field(
        3_000_000, ge=0, description="smaller corpora get more epochs, to reach this many characters"
    )
    max_epochs: float = Field(5.0, gt=0, le=1000, description="maximum number of epochs that `least_characters` gives")
    most_characters: int | None = Field(
        None, ge=1, description="larger corpora get fewer epochs, to stay within this many characters"
    )
    batch_characters: int = Field(
        8000, ge=1, le=1_000_000, description="batch size in characters; by default larger on a GPU or many cores"
    )
    least_batches: int = Field(
        200, ge=1, description="the batch size shrinks, down to 300, to give an epoch this many batches"
    )
    bucket_by_length: bool = Field(False, description="batch sequences of similar length, not random ones")
    sampling_exponent: float = Field(
        0.6, ge=0, le=1, description="sampling probability is proportional to `weight * size ** sampling_exponent`"
    )


class OptimizerConfig(ConfigSection):
    """Learning rates, weight decay and gradient clipping."""

    optimizer: Annotated[Literal["muon", "adamw"], _IGNORE_CASE] = Field(
        "muon", description="`muon` or `adamw`, for the LSTM's matrices; other dense weights use AdamW"
    )
    learning_rate: float = Field(0.012, gt=0, le=1, description="peak learning rate, with linear warm-up and decay")
    embedding_rate: float = Field(
        0.14, gt=0, le=10, description="row-wise Adagrad's learning rate, for character and bigram embeddings"
    )
    weight_decay: float = Field(0.01, ge=0, le=1, description="decoupled weight decay")
    clip_norm: float = Field(1.0, gt=0, description="maximum gradient norm")
    backprop_threshold: float = Field(
        0.6, ge=0, le=10, description="on a CPU, sequences with a smaller gradient norm are subsampled; 0 for none"
    )
    freeze_vectors: bool = Field(False, description="freeze the pretrained embeddings")


class RegularizationConfig(ConfigSection):
    """Dropout rates and data augmentation."""

    dropout: float = Field(0.0, ge=0, lt=1, description="dropout on the LSTM's input and output")
    character_dropout: float = Field(
        0.01, ge=0, lt=1, description="fraction of characters replaced by the unknown token"
    )
    bigram_dropout: float = Field(0.35, ge=0, lt=1, description="fraction of bigrams replaced by the unknown token")
    lexicon_dropout: float = Field(
        0, ge=0, lt=1, description="fraction of text sampled without its own corpus's lexicon"
    )
    wordhood_dropout: float = Field(
        0.5, ge=0, lt=1, description="fraction of a batch's wordhood n-grams that are dropped"
    )
    entity_swap_ratio: float = Field(
        0.0, ge=0, le=100, description="for entities: further characters with swapped entities, per gold character"
    )


class EvaluationConfig(ConfigSection):
    """Dev evaluation, checkpoints and early stopping."""

    encoders: ClassVar[tuple[str, ...]] = ("bilstm", "transformer", "templates")

    most_dev_words: int = Field(60_000, ge=1, description="maximum number of words scored in each dev set")
    evaluations: int = Field(
        10, ge=1, le=10_000, description="number of dev evaluations, each of which saves a checkpoint"
    )
    patience: int = Field(5, ge=0, description="early stopping: evaluations below the best; 0 to save the last")


class FineTuningConfig(ConfigSection):
    """Fine-tuning from a base model."""

    min_labeled_characters: int = Field(
        1000, ge=0, description="with `--from`, a corpus with fewer labeled boundaries is tuned locally"
    )


class DistillationConfig(ConfigSection):
    """Distillation from a teacher model."""

    teacher: Annotated[tuple[Path, ...], _ONE_OR_MORE] = Field(
        (), description="distillation: a model, or an ensemble of several, that labels `raw_text` or the other corpora"
    )
    min_teacher_uncertainty: float = Field(
        0.0, ge=0, le=100, description="in an ensemble, a transformer reads only clauses with this many expected errors"
    )
    raw_text: _ConfigPaths = Field((), description="files or directories of unlabeled text for the teacher to label")
    raw_text_ratio: float = Field(
        1.0, gt=0, le=100, description="pseudo-labeled raw characters to train on, per gold character"
    )
    taught_share: float = Field(
        0.03, gt=0, le=10, description="without `raw_text`: pseudo-labeled characters per criterion, per gold character"
    )
    most_taught_characters: int | None = Field(
        None, ge=1, description="approximate maximum of characters that the teacher labels; the rest are repeats"
    )
    new_word_criteria: tuple[str, ...] = Field(
        (), description="criteria whose pseudo-labeled text gets synthetic OOV words"
    )
    new_word_share: float = Field(0.15, gt=0, le=10, description="`taught_share` for those criteria")

    @field_validator("teacher")
    @classmethod
    def _resolve_teacher(cls, paths: tuple[Path, ...], info: ValidationInfo) -> tuple[Path, ...]:
        return tuple(resolve_model_directory(path, _resolve_path(path, info)) for path in paths)


class ResourceConfig(ConfigSection):
    """Compute resources."""

    encoders: ClassVar[tuple[str, ...]] = ("bilstm", "transformer", "templates")

    threads: int | None = Field(None, ge=1, le=1024, description="CPU cores to use; if not set, all")


class Config(
    ResourceConfig,
    DistillationConfig,
    FineTuningConfig,
    EvaluationConfig,
    RegularizationConfig,
    OptimizerConfig,
    ScheduleConfig,
    WordhoodConfig,
    InputConfig,
    TemplateConfig,
    TransformerConfig,
    LstmConfig,
    ModelConfig,  # pydantic validates the last base first, and `_read_config` needs `encoder` before any other key.
):
    """All sections as one flat set of keys, as in a config file. The defaults are the `fast` preset."""

    _preset_values: dict[str, Any] = PrivateAttr(default_factory=dict)
    _user_keys: frozenset[str] = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        """Unless `resolve_config` says otherwise, every given key is the user's."""
        self._user_keys = frozenset(self.model_fields_set)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if (self.new_word_criteria or self.most_taught_characters or self.raw_text) and not self.teacher:
            raise ValueError("raw_text, new_word_criteria and most_taught_characters need a teacher")
        if self.raw_text and self.new_word_criteria:
            raise ValueError("new_word_criteria does not apply to raw_text, which has real unknown words")
        if self.word_lists and not self.lexicon_width:
            raise ValueError("word_lists needs lexicon features, but lexicon_width is 0")
        if self.wordhood == "none" and (self.wordhood_text or self.wordhood_terms):
            raise ValueError("wordhood_text and wordhood_terms need `wordhood` to be set")
        if self.encoder == "templates" and (self.teacher or self.wordhood != "none"):
            raise ValueError("encoder `templates` supports neither `teacher` nor `wordhood`")
        if self.templates and self.encoder != "templates":
            raise ValueError("`templates` requires --preset template")
        if self.transformer != _DEFAULT_TRANSFORMER and self.encoder != "transformer":
            raise ValueError("`transformer` requires --preset bert")
        return self

    def get_preset_value(self, name: str) -> Any:
        """Return the value that the key `name` has in the preset, whatever the user set."""
        return self._preset_values.get(name, Config.model_fields[name].default)

    def with_defaults(self, values: dict[str, Any]) -> "Config":
        """Return a copy with `values`, except where the user has set a value."""
        update = {
            name: value for name, value in values.items() if name not in self._user_keys or getattr(self, name) is None
        }
        config = self.model_copy(update=update)
        config.model_fields_set.intersection_update(self.model_fields_set)
        return config

    def resolve_for_local_tuning(self) -> "Config":
        """Return a copy that freezes the dense weights and the base model's character embeddings."""
        return self.model_copy(
            update=_LOCAL_TUNING | {"embedding_rate": _LOCAL_LEARNING_RATE_SCALE * self.embedding_rate}
        )
