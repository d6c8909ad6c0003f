"""The CRF loss of a batch and its gradient, computed on the host, with selective backpropagation."""

from concurrent.futures import Executor
from itertools import pairwise

import numpy as np

from mccws.crf.forward_backward import Loss, compute_negative_log_likelihood
from mccws.crf.transitions import make_transition_indices
from mccws.training.data.batch_sampler import Batch

_BLOCK_LATTICE_SIZE = 16_000  # Characters times tags. A block's float64 arrays then fit in the L2 cache.


def compute_batch_loss(emissions: np.ndarray, transitions: np.ndarray, batch: Batch, pool: Executor | None) -> Loss:
    """Sum the loss over blocks of whole sequences, which run on `pool` if there is one."""
    lengths = batch.features.lengths
    offsets, transition_indices = np.r_[0, lengths.cumsum()], make_transition_indices(lengths)
    emissions = emissions if batch.penalties is None else emissions + batch.penalties
    block_offsets = np.unique(
        offsets[offsets.searchsorted(np.r_[0 : offsets[-1] : _BLOCK_LATTICE_SIZE // emissions.shape[1], offsets[-1]])]
    )

    def compute_block_loss(block: slice) -> Loss:
        return compute_negative_log_likelihood(
            emissions[block], transitions, transition_indices[block], batch.allowed[block]
        )

    blocks = [slice(*bounds) for bounds in pairwise(block_offsets)]
    values, emission_gradients, transition_gradients = zip(
        *(pool.map if pool else map)(compute_block_loss, blocks), strict=True
    )
    return Loss(sum(values), np.concatenate(emission_gradients, dtype=np.float32), np.sum(transition_gradients, axis=0))


def drop_small_gradients(gradient: np.ndarray, lengths: np.ndarray, threshold: float, rng: np.random.Generator) -> None:
    """Zero the emission `gradient` of most sequences that the model already gets right, so backpropagation skips them.

    A sequence whose gradient norm is under `threshold` is kept with probability norm / threshold, and then divided by
    that probability. So the expected gradient does not change.
    """
    norms = np.sqrt(np.add.reduceat(np.square(gradient).ravel(), gradient.shape[1] * (lengths.cumsum() - lengths)))
    probabilities = (norms / threshold).clip(1e-9, 1)
    gradient *= ((rng.random(len(lengths)) < probabilities) / probabilities).astype(np.float32).repeat(lengths)[:, None]
