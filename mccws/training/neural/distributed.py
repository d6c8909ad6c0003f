"""Data-parallel training under torchrun. Every rank has all the weights, and applies the same gradients."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

import torch
from torch import Tensor, distributed

from mccws.errors import MccwsError

_MAX_GATHERED_FLOATS = 1_000_000  # Above this total over all ranks, all_reduce is cheaper for the dense gradients.


class SparseGradient(NamedTuple):
    """The gradient of an embedding table: distinct row indices, and a row of values for each."""

    indices: Tensor
    values: Tensor


class Gradients(NamedTuple):
    """The summed loss of a shard, and the gradients of the dense parameters and of the embedding tables."""

    loss: float
    dense: list[Tensor]
    sparse: list[SparseGradient]


def sum_dense_gradients(shards: Sequence[Gradients]) -> list[Tensor]:
    """Sum the dense gradients of `shards`. A shard from another rank has none."""
    return [sum(terms[1:], terms[0]) for terms in zip(*(shard.dense for shard in shards if shard.dense), strict=True)]


class ProcessGroup(NamedTuple):
    """The processes of a run. Only rank 0, the main process, reads and writes the run directory."""

    rank: int = 0
    world_size: int = 1
    local_world_size: int = 1

    def gather[Value](self, value: Value) -> list[Value]:
        """Return every rank's `value`, in rank order."""
        values = [value] * self.world_size
        if self.world_size > 1:
            distributed.all_gather_object(values, value)
        return values

    def broadcast[Value](self, value: Value | None) -> Value:
        """Return the main process's `value`."""
        values = [value]
        if self.world_size > 1:
            distributed.broadcast_object_list(values)
        return cast(Value, values[0])


class GradientAllGather:
    """Gives each rank the gradients of all ranks, which have equal numbers of shards.

    Each collective costs about a millisecond, so a step uses one where possible. Its message holds the loss, the sparse
    gradients and, for a small model, the dense ones. all_gather needs messages of equal length, so they are padded to
    a capacity. If a message exceeds it, the capacity grows and the exchange is repeated.
    """

    def __init__(self, process_group: ProcessGroup) -> None:
        self._world_size, self._capacity = process_group.world_size, 0

    def __call__(self, shards: list[Gradients]) -> list[Gradients]:
        """Return the shards of all ranks, with the loss and the dense gradients summed into the first."""
        if self._world_size == 1:
            return shards
        dense, sparse = sum_dense_gradients(shards), [gradient for shard in shards for gradient in shard.sparse]
        loss = dense[0].new_tensor([sum(shard.loss for shard in shards)])
        flat = torch.cat([*(gradient.flatten() for gradient in dense), loss])
        is_small = len(flat) * self._world_size <= _MAX_GATHERED_FLOATS
        if not is_small:
            distributed.all_reduce(flat)
        # Bit-cast the int32 row indices to float32, so that one all_gather carries indices and values.
        indices = [gradient.indices.int().view(torch.float32) for gradient in sparse]
        messages = self._gather([flat[: len(flat) * is_small], *indices, *(item.values.flatten() for item in sparse)])
        if is_small:
            flat = torch.stack([fields[0] for fields in messages]).sum(0)
        received = [
            SparseGradient(bits.view(torch.int32).long(), values.view(len(bits), local.values.shape[1]))
            for _, *fields in messages
            for bits, values, local in zip(fields, fields[len(sparse) :], sparse, strict=False)
        ]
        table_count = len(shards[0].sparse)
        first, *others = (received[start : start + table_count] for start in range(0, len(received), table_count))
        *sums, loss = flat.split([*(gradient.numel() for gradient in dense), 1])
        dense = [total.view_as(gradient) for total, gradient in zip(sums, dense, strict=True)]
        return [Gradients(float(loss), dense, first), *(Gradients(0.0, [], gradients) for gradients in others)]

    def _gather(self, fields: list[Tensor]) -> list[tuple[Tensor, ...]]:
        """Return every rank's `fields`, whose lengths may differ."""
        header = fields[0].new_tensor([*map(len, fields)], dtype=torch.int32).view(torch.float32)
        message = torch.cat([header, *fields])
        while True:
            capacity = max(self._capacity, len(header))
            buffers = [message.new_empty(capacity) for _ in range(self._world_size)]
            distributed.all_gather(buffers, torch.nn.functional.pad(message, (0, capacity - len(message))))
            lengths = [[len(header), *buffer[: len(header)].view(torch.int32).tolist()] for buffer in buffers]
            if (max_length := max(map(sum, lengths))) <= capacity:
                return [buffer[: sum(sizes)].split(sizes)[1:] for buffer, sizes in zip(buffers, lengths, strict=True)]
            self._capacity = max_length + max_length // 20


def is_main_process() -> bool:
    """Whether this process is rank 0, or was not started by torchrun."""
    return os.environ.get("RANK", "0") == "0" or not distributed.is_torchelastic_launched()


@contextmanager
def join_process_group(device: torch.device) -> Iterator[ProcessGroup]:
    """Join torchrun's process group. Otherwise there is one rank, whatever variables another launcher has set."""
    if not distributed.is_torchelastic_launched() or os.environ["WORLD_SIZE"] == "1":
        yield ProcessGroup()
        return
    local_world_size = int(os.environ["LOCAL_WORLD_SIZE"])
    if device.type == "mps":
        raise MccwsError("ranks run on cpu or cuda")
    if device.type == "cuda":
        if local_world_size > (gpu_count := torch.cuda.device_count()):
            raise MccwsError(
                f"{local_world_size} ranks need a GPU each, and there are {gpu_count}; start fewer, or use --device cpu"
            )
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size(), local_world_size)
    except RuntimeError as error:
        if isinstance(error, distributed.DistError) or "gloo" in str(error).lower():
            raise MccwsError("another rank has stopped; run the same command again to resume") from None
        raise
    finally:
        distributed.destroy_process_group()
