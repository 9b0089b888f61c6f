"""The commands and Python snippets that the pages show. All run, unless a table here says why not.

tests/test_shown.py runs those of GUIDES, and tests/examples/test_example_pages.py the examples'.
"""

import re
import shutil
import subprocess
from pathlib import Path

from doctruth.documents.reading import read_document

ROOT = Path(__file__).parent.parent
GUIDES = [ROOT / "README.md", ROOT / "docs/index.md", *sorted(ROOT.glob("docs/start/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*/README.md"))

NOT_RUN = {
    "make check": ".ci/run runs it, before the tests",
    "make lint": ".ci/run runs it, before the tests",
    "make test": "it is what runs these tests",
    "python -m pytest tests/examples/offload": "those tests are part of this run",
}

# These options are added to a command that starts so. At full size each takes up to minutes.
SMALLER = {
    "python -m megatron_examples.fused_lm_head.benchmark": (
        "--tokens 64 --hidden 16 --vocab 512 --rounds 1"
    ),
    "python -m megatron_examples.offload.benchmark": "--layers 1 --length 16 --only offload",
    "python -m megatron_examples.reduce_scatter": "--steps 1",
    "python -m megatron_examples.reduce_scatter.accuracy": "--ranks 2",
    "python -m megatron_examples.reduce_scatter.benchmark": "--mib 1 --rounds 1",
    'pip install ".[examples]"': "--dry-run",
}

# Any other command must exit with 0.
STATUS = {"python -m megatron_examples.rollout_only.crash": 1}

_SHELL, _PYTHON = ("bash", "sh"), ("python",)
_OUTPUT_OR_DATA = ("text", "json", "toml", "yaml", "markdown")


def _blocks(page, languages):
    for fence in read_document(page.name, page.read_bytes()).fences:
        known = _SHELL + _PYTHON + _OUTPUT_OR_DATA
        assert fence.language in known, f"{page}:{fence.source.line}: mark it as one of {known}"
        if fence.language in languages:
            yield fence.source


def commands(page):
    """Each on one line, without its comment."""
    text = "".join(block.text for block in _blocks(page, _SHELL)).replace("\\\n", " ")
    lines = (re.sub(r"(^|\s)#\s.*", "", line).strip() for line in text.splitlines())
    return [line for line in lines if line]


def program(page):
    """The page's snippets as one program, each line at its number in the page."""
    text = ""
    for block in _blocks(page, _PYTHON):
        text += "\n" * (block.line - 1 - text.count("\n")) + block.text
    return text


def sized(command):
    extra = [options for start, options in SMALLER.items() if f"{command} ".startswith(f"{start} ")]
    return " ".join([command, *extra])


def copy_of_project(folder):
    """The files that a fresh clone would have, as they are now."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder
