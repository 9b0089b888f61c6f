"""Scripts from make_job.py, submitted with real sbatch as two nodes of two ranks."""

import json
import shutil
from pathlib import Path

import pytest
from jobscript.limits import limit_minutes
from make_job import main

TRAINER = Path(__file__).with_name("gloo_trainer.py")
OTHER_PROGRAM = ["--no-megatron", "--script", TRAINER.name]


@pytest.fixture
def submit(slurm, tmp_path):
    shutil.copy(TRAINER, tmp_path)

    def submit(*words):
        script = tmp_path / "job.sbatch"
        site = ["--nodes=2", "--gpus-per-node=2", "--time=30", f"--megatron={tmp_path}"]
        files = [f"--run-dir={tmp_path}/run", f"--env=REPORTS={tmp_path}", f"--output={script}"]
        assert main([*site, *files, *map(str, words)]) == 0
        return slurm.submit(script)

    return submit


@pytest.fixture
def stand_in(tmp_path):
    """A program that the job finds first. One in place of `python` saves starting torch."""

    def stand_in(name, code):
        program = tmp_path / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/bash\n{code}\n")
        program.chmod(0o755)
        return f"--setup=PATH={program.parent}:$PATH"

    return stand_in


def reports(folder, job):
    return [json.loads((folder / f"{job}-{rank}.json").read_text()) for rank in range(4)]


def test_a_checked_job_trains_on_two_nodes(slurm, submit, tmp_path, megatron_source, small_model):
    # Preflight reads the entry script's flags. The job trains, and exits before it imports them.
    (tmp_path / "megatron").symlink_to(megatron_source / "megatron")
    entry = (megatron_source / "pretrain_gpt.py").read_text()
    trains = "import os, gloo_trainer\nif 'RANK' in os.environ:\n    exit(gloo_trainer.main())\n"
    (tmp_path / "pretrain_gpt.py").write_text(trains + entry)
    arguments = [*small_model, "--tensor-model-parallel-size", "2"]
    site = ["--account=physics", "--partition=batch", "--cpus-per-node=96", "--mem=512G"]
    job = submit(*site, "--arch=hopper", "--", *arguments)

    assert slurm.wait(job) == "COMPLETED", slurm.log(job)
    ranks = reports(tmp_path, job)
    assert [rank["node"] for rank in ranks] == [node for node in slurm.nodes for _ in range(2)]
    for rank in ranks:
        assert rank["weight"] == pytest.approx(3)
        assert rank["arguments"] == ["--exit-duration-in-mins", "20", *arguments]
        assert (rank["gpus"], rank["connections"]) == ("0,1", "1")
    assert "1: [rank 3] trained" in slurm.log(job)
    assert len(list(tmp_path.glob(f"run/logs/{job}.0/node*/*/attempt_0/*/stdout.log"))) == 4


def test_two_jobs_at_once_keep_to_themselves_and_get_their_arguments_byte_for_byte(
    slurm, submit, tmp_path, awkward_words
):
    both = ["--no-megatron", "--env=JOBS_AT_ONCE=2"]
    jobs = [
        submit(*both, "--script", TRAINER.name, "--", *awkward_words),
        submit(*both, "-m", TRAINER.stem, "--use-gres", "--", *awkward_words),
    ]
    for job in jobs:
        assert slurm.wait(job) == "COMPLETED", slurm.log(job)
        for rank in reports(tmp_path, job):
            assert rank["jobs"] == [int(job)] * 4
            assert rank["arguments"] == awkward_words


def test_a_rank_that_dies_early_fails_the_job_and_frees_its_nodes(slurm, submit):
    job = submit(*OTHER_PROGRAM, "--env=DYING_RANK=3")
    assert slurm.wait(job) == "FAILED"
    assert "1: [rank 3] RuntimeError: died before joining the others" in slurm.log(job)
    slurm.until(lambda: slurm.run("sinfo", "-h", "-o", "%T").stdout.split() == ["idle"])


def test_sbatch_reads_each_site_option_as_one_value(slurm, submit, stand_in, tmp_path):
    name, comment = "50%j 'a' #b", '" --nodes=1 \\" # \\'
    logs = tmp_path / "new %j" / "logs"
    options = [f"--job-name={name}", f"--sbatch=comment={comment}", f"--log-dir={logs}"]
    job = submit(*OTHER_PROGRAM, *options, stand_in("python", "echo launched"))
    assert slurm.wait(job) == "COMPLETED"
    assert slurm.field(job, "JobName") == name
    assert slurm.field(job, "Comment").rstrip() == comment
    assert (logs / f"{name}-{job}.out").read_text().count("launched") == 2


def test_slurm_reads_each_time_format_as_make_job_does(slurm):
    for text in ("90", "0:30", "90:01", "1:2:3", "1-2", "1-2:3", "1-2:3:4", "0", "UNLIMITED"):
        job = slurm.run("sbatch", "--parsable", "--hold", "-t", text, "--wrap=true").stdout.strip()
        assert limit_minutes(slurm.field(job, "TimeLimit")) == limit_minutes(text)


def test_a_requeue_keeps_the_first_attempts_logs(slurm, submit, stand_in, tmp_path):
    code = 'echo "attempt ${SLURM_RESTART_COUNT:-0}"; [ "$SLURM_RESTART_COUNT" ] || exec sleep 999'
    job = submit(*OTHER_PROGRAM, stand_in("python", code))
    slurm.until(lambda: slurm.log(job).count("attempt 0") == 2)
    slurm.run("scontrol", "requeue", job)
    slurm.until(lambda: slurm.field(job, "JobState") == "PENDING")
    # It would wait two minutes. Not at once, while the nodes still refuse the job that they ended.
    slurm.run("scontrol", "update", f"JobId={job}", "StartTime=now+4")
    assert slurm.wait(job) == "COMPLETED"
    assert [slurm.log(job).count(f"attempt {number}") for number in (0, 1)] == [2, 2]
    assert {path.name for path in tmp_path.glob("run/logs/*")} == {f"{job}.0", f"{job}.1"}


def test_the_setup_reaches_the_nodes_when_nothing_is_exported(slurm, submit, stand_in):
    launcher = stand_in("python", 'echo "got $FROM_SETUP"')
    job = submit(*OTHER_PROGRAM, launcher, "--setup=export FROM_SETUP=it", "--sbatch=export=NONE")
    assert slurm.wait(job) == "COMPLETED"
    assert slurm.log(job).count("got it") == 2
