"""Where agents look for skills, and the Megatron-LM checkout around a folder."""

import os
from collections.abc import Iterable
from pathlib import Path

# Cursor reads both of these, so it needs no third copy.
AGENT_FOLDERS = {"claude": ".claude", "codex": ".agents", "cursor": ".agents"}


def find_checkout(start: Path) -> Path | None:
    return next((f for f in (start, *start.parents) if os.path.isdir(f / "megatron/core")), None)


def skill_folders(agents: Iterable[str], checkout: Path | None) -> list[Path]:
    """Those of a checkout, or with none, the user's own."""
    folders = []
    for agent in agents:
        top = (checkout or Path.home()) / AGENT_FOLDERS[agent]
        if agent == "claude" and checkout is None:
            top = Path(os.environ.get("CLAUDE_CONFIG_DIR") or top)
        folders.append(top / "skills")
    return list(dict.fromkeys(folders))


def by_real_path(folders: Iterable[Path]) -> dict[Path, list[Path]]:
    """Each real folder once, with the names that lead to it through links."""
    links: dict[Path, list[Path]] = {}
    for folder in folders:
        real, named = Path(os.path.realpath(folder)), Path(os.path.abspath(folder))
        links.setdefault(real, []).extend([named] if named != real else [])
    return links


def shown(path: Path) -> str:
    """From the current folder or from `~`, where it is below one of them."""
    here, home = Path.cwd(), Path.home().resolve()
    if here in path.parents and here not in (home, *home.parents):
        return str(path.relative_to(here))
    return f"~/{path.relative_to(home)}" if home in path.parents else str(path)
