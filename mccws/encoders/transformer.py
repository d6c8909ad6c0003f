"""A Hugging Face transformer, such as BERT, as the encoder.

It reads the model's own token embeddings, which are initialized from the pretrained ones. So one character is one
token regardless of the tokenizer, the markers replace [CLS] and [SEP], and an OOV character has a trainable embedding.
"""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mccws.encoders.encoder import Encoder, EncoderDimensions, EncoderInputs
from mccws.encoders.row_operations import copy_to_device, gather_rows
from mccws.errors import MccwsError
from mccws.model.model import Architecture
from mccws.text.chunks import MAX_WINDOW_LENGTH

# The added layers have a far higher learning rate than the pretrained ones. These scales compensate for that.
_INPUT_SCALE, _STATE_SCALE = 0.1, 0.2
# These config keys can name remote code, so they are neither saved nor loaded.
_UNSAVED_KEYS = ("auto_map", "custom_pipelines", "quantization_config", "architectures", "transformers_version")
_PER_LAYER_KEYS = ("layer_types", "attention_window")  # Suffixes of config keys that hold one value per layer.


class Pretrained(NamedTuple):
    """A pretrained transformer and its tokenizer."""

    body: Any
    tokenizer: Any

    def get_config(self) -> dict[str, Any]:
        """Return the transformer's config, as `model.json` stores it."""
        return _remove_unsaved_keys(self.body.config.to_diff_dict())

    def list_characters(self) -> str:
        """Return the characters that are single tokens."""
        return "".join(sorted(token for token in self.tokenizer.get_vocab() if len(token) == 1))

    def compute_token_embeddings(self, criterion_count: int, characters: np.ndarray) -> np.ndarray:
        """float32 [tokens, dim]. A character's embedding is the mean of those of its subword tokens."""
        tokenizer, table = self.tokenizer, self.body.get_input_embeddings().weight.detach().numpy()
        unknown_id = tokenizer.unk_token_id or 0
        cls_ids, sep_ids = (
            [token_id if token_id is not None else unknown_id]
            for token_id in (tokenizer.cls_token_id, tokenizer.sep_token_id)
        )
        texts = [chr(code).encode("utf-8", "replace").decode() for code in characters]
        subword_ids = tokenizer(texts, add_special_tokens=False)["input_ids"]
        # A cased Chinese tokenizer may lack the uppercase letters.
        lowercase_ids = tokenizer([text.lower() for text in texts], add_special_tokens=False)["input_ids"]
        subword_ids = [
            other if ids == [unknown_id] else ids for ids, other in zip(subword_ids, lowercase_ids, strict=True)
        ]
        return np.stack(
            [
                table[ids or [unknown_id]].mean(0)
                for ids in ([unknown_id], *[cls_ids, sep_ids] * criterion_count, *subword_ids)
            ]
        )


def _import_transformers() -> ModuleType:
    try:
        import transformers
    except ImportError:
        raise MccwsError("a transformer needs the transformers library: pip install 'transformers>=5.27,<6'") from None
    return transformers


def _remove_unsaved_keys(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in settings.items()
        if not key.startswith("_") and "implementation" not in key and key not in _UNSAVED_KEYS
    }


def load_pretrained(source: str, layers: int | None) -> Pretrained:
    """Load `source`, a name on the hub or a directory. If `layers` is given, keep only that many bottom layers."""
    transformers = _import_transformers()
    verbosity, shows_progress = transformers.logging.get_verbosity(), transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()  # It would list the unused weights of the pretraining head.
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        config.num_hidden_layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
        for key, value in config.to_dict().items():
            if key.endswith(_PER_LAYER_KEYS) and isinstance(value, list | tuple):
                setattr(config, key, value[: config.num_hidden_layers])
        body = transformers.AutoModel.from_pretrained(
            source, config=config, dtype=torch.float32, trust_remote_code=False
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        raise MccwsError(f"the transformer {source!r} cannot be loaded: {str(error).strip().splitlines()[0]}") from None
    finally:
        transformers.logging.set_verbosity(verbosity)
        if shows_progress:
            transformers.logging.enable_progress_bar()
    if config.is_encoder_decoder or getattr(config, "max_position_embeddings", np.inf) < MAX_WINDOW_LENGTH + 4:
        raise MccwsError(f"{source!r} is not an encoder that reads {MAX_WINDOW_LENGTH + 4} tokens at once")
    return Pretrained(body, tokenizer)


class NumpyDropout(nn.Dropout):
    """Dropout with masks from numpy, whose generator is faster than torch's on a CPU."""

    def forward(self, activations: Tensor) -> Tensor:
        if not self.training:
            return activations
        rng = np.random.default_rng(int(torch.randint(1 << 62, ())))
        mask = rng.integers(1 << 16, size=activations.shape, dtype=np.uint16) >= self.p * (1 << 16)
        return activations * torch.from_numpy(mask).view(torch.uint8).to(activations).div_(1 - self.p)


class Transformer(Encoder):
    """Adds the criterion and lexicon embeddings to the input, and appends the lexicon and bigrams to the output."""

    needs_padding = True

    def __init__(
        self, dimensions: EncoderDimensions, architecture: Architecture, dropout: float, body: Any = None
    ) -> None:
        """Without a pretrained `body`, an uninitialized one is built from `architecture`."""
        super().__init__(dimensions, architecture, dropout)
        if body is None:
            config = _import_transformers().AutoConfig.for_model(**_remove_unsaved_keys(architecture.transformer or {}))
            body = _import_transformers().AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
        body.set_input_embeddings(nn.Embedding(0, dimensions.character_width))
        self.body = body
        self.lexicon_input = nn.Parameter(torch.zeros(dimensions.lexicon_width, dimensions.character_width))
        self._add_output_layers(
            dimensions, body.config.hidden_size + dimensions.lexicon_width + 2 * dimensions.bigram_width
        )

    def configure_for_training(self, device: torch.device) -> None:
        """Select the attention and dropout implementations for `device`."""
        # With dropout, fused attention falls back to float32 on a CPU, and is nondeterministic on a GPU.
        self.body.set_attn_implementation("eager")
        for name, module in [*self.body.named_modules()] if device.type == "cpu" else []:
            if type(module) is nn.Dropout and 0 < module.p < 1:
                self.body.set_submodule(name, NumpyDropout(module.p))

    def encode(self, inputs: EncoderInputs, rng: np.random.Generator | None, bf16: bool) -> Tensor:
        """Compute the last layer's states, followed by the lexicon and bigram embeddings."""
        self.body.train(rng is not None)
        if rng is not None:
            torch.manual_seed(rng.integers(1 << 62))  # The body's dropout uses torch's global generator.
        features, step_count = inputs.features, len(inputs.features.batch_sizes)
        added = gather_rows(inputs.criteria, features.ranks) + inputs.lexicon @ self.lexicon_input
        embeddings = gather_rows(inputs.distinct_tokens, features.token_rows) + _INPUT_SCALE * added
        mask = copy_to_device(
            (np.arange(step_count) < features.token_counts[:, None]).astype(np.int64), embeddings.device
        )
        with torch.autocast(embeddings.device.type, torch.bfloat16, enabled=bf16):
            states = self.body(
                inputs_embeds=embeddings.unflatten(0, (step_count, -1)).transpose(0, 1), attention_mask=mask
            )[0]
        return torch.cat(
            [_STATE_SCALE * states.transpose(0, 1).flatten(0, 1).float(), inputs.lexicon, *inputs.bigrams], -1
        )
