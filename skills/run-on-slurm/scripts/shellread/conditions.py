"""Decides `[ ]` and `[[ ]]`. None means that the script alone does not tell."""

from __future__ import annotations

import re
import warnings

from .arithmetic import OPERATIONS, evaluate
from .expansion import QUOTED, pattern, pieces, string
from .patterns import spell_classes
from .reading import known
from .state import State
from .syntax import Word, bare

_NUMERIC = {"-eq": "==", "-ne": "!=", "-lt": "<", "-gt": ">", "-le": "<=", "-ge": ">="}


def negate(status: bool | None) -> bool | None:
    return None if status is None else not status


def either(answers: list[bool | None]) -> bool | None:
    return True if True in answers else None if None in answers else False


def decide(words: list[Word], signs: list[str], state: State) -> bool | None:
    """`signs` holds the text of each word that may be an operator."""
    state.reading.spend(len(words))
    if len(words) == 3 and signs[1] in ("=", "==", "!=", "=~", "<", ">", *_NUMERIC):
        return _compare(string(words[0], state), signs[1], words[2], state)
    for joints in (("||", "-o"), ("&&", "-a")):
        depth = 0
        for at, sign in enumerate(signs):
            depth += (sign == "(") - (sign == ")")
            if sign in joints and not depth and 0 < at < len(signs) - 1:
                left = decide(words[:at], signs[:at], state)
                right = decide(words[at + 1 :], signs[at + 1 :], state)
                if "||" in joints:
                    return either([left, right])
                return negate(either([negate(left), negate(right)]))
    if len(words) < 2:
        return bool(words) and negate(state.reading.is_empty(string(words[0], state)))
    if signs[0] == "!":
        return negate(decide(words[1:], signs[1:], state))
    if (signs[0], signs[-1]) == ("(", ")"):
        return decide(words[1:-1], signs[1:-1], state)
    if len(words) == 2 and signs[0] in ("-z", "-n"):
        empty = state.reading.is_empty(string(words[1], state))
        return empty if signs[0] == "-z" else negate(empty)
    if len(words) == 2 and signs[0] == "-v" and (name := bare(words[1])).isidentifier():
        value = state.variable(name).items.get("0")
        return value is not None and (known(value) or negate(state.reading.is_empty(value)))
    return None  # files above all: the job sees another machine's


def _compare(left: str, sign: str, word: Word, state: State) -> bool | None:
    if sign in ("=", "==", "!="):
        right = pattern(word, state)
        same = right.matches(left) if right.text else state.reading.is_empty(left)
        return negate(same) if sign == "!=" else same
    text = string(word, state)
    if not known(left + text):
        return None
    if sign == "=~":
        return _search(left, word, state)
    if sign in ("<", ">"):
        return left < text if sign == "<" else left > text
    first, second = evaluate(left, state), evaluate(text, state)
    if first is None or second is None or not (left and text):
        return None
    return bool(OPERATIONS[_NUMERIC[sign]](first, second))


def _search(value: str, word: Word, state: State) -> bool | None:
    regex = "".join(re.escape(text) if how == QUOTED else text for text, how in pieces(word, state))
    # Only expressions that cannot backtrack for long are tried.
    if len(value) > 100 or len(re.findall("[*+?{(]", regex)) > 3 or re.search(r"\)[*+{]", regex):
        return None
    state.reading.spend(len(value) ** 2 // 10)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return bool(re.search(spell_classes(regex), value))
    except (re.error, Warning, OverflowError):
        return None
