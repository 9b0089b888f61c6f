import pytest

NEW = "class Offloader:\n    def mark_not_offload(self): ...\n"
IMPORT = "```python\nfrom acme.old import Offloader\n\nOffloader.@@()\n```"


@pytest.mark.parametrize(
    "alias",
    [
        "import sys\nfrom acme.moved import new as _module\nsys.modules[__name__] = _module\n",
        "import sys as _sys\nimport acme.moved.new\n_sys.modules[__name__] = acme.moved.new\n",
        "import sys, acme.moved.new\nsys.modules[__name__] = sys.modules['acme.moved.new']\n",
        "import importlib, sys\nsys.modules[__name__] = importlib.import_module('acme.moved.new')",
        "m = import_module('.moved.new', __package__)\nsys.modules[__name__] = m\n",
        "__getattr__, __dir__ = forward(__name__, 'acme.moved.new')\n",
    ],
)
def test_a_name_behind_a_module_alias_is_followed(repo, alias):
    repo.write({"acme/__init__.py": "", "acme/old.py": alias, "acme/moved/new.py": NEW})
    repo.twins("python-name", IMPORT, "mark_not_offloadable", "mark_not_offload")
    repo.twins("python-name", "```python\nfrom acme.old import @@\n```", "Saver", "Offloader")


@pytest.mark.parametrize(
    "alias",
    [
        "import sys, torch\nsys.modules[__name__] = torch\n",
        "import sys\nsys.modules[__name__] = Lazy()\n",
        "import sys\nfrom acme import other\nsys.modules[__name__] = other\n",
        "__getattr__, __dir__, __all__ = lazy.attach(__name__, submodules=['a'])\n",
    ],
)
def test_an_alias_that_cannot_be_followed_refutes_nothing(repo, alias):
    circle = "import sys\nfrom acme import old\nsys.modules[__name__] = old\n"
    repo.write({"acme/__init__.py": "", "acme/old.py": alias, "acme/other.py": circle})
    result = repo.say("```python\nfrom acme.old import Saver\n```")
    assert (result.findings, result.summary["unverifiable"]) == ([], 1)
