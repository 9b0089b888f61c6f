"""Buckets, lanes, commands, GPU counts and warnings."""

import pytest

H100, GB200, LTS = "github-h100-dev", "github-gb200-dev", "gitlab-h100-lts"
RUNNER = "tests/unit_tests/run_ci_test.sh"
RECIPE = "tests/test_utils/recipes/h100/unit-tests.yaml"
BODY = "\ndef test_it(x=1): pass"


def running(test):
    return {lane["name"] for lane in test["lanes"] if lane["runs"]}


@pytest.mark.parametrize(
    ("name", "bucket", "lanes"),
    [
        ("test_x.py", "**/*.py", {H100, LTS}),
        ("ab/test_x.py", "**/*.py", {H100, LTS}),
        ("a/c/test_x.py", "a/**/*.py", {H100, LTS}),
        ("a/b/c/test_x.py", "a/b/**/*.py", {H100}),
        ("a/test_own.py", "a/test_own.py", {H100}),
        ("a/x_test.py", "a/**/*.py", set()),
        ("a/dist/test_x.py", "a/**/*.py", set()),
    ],
)
def test_the_deepest_bucket_holds_a_file(tree, name, bucket, lanes):
    test = tree.only(tree.test(name=name))
    assert test["bucket"] == f"tests/unit_tests/{bucket}"
    assert test["job"] == f"{test['bucket']} - latest"
    assert running(test) == lanes


@pytest.mark.parametrize(
    ("code", "lanes"),
    [
        ("@pytest.mark.flaky", {H100}),
        ("@pytest.mark.flaky_in_dev", {LTS}),
        ("@pytest.mark.experimental", {H100, LTS}),
        ("@pytest.mark.launch_on_gb200", {H100, GB200, LTS}),
        ("# launch_on_gb200", {H100, LTS}),
        ("pytestmark = pytest.mark.flaky\n@pytest.mark.flaky_in_dev", set()),
        ("@pytest.mark.skip", set()),
        ("OFF = True\n@pytest.mark.skipif(OFF, reason='off')", set()),
        ("@pytest.mark.skipif(no_gpu(), reason='no GPU')", {H100, LTS}),
        ("OK = True\nif x(): OK = False\n@pytest.mark.skipif(OK, reason='?')", {H100, LTS}),
        ("import unittest\n@unittest.skip('off')", set()),
        ("@pytest.mark.xfail(run=False)", set()),
        ("@pytest.mark.parametrize('x', [])", set()),
        ("pytest.skip('off', allow_module_level=True)", set()),
        ("if old(): pytest.skip('old', allow_module_level=True)", {H100, LTS}),
        ("def setup_function():\n    pytest.skip('off')", set()),
        ("def setup_function():\n    if new(): return\n    pytest.skip('old')", {H100, LTS}),
        (
            "def rows():\n    yield pytest.param(1, marks=pytest.mark.launch_on_gb200)\n"
            "@pytest.mark.parametrize('x', rows())",
            {H100, GB200, LTS},
        ),
    ],
)
def test_markers_and_skips_decide_the_lanes(tree, code, lanes):
    path = tree.test(code + BODY)
    assert running(tree.only(path)) == lanes
    status, out = tree.run(path)
    assert (status, "no CI lane runs it" in out) == (int(not lanes), not lanes)


def test_a_test_outside_every_bucket_runs_nowhere(tree):
    tree.write({"tests/test_stray.py": BODY})
    test = tree.only("tests/test_stray.py")
    assert (test["bucket"], running(test)) == (None, set())
    assert test["command"] == "python -m pytest tests/test_stray.py"


def test_gb200_needs_the_markers_name_in_the_file_itself(tree):
    tree.test("arm = pytest.mark.launch_on_gb200", "marks.py")
    test = tree.only(tree.test("from .marks import arm\n@arm" + BODY))
    assert test["lanes"][1]["left_out"] == {"the file's text lacks launch_on_gb200": 1}


def test_one_dead_parameter_set_is_named_in_a_warning(tree):
    rows = "[1, pytest.param(2, marks=pytest.mark.skip)]"
    report = tree.ask(tree.test(f"@pytest.mark.parametrize('x', {rows}){BODY}"))
    assert report["tests"][0]["never_run"] == ["test_it[2]"]
    assert (report["problems"], report["warnings"][0]["rule"]) == ([], "no-lane")


def test_lanes_follow_the_checkouts_runner(tree):
    path = tree.test("@pytest.mark.slow" + BODY)
    tree.edit(RUNNER, "not flaky_in_dev", "not slow")
    assert running(tree.only(path)) == {LTS}


def test_each_pass_and_platform_gets_its_command(tree):
    test = tree.only(tree.test("def test_a(): pass\n@pytest.mark.experimental" + BODY), "--gpus", 2)
    assert "--nproc-per-node 2 " in test["command"]
    assert test["command"].endswith("x.py -m 'not experimental and not flaky_in_dev'")
    assert test["second_command"].endswith("--experimental -m 'experimental and not flaky_in_dev'")
    start, end = (
        f"bash {RUNNER} --tag latest --environment dev",
        "--bucket 'tests/unit_tests/**/*.py'",
    )
    assert test["ci_command"] == f"{start} {end}"
    assert test["lanes"][1]["ci_command"] == f"GPUS_PER_NODE=4 {start} --platform gb200 {end}"


def test_the_local_command_runs_a_test_that_ci_leaves_out(tree):
    path = tree.test("@pytest.mark.flaky_in_dev\n@pytest.mark.experimental" + BODY)
    assert tree.only(path)["command"].endswith(f"-m pytest {path} --experimental")


@pytest.mark.parametrize(
    ("code", "gpus"),
    [
        ("def test_it(): pass", None),
        ("def test_it():\n    INIT(2, 4)", 8),
        ("def test_it():\n    n = 2\n    INIT(n, context_parallel_size=n * 2)", 8),
        ("def test_it():\n    INIT(2, expert_model_parallel_size=4)", 8),
        (
            "def test_it():\n    INIT(2, expert_model_parallel_size=4, "
            "expert_tensor_parallel_size=1)",
            4,
        ),
        (
            "@pytest.mark.parametrize('a,b', [(4, 1), (1, 2)])\ndef test_it(a, b):\n    INIT(a, b)",
            4,
        ),
        ("@pytest.fixture\ndef f():\n    INIT(2)\ndef test_it(f): pass", 2),
        (
            "class TestA:\n    def setup_method(self):\n        self.go()\n"
            "    def go(self):\n        INIT(4)\n    def test_it(self): pass",
            4,
        ),
        ("def test_it():\n    INIT(count())", None),
        ("def test_it():\n    INIT(**sizes)", None),
        ("def test_it():\n    INIT(*sizes)", None),
        ("def test_it():\n    with pytest.raises(E):\n        INIT(3)", None),
        ("N = 2\ndef test_it(N):\n    INIT(N)", None),
        ("def test_it():\n    if world_size != 8: return\n    INIT(2)", None),
        (
            "class H:\n    def go(self):\n        INIT(8)\n"
            "def test_it():\n    INIT(1)\n    H().go()",
            None,
        ),
    ],
)
def test_the_gpu_count_is_given_only_where_the_sizes_show_it(tree, code, gpus):
    path = tree.test(code.replace("INIT", "Utils.initialize_model_parallel"))
    assert tree.only(path)["gpus"] == gpus


def test_too_few_gpus_get_a_warning(tree):
    path = tree.test("def test_it():\n    Utils.initialize_model_parallel(4)")
    assert "multiple of 4 GPUs" in tree.ask(path, "--gpus", 2)["warnings"][0]["message"]
    assert tree.ask(path)["warnings"] == []


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        ("pytest.importorskip('apex', reason='a.b')", []),
        ("# pytest.importorskip('apex.amp')", []),
        ("pytest.importorskip('apex.amp')", ["warnings"]),
        ("pytest.importorskip('megatron.core')", ["warnings"]),
        ("pytest.importorskip(\n'megatron.core'\n'.gone')", ["problems"]),
    ],
)
def test_importorskip_on_a_deep_path_is_reported(tree, line, kinds):
    report = tree.ask(tree.test(line + BODY))
    found = [
        (kind, x["rule"], x["line"]) for kind in ("problems", "warnings") for x in report[kind]
    ]
    assert found == [(kind, "importorskip", 2) for kind in kinds]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (RUNNER, 'MARKER+=("not flaky")', 'MARKER+=("$EXTRA")'),
        (RUNNER, "$ENVIRONMENT == lts", "$MOON == full"),
        (RUNNER, "CMD=", "LINE="),
        (RECIPE, "products", "rows"),
        (RECIPE, "[lts, dev]", "*both"),
        (".github/workflows/cicd-main.yml", "is_unit_test", "kind"),
        (".github/actions/action.yml", "--environment dev", ""),
        (".gitlab/stages/02.test.yml", "TAG", "SUITE"),
        ("tests/unit_tests/find_test_cases.py", "is_child_of_bucket", "shard_by_hash"),
    ],
)
def test_an_unknown_layout_is_an_error_that_names_the_file(tree, path, old, new):
    tree.edit(path, old, new)
    status, out = tree.run(tree.test())
    assert status == 2
    assert out.startswith(f"which_tests.py: {path}: ")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[lts, dev]", "\n        - 'lts'  # old\n        - \"dev\""),
        ("[lts, dev]", "[\n          lts,\n          dev,\n        ]"),
        ("\n  ", "\n"),
    ],
)
def test_a_recipe_reads_the_same_in_another_style(tree, old, new):
    path = tree.test()
    before = tree.ask(path)
    tree.edit(RECIPE, old, new)
    tree.edit(RECIPE, "gpus: 8", "  gpus: 8")
    assert tree.ask(path) == before


def test_bom_and_crlf_change_nothing(tree):
    tree.test("from megatron import core\n@pytest.mark.flaky\ndef test_it():\n    pytest.skip()")
    before = tree.ask("megatron/core")
    for path in filter(lambda path: path.is_file(), tree.root.rglob("*")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert tree.ask("megatron/core") == before
    assert before["tests"][0]["never_run"] == ["test_it"]
