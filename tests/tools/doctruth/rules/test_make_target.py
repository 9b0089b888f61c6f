import pytest

MAKEFILE = "include more.mk\nX := a:b\nALL = one two\n$(ALL):\ntest lint: x\n\techo c: d\nrun-%:\n"


@pytest.fixture(autouse=True)
def makefiles(repo):
    repo.write({"Makefile": MAKEFILE, "more.mk": "extra:\n", "docs/Makefile": "html:\n"})


@pytest.mark.parametrize(
    ("text", "false", "true"),
    [
        ("`make @@`", "tests", "lint"),
        ("`make -j 4 V=1 @@`", "X", "extra"),
        ("`make @@`", "three", "two"),
        ("`make @@`", "walk-fast", "run-fast"),
        ("Run the `@@` make target.", "ship", "lint"),
        ("`make -C docs @@`", "test", "html"),
        ("```bash\ncd docs && make @@\n```", "test", "html"),
    ],
)
def test_a_missing_target_is_an_error(repo, text, false, true):
    repo.twins("make-target", text, false, true)


def test_computed_targets_and_english_are_quiet(repo):
    assert repo.say("```\nmake sure that it works\n```").findings == []
    assert repo.write({"more.mk": "$(eval $(RULES))"}).say("`make anything`").findings == []
