"""Time doctruth on a made-up repository of Megatron-LM's size, and on one ten times as large.

Every name is different, and one claim in five is false, so that no answer serves twice.

python -m benchmarks.doctruth_scale
"""

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

from benchmarks.doctruth_speed import Cost, cost_of, median

SKILLS, FILES, FUNCTIONS, SENTENCES = 13, 2000, 10, 12
SYLLABLES = [a + b for a in "bcdfghklmnprstvz" for b in "aeiou"]
BODY = "    total = sum(value * scale for value in values if value is not None)\n" * 14
PARSER = "import argparse\n\np = argparse.ArgumentParser()\np.add_argument('{}')\np.parse_args()\n"


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def make_repository(root: Path, scale: int) -> None:
    rng = random.Random(0)

    def name() -> str:
        return "_".join("".join(rng.choices(SYLLABLES, k=3)) for _ in range(2))

    def mostly(true: str) -> str:
        return true if rng.random() < 0.8 else rng.choice([name(), true[:-2] + true[-1]])

    modules = []
    for package in (name() for _ in range(FILES * scale // 20)):
        _write(root / f"app/{package}/__init__.py", "")
        for module in (name() for _ in range(19)):
            functions = [name() for _ in range(FUNCTIONS)]
            source = "".join(f"def {f}(values, scale):\n{BODY}\n\n" for f in functions)
            _write(root / f"app/{package}/{module}.py", source)
            modules.append((package, module, functions))
    for skill in (name().replace("_", "-") for _ in range(SKILLS * scale)):
        flag = name().replace("_", "-")
        _write(root / f"tools/{skill}.py", PARSER.format(f"--{flag}"))
        text = f"---\nname: {skill}\ndescription: Does a thing.\n---\n"
        text += (
            f"```bash\npython tools/{skill}.py --{mostly(flag)}\n```\n\nSet `--{mostly(flag)}`.\n\n"
        )
        for package, module, functions in rng.sample(modules, SENTENCES):
            text += (
                f"Read `app/{package}/{mostly(module)}.py`, or `{mostly(module)}.py` among "
                f"`app/{mostly(package)}/*.py`. Call `{mostly(functions[0])}()`, "
                f"then `app.{package}.{module}.{mostly(functions[1])}`.\n\n"
            )
        _write(root / f"skills/{skill}/SKILL.md", text)
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        git = ["git", *identity, "-c", "gc.auto=0", *command]
        subprocess.run(git, cwd=root, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    costs: dict[int, list[Cost]] = {1: [], 10: []}
    with tempfile.TemporaryDirectory() as folder:
        for scale in costs:
            make_repository(Path(folder, str(scale)), scale)
        # In turns, and for as long at each size, since a shared machine's speed drifts.
        for scale in [*[1] * 10, 10] * rounds:
            check = ["doctruth", "check", "--no-cache"]
            costs[scale].append(cost_of(check, Path(folder, str(scale))))
    medians = {scale: median(found) for scale, found in costs.items()}
    for scale, cost in medians.items():
        size = f"{SKILLS * scale} skills, {FILES * scale} files"
        print(f"{size}: {cost.wall:.2f} s, {cost.cpu:.2f} s of CPU, {cost.megabytes:.0f} MB")
    print(f"ten times the size takes {medians[10].wall / medians[1].wall:.1f} times as long")


if __name__ == "__main__":
    main()
