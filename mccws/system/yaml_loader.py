"""A YAML loader that also accepts tabs, no-break spaces and ideographic spaces as indentation and between tokens.

PyYAML's scanner finds syntax with `peek` and copies values with `prefix`, so overriding `peek` alters no value.
"""

from collections.abc import Callable
from typing import Any

import yaml

_INDENT_WIDTHS = {"\t": 4, "\xa0": 1, "\u3000": 2}


class SettingsLoader(yaml.BaseLoader):
    """Composes a node graph, and collects in `aliased_nodes` the nodes that an alias refers to."""

    def __init__(self, text: str) -> None:
        self.aliased_nodes: set[yaml.Node] = set()
        self._context = "syntax"  # Or "key" or "value", inside a scalar.
        super().__init__(text)

    def peek(self, index: int = 0) -> str:
        character: str = super().peek(index)
        if character not in _INDENT_WIDTHS or self._context == "value":
            return character
        return " " if self._context == "syntax" or super().peek(index - 1) == ":" else character

    def forward(self, length: int = 1) -> None:
        for _ in range(length):
            self.column += _INDENT_WIDTHS.get(super().peek(), 1) - 1
            super().forward()

    def scan_plain(self) -> Any:
        return self._scan("key" if self.flow_level in self.possible_simple_keys else "value", super().scan_plain)

    def scan_plain_spaces(self, indent: int, start_mark: Any) -> Any:
        return self._scan("syntax", super().scan_plain_spaces, indent, start_mark)

    def scan_flow_scalar(self, style: str) -> Any:
        return self._scan("value", super().scan_flow_scalar, style)

    def scan_block_scalar(self, style: str) -> Any:
        return self._scan("value", super().scan_block_scalar, style)

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias = self.check_event(yaml.AliasEvent)
        node = super().compose_node(parent, index)
        if is_alias and node:
            self.aliased_nodes.add(node)
        return node

    def _scan(self, context: str, scan: Callable[..., Any], *arguments: Any) -> Any:
        outer_context, self._context = self._context, context
        token = scan(*arguments)
        self._context = outer_context
        return token
