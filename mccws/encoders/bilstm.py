"""The BiLSTM encoder."""

from collections.abc import Iterable
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from mccws.encoders.cpu_lstm import run_cpu_lstm
from mccws.encoders.encoder import Encoder, EncoderDimensions, EncoderInputs
from mccws.encoders.row_operations import gather_rows
from mccws.model.model import Architecture


class BiLSTM(Encoder):
    """Reads the embeddings of characters, lexicon features and bigrams."""

    needs_padding = False

    def __init__(self, dimensions: EncoderDimensions, architecture: Architecture, dropout: float) -> None:
        super().__init__(dimensions, architecture, dropout)
        output_bigram_dim = 2 * dimensions.bigram_width * architecture.bigrams_at_output
        input_dim = (
            dimensions.character_width + dimensions.lexicon_width + 2 * dimensions.bigram_width - output_bigram_dim
        )
        # One module for each layer, because torch's dropout between layers does not accept a generator.
        self.layers = nn.ModuleList(
            nn.LSTM(2 * dimensions.units if index else input_dim, dimensions.units, bidirectional=True)
            for index in range(architecture.layers)
        )
        self._add_output_layers(dimensions, 2 * dimensions.units + output_bigram_dim)

    def encode(self, inputs: EncoderInputs, rng: np.random.Generator | None, bf16: bool) -> Tensor:
        """Compute the last layer's states, followed by the bigram embeddings if `bigrams_at_output` is set."""
        at_output, features = self.architecture.bigrams_at_output, inputs.features
        states = torch.cat([inputs.lexicon, *([] if at_output else inputs.bigrams)], -1)
        # Dropout makes each occurrence of a token different, so it cannot be projected once for the whole batch.
        embeddings = (inputs.distinct_tokens, inputs.criteria) if states.is_cpu and not (rng and self.dropout) else None
        if not embeddings:
            tokens = gather_rows(inputs.distinct_tokens, features.token_rows) + gather_rows(
                inputs.criteria, features.ranks
            )
            states = torch.cat([tokens, states], -1)
        for layer in cast(Iterable[nn.LSTM], self.layers):
            states = self._apply_dropout(states, features, rng)
            if states.is_cpu:
                states, embeddings = run_cpu_lstm(layer, features, states, embeddings), None
            else:
                states = layer(PackedSequence(states, torch.from_numpy(features.batch_sizes)))[0].data
        return torch.cat([states, *inputs.bigrams], -1) if at_output else states
