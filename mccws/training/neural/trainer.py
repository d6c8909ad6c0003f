"""The training step of a neural model: the gradients of a batch's shards in parallel, then one optimizer step."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mccws.crf.transitions import WITHIN_SEQUENCE, stack_transitions
from mccws.encoders.inference import compute_encoder_emissions, is_bf16_faster
from mccws.encoders.packing import PackedFeatures, pack_features
from mccws.encoders.row_operations import copy_to_device
from mccws.encoders.saved_names import to_saved_name
from mccws.encoders.transformer import Transformer
from mccws.errors import MccwsError
from mccws.features.vocabulary import build_feature_tables, get_first_character_id
from mccws.model.model import EmissionFunction
from mccws.training.config import Config
from mccws.training.data.batch_sampler import Batch
from mccws.training.data.input_dropout import apply_input_dropout
from mccws.training.neural.crf_loss import compute_batch_loss, drop_small_gradients
from mccws.training.neural.devices import allocate_threads, configure_torch, count_local_cores
from mccws.training.neural.distributed import GradientAllGather, Gradients, ProcessGroup, SparseGradient
from mccws.training.neural.initialization import initialize_encoder
from mccws.training.neural.optimizers import Optimizers
from mccws.training.preparation import TrainingData
from mccws.training.trainer import StepMetrics

_WARMUP_FRACTION = 0.03
_GPU_PREFETCH_DEPTH = 4


class _Shard(NamedTuple):
    batch: Batch
    features: PackedFeatures
    rng: np.random.Generator


class NeuralTrainer:
    """A `Trainer` whose randomness is seeded by the step index, so a resumed run equals an uninterrupted one."""

    def __init__(
        self,
        data: TrainingData,
        config: Config,
        device: torch.device,
        seed: int,
        process_group: ProcessGroup,
        shard_count: int,
        pool: ThreadPoolExecutor,
        crf_pool: ThreadPoolExecutor | None,
    ) -> None:
        self._data, self._config, self._seed, self._pool = data, config, seed, pool
        self._crf_pool, self._prefetch_depth = crf_pool, 1 if device.type == "cpu" else _GPU_PREFETCH_DEPTH
        self._bf16, self._all_gather = is_bf16_faster(device), GradientAllGather(process_group)
        self._local_shards = range(process_group.rank * shard_count, (process_group.rank + 1) * shard_count)
        self._global_shard_count = process_group.world_size * shard_count
        self.spec, self.vocabulary, self.device = data.spec, data.vocabulary, device.type
        self.step_sizes, criterion_count = data.sampler.batch_sizes, len(data.spec.criteria)

        self.encoder, pretrained_ids = initialize_encoder(data, config)
        if isinstance(self.encoder, Transformer):
            self.encoder.configure_for_training(device)
        self.encoder.to(device).criteria.requires_grad_(config.criterion_vector)
        self._optimizers = Optimizers(self.encoder, config)
        if config.freeze_vectors:
            self._optimizers.tokens.freeze_rows(pretrained_ids)
        if data.trainable_bigrams is not None:
            frozen_rows = np.setdiff1d(np.arange(self.encoder.bigrams.num_embeddings), data.trainable_bigrams)
            self._optimizers.bigrams.freeze_rows(torch.from_numpy(frozen_rows))
            self._optimizers.tokens.freeze_rows(slice(get_first_character_id(criterion_count)))
        self.emission_function: EmissionFunction | None = None
        if self.spec.architecture.runs_on_torch:
            tables = build_feature_tables(self.spec.vocabulary, criterion_count, self.spec.feature_config)
            self.emission_function = partial(compute_encoder_emissions, self.encoder, tables, 1.0)

    def run(self, steps: Sequence[int], on_step_end: Callable[[StepMetrics], None]) -> float:
        """Run `steps`, call `on_step_end` with the metrics of each, and return their summed loss."""
        loss, prefetched = 0.0, map(self._prefetch, steps)
        queue = deque(islice(prefetched, self._prefetch_depth))
        for step in steps:
            futures = [self._pool.submit(self._compute_gradients, shard) for shard in queue[0][1:]]
            local = [self._compute_gradients(queue.popleft()[0]), *(future.result() for future in futures)]
            queue.extend(islice(prefetched, 1))  # It is prepared during the exchange and the optimizer step.
            shards = self._all_gather(local)
            self._optimizers.step(shards, _compute_lr_scale((step + 0.5) / len(self.step_sizes)))
            loss += sum(shard.loss for shard in shards)
            if not np.isfinite(loss):
                raise MccwsError(f"training diverged at step {step + 1}; lower learning_rate or embedding_rate")
            size, lr_scale = int(self.step_sizes[step]), _compute_lr_scale((step + 0.5) / len(self.step_sizes))
            on_step_end(StepMetrics(step + 1, size, sum(shard.loss for shard in shards) / size, lr_scale))
        return loss

    def export(self) -> dict[str, np.ndarray]:
        """Return the weights as a model directory stores them."""
        return self.encoder.export_weights()

    def snapshot(self) -> dict[str, np.ndarray]:
        """Return the parameters and the optimizer state, for a checkpoint."""
        return {name: tensor.cpu().numpy() for name, tensor in self._get_state().items()}

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        """The inverse of `snapshot`."""
        for name, tensor in self._get_state().items():
            tensor.copy_(torch.tensor(snapshot[name]).view_as(tensor))

    def _get_state(self) -> dict[str, Tensor]:
        state = {f"encoder.{to_saved_name(name)}": tensor for name, tensor in self.encoder.state_dict().items()}
        return state | self._optimizers.get_state()

    def _prefetch(self, step: int) -> list[Future[_Shard | None]]:
        return [self._pool.submit(self._prepare_shard, step, shard) for shard in self._local_shards]

    def _prepare_shard(self, step: int, shard: int) -> _Shard | None:
        if not (batch := self._data.sampler.make_batch(step, shard, self._global_shard_count)):
            return None
        rng = np.random.default_rng([self._seed, step, shard])
        features = apply_input_dropout(batch.features, self._config, rng)
        return _Shard(batch, pack_features(features, keep_padding=self.encoder.needs_padding), rng)

    def _compute_gradients(self, future: Future[_Shard | None]) -> Gradients:
        """This has no side effects, so threads may call it concurrently. It waits for a GPU once, for the emissions."""
        dense, sparse = self._optimizers.dense_parameters, self._optimizers.sparse_parameters
        if not (shard := future.result()):
            empty = [SparseGradient(weight.new_zeros(0).long(), weight.data[:0]) for weight in sparse]
            return Gradients(0.0, [*map(torch.zeros_like, dense)], empty)
        outputs = self.encoder(shard.features, rng=shard.rng, bf16=self._bf16), self.encoder.transitions
        emissions, transitions = (output.detach().cpu().numpy() for output in outputs)
        transitions = stack_transitions(transitions, self.spec.allowed_transitions)
        loss = compute_batch_loss(emissions, transitions, shard.batch, self._crf_pool)
        if self._config.backprop_threshold and self.device == "cpu":
            drop_small_gradients(
                loss.emission_gradient, shard.batch.features.lengths, self._config.backprop_threshold, shard.rng
            )
        # A constant divisor gives a character in a small batch the same weight as in a full one.
        output_gradients = [
            copy_to_device(np.divide(gradient, self._data.batch_characters, dtype=np.float32), outputs[0].device)
            for gradient in (loss.emission_gradient, loss.transition_gradient[WITHIN_SEQUENCE] * self._config.crf)
        ]
        gradients = torch.autograd.grad(outputs, dense + sparse, output_gradients, materialize_grads=True)
        # Each table was indexed by distinct ids, so its gradient needs no coalescing.
        sparse_gradients = [
            SparseGradient(gradient._indices()[0], gradient._values()) for gradient in gradients[len(dense) :]
        ]
        return Gradients(loss.value, [*gradients[: len(dense)]], sparse_gradients)


def _compute_lr_scale(progress: float) -> float:
    """A linear warmup, and then a linear decay to 0."""
    return min(progress / _WARMUP_FRACTION, (1 - progress) / (1 - _WARMUP_FRACTION))


@contextmanager
def open_neural_trainer(
    data: TrainingData, config: Config, device: torch.device, seed: int, process_group: ProcessGroup
) -> Iterator[NeuralTrainer]:
    """Yield a trainer, with torch configured and threads for the shards, the prefetching and, beside a GPU, the CRF."""
    allocation = allocate_threads(device, config, data.batch_characters, process_group.local_world_size)
    shard_count, thread_count = min(process_group.gather(allocation))
    is_cpu, core_count = device.type == "cpu", count_local_cores(config, process_group.local_world_size)
    with (
        configure_torch(device, thread_count, seed),
        ThreadPoolExecutor(
            shard_count if is_cpu else _GPU_PREFETCH_DEPTH, initializer=torch.set_num_threads, initargs=(thread_count,)
        ) as pool,
        nullcontext() if is_cpu else ThreadPoolExecutor(core_count) as crf_pool,
    ):
        yield NeuralTrainer(data, config, device, seed, process_group, shard_count, pool, crf_pool)
