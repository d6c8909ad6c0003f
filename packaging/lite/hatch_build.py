"""The hatch hooks of mccws-lite, which take its metadata and its files from the full distribution.

With MCCWS_MODEL=open in the build's environment, the files that derive from research-only data are omitted.
"""

import os
import re
import runpy
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

_SDIST_ROOT = Path(__file__).resolve().with_name("source")  # An sdist holds its copy of the repository's files here.
_ROOT = _SDIST_ROOT if _SDIST_ROOT.is_dir() else _SDIST_ROOT.parents[2]
_FULL = runpy.run_path(str(_ROOT / "packaging/hatch_build.py"))
_PROJECT, _TOOLS = _FULL["PYPROJECT"]["project"], _FULL["PYPROJECT"]["tool"]
_MODELS = Path("mccws/bundled")  # Its own files derive from research-only data, and those of `open/` do not.
_IS_OPEN_ONLY = os.environ.get("MCCWS_MODEL") == "open" or not (_ROOT / _MODELS / "model.json").exists()


def replace_project(requirement: str) -> str:
    """Return `requirement` with the project that replaces its own in mccws-lite, if there is one."""
    return re.sub(r"^[\w.-]+", lambda name: _TOOLS["mccws"]["lite-replacements"].get(name[0], name[0]), requirement)


def list_package_paths() -> list[str]:
    """Return the files and directories of the package to include, relative to the repository's root."""
    if not _IS_OPEN_ONLY:
        return [_MODELS.parent.as_posix()]
    paths = (path.relative_to(_ROOT) for path in (_ROOT / _MODELS.parent).iterdir() if path.name != "__pycache__")
    return [(path / "open" if path == _MODELS else path).as_posix() for path in paths]


class LiteMetadataHook(MetadataHookInterface):
    """Copies the full distribution's metadata, and moves the libraries that inference does not need to extras."""

    def update(self, metadata: dict[str, Any]) -> None:
        """Fill the dynamic fields of `metadata`."""
        dependencies = _FULL["list_inference_dependencies"]()
        training = [item for item in _PROJECT["dependencies"] if item not in dependencies]
        extras = {name: _FULL["select_dependencies"](names) for name, names in _TOOLS["mccws"]["lite-extras"].items()}
        inherited = {name: items for name, items in _PROJECT["optional-dependencies"].items() if name != "dev"}
        metadata |= {name: _PROJECT[name] for name in metadata["dynamic"]} | {
            "dependencies": [*map(replace_project, dependencies)],
            "optional-dependencies": inherited | extras | {"train": training},
            "readme": {"text": (_ROOT / _PROJECT["readme"]).read_text("utf-8"), "content-type": "text/markdown"},
        }


class LiteBuildHook(_FULL["KernelBuildHook"]):
    """Includes the full distribution's files, which are outside this project's directory."""

    default_model = "open" if _IS_OPEN_ONLY else "bundled"

    def dependencies(self) -> list[str]:
        """Return the additional requirements of the build."""
        return [*map(replace_project, _FULL["list_inference_dependencies"]())] if self.target_name == "wheel" else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Add the files to the sdist, or the files and the precompiled kernels to the wheel."""
        wheel = _TOOLS["hatch"]["build"]["targets"]["wheel"]
        destinations = {path: path for path in list_package_paths()} | wheel["force-include"]
        if self.target_name == "sdist":
            scripts = (f"packaging/{path.name}" for path in _ROOT.glob("packaging/*.py"))
            names = (*destinations, *scripts, "pyproject.toml", "LICENSE", _PROJECT["readme"])
            destinations = {name: f"{_SDIST_ROOT.name}/{name}" for name in names}
        elif version == "editable":
            raise ValueError("mccws-lite has no editable install. Use `pip install --no-deps -e .` in the repository")
        else:
            build_data["extra_metadata"][str(_ROOT / "LICENSE")] = "LICENSE"
            super().initialize(version, build_data)
        build_data["force_include"] |= {str(_ROOT / name): path for name, path in destinations.items()}
