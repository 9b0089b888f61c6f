"""Which files import which. Text search does it: parsing every file takes several seconds."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from testmap.checkout import UNIT_TESTS, Checkout, folders_of, is_below

# It starts with a literal, which the regular expression engine finds fast.
IMPORT = re.compile(r"import(?:[ \t]*\(((?:[^)#]+|#.*)*)|[ \t]+((?:[^\n#;\\]+|\\\n)*))")
BEFORE = re.compile(r"(?:[^#\"']*[:;])?\s*(?:from\s+([\w.]+)[\s\\]*)?")
# The first argument of mock.patch, importlib.import_module and their like.
DOTTED = re.compile(r"""\(\s*["'](\w+(?:\.\w+)+)["']""")


class Import(NamedTuple):
    module: str
    name: str  # empty for `import module`
    alias: str


class Reach(NamedTuple):
    """How a file comes to import a changed one."""

    chain: tuple[str, ...]  # from the file that it imports down to the changed one
    loaded_only: bool  # through an __init__.py or a conftest.py that it takes nothing from


def absolute(module: str, importer: str) -> str:
    name = module.lstrip(".")
    level = len(module) - len(name)
    return ".".join(filter(None, [*importer.split("/")[:-level], name])) if level else module


def scan(path: str, text: str) -> Iterator[Import]:
    quotes = seen = 0
    paired = text.count('"""') % 2 == 0
    for found in IMPORT.finditer(text):
        at = found.start()
        start = text.rfind("\n", 0, at) + 1
        if text[start - 2 : start] == "\\\n":
            start = text.rfind("\n", 0, start - 1) + 1
        before = BEFORE.fullmatch(text, start, at)
        quotes, seen = quotes + text.count('"""', seen, at), at
        if not before or (paired and quotes % 2):
            continue
        module = absolute(before[1], path) if before[1] else None
        names = re.sub("#.*", "", found[1]) if found[1] else found[2] or ""
        for part in names.replace("\\", " ").split(","):
            words = part.split()
            if words and module is None:
                yield Import(words[0], "", words[-1])
            elif words:
                yield Import(module or "", words[0], words[-1])


class Graph:
    def __init__(self, checkout: Checkout, deleted: Iterable[str] = ()) -> None:
        self.checkout = checkout
        files = checkout.python_files
        self._modules = {
            path[:-3].removesuffix("/__init__").replace("/", "."): path
            for path in (*deleted, *files)
            if path.endswith(".py")
        }
        self._imports = {path: list(scan(path, checkout.text(path))) for path in files}
        self._tests = {x for x in files if is_below(x, UNIT_TESTS) and checkout.is_test(x)}
        suite = (path for path in files if is_below(path, "tests"))
        self._path_changers = {path for path in suite if "sys.path" in checkout.text(path)}
        self._origins: dict[tuple[str, str], list[str]] = {}
        self._users: dict[str, list[str]] = defaultdict(list)
        self._touched: dict[str, set[str]] = {}
        for path in files:
            self._link(path)

    def _link(self, path: str) -> None:
        text = self.checkout.text(path)
        wanted = {(module, name) for module, name, _ in self._imports[path]}
        if is_below(path, "tests") or "import_module" in text:
            wanted |= {self._split(dotted) for dotted in DOTTED.findall(text)}
        used, passed = set(), set()
        for module, name in wanted:
            if chain := self._follow(module, name):
                used.add(chain[-1])
                passed.update(chain[:-1])
            elif module and "." not in module:
                used.update(self._beside(path, module))
        for target in used - {path}:
            self._users[target].append(path)
        self._touched[path] = {path, *used, *passed}

    @cached_property
    def _loaders(self) -> dict[str, list[str]]:
        """For each __init__.py and conftest.py, the files that run it, perhaps without a word."""
        found = defaultdict(list)
        for path, touched in self._touched.items():
            parents = {target.rpartition("/")[0] + "/" for target in touched}
            loaded = {f"{x}/__init__.py" for parent in parents for x in folders_of(parent)}
            if path in self._tests:
                loaded.update(["conftest.py", *(f"{x}/conftest.py" for x in folders_of(path))])
            for target in loaded:
                found[target].append(path)
        return found

    def _split(self, dotted: str) -> tuple[str, str]:
        name = ""
        while dotted and dotted not in self._modules:
            dotted, _, name = dotted.rpartition(".")
        return dotted, name

    def _beside(self, path: str, name: str) -> list[str]:
        """What a bare name finds in the file's own folder, or in one that it puts on sys.path."""
        folder, text = path.rpartition("/")[0], self.checkout.text(path)
        sibling = f"{folder}/{name}.py"
        if sibling in self._imports and f"{folder}/__init__.py" not in self._imports:
            return [sibling]
        if path in self._path_changers:
            same = (other for other in self._imports if other.endswith(f"/{name}.py"))
            named = r"""["'/]{}/?["']"""
            return [
                x
                for x in same
                if x == sibling or re.search(named.format(re.escape(x.split("/")[-2])), text)
            ]
        return []

    def _follow(self, module: str, name: str) -> list[str]:
        """The files that pass a name on, and last the one that defines it."""
        if (module, name) not in self._origins:
            self._origins[module, name] = []  # ends a cycle
            self._origins[module, name] = self._trace(module, name)
        return self._origins[module, name]

    def _trace(self, module: str, name: str) -> list[str]:
        if submodule := self._modules.get(f"{module}.{name}"):
            return [submodule]
        path = self._modules.get(module)
        if path is None or not name or not path.endswith("__init__.py"):
            return [path] if path else []
        imports = self._imports.get(path, [])
        for source, original, alias in imports:
            if alias == name:
                return [path, *self._follow(source, original)]
        if renamed := re.search(rf"(?m)^{re.escape(name)} = (\w+)$", self.checkout.optional(path)):
            return [path, *self._follow(module, renamed[1])]
        definition = rf"(?m)^(?:class |def |async def )?{re.escape(name)}\b"
        for source, original, _ in imports:
            found = self._follow(source, name) if original == "*" else []
            if found and re.search(definition, self.checkout.optional(found[-1])):
                return [path, *found]
        return [path]

    def _naming(self, path: str) -> list[str]:
        """Tests that hold a file's name in a string, and for data also the code in its folder."""
        folder, _, name = path.rpartition("/")
        code = name.endswith(".py")
        # Many modules share a name, so a script counts only by its whole path.
        word = path if code else name
        quoted = re.compile(rf"""["'/]{re.escape(word)}["']""")
        return [
            other
            for other in self._imports
            if is_below(other, UNIT_TESTS) or (not code and folder and is_below(other, folder))
            if word in self.checkout.text(other) and quoted.search(self.checkout.text(other))
        ]

    def tests_reaching(self, starts: list[str]) -> dict[str, Reach]:
        reached: dict[str, Reach] = {}
        for start in starts:
            first = list(self._users.get(start, []))
            if start.endswith(("__init__.py", "conftest.py")):
                first += self._loaders.get(start, [])
            if not (is_below(start, "megatron") and start.endswith(".py")):
                first += self._naming(start)
            reached.update((x, Reach((start,), False)) for x in first if x not in reached)
        self._spread(reached, loaded_only=False)
        # Nearly every test loads nearly all of the library, so that counts only as a last resort.
        if self._tests.isdisjoint(reached) or any(is_below(start, "tests") for start in starts):
            self._spread(reached, loaded_only=True)
        return {path: reached[path] for path in self._tests.intersection(reached) - set(starts)}

    def _spread(self, reached: dict[str, Reach], loaded_only: bool) -> None:
        queue = list(reached)
        for path in queue:
            step = Reach((path, *reached[path].chain), loaded_only)
            loaders = self._loaders.get(path, []) if loaded_only else []
            for user in (*self._users.get(path, []), *loaders):
                if user not in reached:
                    reached[user] = step
                    queue.append(user)
