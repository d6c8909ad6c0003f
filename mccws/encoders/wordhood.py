"""Wordhood attention: over the n-grams that contain a character, and over its B/M/E/S position in each."""

import numpy as np
import torch
from torch import Tensor, nn

from mccws.encoders.row_operations import copy_to_device, gather_rows
from mccws.text.tags import POSITION_TAGS

_NGRAMS, _POSITION_TAGS = range(2)
# For each value of the `wordhood` setting, the keys and the values of each attention head.
_HEADS = {
    "strings": [(_NGRAMS, _NGRAMS)],
    "places": [(_POSITION_TAGS, _POSITION_TAGS)],
    "two-way": [(_NGRAMS, _NGRAMS), (_POSITION_TAGS, _POSITION_TAGS)],
    "key-value": [(_NGRAMS, _POSITION_TAGS)],  # Tian et al. 2020
}


class WordhoodAttention(nn.Module):
    """Attention whose queries are the encoder's states."""

    def __init__(self, attention_type: str, ngram_count: int, state_dim: int, embedding_dim: int) -> None:
        super().__init__()
        self._heads = _HEADS[attention_type]
        self.output_dim = embedding_dim * len(self._heads)
        self.ngrams = nn.Embedding(ngram_count + 1, embedding_dim, sparse=True)
        self.ngrams.weight.requires_grad_(attention_type != "places")
        self.position_tags = nn.Embedding(len(POSITION_TAGS), embedding_dim)
        self.queries = nn.Linear(state_dim, self.output_dim)
        nn.init.zeros_(self.ngrams.weight)  # An n-gram that is absent from the training text then adds no noise.
        nn.init.normal_(self.position_tags.weight, std=0.3)

    def forward(self, states: Tensor, ngram_matches: np.ndarray, ngram_ids: np.ndarray) -> Tensor:
        """Map `states` [characters, state_dim] to [characters, output_dim], which is 0 where no n-gram matches.

        A row of `ngram_matches` is a character, an index into `ngram_ids`, and the character's position tag.
        """
        character_rows, ngram_rows, position_tags = ngram_matches.T.copy()
        characters, ngrams = (
            copy_to_device(character_rows, states.device),
            self.ngrams(copy_to_device(ngram_ids, states.device)),
        )
        embeddings = gather_rows(ngrams, ngram_rows), gather_rows(self.position_tags.weight, position_tags)
        outputs = []
        for (keys, values), query in zip(self._heads, self.queries(states).chunk(len(self._heads), -1), strict=True):
            scores = (gather_rows(query, character_rows) * embeddings[keys]).sum(-1)
            # A softmax over the matches of each character.
            maxima = scores.new_full((len(states),), -torch.inf).scatter_reduce_(0, characters, scores.detach(), "amax")
            weights = (scores - maxima[characters]).exp()
            weights = weights / torch.zeros_like(maxima).index_add_(0, characters, weights).index_select(0, characters)
            outputs.append(torch.zeros_like(query).index_add_(0, characters, weights[:, None] * embeddings[values]))
        return torch.cat(outputs, -1)
