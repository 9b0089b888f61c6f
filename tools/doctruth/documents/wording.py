"""What the words around a token say about it.

A doc may name a thing to say that it is gone, is to be made, or lives somewhere else. Such a
mention is no claim that the thing exists here and now, so it is never refuted.
"""

import re
from dataclasses import dataclass

_GONE = re.compile(
    r"\b(no longer|formerly|previously|used to (be|live|have|exist)|renamed|obsolete|superseded"
    r"|(was|were|been|is|are|got) (\w+ )?(removed|deleted|dropped|moved|replaced|merged|split|gone)"
    r"|(do|does|did|may|might)( not|n't) (yet )?exist|never existed|not (yet )?(present|exist)"
    r"|if (it |they |one |the \w+ )?(already )?(exists?|present|available|installed|missing|absent)"
    r"|(when|where) (present|available)|hypothetical|imaginary|fictional)\b",
    re.I,
)
_DENIED_BEFORE = re.compile(
    r"\b((no|not|never|nor|without|avoid|instead of|rather than|unlike|old|former|legacy|removed"
    r"|deleted|non-?existent|replaces|deprecated|was|wrong|incorrect|bad)"
    r"|(do not|don't|never|must not|should not|cannot|can't) (use|run|call|pass|import|create|add"
    r"|write|invent|assume|reference|look for|name|make|put|commit))"
    r"[\s:(*]+((an?|the|such|any|separate|top-level|root|new)\s+)*(`[^`]*`(,? or|, and|,| nor| /) )*[`@\"']?$",
    re.I,
)
_DENIED_AFTER = re.compile(
    r"^`?\s*(→|->|=>)\s*`|^`?\s*\(?(is |are )?(now|becomes|became|wrong|invalid|not an?|not valid"
    r"|deprecated|removed|deleted|fails|will fail|would fail|raises|optional\)|new\)|planned|TODO)",
    re.I,
)
_COUNTEREXAMPLE = re.compile(
    r"[❌✗✘🚫]|^\W*(bad|wrong|incorrect|avoid|don'?t|do not|never|old|before|instead of|broken"
    r"|anti-?pattern|deprecated|legacy|previous|removed)\b[^.]{0,30}$|^\W*(bad|wrong|incorrect|don'?t)\b",
    re.I,
)
_OTHER_REVISION = re.compile(
    r"\b(at|in|on|before|until|up to|through|since|from|as of|tag|release|version)\s+`?[\w-]*?v?\d+\.\d+"
    r"|^\W*\w*v\d+\.\d+|\b\w+_v\d+\.\d+|\b(origin|upstream)/(?!main|master)\w"
    r"|\b(older|earlier|previous|newer|later|future) (releases?|versions?|revisions?|branch(es)?)\b"
    r"|\bon (the )?`?(dev|develop|next)`?( branch|\b)",
    re.I,
)
_MADE_BEFORE = re.compile(
    r"\b(creat(e|es|ed|ing)|add(s|ing)?|new|mkdir|touch|generat(e|es|ed|ing)|produc(e|es|ing)"
    r"|scaffold|introduce|implement|defin(e|ing)|emits?|name[sd]? (it|them|the \w+)|call it)\b"
    r"(?:(?!\b(to|in|into|from|under|with|using|by|via|see|like|of|and then)\b)[^`;]){0,60}`?$"
    r"|\b(writ(e|es|ten|ing)|sav(e|es|ed|ing)|outputs?|stor(e|es|ed)|dump(s|ed)?|cop(y|ies|ied)"
    r"|renam(e|es)|mov(e|es)|download(s|ed)?|creat(e|es|ed))\b([^;]{0,60}\b(to|as|into|at)|\W*)\s*`?$",
    re.I,
)
_MADE_AFTER = re.compile(
    r"^`?\W{0,3}((is|are|will be|gets?) )?(auto-?)?(created?|generated|written|produced|new file)\b",
    re.I,
)
_EXAMPLE = re.compile(r"\b(e\.g\.|for (example|instance)|such as|like|say|something like)", re.I)
_MADE_UP = re.compile(
    r"(^|[^A-Za-z])(my|your|some|foo|bar|baz|qux|xxx+|yyy+|xyz|abc|dummy|placeholder|whatever)(?![a-z])"
    r"|(?<![A-Z])(My|Your|Foo|Xxx+|Xyz|XX+|YY+|NNN+)(?![a-z])|(^|[^A-Za-z])(MY|YOUR|FOO)_"
    r"|path[/_]to(?![a-z])|/(path|name|category)/|(^|[/_.:-])(new|example|sample|specific|other)[_-](file|module|model|test|feature"
    r"|script|name|op|skill|class|func|method|kernel|tool)|(^|[/_.:-])(file|module|test|class|function|func|method"
    r"|model|script|skill|feature|package)[_-]?name(?![a-z])|(^|/)(test_)?(file|script|module|name|something"
    r"|feature|path|x)\.\w+($|:)|::(TestClass|TestName|test_(method|function|func|case|something))($|:)"
)


def is_made_up(name: str) -> bool:
    """Whether a name reads as an illustration: `my_script.py`, `path/to/file`."""
    return bool(_MADE_UP.search(name))


@dataclass(frozen=True)
class Wording:
    """The sentence on each side of a token, and the labels above it: heading, column, comment."""

    before: str = ""
    after: str = ""
    labels: tuple[str, ...] = ()

    @property
    def sentence(self) -> str:
        return f"{self.before} {self.after}"

    @property
    def is_elsewhen(self) -> bool:
        """It speaks of the past, of another revision, or of what not to write."""
        prose = re.sub(r"`[^` ]*`", "", self.sentence)
        return bool(
            _GONE.search(prose)
            or _OTHER_REVISION.search(self.sentence)
            or any(
                _COUNTEREXAMPLE.search(text) or _OTHER_REVISION.search(text) for text in self.labels
            )
            or re.search("[❌✗✘🚫]", self.before)
        )

    @property
    def denies(self) -> bool:
        return bool(
            self.is_elsewhen
            or _DENIED_BEFORE.search(self.before[-200:])
            or _DENIED_AFTER.search(self.after)
        )

    @property
    def creates(self) -> bool:
        return bool(_MADE_BEFORE.search(self.before[-200:]) or _MADE_AFTER.search(self.after))

    @property
    def illustrates(self) -> bool:
        return bool(_EXAMPLE.search(self.before[-80:]))
