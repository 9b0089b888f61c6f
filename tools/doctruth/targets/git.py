"""Running git so that it only reads, whatever the repository's own settings say."""

import os
import subprocess
from pathlib import Path

_SETTINGS = (
    "core.fsmonitor=false", "protocol.allow=never", "log.showSignature=false", "log.follow=false",
    "color.ui=never", "color.grep=never", "grep.lineNumber=false", "grep.column=false",
    "grep.fullName=false", "core.quotePath=false",
)  # fmt: skip
_SECONDS = 60


def git(folder: Path, *arguments: str, allow: int = 0) -> bytes | None:
    """What git printed, or None if it is not installed or exits with neither 0 nor `allow`."""
    # A git hook exports GIT_DIR and the like, which would point every call at one repository.
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or "CONFIG" in k}
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *settings, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=env,
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode in (0, allow) else None


def git_fields(folder: Path, *arguments: str) -> list[str]:
    """The output of a `-z` command, split."""
    output = git(folder, *arguments) or b""
    return [field for field in os.fsdecode(output).split("\0") if field]


def git_line(folder: Path, *arguments: str) -> str:
    return os.fsdecode(git(folder, *arguments) or b"").partition("\n")[0]
