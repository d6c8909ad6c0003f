"""The optimizers of an encoder: Muon or AdamW for the dense parameters, and row-wise Adagrad for the embeddings."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from mccws.encoders.encoder import Encoder
from mccws.training.config import Config
from mccws.training.neural.distributed import Gradients, sum_dense_gradients
from mccws.training.neural.muon import apply_muon
from mccws.training.neural.row_adagrad import RowAdagrad

_NGRAM_LEARNING_RATE = 0.1  # N-gram embeddings start at zero, even where `embedding_rate` suits pretrained ones.
_LSTM_MATRIX = re.compile(r"layers\.\d+\.weight_")
_ADAMW_OPTIONS: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "fused": True,
    "amsgrad": False,
    "maximize": False,
}
_ADAGRAD_SAVED_NAMES = ("token_optimiser.squares", "bigram_optimiser.squares", "string_optimiser.squares")


class Optimizers:
    """`dense_parameters` and `sparse_parameters` give the order of the gradients that `step` takes."""

    def __init__(self, encoder: Encoder, config: Config) -> None:
        self._config = config
        self.tokens = RowAdagrad(encoder.tokens.weight, config.embedding_rate)
        self.bigrams = RowAdagrad(encoder.bigrams.weight, config.embedding_rate)
        self._adagrads = [self.tokens, self.bigrams]
        if encoder.wordhood:
            self._adagrads.append(RowAdagrad(encoder.wordhood.ngrams.weight, _NGRAM_LEARNING_RATE))
        self.sparse_parameters = [adagrad.weight for adagrad in self._adagrads if adagrad.weight.requires_grad]
        excluded_ids = {id(encoder.transitions), *map(id, self.sparse_parameters)}
        dense = {
            name: parameter
            for name, parameter in encoder.named_parameters()
            if parameter.requires_grad and parameter.numel() and id(parameter) not in excluded_ids
        }
        # A checkpoint names each state by its index in this order, which has the transformer's body first.
        names = [*sorted(dense, key=lambda name: not name.startswith("body.")), "transitions"]
        self.dense_parameters = [*map(encoder.get_parameter, names)]
        self._body_indices = [index for index, name in enumerate(names) if name.startswith("body.")]
        self._muon_indices = [
            index for index, name in enumerate(names) if config.optimizer == "muon" and _LSTM_MATRIX.match(name)
        ]
        self._adam_indices = sorted({*range(len(names))} - {*self._body_indices, *self._muon_indices})
        self._first_moments = [*map(torch.zeros_like, self.dense_parameters)]
        self._second_moments = [*map(torch.zeros_like, self.dense_parameters)]
        self._step_counts = [parameter.new_zeros(()) for parameter in self.dense_parameters]

    @torch.no_grad()
    def step(self, shards: Sequence[Gradients], lr_scale: float) -> None:
        """Apply the gradients of `shards` at `lr_scale` times the peak learning rates."""
        config, gradients = self._config, [gradient.contiguous() for gradient in sum_dense_gradients(shards)]
        norm = torch.nn.utils.get_total_norm(gradients, foreach=not self.tokens.weight.is_mps)
        # Not in place: the gradients of an LSTM's two biases may share their storage.
        gradients = [*torch._foreach_mul(gradients, (config.clip_norm / (norm + 1e-6)).clamp(max=1))]
        columns = self.dense_parameters, gradients, self._first_moments, self._second_moments, self._step_counts
        for indices, learning_rate in (
            (self._body_indices, config.transformer_rate),
            (self._adam_indices, config.learning_rate),
        ):
            weights, group_gradients, first_moments, second_moments, step_counts = (
                [column[index] for index in indices] for column in columns
            )
            # The functional form, because `torch.optim.AdamW` imports the compiler, which takes seconds.
            adamw(
                weights,
                group_gradients,
                first_moments,
                second_moments,
                [],
                step_counts,
                lr=learning_rate * lr_scale,
                weight_decay=config.weight_decay,
                **_ADAMW_OPTIONS,
            )
        weights, gradients, momenta, *_ = ([column[index] for index in self._muon_indices] for column in columns)
        apply_muon(weights, gradients, momenta, config.learning_rate * lr_scale, config.weight_decay)
        trainable = [adagrad for adagrad in self._adagrads if adagrad.weight.requires_grad]
        for shard in shards:
            for adagrad, sparse_gradient in zip(trainable, shard.sparse, strict=True):
                adagrad.step(sparse_gradient, lr_scale)

    def get_state(self) -> dict[str, Tensor]:
        """Return the state under a checkpoint's tensor names."""
        state = {name: item.squared_sums for name, item in zip(_ADAGRAD_SAVED_NAMES, self._adagrads, strict=False)}
        for name, tensors in (
            ("exp_avg", self._first_moments),
            ("exp_avg_sq", self._second_moments),
            ("step", self._step_counts),
        ):
            state |= {f"adam.{index}.{name}": tensor for index, tensor in enumerate(tensors)}
        return state
