import pytest

GUIDE = "".join(f"Step {n} of the guide.\n" for n in range(20))


def move(repo, old, new):
    repo.git("mv", old, new)
    repo.commit()


def test_a_file_is_followed_through_several_moves_and_back(repo):
    repo.write({"docs/first.md": GUIDE, "docs/keep.md": ""}).commit()
    move(repo, "docs/first.md", "docs/second.md")
    move(repo, "docs/second.md", "docs/third.md")
    move(repo, "docs/third.md", "docs/second.md")
    assert "moved to docs/second.md" in repo.say("Read `docs/first.md`.").only["evidence"]


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_new_file_at_the_name_of_a_deleted_successor_is_no_successor(repo, is_committed):
    repo.write({"docs/first.md": GUIDE, "docs/keep.md": ""}).commit()
    move(repo, "docs/first.md", "docs/second.md")
    repo.git("rm", "-q", "docs/second.md")
    repo.commit()
    repo.write({"docs/second.md": "Something else.\n"})
    if is_committed:
        repo.commit()
    assert "was deleted" in repo.say("Read `docs/first.md`.").only["evidence"]


def test_a_name_that_only_uncommitted_changes_removed_is_gone(repo):
    repo.write({"app/core.py": "def load_weights(): ...\n"}).commit()
    repo.write({"app/core.py": "def start(): ...\n"})
    assert "app/core.py defined it" in repo.say("Call `load_weights()`.").only["evidence"]


def test_a_deleted_folder_that_a_command_fills_is_an_output(repo):
    repo.write({"site/pages/index.html": GUIDE, "site/style.css": ""}).commit()
    repo.git("rm", "-qr", "site/pages")
    repo.commit()
    assert repo.say("The build creates its files in `site/pages/`.").findings == []
    assert repo.say("The build reads its files in `site/pages/`.").rules == ["path"]
