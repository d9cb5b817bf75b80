"""Reads YAML for `--parse yaml`. It imports PyYAML, so import it late."""

from __future__ import annotations

import yaml

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, object]:
        """Refuse a repeated key, of which PyYAML would keep only the last value."""
        own = [key for key, _ in node.value if key.tag != "tag:yaml.org,2002:merge"]
        members = super().construct_mapping(node, deep)
        if len({self.construct_object(key) for key in own}) < len(own):
            raise ValueError(f"a key is repeated in the mapping on line {node.start_mark.line + 1}")
        return members


def _tagged(loader: _Loader, node: yaml.Node) -> dict[str, object]:
    """A value with an application's own tag, such as !Ref, as a dict from that tag to the value."""
    if isinstance(node, yaml.MappingNode):
        return {node.tag: loader.construct_mapping(node, deep=True)}
    return {node.tag: loader.construct_sequence(node, deep=True) if isinstance(node, yaml.SequenceNode) else node.value}


_Loader.add_multi_constructor("!", lambda loader, _, node: _tagged(loader, node))


def parse_yaml(text: str) -> object:
    """One document as its value; none or several as a tuple."""
    try:
        documents = tuple(yaml.load_all(text, _Loader))
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    return documents[0] if len(documents) == 1 else documents
