"""A small checkout of our own, laid out as Megatron-LM's is but with other names."""

import json
from types import SimpleNamespace

import pytest
import recipes

PARSER = """
DEFAULT_CADENCE = ["pr", "nightly", "mergegroup"]
ALLOWED_CADENCE_VALUES = {"monthly", *DEFAULT_CADENCE}
LEGACY_SCOPE_ALIASES = {"quick": ("T0", None), "full": ("T1", None), "night": ("T2", ["nightly"])}
raise SystemExit("the checkout's code was run")

def flatten_products(entry):
    return entry["test_case"][0], itertools.product(), alias, cadence
"""
WORKFLOW = """
on: {push: , merge_group: , workflow_dispatch: }
jobs:
  plan:
    outputs:
      tier: ${{ steps.choose.outputs.tier }}
      times: ${{ steps.choose.outputs.times }}
      extra: ${{ steps.choose.outputs.extra }}
    steps:
      - id: choose
        env:
          QUEUE: ${{ needs.pre-flight.outputs.is_merge_group }}
        run: |
          SMOKE=$(echo "$NAMES" | jq 'any(. == "Smoke it")')
          ALL=$(echo "$NAMES" | jq 'any(. == "Test it all")')
          TIMES=3; EXTRA=""
          if [ "$QUEUE" == "true" ]; then
            TIER=T1; TIMES=1; EXTRA="--cadence mergegroup"
          elif [ "$SMOKE" == "true" ]; then
            TIER=T1; EXTRA=--enable-lightweight-mode
          elif [ "$ALL" == "true" ]; then
            TIER=full
          else
            TIER=T0; EXTRA="--cadence pr"
          fi
          echo "tier=$TIER" >> $GITHUB_OUTPUT
          echo "times=$TIMES" >> $GITHUB_OUTPUT
          echo "extra=$EXTRA" >> $GITHUB_OUTPUT
  matrix:
    steps:
      - run: |
          python generate_jet_trigger_job.py --scope ${{ needs.plan.outputs.tier }} \\
            --environment dev --platform dgx_h100 ${{ needs.plan.outputs.extra }}
  big-matrix:
    if: vars.BIG == 'true'
    steps:
      - run: python generate_jet_trigger_job.py --scope T1 --environment dev --platform dgx_big
  tests:
    strategy: {matrix: "${{ fromJson(needs.matrix.outputs.jobs) }}"}
    steps:
      - uses: ./.github/actions
        with: {count: "${{ needs.plan.outputs.times }}"}
"""
ACTION = """
runs:
  steps:
    - run: python launch_nemo_run_workload.py --n-repeat ${{ inputs.count }}
"""
GITLAB = """
variables:
  SUITE:
    value: merge
    options:
      - night
configure:
  script: |
    TINY=(--scope tiny --enable-lightweight-mode)
    python generate_jet_trigger_job.py ${TINY[@]} --environment dev --platform dgx_h100
    python generate_jet_trigger_job.py --scope $SUITE --environment dev --platform dgx_h100
    python generate_jet_trigger_job.py --scope $SUITE --environment dev --platform dgx_old
    python generate_jet_trigger_job.py --scope $SUITE --environment lts --platform dgx_old
"""
DRIVER = """
LIGHT="${ENABLE_LIGHTWEIGHT_MODE:-no}"
TEST_TYPES=("regular" "ckpt-resume" "frozen-start" "checkpoint-consistency")
MODES=("pretraining" "inference")
"""
RECIPE = """\
type: basic
spec:
  name: "{test_case}"
  model: toy
  build: image-{environment}
  platforms: dgx_old
  gpus: 1
  script: |
    rm -f "${{HOME}}/.netrc"
    bash tests/functional_tests/shell_test_utils/run_ci_test.sh \\
      TRAINING_PARAMS_PATH=tests/functional_tests/test_cases/toy/{test_case}/model_config.yaml \\
      GOLDEN_VALUES_PATH=tests/functional_tests/test_cases/toy/{test_case}/golden_{platforms}.json
products:
  - test_case: [alpha]
    products:
      - environment: [dev]
        scope: [merge, full]
        platforms: [dgx_h100]
      - environment: [dev, lts]
        scope: [night]
  - test_case: [beta]
    products:
      - {environment: [dev], scope: [quick], platforms: [dgx_h100]}
"""
CONFIG = "ENV_VARS: {A: 1}\nMODEL_ARGS: {--lr: 1}\nTEST_TYPE: regular\n"


class Toy:
    recipe = "tests/test_utils/recipes/toy.yaml"
    parser = "tests/test_utils/python_scripts/recipe_parser.py"
    workflow = ".github/workflows/cicd-main.yml"
    driver = "tests/functional_tests/shell_test_utils/run_ci_test.sh"
    cases = "tests/functional_tests/test_cases/toy"
    config = f"{cases}/alpha/model_config.yaml"

    def __init__(self, repo, ask):
        self.root, self.write, self._ask = repo.root, repo.write, ask

    def text(self, name):
        return (self.root / name).read_text()

    def edit(self, old, new, name=recipe):
        assert old in self.text(name)
        self.write({name: self.text(name).replace(old, new, 1)})
        return self

    def __call__(self, *args):
        return self._ask(self.root, *args)

    def names(self, *args):
        return [case["test_case"] for case in self("list", "--json", *args).json["cases"]]

    def faults(self, *args):
        result = self("lint", "--json", *args)
        assert result.status == bool(result.json["problems"])
        return [(problem["rule"], problem["line"]) for problem in result.json["problems"]]


@pytest.fixture
def ask_recipes(capsys):
    def ask(root, *args):
        status = recipes.main(["--megatron", str(root), *map(str, args)])
        out, err = capsys.readouterr()
        data = json.loads(out) if out and "--json" in args else None
        return SimpleNamespace(status=status, out=out, err=err, json=data)

    return ask


@pytest.fixture
def toy(repo, ask_recipes):
    files = {Toy.recipe: RECIPE, Toy.parser: PARSER, Toy.workflow: WORKFLOW, Toy.driver: DRIVER}
    files |= {".github/actions/action.yml": ACTION, ".gitlab-ci.yml": GITLAB}
    for case in ("alpha", "beta"):
        files[f"{Toy.cases}/{case}/model_config.yaml"] = CONFIG
        files |= {f"{Toy.cases}/{case}/golden_dgx_{gpu}.json": "{}" for gpu in ("h100", "old")}
    return Toy(repo.write(files), ask_recipes)
