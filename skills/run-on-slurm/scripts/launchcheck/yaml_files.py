"""Reading YAML, which is the only use that this skill has for a package."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .launch import UsageError


def read_text(path: Path) -> str:
    """A file as people save it: with or without a byte-order mark, in UTF-8 or UTF-16."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    is_wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    if "\0" in text:
        raise UsageError(f"{path} is not text. Give a shell script or a model_config.yaml.")
    return text


def load_yaml(path: Path) -> dict[Any, Any]:
    """Every scalar is the text that was written: `1e-4` and `010` must reach a flag unchanged."""
    text = read_text(path)
    try:
        import yaml
    except ImportError:
        raise UsageError(f"Reading {path} needs PyYAML: run `pip install pyyaml`.") from None

    class Loader(yaml.SafeLoader):
        pass

    for tag in ("bool", "int", "float", "null", "timestamp"):
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value)
    try:
        data = yaml.load(text, Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None
    if not isinstance(data, dict):
        raise UsageError(f"{path} does not hold a YAML mapping. Check that it is the right file.")
    return data
