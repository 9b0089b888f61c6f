# A recipe for one new case. Copy it to tests/test_utils/recipes/h100/<NAME>.yaml, and
# model_config.yaml to tests/functional_tests/test_cases/gpt/gpt_tiny_tp2_pp2_resume/.
type: basic
format_version: 1
maintainers: [mcore]
loggers: [stdout]
spec:
  model: gpt  # the folder above the case's
  name: "{test_case}_{environment}_{platforms}"
  build: mcore-pyt-{environment}
  platforms: dgx_h100
  nodes: 1
  gpus: 8
  # Single braces are the launcher's fields. The shell's own are doubled.
  script: |
    set -eu
    cd /opt/megatron-lm
    export GPUS_PER_NODE={gpus}  # the driver does not read the recipe
    driver_inputs=(
      TRAINING_SCRIPT_PATH=pretrain_gpt.py
      TRAINING_PARAMS_PATH=tests/functional_tests/test_cases/{model}/{test_case}/model_config.yaml
      GOLDEN_VALUES_PATH=tests/functional_tests/test_cases/{model}/{test_case}/golden_values_{environment}_{platforms}.json
      N_REPEAT={n_repeat}
      OUTPUT_PATH={assets_dir}
      TENSORBOARD_PATH={assets_dir}/tensorboard
      CHECKPOINT_SAVE_PATH={artifacts_dir}/checkpoints
      CHECKPOINT_LOAD_PATH={artifacts_dir}/checkpoints
      DATA_PATH=/mnt/artifacts
      DATA_CACHE_PATH={artifacts_dir}/data-cache
    )
    bash tests/functional_tests/shell_test_utils/run_ci_test.sh "${{driver_inputs[@]}}"
products:
  - test_case: [gpt_tiny_tp2_pp2_resume]  # one name in each entry: the case's folder
    products:
      # GitHub only. For GitLab's scopes, put the entry in a recipe that has a script_setup.
      - scope: [mr-github]  # add mr-github-slim to run on every PR
        environment: [dev]
        platforms: [dgx_h100]
