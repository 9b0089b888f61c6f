"""Code that tests for a feature before it uses it."""

import pytest

HEAD = "import contextlib, importlib.util, inspect\nimport demo\nfrom demo import Offloader as O\n"
OLD, NEW = "O.mark_not_offloadable(1)", "O.mark_not_offload(1)"
HAS_OLD, HAS_NEW = "hasattr(O, 'mark_not_offloadable')", "hasattr(O, 'mark_not_offload')"
SOUND = [
    f"if {HAS_OLD}:\n    {OLD}",
    f"if {HAS_NEW}:\n    {NEW}\nelse:\n    {OLD}",
    f"{NEW} if {HAS_NEW} else {OLD}",
    f"{HAS_OLD} and {OLD}",
    f"def f():\n    if not {HAS_OLD}:\n        return\n    {OLD}",
    f"def f():\n    assert {HAS_OLD}\n    {OLD}",
    f"IS_OLD = {HAS_OLD}\ndef f():\n    if IS_OLD:\n        {OLD}",
    f"def is_old():\n    return {HAS_OLD}\nif is_old():\n    {OLD}",
    f"def _old():\n    {OLD}\n    _old()\ndef f():\n    if {HAS_OLD}:\n        _old()",
    f"class A:\n    def f(self):\n        {HAS_OLD} and self._old()\n"
    f"    def _old(self):\n        {OLD}",
    "mark = getattr(O, 'mark_not_offloadable', None)\nif mark:\n    mark(1)",
    "(getattr(O, 'mark_not_offload', None) or O.mark_not_offloadable)(1)",
    f"if getattr(O, 'mark_not_offloadable', None) is not None:\n    {OLD}",
    f"if 'mark_not_offloadable' in dir(O):\n    {OLD}",
    f"try:\n    {NEW}\nexcept AttributeError:\n    {OLD}",
    f"with contextlib.suppress(AttributeError):\n    {OLD}",
    "try:\n    from demo.tiers import spill\nexcept ImportError:\n    from demo.tier import spill",
    "try:\n    from demo import tier\nexcept (OSError, ImportError):\n    tier = None\n"
    "if tier is not None:\n    tier.spill()",
    "try:\n    import demo.tier\n    IS_OLD = True\nexcept ModuleNotFoundError:\n"
    f"    IS_OLD = False\nif IS_OLD:\n    {OLD}",
    "if importlib.util.find_spec('demo.tier'):\n    import demo.tier",
    "if 'keep_buffers' in inspect.signature(demo.context).parameters:\n"
    "    demo.context(1, 2, keep_buffers=True)",
    "if inspect.signature(demo.context).parameters.get('keep_buffers') is not None:\n"
    "    demo.context(1, 2, keep_buffers=True)",
    "if len(inspect.signature(demo.context).parameters) > 2:\n    demo.context(1, 2, True)",
    "from dataclasses import fields\n"
    "if any(f.name == 'offload_all' for f in fields(demo.Config)):\n"
    "    demo.Config(offload_all=True)",
    "options = {'offload_all': 1}\ndrop_unknown(demo.Config, options)\ndemo.Config(**options)",
    f"import pytest\nold = pytest.mark.skipif(not {HAS_OLD})\n@old\ndef test():\n    {OLD}",
    "try:\n    demo.context(1, 2, keep_buffers=True)\nexcept TypeError:\n    demo.context(1, 2)",
    "from packaging.version import Version\n"
    f"if Version(demo.__version__) >= Version('2.10'):\n    {NEW}\nelse:\n    {OLD}",
    f"from app.compat import is_demo_modern\nif not is_demo_modern:\n    {OLD}",
    f"import pytest\n@pytest.mark.skipif(not {HAS_OLD}, reason='')\ndef test():\n    {OLD}",
]
UNSOUND = [
    f"if hasattr(O, 'flush'):\n    {OLD}",
    f"if {HAS_NEW}:\n    {OLD}",
    f"if {HAS_OLD}:\n    pass\n{OLD}",
    f"def _old():\n    {OLD}",
    f"def _old():\n    {OLD}\nif {HAS_OLD}:\n    _old()\nHOOKS = [_old]",
    f"def public():\n    {OLD}\nif {HAS_OLD}:\n    public()",
    f"if {HAS_OLD} or flag:\n    {OLD}",
    f"if not {HAS_OLD}:\n    {OLD}",
    f"try:\n    {OLD}\nexcept ImportError:\n    pass",
    f"try:\n    {OLD}\nexcept AttributeError:\n    raise",
    f"try:\n    {OLD}\nfinally:\n    pass",
    f"try:\n    def f():\n        {OLD}\nexcept AttributeError:\n    pass",
    "try:\n    import demo.tier\nexcept ValueError:\n    pass",
    "try:\n    import elsewhere\nexcept ImportError:\n    import demo.tier",
    "try:\n    from demo import Offloader\nexcept ImportError:\n    Offloader = None\n"
    "if Offloader is not None:\n    Offloader.mark_not_offloadable(1)",
    "try:\n    from demo import Offloader\n    HAVE_DEMO = True\nexcept ImportError:\n"
    "    HAVE_DEMO = False\nif HAVE_DEMO:\n    Offloader.mark_not_offloadable(1)",
    f"from app.state import is_last_stage\nif is_last_stage():\n    {OLD}",
    "from packaging.version import Version\n"
    f"if Version(demo.__version__) >= Version('2.5'):\n    {OLD}",
]


@pytest.mark.parametrize("code", SOUND)
def test_a_guarded_use_passes_on_both_sides_of_the_change(on, code):
    assert on("2.9", HEAD + code).findings == on("2.10", HEAD + code).findings == []


@pytest.mark.parametrize("code", UNSOUND)
def test_a_guard_of_something_else_does_not_excuse_a_use(on, code):
    assert on("2.10", HEAD + code).only["rule"] == "python-name"
    assert on("2.9", HEAD + code).findings == []
