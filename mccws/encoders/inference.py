"""Computes emission scores with a torch encoder, for the models that the compiled runtime cannot run."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from mccws.crf.transitions import find_sequence_offsets, make_transition_indices
from mccws.encoders.bilstm import BiLSTM
from mccws.encoders.encoder import Encoder, EncoderDimensions
from mccws.encoders.packing import pack_features
from mccws.encoders.transformer import Transformer
from mccws.errors import MccwsError
from mccws.features.batches import LENGTH, group_by_length, list_chunks, list_window_positions, make_features
from mccws.features.vocabulary import FeatureTables, get_first_character_id
from mccws.jit.static_hash_table import VALUE_MASK
from mccws.model.model import TRANSFORMER, EmissionFunction, Model, ModelSpec
from mccws.model.validation import require
from mccws.system.forks import create_fork_safe_lock, may_have_inherited_torch
from mccws.system.parallel import THREAD_LIMIT

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 2000, 16_000
_CPU_MAX_PADDING, _GPU_MAX_PADDING = 8, 1000
_OOM_HINT = "set CUDA_VISIBLE_DEVICES to an empty string, to use the CPU"
# Calls are serialized: torch uses every core for one call, and its threads spin while they wait for another's.
_TORCH_LOCK = create_fork_safe_lock()


def is_bf16_faster(device: torch.device) -> bool:
    """Whether `device` has bfloat16 instructions that beat float32. On Intel CPUs only AMX does."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    is_intel = "Intel" in capabilities["cpu_name"]
    return device.type == "cpu" and bool(capabilities.get("amx_bf16" if is_intel else "avx512_bf16"))


def get_encoder_dimensions(spec: ModelSpec, **widths: int) -> EncoderDimensions:
    """Combine the counts that `spec` determines with `widths`, which are named by their config keys."""
    vocabulary = spec.vocabulary
    return EncoderDimensions(
        token_count=get_first_character_id(len(spec.criteria)) + len(vocabulary.characters),
        criterion_count=len(spec.criteria),
        bigram_count=len(vocabulary.bigrams) + 1,
        ngram_count=int((vocabulary.strings & VALUE_MASK).max(initial=0)) >> 1,
        channel_count=spec.feature_config.channels,
        tag_count=len(spec.tag_set.names),
        **widths,
    )


def load_encoder(model: Model, dropout: float = 0) -> Encoder:
    """Build the torch module of `model` on the CPU, and load its weights."""
    encoder_class = Transformer if model.architecture.encoder == TRANSFORMER else BiLSTM
    with _wrap_model_load_errors():
        dimensions = get_encoder_dimensions(model, **{"units": 0, "wordhood_width": 0} | model.widths)
        with torch.device("meta"):  # This allocates nothing, even if a corrupt model.json gives huge dimensions.
            parameter_count = sum(
                weight.numel() for weight in encoder_class(dimensions, model.architecture, dropout).parameters()
            )
        require(parameter_count <= 2 * sum(array.size for array in model.weights.values()), "the architecture")
        with torch.random.fork_rng(devices=[]):
            encoder = encoder_class(dimensions, model.architecture, dropout)
        encoder.load_weights(model.weights)
    return encoder


@contextmanager
def _wrap_model_load_errors() -> Iterator[None]:
    try:
        yield
    except (MccwsError, MemoryError):
        raise
    except Exception as error:  # torch and transformers reject invalid settings with many exception types.
        cause = str(error).partition("\n")[0]
        raise MccwsError(f"the model is damaged ({cause}). Copy or train it again") from None


def open_encoder(model: Model, tables: FeatureTables) -> EmissionFunction:
    """Load `model` onto a GPU if there is one, and return a thread-safe function that computes its emissions."""
    with _use_torch():
        encoder = _prepare_encoder_for_inference(model, tables)

    def compute_emissions(normalized: np.ndarray, transition_indices: np.ndarray, criterion: int) -> np.ndarray:
        nonlocal encoder
        with _use_torch():
            if encoder.transitions.is_cuda and not _has_cuda():
                encoder = _prepare_encoder_for_inference(model, tables)
            return compute_encoder_emissions(
                encoder, tables, model.temperature, normalized, transition_indices, criterion
            )

    return compute_emissions


@contextmanager
def _use_torch() -> Iterator[None]:
    """Hold the torch lock, and limit torch's thread count to the caller's `THREAD_LIMIT`."""
    with _TORCH_LOCK, translate_cuda_oom(_OOM_HINT):
        if torch.get_num_threads() > 1 and may_have_inherited_torch():
            torch.set_num_threads(1)  # A parallel operation would wait forever for the parent's OpenMP threads.
        thread_count, limit = torch.get_num_threads(), THREAD_LIMIT.get()
        if not limit or limit >= thread_count:
            yield
            return
        torch.set_num_threads(limit)
        try:
            yield
        finally:
            torch.set_num_threads(thread_count)


@contextmanager
def translate_cuda_oom(hint: str) -> Iterator[None]:
    """Turn torch's out-of-memory error into an `MccwsError` that ends with `hint`."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise MccwsError(f"the GPU is out of memory; {hint}") from None


def _has_cuda() -> bool:
    """A forked process cannot use CUDA if its parent initialized it."""
    return not torch.cuda._is_in_bad_fork() and torch.cuda.is_available()


def _prepare_encoder_for_inference(model: Model, tables: FeatureTables) -> Encoder:
    encoder = load_encoder(model)
    with _wrap_model_load_errors():  # Some settings of a transformer are used only when it runs.
        emissions = compute_encoder_emissions(
            encoder, tables, 1.0, np.zeros(3, np.int32), make_transition_indices(np.array([3])), 0
        )
        require(np.isfinite(emissions).all(), "a score")
    encoder.to("cuda" if _has_cuda() else "cpu")
    if isinstance(encoder, Transformer) and is_bf16_faster(encoder.transitions.device):
        for module in encoder.body.modules():
            if isinstance(module, torch.nn.Linear):
                module.bfloat16()  # Once, where autocast would do it at every call.
    return encoder


def _batch_windows(lengths: np.ndarray, device: torch.device) -> Iterator[np.ndarray]:
    """Yield batches of window indices, bucketed by length so that one long window does not pad all the short ones."""
    batch_tokens = _CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS
    buckets = lengths // (_CPU_MAX_PADDING if device.type == "cpu" else _GPU_MAX_PADDING)
    for indices in (np.flatnonzero(buckets == bucket) for bucket in np.unique(buckets)):
        yield from (indices[batch] for batch in group_by_length(lengths[indices], batch_tokens, True))


@torch.no_grad()
def compute_encoder_emissions(
    encoder: Encoder,
    tables: FeatureTables,
    temperature: float,
    normalized: np.ndarray,
    transition_indices: np.ndarray,
    criterion: int,
) -> np.ndarray:
    """float32 [characters, tags]. Each character is scored in the window of its own chunk."""
    line_offsets = find_sequence_offsets(transition_indices)
    starts, lengths, ends = list_chunks(normalized, line_offsets, tables.feature_config.chunk_characters).T
    windows = np.column_stack([starts, lengths, *[np.full_like(starts, criterion)] * 2])
    chunk_indices = np.arange(len(ends)).repeat(np.diff(ends, prepend=0))
    is_padded, device = encoder.needs_padding, encoder.transitions.device
    bf16 = is_padded and is_bf16_faster(device)
    scores = np.empty((len(normalized), len(encoder.transitions)), np.float32)
    for chunks in _batch_windows(lengths, device):
        batch = (
            encoder(
                pack_features(make_features(tables, normalized, windows[chunks]), keep_padding=is_padded), bf16=bf16
            )
            .cpu()
            .numpy()
        )
        positions = list_window_positions(windows[chunks])
        is_in_chunk = chunk_indices[positions] == chunks.repeat(windows[chunks, LENGTH])
        scores[positions[is_in_chunk]] = batch[is_in_chunk] / temperature
    return scores
