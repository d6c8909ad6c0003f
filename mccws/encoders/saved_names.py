"""The names of the encoders' tensors in models and checkpoints, where they differ from the attribute names."""

_SAVED_PREFIXES = {
    "lexicon_factors.": "mark_parts.",
    "wordhood.ngrams.": "wordhood.strings.",
    "wordhood.position_tags.": "wordhood.places.",
}


def to_saved_name(name: str) -> str:
    """Translate a key of an encoder's `state_dict` to its saved name."""
    prefix = next(filter(name.startswith, _SAVED_PREFIXES), "")
    return _SAVED_PREFIXES.get(prefix, "") + name.removeprefix(prefix)
