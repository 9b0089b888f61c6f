"""Evaluates shell arithmetic. None stands for a number that cannot be known."""

from __future__ import annotations

import operator
import re
from typing import Callable

from .reading import known
from .state import State

_TOKEN = re.compile(r"[\w#\ud800-\udbff]+|\+\+|--|\*\*|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S")
_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %", "**"]
_LEVEL = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}


def _divide(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)  # towards zero


OPERATIONS: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide},
    **{"|": operator.or_, "^": operator.xor, "&": operator.and_},
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt},
    **{"<=": operator.le, ">=": operator.ge},
    "%": lambda left, right: left - right * _divide(left, right),
    "**": lambda left, right: pow(left, right, 2**64),
    "<<": lambda left, right: left << right % 64,
    ">>": lambda left, right: left >> right % 64,
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
}


def _apply(sign: str, left: int | None, right: int | None) -> int | None:
    if (sign == "&&" and 0 in (left, right)) or (sign == "||" and (left or right)):
        return int(sign == "||")
    if left is None or right is None or (sign in ("/", "%") and not right):
        return None
    return (OPERATIONS[sign](left, right) + 2**63) % 2**64 - 2**63


def evaluate(text: str, state: State, depth: int = 0) -> int | None:
    expression = _Expression(text, state, depth)
    try:
        value = expression.sequence() if expression.tokens else 0
    except (ValueError, IndexError):
        return None
    return None if expression.tokens else value


class _Expression:
    def __init__(self, text: str, state: State, depth: int) -> None:
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]
        self.state, self.depth = state, depth
        self.runs: bool | None = True  # whether `&&`, `||` and `?:` let an assignment happen
        state.reading.spend(1 + len(self.tokens) // 2)

    def take(self, *signs: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in signs else ""

    def load(self, name: str) -> int | None:
        text = self.state.get(name)
        return evaluate(text, self.state, self.depth + 1) if self.depth < 8 else None

    def store(self, name: str, value: int | None) -> int | None:
        if self.runs is not False:
            sure = self.runs and value is not None
            self.state.set(name, str(value) if sure else self.state.reading.unread("$" + name))
        return value

    def guarded(self, guard: int | None, wanted: bool, level: int) -> int | None:
        before = self.runs
        if before is not False and (guard is None or bool(guard) != wanted):
            self.runs = None if guard is None else False
        value = self.binary(level) if level else self.choice()
        self.runs = before
        return value

    def sequence(self) -> int | None:
        value = self.choice()
        while self.take(","):
            value = self.choice()
        return value

    def choice(self) -> int | None:
        value = self.binary(0)
        if not self.take("?"):
            return value
        yes = self.guarded(value, True, 0)
        self.take(":")
        no = self.guarded(value, False, 0)
        return None if value is None else yes if value else no

    def binary(self, lowest: int) -> int | None:
        value = self.operand()
        while self.tokens and _LEVEL.get(self.tokens[-1], -1) >= lowest:
            sign = self.tokens.pop()
            level = _LEVEL[sign] + (sign != "**")
            guard = value if sign in ("&&", "||") else 1
            value = _apply(sign, value, self.guarded(guard, sign != "||", level))
        return value

    def operand(self) -> int | None:
        token = self.tokens.pop()
        if token == "(":
            value = self.sequence()
            if not self.take(")"):
                raise ValueError(token)
            return value
        if token in ("++", "--") and self.tokens[-1].isidentifier():
            name = self.tokens.pop()
            return self.store(name, _apply(token[0], self.load(name), 1))
        unary = {"-": ("-", 0), "+": ("+", 0), "!": ("==", 0), "~": ("-", -1)}
        if token in unary:
            return _apply(*unary[token], self.operand())
        if token.isidentifier():
            if self.take("="):
                return self.store(token, self.choice())
            value = self.load(token)
            if sign := self.take("+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^="):
                return self.store(token, _apply(sign[:-1], value, self.choice()))
            if sign := self.take("++", "--"):
                self.store(token, _apply(sign[0], value, 1))
            return value
        if not known(token) or len(token) > 70:
            return None
        base, _, digits = token.rpartition("#")
        radix = 16 if token[:2] in ("0x", "0X") else 8 if token[0] == "0" else 10
        return int(digits, int(base or radix))
