import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from megatron_skills import shipped
from megatron_skills.cli import main

PAGE = "---\nname: {}\ndescription: Does a thing.\n---\n{}\n"


class User:
    """Someone with a home and a work folder of their own, who installs two small skills."""

    def __init__(self, top, capsys):
        self.top, self._capsys = top, capsys
        self.home, self.work, self.source = top / "home", top / "work", top / "source"
        self.alpha = self.work / "out/alpha"
        self.home.mkdir()
        self.work.mkdir()
        self.ship_page("alpha", "First.")
        self.ship_page("beta", "Second.")
        self.ship("alpha/references/old.md", "Old.\n")
        self.ship("alpha/scripts/run.py", "#!/usr/bin/env python3\nimport parts.one\n").chmod(0o755)
        self.ship("alpha/scripts/parts/one.py", "print('ran')\n")

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def ship(self, path, text):
        return self.write(self.source / path, text)

    def ship_page(self, name, body):
        return self.ship(f"{name}/SKILL.md", PAGE.format(name, body))

    def run(self, *words):
        status = main([str(word) for word in words])
        out, err = self._capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    def install(self, *words):
        return self.run("install", "--to", "out", *words)

    def uninstall(self, *words):
        return self.run("uninstall", "--to", "out", *words)

    def contents(self, folder):
        """Every file, link and folder below this one, but for the records."""
        return {
            path.relative_to(folder).as_posix(): (
                os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            )
            for path in Path(folder).rglob("*")
            if path.name != ".megatron-skills.json"
        }

    @property
    def is_up_to_date(self):
        return self.contents(self.work / "out") == self.contents(self.source)


@pytest.fixture
def user(tmp_path, capsys, monkeypatch):
    user = User(tmp_path.resolve(), capsys)
    monkeypatch.setattr(shipped, "FOLDER", user.source)
    monkeypatch.setenv("HOME", str(user.home))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    monkeypatch.chdir(user.work)
    return user
