"""Submits one job script, shows its log as it grows, and gives its result as an exit status."""

import glob
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ACTIVE = {"PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "SUSPENDED", "REQUEUED", "STOPPED"}
# Nobody else uses this cluster, so nobody will release such a job.
STUCK = {"JobHeldUser", "JobHeldAdmin", "DependencyNeverSatisfied", "BadConstraints"}


@dataclass(frozen=True)
class Task:
    """A job, or one task of a job array."""

    state: str
    reason: str
    code: int
    signal: int
    logs: tuple[str, ...]

    @property
    def stuck(self) -> bool:
        return self.state == "PENDING" and self.reason in STUCK

    @property
    def status(self) -> int:
        if self.state == "COMPLETED":
            return 0
        return self.code or (128 + self.signal if self.signal else 1)


def submit(script: Path, options: list[str]) -> int:
    command = ["sbatch", "--parsable", *options, str(script.absolute())]
    submitted = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    job = submitted.stdout.strip()
    if submitted.returncode or not job.isdigit():  # sbatch has said why; --test-only gives no id
        return submitted.returncode
    shown: dict[str, int] = {}
    while True:  # sbatch --wait would return 10 to 16 s late
        tasks = _tasks(job)
        _show_new_output(tasks, shown)
        if all(task.state not in ACTIVE or task.stuck for task in tasks):
            break
        time.sleep(0.2)
    worst = max(tasks, key=lambda task: task.status)
    if worst.stuck:
        outcome = f"PENDING, and it would never start: {worst.reason}"
    elif shown:
        outcome = f"{worst.state}, exit code {worst.code}:{worst.signal}, log in {', '.join(shown)}"
    else:
        outcome = f"{worst.state}, with no log. Check that the folder of {worst.logs[0]} exists"
    print(f"private-slurm: job {job} is {outcome}", file=sys.stderr)
    return worst.status


def _tasks(job: str) -> list[Task]:
    shown = subprocess.run(["scontrol", "show", "job", job], stdout=subprocess.PIPE, check=True)
    tasks = []
    for record in re.split(r"^JobId=", os.fsdecode(shown.stdout), flags=re.MULTILINE)[1:]:
        [(state, reason)] = re.findall(r"^ +JobState=(\S+) Reason=(\S+)", record, re.MULTILINE)
        [(code, signal)] = re.findall(r" Reboot=\d ExitCode=(\d+):(\d+)", record)
        logs = re.findall(r"^ +Std(?:Out|Err)=(.+)", record, re.MULTILINE)
        tasks.append(Task(state, reason, int(code), int(signal), tuple(logs)))
    return tasks


def _show_new_output(tasks: list[Task], shown: dict[str, int]) -> None:
    """`shown` holds how many bytes of each log have been printed."""
    for name in dict.fromkeys(name for task in tasks for name in task.logs):
        # scontrol leaves some patterns, such as %N, as they are.
        pattern = re.sub(r"%\d*[a-zA-Z%]", "*", glob.escape(name))
        for path in filter(os.path.isfile, [name] if os.path.exists(name) else glob.glob(pattern)):
            with open(path, "rb") as log:
                log.seek(shown.get(path, 0))
                sys.stdout.buffer.write(log.read())
                shown[path] = log.tell()
    sys.stdout.buffer.flush()
