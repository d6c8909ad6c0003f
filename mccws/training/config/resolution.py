"""Builds a `Config` from a preset and the user's overrides."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import (
    ValidationInfo,
    field_validator,
    model_validator,
)

from mccws.errors import MccwsError
from mccws.system.yaml_config import read_settings, validate_settings
from mccws.training.config import Config, ConfigSection
from mccws.training.config.presets import PRESETS, get_tuning_preset
from mccws.training.config.standard_names import KEY_BY_STANDARD_NAME

_OVERRIDES_NAME = "settings"  # In error messages, in place of a file name and line number.


class _UncheckedConfig(Config):
    """Validates each key alone, so that keys which depend on each other may come from different sources."""

    key_suggestions: ClassVar[dict[str, str]] = KEY_BY_STANDARD_NAME

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        return self


def resolve_config(
    preset: str = "fast",
    path: Path | None = None,
    inherited: dict[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Config:
    """Return `preset`, overridden by the YAML file at `path` and then by `overrides`.

    `inherited` holds the keys that a base model fixes; contradicting them is an error.
    """
    if preset not in PRESETS:
        raise MccwsError(f"unknown preset {preset!r}; choose {', '.join(PRESETS)}")
    if inherited and preset not in ("tune", get_tuning_preset(inherited["encoder"])):
        for name, value in ({"encoder": "bilstm"} | PRESETS[preset]).items():
            if inherited.get(name, value) != value:
                raise MccwsError(
                    f"--preset {preset} sets `{name}` to {value}, but it is {inherited[name]} in the base model. "
                    "Omit --preset"
                )
    defaults = PRESETS[preset] | (inherited or {})
    override_values = validate_overrides(overrides or {})
    config = _merge_config(defaults, path, override_values)
    for name, value in (inherited or {}).items():
        if getattr(config, name) != value:
            source = _OVERRIDES_NAME if name in override_values else path
            raise MccwsError(f"{source}: `{name}` is {value} in the base model, and cannot be changed")
    return config


def validate_overrides(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `overrides` with typed values. Paths become absolute, so a config file's directory does not apply."""
    values = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in overrides.items()}
    directory = Path.cwd() if values else Path()
    config = validate_settings(values, _UncheckedConfig, directory, lambda _: _OVERRIDES_NAME)
    return {name: getattr(config, name) for name in values}


def _merge_config(defaults: dict[str, Any], path: Path | None, overrides: dict[str, Any]) -> Config:
    """Merge the three sources, and reject any user's key that the encoder would ignore. `defaults` may hold such."""
    user_keys = {*overrides}

    class MergedConfig(Config):
        key_suggestions: ClassVar[dict[str, str]] = KEY_BY_STANDARD_NAME

        @model_validator(mode="before")
        @classmethod
        def _merge_sources(cls, values: dict[str, Any]) -> dict[str, Any]:
            user_keys.update(values)
            return defaults | values | overrides

        @field_validator("*")
        @classmethod
        def _reject_unused_key(cls, value: Any, info: ValidationInfo) -> Any:
            encoder = info.data.get("encoder")
            encoders = next(
                section.encoders
                for section in ConfigSection.__subclasses__()
                if info.field_name in section.model_fields
            )
            if info.field_name in user_keys and encoder and encoder not in encoders:
                raise ValueError(
                    f"this key is for the {' or '.join(encoders)} encoder, but the encoder is {encoder}. "
                    "Remove the key, or choose another --preset"
                )
            return value

    if path:
        merged = read_settings(path, MergedConfig)
    else:
        merged = validate_settings({}, MergedConfig, Path(), lambda _: _OVERRIDES_NAME)
    config = Config.model_construct(merged.model_fields_set, **dict(merged))
    config._preset_values, config._user_keys = defaults, frozenset(user_keys)
    return config
