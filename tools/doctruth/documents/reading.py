"""From a file's bytes to a `Document`."""

import posixpath

from doctruth import formats
from doctruth.documents.claims_file import CLAIMS_FILE, read_entries
from doctruth.documents.document import Document, Fence
from doctruth.documents.markdown import read_markdown
from doctruth.documents.snippet import Snippet
from doctruth.errors import BrokenFileError

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc")
TEMPLATE_SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch")


def is_skill_file(path: str) -> bool:
    return posixpath.basename(path).lower() == "skill.md"


def kind_of(path: str) -> str:
    if is_skill_file(path):
        return "skill"
    if path.lower().endswith(MARKDOWN_SUFFIXES):
        return "markdown"
    if posixpath.basename(path) == CLAIMS_FILE:
        return "claims"
    return "script" if path.lower().endswith(TEMPLATE_SUFFIXES) else "asset"


def read_document(path: str, data: bytes, skill_folder: str | None = None) -> Document:
    """Raises BrokenFileError for a file that is not text, or a broken claims.yaml."""
    text = formats.decode(data)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BrokenFileError(path, "it holds a NUL byte, so it is not text", line)
    encoding = formats.encoding_of(data)[1]
    document = Document(path, kind_of(path), text, encoding, b"\r\n" in data, skill_folder)
    if document.kind == "script":
        document.fences.append(Fence(document.source, "bash", Snippet("")))
    elif document.kind == "claims":
        document.entries = list(read_entries(path, text))
    elif document.kind != "asset":
        read_markdown(document)
    return document
