import pytest

CLAIMS = "skills/ci/claims.yaml"
SOURCE = "LIMIT = 3\n\nclass Job:\n    def retry(self):\n        return (n\n            < LIMIT)\n"


@pytest.fixture(autouse=True)
def skill(repo):
    repo.skill("ci", "Intro.\n\nA job gets three\nattempts in all.")
    repo.write(
        {
            "job.py": SOURCE,
            "ci.yml": "on: {push: {}}\njobs:\n  a.b: {needs: [lint], tries: 3, x: !ref [y]}\n",
            "job.toml": "[tool]\nflags = '-s -rA'\nstrict = true\n",
            "job.json": '{"rows": [{"n": 1}]}',
            "tests/test_job.py": "def test_retry(): ...\n",
        }
    )


def check(repo, evidence, quote="gets three attempts"):
    return repo.write({CLAIMS: f"claims:\n- quote: {quote}\n  evidence:\n  - {evidence}\n"}).check()


@pytest.mark.parametrize(
    ("evidence", "false", "true"),
    [
        ("{file: job.py, contains: @@}", "LIMIT = 4", "n < LIMIT"),
        ("{file: job.py, contains: [LIMIT, @@]}", "absent", "retry"),
        ("{file: job.py, lacks: @@}", "retry", "sleep"),
        ("{file: '**/*.py', lacks: @@}", "test_retry", "sleep"),
        ("{file: @@, lacks: sleep}", "gone.py", "job.py"),
        ("{file: job.py, symbol: Job.retry, contains: @@}", "LIMIT = 3", "< LIMIT"),
        ("{file: job.py, symbol: @@, lacks: sleep}", "Job.gone", "LIMIT"),
        ("{file: job.py, symbol: Job.stop, exists: @@}", "true", "false"),
        ("{file: ci.yml, key: on, lacks: @@}", "push", "schedule"),
        ("{file: ci.yml, key: [jobs, a.b, needs], contains: @@}", "lin", "lint"),
        ("{file: ci.yml, key: [jobs, a.b, tries], equals: @@}", "'3'", "3"),
        ("{file: job.toml, key: tool.flags, contains: @@}", "-x", "-rA"),
        ("{file: job.toml, key: tool.strict, equals: @@}", "1", "true"),
        ("{file: job.json, key: rows.0, equals: @@}", "{n: 2}", "{n: 1}"),
        ("test: tests/test_job.py::@@", "test_gone", "test_retry"),
    ],
)
def test_failed_evidence_is_an_error_where_the_words_stand(repo, evidence, false, true):
    finding = check(repo, evidence.replace("@@", false)).only
    place = (finding["rule"], finding["path"], finding["line"], finding["column"])
    assert place == ("stated-evidence", "skills/ci/SKILL.md", 7, 7)
    assert check(repo, evidence.replace("@@", true)).findings == []


def test_a_quote_that_left_the_skill_is_an_error(repo):
    finding = check(repo, "{file: job.py, exists: true}", "gets four attempts").only
    assert (finding["path"], finding["line"], finding["severity"]) == (CLAIMS, 2, "error")


@pytest.mark.parametrize(
    ("evidence", "hint"),
    [
        ("{file: job.py, contain: x}", "did you mean `contains`"),
        ("{file: job.py}", "exactly one of"),
        ("{file: job.py, contains: ''}", "non-empty"),
        ("{file: job.py, contains: a, contains: b}", "twice"),
        ("{file: job.py, equals: 3}", "needs `key`"),
        ("{file: job.py, exists: maybe}", "true or false"),
        ("just words", "mapping"),
        ("{file: job.py, !!null exists: true}", "remove the tag"),
        ("!!set {file: job.py, exists: true}", "remove the tag"),
    ],
)
def test_a_malformed_entry_says_what_is_wrong(repo, evidence, hint):
    finding = check(repo, evidence).only
    assert (finding["path"], finding["line"]) == (CLAIMS, 4)
    assert hint in finding["evidence"]


def test_evidence_can_be_read_at_a_tag(repo):
    repo.commit()
    repo.git("tag", "v1")
    repo.write({"job.py": "LIMIT = 5\n"}).commit()
    assert check(repo, "{file: job.py, contains: LIMIT = 3, at: v1}").findings == []
    assert "at v1" in check(repo, "{file: job.py, contains: LIMIT = 5, at: v1}").only["evidence"]
    assert check(repo, "{file: job.py, contains: x, at: v9}").summary["unverifiable"] == 1


def test_a_quote_settles_an_unknown_but_never_hides_a_fault(repo):
    evidence = "{file: job.py, contains: LIMIT}"
    repo.skill("ci", "Its log is `out/job_log.txt`. Run `python tests/gone.py`.")
    assert repo.check().summary["unverifiable"] == 1
    result = check(repo, evidence, "is `out/job_log.txt`. Run `python tests/gone.py`")
    assert (result.summary["unverifiable"], result.rules) == (0, ["path"])


def test_evidence_cannot_read_outside_the_target(repo):
    repo.beside("outside").write({"secret.txt": "word"})
    (repo.root / "link").symlink_to("../outside")
    for file in (
        "../outside/secret.txt",
        "link/secret.txt",
        repo.root.parent / "outside/secret.txt",
    ):
        assert "does not exist" in check(repo, f"{{file: {file}, contains: word}}").only["evidence"]
