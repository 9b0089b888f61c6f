"""A skill's page: its SKILL.md, the commit that it was proved against, its files and its claims."""

import posixpath
from pathlib import Path

from doctruth.documents.frontmatter import read_frontmatter
from doctruth.targets.lock import LOCK_FILE, read_lock
from mkdocs.exceptions import PluginError

from docsite.claims_table import claims_section
from docsite.markup import code, text
from docsite.page import Page

TARGET = "Megatron-LM"


def _files(folder: Path) -> str:
    paths = (path for part in ("scripts", "assets") for path in sorted(folder.glob(f"{part}/**/*")))
    groups: dict[str, list[str]] = {}
    for path in (p.relative_to(folder) for p in paths if p.is_file() and p.suffix != ".pyc"):
        link = f"[{text(path.name)}](<{path.as_posix()}>)"
        groups.setdefault(path.parent.as_posix(), []).append(link)
    return "\n".join(f"- {code(name)}: {', '.join(groups[name])}" for name in sorted(groups))


def skill_page(root: Path, skill: Page) -> Page:
    folder = posixpath.dirname(skill.source)
    front, target = read_frontmatter(skill.source, skill.text), read_lock(root).get(TARGET)
    if front is None or "description" not in front.fields or not (target and target.commit):
        raise PluginError(
            f"{skill.source} needs a description, and {LOCK_FILE} a commit of {TARGET}. "
            "`make check` says what is wrong."
        )
    body = "\n".join(skill.text.split("\n")[front.last_line :]).strip()
    title, _, rest = body.partition("\n") if body.startswith("# ") else (f"# {folder}", "", body)
    claims = claims_section(
        root,
        folder,
        "Each claim quotes this page, or the reference that it links to. Files are those of "
        f"{TARGET} at {code(target.commit[:10])} unless a release is named, and tests are this "
        "project's.",
    )
    proof = (
        f"{code(posixpath.basename(folder))} is proved against {TARGET} at {code(target.commit)}."
    )
    parts = [
        title,
        f"> {proof}" + (" See [its claims](#claims-and-evidence)." if claims else ""),
        text(str(front.fields["description"].value)),
        rest.strip(),
        "## Scripts and assets",
        _files(root / folder),
        claims,
    ]
    return Page(skill.source, "\n\n".join(parts))
