"""Parses YAML strictly: no key may be set twice, and aliases may not expand a small file into a huge one."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import yaml

from platform_assets.core import limits

_TEXT = "tag:yaml.org,2002:str"


class _Extent(NamedTuple):
    """The size of a node, with its aliases expanded."""

    values: int
    size: int
    depth: int


def _yaml_error(message: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=message, problem_mark=mark)


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._extents: dict[yaml.Node, _Extent] = {}
        self._depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        self._depth += 1
        # The limits are checked on the way in too, before a huge document has been built.
        _refuse_excess(_Extent(len(self._extents), 0, self._depth - 1), event.start_mark)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._extents[node] = self._extent(node)
            _refuse_excess(self._extents[node], event.start_mark)
        elif node not in self._extents:
            raise _yaml_error("this alias is inside the value that it stands for", event.start_mark)
        return node

    def _extent(self, node: yaml.Node) -> _Extent:
        if isinstance(node, yaml.ScalarNode):
            if node.tag != _TEXT and len(node.value) > limits.NAME_LENGTH:  # Reading a number takes quadratic time.
                raise _yaml_error(
                    f"a number may have {limits.NAME_LENGTH:,} characters; put text in quotes", node.start_mark
                )
            return _Extent(1, len(node.value), 0)
        inner = node.value if isinstance(node, yaml.SequenceNode) else [each for pair in node.value for each in pair]
        values, sizes, depths = zip(_Extent(1, 0, 0), *(self._extents[each] for each in inner), strict=True)
        return _Extent(sum(values), sum(sizes), max(depths) + 1)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (LookupError, ValueError, ArithmeticError):  # Such as `!!bool maybe`.
            raise _yaml_error(
                f"this is no {node.tag.rpartition(':')[2]}; put text in quotes", node.start_mark
            ) from None

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Refuses duplicate keys.

        This runs before any `<<` is merged in, since merged keys may be overridden. `01` and `1` are one key, as are
        `no` and `off`.
        """
        node = super().compose_mapping_node(anchor)
        seen: dict[Hashable, str] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                is_typed = key.tag.endswith((":int", ":float", ":bool", ":null"))
                for form in {key.value, self.construct_object(key) if is_typed else key.value}:
                    if form in seen:
                        message = f"{key.value} is set twice"
                        if seen[form] != key.value:
                            message += f", since YAML reads it as it does {seen[form]}; put both in quotes"
                        raise _yaml_error(message, key.start_mark)
                    seen[form] = key.value
        return node


# Dates stay text, so that a wrong one is reported under its key.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.yaml_constructors[_TEXT])


def _refuse_excess(extent: _Extent, mark: Any) -> None:
    if extent.depth > limits.NESTING:
        raise _yaml_error(f"this is nested more than {limits.NESTING} deep, which is the limit", mark)
    if extent.values > limits.YAML_VALUES or extent.size > limits.YAML_SIZE:
        most = f"{limits.YAML_VALUES:,} keys and values, or {limits.YAML_SIZE >> 20} MB"
        raise _yaml_error(f"with its aliases written out, the file is over the limit of {most}", mark)


def parse_yaml(text: str) -> Any:
    return yaml.load(text, _Loader)
