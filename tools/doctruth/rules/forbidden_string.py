"""Strings that the settings keep out of the docs."""

from collections.abc import Iterator

from doctruth.claims import Claim, Context, Example, Rule, refuted, settled
from doctruth.documents.document import Document


def _claims(document: Document, context: Context) -> Iterator[Claim]:
    for pattern in context.settings.forbidden:
        for match in pattern.finditer(document.text):
            if match[0]:
                verdict = refuted(
                    f"`{match[0]}` must not stand in the docs",
                    f"{context.settings.file} forbids it",
                )
                yield settled(document.source.cut(*match.span()), verdict)


RULE = Rule(
    "forbidden-string",
    "a doc holds a string that the settings forbid",
    """For internal host names and paths. `forbidden` lists text, matched in any letter case, and
    `forbidden-patterns` lists regular expressions. A skill's scripts and data are searched too.""",
    Example(
        bad="The data is on files.corp.example.\n",
        good="Ask your site where the data is.\n",
        files={"doctruth.toml": 'forbidden = [".corp.example"]\n'},
    ),
    _claims,
)
