import pytest

ARGPARSE = """
import argparse

def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("-l", "--learning-rate")
    parser.parse_args()

if __name__ == "__main__":
    main()
"""
CLICK = """
import click

@click.command()
@click.option("--only-failing/--no-only-failing")
def main(only_failing): ...
"""
CASE = """
while [[ $# -gt 0 ]]; do
  case $1 in
    -t|--tag) TAG=$2; shift 2 ;;
    --bucket=*) BUCKET=${1#*=}; shift ;;
    *) DEFAULT ;;
  esac
done
"""


@pytest.fixture(autouse=True)
def programs(repo):
    repo.write(
        {
            "pyproject.toml": '[project]\nname = "w"\nscripts = {trainer = "app.train:main"}',
            "app/__init__.py": "",
            "app/train.py": ARGPARSE,
            "app/fetch.py": CLICK,
            "ci.sh": CASE.replace("DEFAULT", "exit 1"),
        }
    )


@pytest.mark.parametrize(
    "command",
    [
        "python -u app/train.py @@ 1",
        "A=1 ./app/train.py @@=1",
        "uv run --no-sync --with x app/train.py @@ 1",
        "/tmp/venv/bin/python -m app.train @@ 1",
        "trainer @@ 1",
        "torchrun --nproc-per-node 8 --standalone app/train.py \\\n  @@ 1",
        "python -m torch.distributed.run --nnodes=2 -m app.train @@ 1",
        "srun -N 2 --container-image x --label python app/train.py @@ 1",
        "srun --mpi=pmix bash -lc 'cd app && python train.py @@ 1'",
        'bash -c "python app/train.py -l \\"$LR\\" @@ 1"',
        'ARGS=(\n  @@ 1\n)\npython app/train.py "${ARGS[@]}"',
        'ARGS="-l 1 \\\n  @@ 1"\npython app/train.py $ARGS',
        "sbatch -N 1 --wrap 'python app/train.py @@ 1'",
        "docker exec -it box bash -c 'python app/train.py @@ 1'",
        "python app/train.py > log 2>&1 @@ 1 | tee x",
    ],
)
def test_a_wrong_flag_is_seen_through_launchers(repo, command):
    finding = repo.twins("flag", f"```bash\n{command}\n```", "--learning_rate", "--learning-rate")
    assert finding["suggestion"] == "--learning-rate"


@pytest.mark.parametrize(
    ("text", "false", "true"),
    [
        ("`python app/fetch.py @@`", "--only-failed", "--no-only-failing"),
        ("`bash ci.sh @@ x`", "--label", "--tag"),
        ("`./ci.sh @@=x`", "--buckets", "--bucket"),
        ("`python app/train.py @@ 1`", "-z", "-l"),
        ("Run `python app/train.py -l 1\n@@ 2`.", "--epochs", "--learning-rate"),
        ("`app/train.py` options:\n\n- `@@`", "--epochs", "--learning-rate"),
        ("Pass `@@` to `app/train.py`.", "--epochs", "--learning-rate"),
        ("`app/train.py` takes `@@`.", "--epochs", "--learning-rate"),
    ],
)
def test_each_kind_of_parser_refutes(repo, text, false, true):
    repo.twins("flag", text, false, true)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("open.py", ARGPARSE.replace("parse_args", "parse_known_args")),
        ("open.py", "import fire\nfire.Fire(main)"),
        ("open.py", "def broken(:"),
        ("open.sh", CASE.replace("DEFAULT", 'REST+=("$1"); shift')),
        ("open.sh", CASE.replace("DEFAULT", "break") + 'exec python x.py "$@"'),
    ],
)
def test_a_parser_that_is_not_read_whole_leaves_flags_unverifiable(repo, name, source):
    result = repo.write({name: source}).say(f"`./{name} --epochs 3`")
    assert (result.findings, result.summary["unverifiable"]) == ([], 1)


def test_a_flag_without_its_program_is_only_a_warning(repo):
    repo.twins("flag", "Set `@@`.", "--learnign-rate", "--learning-rate", "warning")
    assert repo.say("Give the other tool `--learning_rate`.").findings == []
    assert repo.say("Give docker `--gpus-everywhere`.").findings == []


def test_two_spellings_across_skills_are_a_warning(repo):
    repo.skill("one", "`torchrun --nproc-per-node 2 app/train.py`")
    repo.skill("two", "`python -m torch.distributed.run --nproc_per_node 2 app/train.py`")
    finding = repo.check().only
    assert (finding["rule"], finding["path"]) == ("flag-spelling", "skills/two/SKILL.md")
    assert repo.skill("two", "`othertool --nproc_per_node 2`").check().findings == []


def test_a_skill_about_another_repository_may_name_its_own_scripts_flags(repo):
    upstream = repo.beside("upstream").write({"README.md": "Nothing here takes flags."})
    repo.skill("demo", "Give `--plan-only`, and `--quoted-only`.").write(
        {
            "skills/demo/scripts/plan.py": "from parts.cli import parse\nparse('--quoted-only')\n",
            "skills/demo/scripts/parts/__init__.py": "",
            "skills/demo/scripts/parts/cli.py": "from .flags import build\n"
            "def parse(_):\n    build().parse_args()\n",
            "skills/demo/scripts/parts/flags.py": "import argparse\ndef build():\n"
            "    p = argparse.ArgumentParser()\n    p.add_argument('--plan-only')\n    return p\n",
        }
    )
    assert repo.check("--target", upstream.root).summary["unverifiable"] == 1
