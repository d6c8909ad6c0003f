"""Selects the device and the thread counts, and configures torch for reproducible training."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch.utils import deterministic

from mccws.encoders.inference import translate_cuda_oom
from mccws.errors import MccwsError
from mccws.model.model import TRANSFORMER
from mccws.system.parallel import count_cores
from mccws.training.config import Config

_MAX_SHARDS, _MIN_SHARD_CHARACTERS = 16, 1000
_FILL_MEMORY_FLAG = "fill_uninitialized_memory"


def choose_device(name: str) -> torch.device:
    """Return the device for `name`, which is `auto`, `cpu`, `cuda` or `mps`."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        return torch.device(next(device_type for device_type, is_available in available.items() if is_available))
    if name not in available:
        raise MccwsError(f"unknown device {name!r}; choose auto, cpu, cuda or mps")
    if not available[name]:
        raise MccwsError(f"torch {torch.__version__} finds no {name} device on this machine; use --device cpu")
    return torch.device(name)


def count_local_cores(config: Config, local_world_size: int) -> int:
    """Return the number of cores that this rank may use."""
    return config.threads or max(1, count_cores() // local_world_size)


def allocate_threads(
    device: torch.device, config: Config, batch_characters: int, local_world_size: int
) -> tuple[int, int]:
    """Return the number of shards of a batch, and the number of torch threads for each shard.

    A small LSTM's operations are too short for intra-op parallelism, so its shards run in parallel threads.
    """
    cores = count_local_cores(config, local_world_size)
    if config.encoder == TRANSFORMER:
        return 1, cores
    shards = min(cores, _MAX_SHARDS, max(1, batch_characters // _MIN_SHARD_CHARACTERS)) if device.type == "cpu" else 1
    return shards, cores // shards if config.units > 64 else 1


@contextmanager
def configure_torch(device: torch.device, threads: int, seed: int) -> Iterator[None]:
    """Set torch's thread count, seed and determinism flags, and restore the caller's on exit."""
    is_cuda = device.type == "cuda"
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        if is_cuda:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            stack.callback(torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode())
            torch.set_deterministic_debug_mode("warn")
            # No operation reads uninitialized memory, and filling it costs a kernel launch for each tensor.
            stack.callback(setattr, deterministic, _FILL_MEMORY_FLAG, getattr(deterministic, _FILL_MEMORY_FLAG))
            setattr(deterministic, _FILL_MEMORY_FLAG, False)
        stack.enter_context(torch.random.fork_rng(devices=[device] * is_cuda))
        torch.default_generator.manual_seed(seed)
        with translate_cuda_oom("lower batch_characters, or use --device cpu"):
            yield
