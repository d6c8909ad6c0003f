"""Extracts the learned criterion embeddings from a model."""

import numpy as np

from mccws.errors import MccwsError
from mccws.features.vocabulary import get_first_character_id
from mccws.model.model import TEMPLATES, Model

# Markers fill about a twelfth of a chunk's positions and the criterion embedding all; this is that ratio's square root.
_MARKER_WEIGHT = 0.3


def compute_marker_embeddings(model: Model) -> np.ndarray:
    """Return one unit vector per criterion: its two marker embeddings and its criterion embedding, mean-centered."""
    if model.architecture.encoder == TEMPLATES:
        raise MccwsError(f"a model with encoder {TEMPLATES!r} has no markers to inspect")
    criterion_count = len(model.criteria)
    markers = model.weights["tokens"][1 : get_first_character_id(criterion_count)].astype(float)
    parts = (markers.reshape(criterion_count, -1) * model.architecture.markers, model.weights["criteria"])
    centered = (part - part.mean(axis=0) for part in parts)
    marker_part, criterion_part = (part / (np.linalg.norm(part) or 1) for part in centered)
    embeddings = np.hstack([_MARKER_WEIGHT * marker_part, criterion_part])
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-12)
