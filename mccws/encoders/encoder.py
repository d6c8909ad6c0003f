"""The base class of the encoders: the embedding layers below them, and the attention and output layer above them.

No layer belongs to one criterion: the markers and the criterion embedding are only inputs.
"""

from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mccws.encoders.packing import PackedFeatures
from mccws.encoders.row_operations import copy_to_device, gather_rows, sum_rows
from mccws.encoders.saved_names import to_saved_name
from mccws.encoders.wordhood import WordhoodAttention
from mccws.features.lexicon import CATEGORY_SHAPE, MAX_DICTIONARY_TAGS
from mccws.features.vocabulary import LENGTH_CLASS_COUNT, LEXICON_FEATURE_COUNT, WORD_POSITION_COUNT
from mccws.model.model import NO_WORDHOOD, Architecture

_FEATURES_PER_CATEGORY = LENGTH_CLASS_COUNT * WORD_POSITION_COUNT
_MODEL_TENSOR_NAMES = {"tokens.weight": "tokens", "bigrams.weight": "bigrams"}
_LEXICON_TENSOR_NAME = "marks"
_FLOAT16_PREFIXES = ("tokens.", "bigrams.", "body.", "wordhood.ngrams.")


class EncoderDimensions(NamedTuple):
    """The row counts of the embedding tables, and the dimensions under their config keys."""

    token_count: int
    criterion_count: int
    bigram_count: int
    ngram_count: int
    channel_count: int
    tag_count: int
    character_width: int
    lexicon_width: int
    bigram_width: int
    wordhood_width: int
    units: int


class EncoderInputs(NamedTuple):
    """The embedded features of a batch."""

    features: PackedFeatures
    distinct_tokens: Tensor  # [distinct tokens, dim]
    criteria: Tensor  # [sequences, dim]
    lexicon: Tensor  # [positions, dim]: the sum of the embeddings of each token's lexicon features
    bigrams: list[Tensor]  # [positions, dim] for the bigram that ends at each token, and for the one that starts there


class Encoder(nn.Module):
    """Maps packed features to emission scores, and owns the CRF's transitions. A subclass implements `encode`."""

    needs_padding: ClassVar[bool]  # The `keep_padding` argument of `pack_features`.
    lexicon_offsets: Tensor | None  # The lexicon embeddings of a loaded model, to which the factors are added.

    def __init__(self, dimensions: EncoderDimensions, architecture: Architecture, dropout: float) -> None:
        super().__init__()
        self.dropout, self.architecture = dropout, architecture
        self.tokens = nn.Embedding(dimensions.token_count, dimensions.character_width, sparse=True)
        self.bigrams = nn.Embedding(dimensions.bigram_count, dimensions.bigram_width, sparse=True)
        nn.init.normal_(self.tokens.weight, std=0.3)
        nn.init.zeros_(self.bigrams.weight)
        self.bigrams.weight.requires_grad_(dimensions.bigram_width > 0)
        self.criteria = nn.Parameter(torch.zeros(dimensions.criterion_count, dimensions.character_width))
        # A lexicon feature's embedding is the sum of one for each part of its category, so that rare categories
        # share parameters with frequent ones. A tagger's three label channels have plain tables.
        self.lexicon_factors = nn.ParameterList(
            0.05 * torch.randn(level_count, _FEATURES_PER_CATEGORY, dimensions.lexicon_width)
            for level_count in CATEGORY_SHAPE
        )
        label_count = dimensions.tag_count // 4 + 1
        for count in (label_count, label_count, MAX_DICTIONARY_TAGS) if dimensions.channel_count > 1 else ():
            self.lexicon_factors.append(torch.zeros(count * _FEATURES_PER_CATEGORY, dimensions.lexicon_width))
        self.register_buffer("lexicon_offsets", None, persistent=False)

    def _add_output_layers(self, dimensions: EncoderDimensions, state_dim: int) -> None:
        """Create the layers above the states. A subclass calls this after creating its own."""
        self.wordhood = None
        if self.architecture.wordhood != NO_WORDHOOD:
            self.wordhood = WordhoodAttention(
                self.architecture.wordhood, dimensions.ngram_count, state_dim, dimensions.wordhood_width
            )
        self.output = nn.Linear(state_dim + (self.wordhood.output_dim if self.wordhood else 0), dimensions.tag_count)
        self.transitions = nn.Parameter(torch.zeros(dimensions.tag_count, dimensions.tag_count))

    def encode(self, inputs: EncoderInputs, rng: np.random.Generator | None, bf16: bool) -> Tensor:
        """Compute the hidden states [positions, dim]."""
        raise NotImplementedError

    def forward(
        self, features: PackedFeatures, *, rng: np.random.Generator | None = None, bf16: bool = False
    ) -> Tensor:
        """Compute the emission scores [characters, tags] of the concatenated sequences, without their markers.

        Dropout masks are drawn from `rng`; without it there is no dropout. `bf16` enables mixed precision.
        """
        device = self.transitions.device
        known_bigrams = self.bigrams(copy_to_device(features.bigram_ids[1:], device))
        bigrams = torch.cat([self.bigrams.weight.detach()[:1], known_bigrams])  # The unknown bigram is not trained.
        lexicon_embeddings = self._compute_lexicon_embeddings()
        inputs = EncoderInputs(
            features,
            self.tokens(copy_to_device(features.token_ids, device)),
            gather_rows(self.criteria, features.criteria),
            sum_rows(lexicon_embeddings, features.lexicon_ids, features.lexicon_positions, len(features.ranks)),
            [gather_rows(bigrams, rows) for rows in features.bigram_rows],
        )
        states = self._apply_dropout(self.encode(inputs, rng, bf16), features, rng)
        if not self.wordhood:
            return gather_rows(self.output(states), features.character_positions)
        states = gather_rows(states, features.character_positions)
        return self.output(torch.cat([states, self.wordhood(states, features.ngram_matches, features.ngram_ids)], -1))

    def export_weights(self) -> dict[str, np.ndarray]:
        """Return the weights under a model directory's tensor names, with the large ones in float16."""
        weights = {_LEXICON_TENSOR_NAME: self._compute_lexicon_embeddings()}
        for name, tensor in self.state_dict().items():
            if not name.startswith("lexicon_factors"):
                weights[_to_model_tensor_name(name)] = tensor.half() if name.startswith(_FLOAT16_PREFIXES) else tensor
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in weights.items()}

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        """The inverse of `export_weights`. Raises RuntimeError or KeyError if `weights` do not fit."""
        state = {
            name: torch.zeros_like(tensor)
            if name.startswith("lexicon_factors")
            else torch.tensor(weights[_to_model_tensor_name(name)])
            for name, tensor in self.state_dict().items()
        }
        self.load_state_dict(state)
        embeddings = torch.tensor(weights[_LEXICON_TENSOR_NAME]).to(self.transitions)
        self.lexicon_offsets = embeddings.view_as(self._compute_lexicon_embeddings())

    def _compute_lexicon_embeddings(self) -> Tensor:
        """[channels * LEXICON_FEATURE_COUNT, lexicon_width]: the embedding of each lexicon feature."""
        corpus_status, cross_corpus_level, dictionary_level, *label_tables = self.lexicon_factors
        embeddings = (corpus_status[:, None, None] + cross_corpus_level[:, None] + dictionary_level).flatten(0, 3)
        padded = [nn.functional.pad(table, (0, 0, 0, LEXICON_FEATURE_COUNT - len(table))) for table in label_tables]
        embeddings = torch.cat([embeddings, *padded]) if padded else embeddings
        return embeddings if self.lexicon_offsets is None else embeddings + self.lexicon_offsets

    def _apply_dropout(self, activations: Tensor, features: PackedFeatures, rng: np.random.Generator | None) -> Tensor:
        """Variational dropout, with one mask for each sequence: one for each token would cost as much as the LSTM."""
        if rng is None or not self.dropout:
            return activations
        mask = rng.random((len(features.criteria), activations.shape[1]), np.float32) >= self.dropout
        return activations * gather_rows(
            copy_to_device(mask / np.float32(1 - self.dropout), activations.device), features.ranks
        )


def _to_model_tensor_name(name: str) -> str:
    return _MODEL_TENSOR_NAMES.get(name) or to_saved_name(name)
