"""Paths in prose, commands, file trees and citations."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from doctruth.claims import VERIFIED, Claim, Context, Example, Rule, Verdict, refuted, unverifiable
from doctruth.documents.document import Document
from doctruth.documents.path_mentions import PathMention, has_extension, made_paths, path_mentions
from doctruth.documents.wording import is_made_up
from doctruth.facts.paths import departure, exists, is_distinctive, locate
from doctruth.facts.source import mention as mentioned
from doctruth.facts.source import names_this_repository
from doctruth.places import Place, find, has_left, rooted
from doctruth.portable import portable_skills
from doctruth.shell.placeholders import has_blank
from doctruth.targets.target import Fact
from doctruth.targets.tree import ancestors, join

_SKILL_PARTS = ("scripts/", "references/", "reference/", "assets/")


def _place(mention: PathMention, document: Document, context: Context) -> Place | None:
    path = mention.path
    if path.startswith("../") and not mention.folder:
        return (
            Place(join(document.folder, path), is_sure=False)
            if context.target is context.home
            else None
        )
    place = rooted(context, document, mention.folder, path)
    top, _, rest = path.partition("/")
    if (
        mention.role == "drawn"
        and rest
        and context.target.ask(names_this_repository, top).state == "yes"
    ):
        # A tree often starts at the repository's own name, which its package may share.
        if (
            context.target.ask(exists, f"{top}/{rest.partition('/')[0]}").state == "absent"
            or context.target.ask(exists, rest).state != "absent"
        ):
            return Place(join(rest))
    return place


def _best_fact(path: str, document: Document, context: Context) -> tuple[Fact, bool]:
    """What is known of a path from the root or from the doc's folder, and whether it is the latter."""
    fact = context.target.ask(locate, path)
    own = document.skill_folder if document.skill_folder is not None else document.folder
    if not own or fact.state == "exists":
        return fact, False
    local = context.home.ask(locate, join(own, path))
    is_anchored = (
        "/" in path
        and context.home.ask(exists, join(own, path.partition("/")[0])).state == "folder"
    )
    if local.state == "exists" or (
        local.state in ("gone", "misnamed") and fact.state not in ("inner", "gone")
    ):
        near = local.nearest and local.nearest.removeprefix(own + "/")
        return Fact(local.state, local.evidence, near), True
    return (local, True) if is_anchored and fact.state in ("foreign", "astray") else (fact, False)


def _is_needed(
    mention: PathMention, place: Place, fact: Fact, document: Document, context: Context
) -> bool:
    """Whether a command that runs a missing path shows the doc to be wrong."""
    is_sure = place.is_sure and (bool(mention.folder) or not has_left(context, document))
    if fact.state in ("absent", "astray"):
        return is_sure or (fact.state == "absent" and place.path.count("/") > 1)
    if fact.state == "inner":
        return is_sure and bool(mention.folder)
    if mention.wording.illustrates or not place.path.endswith(
        (".py", ".sh", ".bash", ".slurm", ".sbatch")
    ):
        return False
    is_own_script = document.skill_folder is not None and place.path.startswith(_SKILL_PARTS)
    return (
        is_sure
        and fact.state == "foreign"
        and (is_own_script or is_distinctive(place.path) or mention.path.startswith("./"))
    )


def _judge(mention: PathMention, document: Document, context: Context) -> Verdict | None:
    place = _place(mention, document, context)
    if place is None or not place.path or has_blank(place.path):
        return None
    path = place.path
    if find(context, document, path, 0 if mention.folder else mention.token.line):
        return VERIFIED
    fact, is_local = _best_fact(path, document, context)
    is_run = mention.role == "run"
    if (
        fact.state == "inner"
        and is_run
        and (moved := context.target.ask(departure, path)).state == "gone"
    ):
        fact = moved
    if fact.state == "exists" or (fact.state == "inner" and not is_run):
        return VERIFIED
    is_file = has_extension(path)
    if not (
        is_file
        or is_run
        or mention.path.endswith("/")
        or fact.state in ("absent", "gone", "misnamed")
    ):
        # `and/or`, `origin/main`, `Qwen/Qwen3-8B`.
        return None
    message = f"`{mention.path}` does not exist" + (
        f" in {mention.folder}" if mention.folder else ""
    )
    verdict = refuted(message, fact.evidence, fact.nearest)
    made = made_paths(document)
    if not made.isdisjoint((*ancestors(path)[:-1], mention.path, posixpath.basename(path))):
        return None
    if is_made_up(mention.path):
        return verdict.doubted("it reads as an example")
    is_own = is_local or (
        document.skill_folder is not None and path.startswith(document.skill_folder)
    )
    if (
        not is_own
        and "skills/" not in path
        and document.skill_folder in context.once(portable_skills)
    ):
        return verdict.doubted("the skill is meant for other projects")
    # A common name says little: `config.json` may be any project's, and `docs/api` a branch.
    is_telling = "/" in path and (
        is_file or mention.path.endswith("/") or path.count("/") > 1 or fact.state == "gone"
    )
    is_telling = is_telling or is_distinctive(path) or is_run or (is_local and is_file)
    if fact.state == "gone" and is_telling:
        return verdict
    if (
        fact.state in ("misnamed", "misplaced")
        and is_telling
        and (is_run or not mention.wording.illustrates)
    ):
        if (
            is_run
            or context.target.ask(
                mentioned, mention.path if "/" in path else posixpath.basename(path)
            ).state
            == "absent"
        ):
            return verdict
    if (
        is_run
        and not re.search(r"[*?]", path)
        and _is_needed(mention, place, fact, document, context)
    ):
        return verdict
    return unverifiable(f"`{mention.path}` was not found", fact.evidence)


def _claims(document: Document, context: Context) -> Iterator[Claim]:
    for mention in path_mentions(document):
        yield Claim(
            mention.token, partial(_judge, mention, document, context), mention.wording.denies
        )


RULE = Rule(
    "path",
    "a path in prose, a command or a file tree does not exist",
    """A missing path is an error only with evidence: a command runs it, git history shows it deleted
    or moved, or a near-identical name stands where it points. Commands are followed through `cd`.
    Paths that git ignores, or that lie in a submodule, are unverifiable.""",
    Example(
        bad="Format with `bash tools/autoformt.sh`.\n",
        good="Format with `bash tools/autoformat.sh`.\n",
        files={"tools/autoformat.sh": ""},
    ),
    _claims,
)
