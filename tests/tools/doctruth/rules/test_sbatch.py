import pytest

JOB = "```bash\n#!/bin/bash\n#SBATCH -N 2\n@@\nsrun hostname\n```"


@pytest.mark.parametrize(
    ("false", "true"),
    [
        ("#SBATCH --gpus-per-nod3=8", "#SBATCH --gpus-per-node=8"),
        ("#SBATCH --job_name=x", "#SBATCH --job-name=x"),
        ("#SBATCH --gpus-per=8", "#SBATCH --gpus-per-n=8"),
        ("#SBATCH nodes=2", "#SBATCH --nodes 2"),
        ("#SBATCH -nodes=2", "#SBATCH -n2"),
        ("#SBATCH –nodes=2", "#SBATCH --comment a=2"),
        ("  #SBATCH --time=5", "#SBATCH --time=5"),
        ("#SBTACH --time=5", "##SBATCH --time=5"),
        ("#sbatch --time=5", "# sbatch reads the lines above"),
        ("set -e\n#SBATCH --time=5", "# a comment\n\n#SBATCH --time=5"),
        ("#SBATCH --output=logs/$SLURM_JOB_ID.out", "#SBATCH --output=logs/%j.out  # not $JOB"),
        ("#SBATCH -J ${NAME}", "#SBATCH -J <NAME> --container-image=x --segment 4"),
    ],
)
def test_a_directive_that_fails_or_is_ignored_is_an_error(repo, false, true):
    repo.twins("sbatch", JOB, false, true)


def test_an_option_that_a_plugin_may_add_is_a_warning(repo):
    repo.twins("sbatch", JOB, "#SBATCH --billing-code=7", "#SBATCH --comment=7", "warning")


def test_a_here_document_expands_variables_unless_it_is_quoted(repo):
    text = "```bash\nset -e\nsbatch <<@@\n#!/bin/bash\n#SBATCH -J $NAME\nhostname\nEOF\n```"
    repo.twins("sbatch", text, "'EOF'", "EOF")
