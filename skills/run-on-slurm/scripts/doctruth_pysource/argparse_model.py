"""What calls on an `argparse` parser do to the flags that it accepts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .flagset import FlagSet
from .modules import Outside

_SAME_FLAGS = {"add_argument_group", "add_mutually_exclusive_group", "add_subparsers"}
_NO_EFFECT = {
    "error", "exit", "set_defaults", "get_default", "print_help", "print_usage", "format_help",
    "format_usage", "register",
}  # fmt: skip


@dataclass(frozen=True)
class Constant:
    """A literal. A list or tuple holds values, which need not be constants themselves."""

    value: object


@dataclass(eq=False)
class Parser(FlagSet):
    """A parser with its groups and subcommands, whose flags are taken together."""

    is_strict: bool = False

    def configure(self, keywords: Mapping[str, object]) -> None:
        """Apply the arguments of `ArgumentParser` or `add_parser`."""
        if keywords.get("add_help") != Constant(False):
            self.flags |= {"-h", "--help"}
        if keywords.get("allow_abbrev") != Constant(False):
            self.allows_abbreviations = True
        if "prefix_chars" in keywords or "**" in keywords:
            self.doubt("the parser's settings are not plain")
        parents = keywords.get("parents", Constant(()))
        for parent in (
            parents.value
            if isinstance(parents, Constant) and isinstance(parents.value, tuple)
            else [None]
        ):
            if isinstance(parent, Parser):
                self.flags |= parent.flags
            if not isinstance(parent, Parser) or parent.gap:
                self.doubt("a parent parser cannot be read")

    def call(
        self, method: str, args: Sequence[object], keywords: Mapping[str, object]
    ) -> Parser | None:
        if method == "add_argument":
            self._add_argument(args, keywords)
        elif method == "add_parser":
            self.configure(keywords)
        elif method in ("parse_args", "parse_intermixed_args"):
            self.is_strict = True
        elif method.startswith("parse_known"):
            self.doubt(f"it calls {method}")
        elif method not in _SAME_FLAGS | _NO_EFFECT:
            self.doubt(f"it calls the parser's {method}")
        return self if method in _SAME_FLAGS or method == "add_parser" else None

    def _add_argument(self, args: Sequence[object], keywords: Mapping[str, object]) -> None:
        names = [a.value for a in args if isinstance(a, Constant) and isinstance(a.value, str)]
        if len(names) < len(args):
            self.doubt("a flag's name is computed")
        if keywords.get("nargs") in (
            Outside("argparse.REMAINDER"),
            Outside("argparse.PARSER"),
            Constant("..."),
        ):
            self.doubt("it passes the remaining arguments on")
        flags = {name for name in names if name.startswith("-")}
        action = keywords.get("action")
        # A custom action may add a negative spelling, as BooleanOptionalAction does.
        if "Bool" in getattr(action, "name", getattr(getattr(action, "node", None), "name", "")):
            flags |= {f"--no-{flag[2:]}" for flag in flags if flag.startswith("--")}
        self.flags |= flags
