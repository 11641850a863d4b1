"""YAML files that people edit."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.limits import MAX_SETTINGS_BYTES, check_bytes


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as text, since YAML's own guesses take 4e-5 for a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        for key, count in Counter(str(key.value) for key, _ in node.value).items():
            if count > 1:
                raise InputError(f"{key} is given {count} times")
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's top-level mapping. An `InputError` gives the cause, but not the file's name."""
    try:
        check_bytes(path.stat().st_size, MAX_SETTINGS_BYTES)
        content = yaml.load(path.read_bytes(), _TextLoader)
    except (OSError, yaml.YAMLError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(cause) from None
    if not isinstance(content, dict):
        raise InputError("it holds no `name: value` lines")
    return content
