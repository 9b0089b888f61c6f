import pytest


@pytest.fixture(scope="session")
def example(run_module, tmp_path_factory):
    """Run the command line on the CPU. `setup` is Python that runs first, for all ranks."""
    home = tmp_path_factory.mktemp("cwd")

    def run(*arguments, setup="", status=0):
        done = run_module("megatron_examples.rollout_only", *arguments, cwd=home, setup=setup)
        assert done.returncode == status, done.stdout + done.stderr
        assert not any(home.iterdir())
        return done

    return run
