"""Flags that megatron-core's `ArgumentGroupFactory` makes from the fields of a dataclass."""

from __future__ import annotations

import ast
from collections.abc import Collection

from .classes import init_fields, is_false, keyword, lineage
from .flagset import FlagSet
from .modules import Definition, dotted

FACTORY = "ArgumentGroupFactory"
# The naming rules below hold only for a factory that still has these strings in its code.
_MARKS = {"argparse_meta", "arg_names", "no", "disable", "store_false"}


def is_factory(cls: Definition) -> bool:
    if getattr(cls.node, "name", "") != FACTORY:
        return False
    return {node.value for node in ast.walk(cls.node) if isinstance(node, ast.Constant)} >= _MARKS


def _entry(mapping: ast.expr | None, key: str) -> ast.expr | None:
    if isinstance(mapping, ast.Dict):
        pairs = zip(mapping.keys, mapping.values)
        return next((v for k, v in pairs if isinstance(k, ast.Constant) and k.value == key), None)
    return keyword(mapping, key)


def _is_bool(annotation: ast.expr) -> bool:
    return ast.unparse(annotation).replace("typing.", "") in (
        "bool",
        "Optional[bool]",
        "bool | None",
        "Union[bool, None]",
    )


def add_dataclass_flags(cls: Definition, exclude: Collection[str], into: FlagSet) -> None:
    if outside := lineage(cls)[1]:
        into.doubt(f"flags come from the fields of {outside[0]}")
    for name, node in init_fields(cls).items():
        if name in exclude:
            continue
        is_field = isinstance(node.value, ast.Call) and dotted(node.value.func).endswith("field")
        default = keyword(node.value, "default") if is_field else node.value
        metadata = keyword(node.value, "metadata")
        meta = _entry(metadata, "argparse_meta")
        spellings = _entry(meta, "arg_names")
        dashed = name.replace("_", "-")
        if any(part is not None and not isinstance(part, ast.Dict) for part in (metadata, meta)):
            into.doubt(f"the metadata of the field {name} is computed")
        if spellings is not None:
            items = getattr(spellings, "elts", [spellings])
            into.flags.update(str(item.value) for item in items if isinstance(item, ast.Constant))
            if not all(isinstance(item, ast.Constant) for item in items):
                into.doubt(f"the flags of the field {name} are computed")
        elif _is_bool(node.annotation) and not is_false(default):
            into.flags.update((f"--no-{dashed}", f"--disable-{dashed}"))
        else:
            into.flags.add(f"--{dashed}")
