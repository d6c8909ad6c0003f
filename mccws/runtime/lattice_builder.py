"""A model prepared for inference: its quantized weights, its lookup tables and the kernels compiled for it."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from re import Pattern
from typing import Any, cast

import numba
import numpy as np

from mccws.constraints.patterns import may_contain_url_or_email, write_pattern_boundaries
from mccws.crf.transitions import stack_transitions
from mccws.features.vocabulary import build_feature_tables
from mccws.jit.decorators import bind_first_signature
from mccws.jit.struct_ref import make_struct_ref
from mccws.model.model import TEMPLATES, EmissionFunction, Model
from mccws.runtime.backends.quantization import quantize_lstm
from mccws.runtime.backends.templates import build_template_weights
from mccws.runtime.fused_cut import cut_text
from mccws.runtime.lattice import CompiledModel, Lattice, build_lattice, decode_word_spans, make_default_boundaries
from mccws.system.optional_libraries import require_library
from mccws.text.normalization import unpack_character_table


class LatticeBuilder:
    """Builds lattices with `model`, ignoring its base.

    During training, `emission_function` replaces the weights of a model that runs on torch.
    """

    def __init__(self, model: Model, emission_function: EmissionFunction | None = None) -> None:
        architecture, weights, temperature = model.architecture, model.weights, model.temperature
        self.tag_set, self.character_table = model.tag_set, unpack_character_table(model.character_table)
        self.tables = build_feature_tables(model.vocabulary, len(model.criteria), model.feature_config)
        self.transitions = stack_transitions(weights["transitions"] / temperature, model.allowed_transitions)
        self.emission_function, network, templates = emission_function, None, None
        if architecture.runs_on_torch:
            require_library("torch")
            from mccws.encoders.inference import open_encoder

            self.emission_function = emission_function or open_encoder(model, self.tables)
        elif architecture.encoder == TEMPLATES:
            templates = build_template_weights(architecture.templates, weights, temperature)
        else:
            network = make_struct_ref(quantize_lstm(weights, architecture.layers, temperature))
        self.handle = make_struct_ref(
            CompiledModel(self.character_table, self.tables, network, templates, self.transitions)
        )
        (
            self._make_default_boundaries,
            self._build_lattice,
            self.decode_best_spans,
            self.cut_with_dictionary,
        ) = _bind_kernels(has_network=network is not None, has_templates=templates is not None)
        self._make_default_boundaries(self.handle, b"")  # Compile now, not on the first text that has a URL.

    @cached_property
    def cut(self) -> Callable[..., list[str]]:
        """The machine code of `cut_text` without a dictionary. It is the commonest call, so nothing wraps it."""
        return cast(Any, cut_text).compile(tuple(map(numba.typeof, (self.handle, None, b"", 0))))

    def rule_boundaries(self, text: str, data: bytes, patterns: Sequence[Pattern[str]] = ()) -> np.ndarray:
        """int8 [characters + 1]: the constraints of the default rules and `patterns`. `data` is `text` in UTF-32."""
        boundaries = self._make_default_boundaries(self.handle, data)
        if patterns or may_contain_url_or_email(text):
            write_pattern_boundaries(text, patterns, boundaries)
        return boundaries

    def lattice(self, data: bytes, boundaries: np.ndarray, criterion: int) -> Lattice:
        """Build the lattice of `data`, UTF-32 text, under the criterion of that index, constrained by `boundaries`."""
        lattice = self._build_lattice(self.handle, data, boundaries, criterion)
        emissions, transition_indices, _, normalized = lattice
        if self.emission_function and len(transition_indices):
            emissions += self.emission_function(normalized, transition_indices, criterion)
        return lattice


@cache
def _bind_kernels(*, has_network: bool, has_templates: bool) -> tuple[Any, ...]:
    """Bind the kernels for one type of `CompiledModel`; the arguments are the cache key."""
    kernels = make_default_boundaries, build_lattice, decode_word_spans, cut_text
    return tuple(map(bind_first_signature, kernels))
