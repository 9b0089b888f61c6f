"""What the cluster offers, and how to make it offer what a job script asks for."""

import re
import shlex
from dataclasses import dataclass, replace

from private_slurm.errors import SetupError

MAX_NODES = 16
NAME = re.compile(r"\w[\w.+-]*", re.ASCII)


@dataclass(frozen=True)
class Shape:
    nodes: int = 2
    gpus_per_node: int = 8
    gpu_type: str | None = None
    partitions: tuple[str, ...] = ()
    features: tuple[str, ...] = ()


def fit(shape: Shape, script: str, overrides: list[str]) -> Shape:
    """Add the nodes and the site's names that a script, then sbatch's command line, asks for."""
    words = [*_directives(script), *overrides]
    count = re.match(r"\d+", _value(words, "--nodes", "-N"))
    nodes = max(shape.nodes, int(count[0]) if count else 0)
    if nodes > MAX_NODES:
        raise SetupError(
            f"the job asks for {nodes} nodes, and one machine stands in for {MAX_NODES} at most. "
            f"Try it smaller: add `-- --nodes=2`."
        )
    requests = " ".join(
        _value(words, *names) for names in (["--gpus-per-node"], ["--gres"], ["--gpus", "-G"])
    )
    typed = re.search(rf"(?<![\w.+-])(?!gpu:)({NAME.pattern}):\d", requests, re.ASCII)
    return replace(
        shape,
        nodes=nodes,
        gpu_type=shape.gpu_type or (typed[1] if typed else None),
        partitions=(*shape.partitions, *NAME.findall(_value(words, "--partition", "-p"))),
        features=(*shape.features, *NAME.findall(_value(words, "--constraint", "-C"))),
    )


def _directives(script: str) -> list[str]:
    words: list[str] = []
    for line in script.split("\n"):
        if line.startswith("#SBATCH"):
            try:
                words += shlex.split(line.removeprefix("#SBATCH"), comments=True)
            except ValueError:
                continue  # sbatch reports an open quote itself
        elif line.strip() and not line.lstrip().startswith("#"):
            break
    return words


def _value(words: list[str], long: str, short: str | None = None) -> str:
    """The last value that an option is given, or an empty string."""
    value = ""
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word in (long, short):
            value = following
        elif word.startswith(f"{long}="):
            value = word.partition("=")[2]
        elif short and word.startswith(short):
            value = word.removeprefix(short)
    return value
