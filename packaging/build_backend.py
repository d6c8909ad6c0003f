"""hatchling's build backend, with the libraries that precompiling needs for a wheel but not for an editable install."""

from typing import Any

from hatch_build import list_inference_dependencies
from hatchling import build
from hatchling.build import *  # noqa: F403


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    """Return the additional requirements of building a wheel."""
    return [*build.get_requires_for_build_wheel(config_settings), *list_inference_dependencies()]
