"""Typed YAML files, for manifests and configs. Each error names the file, the line and the key."""

import difflib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from mccws.errors import MccwsError
from mccws.system.text_files import read_lines
from mccws.system.yaml_loader import SettingsLoader

_MAX_NODE_COUNT, _MAX_DEPTH = 100_000, 8
_INVALID_CHARACTER = re.compile("[\0\ud800-\udfff]")

KeyPath = tuple[str | int, ...]


class Settings(BaseModel):
    """The base of YAML schemas: immutable, and with no unknown keys or non-finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    key_suggestions: ClassVar[dict[str, str]] = {}  # From a name that is not a key to the key to suggest for it.


def read_settings[Schema: Settings](path: Path, schema: type[Schema], defaults: dict[str, Any] | None = None) -> Schema:
    """Read the YAML file `path` over `defaults`, and validate it against `schema`.

    Scalars stay strings until the schema converts them, so `1e-3` is a number and a corpus may be named `no`.
    """
    lines: dict[KeyPath, int] = {(): 1}

    visit_count = 0

    def check_size(node: yaml.Node, depth: int) -> None:
        nonlocal visit_count
        if (visit_count := visit_count + 1) > _MAX_NODE_COUNT or depth > _MAX_DEPTH:
            raise MccwsError(f"{path}:{node.start_mark.line + 1}: too large, or nested too deeply")

    def resolve_entries(node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """Map each key to its key node and value node. Explicit keys override merged ones, and earlier merges later."""
        check_size(node, depth)
        if not isinstance(node, yaml.MappingNode):
            raise MccwsError(f"{path}:{node.start_mark.line + 1}: the merge key << takes a mapping or a list of them")
        explicit, merged = {}, dict[str, tuple[yaml.Node, yaml.Node]]()
        for key, value in node.value:
            check_size(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise MccwsError(f"{path}:{key.start_mark.line + 1}: a key must be a string, not a list or mapping")
            if key.value == "<<" and key.style is None:
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = resolve_entries(source, depth + 1) | merged
            elif key.value in explicit:
                raise MccwsError(f"{path}:{key.start_mark.line + 1}: the key {key.value!r} is repeated")
            else:
                explicit[key.value] = key, value
        return merged | explicit

    def convert_node(node: yaml.Node, key_path: KeyPath) -> Any:
        check_size(node, len(key_path))
        lines.setdefault(key_path, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            if _INVALID_CHARACTER.search(node.value):
                raise MccwsError(
                    f"{path}:{node.start_mark.line + 1}: invalid escape sequence; write / for \\ in a path"
                )
            return None if node.style is None and node.value in ("", "~", "null", "Null", "NULL") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [convert_node(item, (*key_path, index)) for index, item in enumerate(node.value)]
        mapping = {}
        for name, (key, value) in resolve_entries(node, len(key_path)).items():
            defines_anchor = value in loader.aliased_nodes and key.start_mark.index < value.start_mark.index
            if not key_path and name not in schema.model_fields and defines_anchor:
                continue  # This key only holds an anchor, as `defaults: &defaults` does.
            lines[*key_path, name] = key.start_mark.line + 1
            mapping[name] = convert_node(value, (*key_path, name))
        return mapping

    text = "\n".join(line for _, line in read_lines(path))
    try:
        loader = SettingsLoader(text)
        root = loader.get_single_node()
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        line = mark.line + 1 if (mark := getattr(error, "problem_mark", None)) else 1
        raise MccwsError(f"{path}:{line}: not valid YAML: {getattr(error, 'problem', error)}") from None
    values = convert_node(root, ()) if root else {}
    if not isinstance(values, dict):
        raise MccwsError(f"{path}:1: expected lines of the form `key: value`, with a half-width colon and a space")

    def locate_key(key_path: KeyPath) -> str:
        prefixes = (key_path[:depth] for depth in range(len(key_path), -1, -1))
        return f"{path}:{next(lines[prefix] for prefix in prefixes if prefix in lines)}"

    return validate_settings((defaults or {}) | values, schema, path.parent, locate_key)


def validate_settings[Schema: Settings](
    values: dict[str, Any], schema: type[Schema], directory: Path, locate_key: Callable[[KeyPath], str]
) -> Schema:
    """Validate `values`, whose paths are relative to `directory`. `locate_key` gives the prefix of an error message."""
    try:
        return schema.model_validate(values, context={"directory": directory})
    except ValidationError as error:
        # A misspelled key is also a missing one; the misspelling is the cause.
        detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        raise MccwsError(f"{locate_key(detail['loc'])}: {_format_error(detail, schema)}") from None


def _format_error(detail: Any, schema: type[Settings]) -> str:
    key = ".".join(str(part) for part in detail["loc"] if part != "[key]")
    if detail["type"] == "extra_forbidden":
        json_schema = schema.model_json_schema()
        known_keys = [
            name
            for part in (json_schema, *json_schema.get("$defs", {}).values())
            for name in part.get("properties", ())
        ]
        suggestions = schema.key_suggestions | {name: name for name in known_keys if name != detail["loc"][-1]}
        close_matches = difflib.get_close_matches(str(detail["loc"][-1]).lower(), suggestions, 1)
        return f"unknown key {key!r}" + (f"; did you mean {suggestions[close_matches[0]]!r}?" if close_matches else "")
    if detail["type"] == "missing":
        return f"the key {key!r} is missing"
    if detail["type"] == "value_error":
        return f"{key}: {detail['ctx']['error']}".removeprefix(": ")
    expectation = "Input should be lines of `key: value`" if detail["type"] == "model_type" else detail["msg"]
    return f"{key}: {expectation.replace('Input should', 'it should')}, not {detail['input']!r}"
