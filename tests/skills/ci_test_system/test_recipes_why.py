import shlex

import pytest


def why(toy, *args):
    result = toy("why", "--json", *args)
    return result.status, result.json


def inner_command(answer):
    return shlex.split(shlex.split(answer["reproduce"]["commands"][-1])[-1])


def test_each_run_gets_its_reason(toy):
    status, answer = why(toy, "alpha")
    reasons = {lane["run"]: lane["reason"] for lane in answer["github"]}
    assert status == 0
    assert reasons["PR with no label"] == "no, it has no dev row with scope T0 (quick)"
    assert reasons["PR with 'Smoke it'"] == "runs, lightweight: compares nothing"
    assert reasons["PR with 'Test it all'"] == "runs, 3 repeats"
    assert [row["status"] for row in answer["rows"]] == ["GitLab", "GitHub", "GitLab", "GitLab"]
    assert answer["golden"].endswith("alpha/golden_dgx_h100.json")


def test_a_named_run_decides_the_status(toy):
    assert why(toy, "alpha", "--event", "pr")[0] == 1
    assert why(toy, "beta", "--event", "pr")[0] == 0


@pytest.mark.parametrize("word", ["toy/alpha - latest", "x/toy/alpha/", "alpha/model_config.yaml"])
def test_a_job_title_or_a_path_names_the_case(toy, word):
    assert why(toy, word) == why(toy, "alpha")


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        ("[quick]", "[merge]", 0, "only on GitLab"),
        ("[quick]", "[quick-broken]", 1, "disabled"),
        ("[quick]", "[quik]", 1, "Did you mean 'quick'"),
        ("[quick]", "[quick], cadence: [monthly]", 1, "its cadence lacks pr"),
        ("[quick]", "[quick, T0]", 1, "2 rows match"),
        ("[beta]", "[alpha, beta]", 1, "only the first name"),
        ("[beta]", "[alpha]", 1, "no recipe gives it a row"),
        ("[night]", "7", 1, "a broken recipe stops the parser"),
    ],
)
def test_a_case_that_does_not_run_gets_its_cause(toy, old, new, status, words):
    result = toy.edit(old, new)("why", "beta")
    assert result.status == status
    assert words in result.out


def test_a_skipped_comparison_is_pointed_out(toy):
    assert "SKIP_PYTEST" in toy.edit("A: 1", "SKIP_PYTEST: 1", toy.config)("why", "alpha").out


def test_the_local_run_names_its_scope_and_its_traps(toy):
    _, answer = why(toy, "alpha")
    assert "--environment dev --scope T1 --model toy" in " ".join(inner_command(answer))
    ranks, netrc = answer["reproduce"]["notes"]
    assert "8 ranks on each node, although the recipe says gpus: 1" in ranks
    assert ".netrc" in netrc


def test_a_second_platform_is_cleared_out_of_the_generators_way(toy):
    other = "tests/test_utils/recipes/big.yaml"
    toy.write({other: toy.text(toy.recipe).replace("dgx_h100", "dgx_big")})
    assert inner_command(why(toy, "alpha")[1])[:2] == ["rm", other]
    _, answer = why(toy, "alpha", "--platform", "dgx_big")
    assert inner_command(answer)[:2] == ["rm", toy.recipe]
    assert answer["github"][0]["reason"] == "runs; needs BIG"


def test_a_name_stays_one_word_in_the_printed_command(toy):
    name = "it's $(new); x"
    assert name in inner_command(why(toy.edit("[beta]", f'["{name}"]'), name)[1])
