"""Initializes an encoder from pretrained embeddings, a pretrained transformer, or the model to fine-tune."""

import numpy as np
import torch
from torch import Tensor

from mccws.encoders.bilstm import BiLSTM
from mccws.encoders.encoder import Encoder
from mccws.encoders.inference import get_encoder_dimensions, load_encoder
from mccws.encoders.transformer import Pretrained, Transformer
from mccws.features.vocabulary import get_first_character_id
from mccws.training.config import Config
from mccws.training.fine_tuning import FineTuningSource, transfer_weights
from mccws.training.preparation import TrainingData


def initialize_encoder(data: TrainingData, config: Config) -> tuple[Encoder, Tensor]:
    """Return the encoder, and the ids of the tokens whose embeddings are pretrained."""
    spec, source = data.spec, data.start
    characters, first_id = spec.vocabulary.characters, get_first_character_id(len(spec.criteria))
    if isinstance(source, FineTuningSource):
        token_ids = first_id + characters.searchsorted(source.model.vocabulary.characters)
        return load_encoder(transfer_weights(source, spec), config.dropout), torch.from_numpy(token_ids)
    widths = config.model_dump(include={"lexicon_width", "bigram_width", "wordhood_width", "units"})
    encoder: Encoder
    if isinstance(source, Pretrained):
        embeddings = source.compute_token_embeddings(len(spec.criteria), characters)
        token_ids = first_id + np.flatnonzero((embeddings[first_id:] != embeddings[0]).any(axis=1))
        dimensions = get_encoder_dimensions(spec, character_width=embeddings.shape[1], **widths)
        encoder = Transformer(dimensions, spec.architecture, config.dropout, source.body)
        encoder.tokens.weight.data[:] = torch.from_numpy(embeddings)
    else:
        token_ids = first_id + characters.searchsorted(source.characters)
        dimensions = get_encoder_dimensions(spec, character_width=source.rows.shape[1], **widths)
        encoder = BiLSTM(dimensions, spec.architecture, config.dropout)
        encoder.tokens.weight.data[token_ids] = torch.from_numpy(source.rows)
        encoder.tokens.weight.data[:first_id] = 0  # So that the markers differ only by what they learn.
    return encoder, torch.from_numpy(token_ids)
