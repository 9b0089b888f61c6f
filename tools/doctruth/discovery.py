"""Finding the repository that holds some docs, and the docs in it."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from pathlib import Path

from doctruth.documents.reading import is_skill_file, kind_of
from doctruth.errors import UsageError
from doctruth.globs import covers
from doctruth.settings import Settings, holds_settings
from doctruth.targets.folder import Folder, walk
from doctruth.targets.tree import ancestors

_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "AGENTS.override.md")
# Agents load these folders whether or not git ignores them.
_AGENT_FOLDERS = (".claude", ".agents", ".cursor", ".codex")
_PROJECT_FILES = (
    "pyproject.toml",
    "setup.py",
    "package.json",
    "Cargo.toml",
    "go.mod",
    "doctruth.lock",
)
_TEXT_ASSETS = (
    ".py",
    ".txt",
    ".yaml",
    ".yml",
    ".json",
    ".toml",
    ".cfg",
    ".ini",
    ".env",
    ".js",
    ".ts",
)


def find_root(path: Path) -> Path:
    """The nearest folder with git or settings; failing that, the most likely top of a project."""
    start = path if path.is_dir() else path.parent
    folders = [start, *start.parents]
    for folder in folders:
        if (folder / ".git").exists() or holds_settings(folder):
            return folder
    inner = [f for f in folders if f.name in (*_AGENT_FOLDERS, "skills")][:2]
    if inner:
        top = inner[-1] if inner[-1] == inner[0].parent else inner[0]
        folders = list(top.parents)
    here = Path.cwd().resolve()
    for folder in folders:
        if folder == here or any((folder / name).is_file() for name in _PROJECT_FILES):
            return folder
    return folders[0]


def group_by_root(paths: Sequence[str]) -> dict[Path, list[str]]:
    """Each repository named by the command line, with the paths wanted inside it."""
    if not paths:
        return {find_root(Path.cwd().resolve()): [""]}
    groups: dict[Path, list[str]] = {}
    for text in paths:
        if not os.path.exists(text):
            raise UsageError(f"{text} does not exist. Give a doc, a folder, or no path at all.")
        path = Path(text).resolve()
        root = find_root(path)
        groups.setdefault(root, []).append(
            "" if path == root else path.relative_to(root).as_posix()
        )
    return groups


def _is_below(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def _candidates(tree: Folder, wanted: Iterable[str]) -> set[str]:
    paths = tree.files | set(tree.links)
    for folder in (*_AGENT_FOLDERS, *wanted):
        real = tree.resolve(folder)
        if real and (folder in _AGENT_FOLDERS or real not in tree.children):
            paths |= {Path(e.path).relative_to(tree.root).as_posix() for e in walk(tree.root, real)}
    return paths | {name for name in _INSTRUCTION_FILES if tree.kind(name)}


def find_documents(
    tree: Folder, wanted: Sequence[str], settings: Settings
) -> dict[str, str | None]:
    """The real path of each doc, with the folder of the skill that it belongs to."""
    named = {path for path in wanted if tree.kind(path) == "file"}
    candidates = _candidates(tree, wanted) | named
    # A doc page called skill.md is no skill; a miscased one in a skills folder is.
    skills = {
        posixpath.dirname(path)
        for path in candidates
        if is_skill_file(path) and (path.endswith("SKILL.md") or "skills/" in path or path in named)
    }
    # A SKILL.md or claims.yaml that is named alone brings its skill: quotes stand in all of it.
    whole = [posixpath.dirname(p) for p in named if kind_of(p) in ("skill", "claims") and "/" in p]
    linked = (tree.resolve(p) for p in tree.links if any(_is_below(p, f) for f in wanted))
    folders = [*wanted, *whole, *(p for p in linked if p and tree.kind(p) == "folder")]
    found: dict[str, str | None] = {}
    for path in sorted(candidates):
        if not any(_is_below(path, folder) for folder in folders):
            continue
        if path not in named and settings.exclude and covers(settings.exclude, path):
            continue
        skill = next((f for f in ancestors(posixpath.dirname(path)) if f in skills), None)
        if skill == "" and path.rpartition("/")[0].split("/")[0] not in (
            "",
            "references",
            "scripts",
            "assets",
        ):
            skill = None
        is_doc = kind_of(path) != "asset"
        is_included = is_doc and bool(settings.include) and covers(settings.include, path)
        if kind_of(path) == "claims" and skill != posixpath.dirname(path):
            if path not in named and not is_included:
                continue
        if (
            path in named
            or posixpath.basename(path) in _INSTRUCTION_FILES
            # In another letter case, a nested docs/agents.md is just a page about agents.
            or path.lower() in map(str.lower, _INSTRUCTION_FILES)
            or (
                skill is not None
                and (is_doc or (settings.forbidden and path.endswith(_TEXT_ASSETS)))
            )
            or is_included
        ):
            real = tree.resolve(path)
            if is_skill_file(path) and real and not is_skill_file(real):
                real = path
            real = real if real and tree.kind(real) else path
            if real == path or real not in found:
                found[real] = skill
    return found
