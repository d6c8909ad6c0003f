"""The hatch build hook of both distributions, which adds the precompiled kernels to a wheel."""

import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Container
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCE_ROOT = Path(__file__).resolve().parents[1]
PYPROJECT = tomllib.loads((SOURCE_ROOT / "pyproject.toml").read_text("utf-8"))


def select_dependencies(names: Container[str]) -> list[str]:
    """Return the requirements of the full distribution for the projects in `names`."""
    return [item for item in PYPROJECT["project"]["dependencies"] if re.split(r"[^\w.-]", item)[0] in names]


def list_inference_dependencies() -> list[str]:
    """Return the requirements of mccws-lite, which suffice to compile the kernels."""
    return select_dependencies(PYPROJECT["tool"]["mccws"]["inference-dependencies"])


class KernelBuildHook(BuildHookInterface):
    """Runs compile_kernels.py, except for an editable install, whose sources may change."""

    _directory: TemporaryDirectory[str] | None = None
    default_model = "bundled"  # The warm-up calls run with it, whatever MCCWS_MODEL is in the build's environment.

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Compile into a temporary directory, and include it in the wheel."""
        if version != "editable":
            self._directory = TemporaryDirectory()
            script = Path(__file__).with_name("compile_kernels.py")
            environment = os.environ | {"MCCWS_MODEL": self.default_model}
            subprocess.run([sys.executable, script, self._directory.name], check=True, env=environment)
            build_data["force_include"][self._directory.name] = "mccws/jit/precompiled"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        """Remove the temporary directory."""
        if self._directory:
            self._directory.cleanup()
