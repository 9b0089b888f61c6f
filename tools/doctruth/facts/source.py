"""Whether a string occurs in a repository's code and configuration, as opposed to its prose."""

import posixpath
import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from doctruth import formats
from doctruth.errors import BrokenFileError
from doctruth.similar import words
from doctruth.targets.target import Fact
from doctruth.targets.tree import Tree, ancestors, per_tree

_CODE = (
    ".py", ".pyi", ".pyx", ".sh", ".bash", ".slurm", ".sbatch", ".sub", ".toml", ".cfg", ".ini",
    ".yml", ".yaml", ".mk", ".cmake", ".c", ".cc", ".cpp", ".h", ".hpp", ".cu", ".cuh", ".rs",
    ".go", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".java", ".kt", ".rb", ".swift", ".cs",
    ".proto", ".jinja", ".j2", "package.json", "CMakeLists.txt",
)  # fmt: skip
_BUILD_FILES = ("Dockerfile", "Makefile", "GNUmakefile", "Justfile", "justfile")
_LARGEST = 2_000_000
_FOLDER_WORDS = {"repo", "repository", "project", "checkout", "worktree", "clone"}
_FILLER_WORDS = {"dir", "root", "path", "home", "src", "folder", "to", "the", "your", "of", "local"}


@dataclass(frozen=True)
class _Corpus:
    paths: list[str]
    ends: list[int]
    data: bytes


def _is_code(tree: Tree, path: str) -> bool:
    folder, name = posixpath.split(path)
    if not (name.endswith(_CODE) or name.startswith(_BUILD_FILES)):
        return False
    # Data in a skill's folder repeats what the skill says, so it is no witness.
    in_skill = name.endswith((".yaml", ".yml")) and any(
        f"{f}/SKILL.md" in tree.files for f in ancestors(folder)
    )
    return not in_skill and name != "doctruth.toml"


@per_tree
def _corpus(tree: Tree) -> _Corpus:
    paths, parts = [], []
    # Tests come last, so that a hit names the code itself where it can.
    for path in sorted(tree.files, key=lambda p: ("test" in p, p)):
        if _is_code(tree, path):
            try:
                data = tree.read(path)
            except BrokenFileError:
                continue
            if len(data) < _LARGEST:
                paths.append(path)
                parts.append((formats.decode(data).encode() if b"\0" in data[:4] else data) + b"\n")
    return _Corpus(paths, list(accumulate(map(len, parts))), b"".join(parts))


def files_holding(tree: Tree, text: str, *, most: int = 1, whole_word: bool = True) -> list[str]:
    """The first code files that hold `text`."""
    corpus, needle = _corpus(tree), text.encode(errors="replace")
    edge = re.compile(rb"[\w-]" if "-" in text else rb"\w")
    found: list[str] = []
    start = corpus.data.find(needle)
    while start >= 0 and len(found) < most:
        end = start + len(needle)
        joined = (text[0] != "." and start and edge.match(corpus.data, start - 1)) or (
            edge.match(needle[-1:]) and edge.match(corpus.data, end)
        )
        if not (whole_word and joined):
            index = bisect_right(corpus.ends, start)
            found.append(corpus.paths[index])
            end = corpus.ends[index]
        start = corpus.data.find(needle, end) if len(found) < most else -1
    return found


def all_matches(tree: Tree, pattern: bytes) -> set[str]:
    """The distinct matches of a regular expression in the code."""
    return {
        match.decode(errors="replace") for match in set(re.findall(pattern, _corpus(tree).data))
    }


def mention(tree: Tree, text: str) -> Fact:
    """States: `present`, `absent`."""
    found = files_holding(tree, text)
    return Fact("present", f"{found[0]} mentions it") if found else Fact("absent")


@per_tree
def _own_words(tree: Tree) -> set[str]:
    names = [
        tree.name,
        *re.findall(r'(?m)^\s*"?name"?\s*[=:]\s*"([^"]+)"', tree.text("pyproject.toml"))[:1],
    ]
    names += re.findall(r'"name"\s*:\s*"([^"]+)"', tree.text("package.json"))[:1]
    names += re.findall(
        r"(?m)^# ([\w .-]{1,30})$|^([\w .-]{1,40})\n===", tree.text("README.md")[:2000]
    )[:1]
    return {
        word
        for name in names
        for word in words("-".join(name) if isinstance(name, tuple) else name)
    }


def names_this_repository(tree: Tree, label: str) -> Fact:
    """Whether `$PROJECT_DIR`, `<repo>` or a folder's name is the root. States: `yes`, `no`."""
    rest = set(words(label)) - _FILLER_WORDS
    return Fact("yes" if rest and rest - _FOLDER_WORDS <= _own_words(tree) else "no")
