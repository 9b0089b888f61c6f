"""A skill's page: its SKILL.md, the commit that it was proved against, its files and its claims."""

import json
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path

from doctruth.documents.claims_file import CLAIMS_FILE, Entry, Evidence, read_entries
from doctruth.documents.frontmatter import read_frontmatter
from doctruth.targets.lock import LOCK_FILE, read_lock
from mkdocs.exceptions import PluginError

from docsite.markup import code, squeezed, table, text
from docsite.page import Page

TARGET = "Megatron-LM"


def _evidence(item: Evidence) -> str:
    spec = item.spec
    if "test" in spec:
        return f"Tested by {code(spec['test'])}"
    words = [code(spec["file"])]
    if part := spec.get("symbol") or spec.get("key"):
        words.insert(0, f"{code(part if isinstance(part, str) else ' > '.join(part))} in")
    if revisions := [code(revision) for revision in item.revisions if revision]:
        words.append(f"at {', '.join(revisions)}")
    if "exists" in spec:
        words.append("exists" if spec["exists"] else "does not exist")
    elif "equals" in spec:
        words.append(f"equals {code(json.dumps(spec['equals'], ensure_ascii=False))}")
    else:
        test = "contains" if "contains" in spec else "lacks"
        words.append(f"{test} {' and '.join(map(code, spec[test]))}")
    return " ".join(words)


def _row(entry: Entry, references: Mapping[str, str]) -> tuple[str, str]:
    """`references` holds the words of the skill's other pages, to say where a quote stands."""
    home = next((name for name, words in references.items() if entry.quote in words), None)
    where = f"<br>[{text(posixpath.basename(home))}]({home})" if home else ""
    return text(entry.quote) + where, "<br>".join(f"• {_evidence(e)}" for e in entry.evidence)


def _entries(root: Path, folder: str) -> Iterator[Entry]:
    path = f"{folder}/{CLAIMS_FILE}"
    if (root / path).exists():
        for entry in read_entries(path, (root / path).read_text("utf-8-sig")):
            if entry.fault:
                raise PluginError(f"{path}:{entry.place.line}: {entry.fault}")
            yield entry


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
    entries = list(_entries(root, folder))
    references = {
        path.relative_to(root / folder).as_posix(): squeezed(path.read_text("utf-8-sig"))
        for path in sorted((root / folder).glob("references/*.md"))
    }
    parts = [
        title,
        f"> {code(posixpath.basename(folder))} is proved against {TARGET} at "
        f"{code(target.commit)}, with [evidence for {len(entries)} claims](#claims-and-evidence).",
        text(str(front.fields["description"].value)),
        rest.strip(),
        "## Scripts and assets",
        _files(root / folder),
        "## Claims and evidence",
        "Each claim quotes this page, or the reference that it links to. Files are those of "
        f"{TARGET} at {code(target.commit[:10])}, unless a release is named; tests are this "
        "project's. See [how evidence is checked](../../docs/evidence.md).",
        table(("Claim", "Evidence"), (_row(entry, references) for entry in entries)),
    ]
    return Page(skill.source, "\n\n".join(parts) + "\n")
