# The worked example's recipe. Copy it to tests/test_utils/recipes/h100/<NAME>.yaml. The image needs
# the package megatron-skills. The job makes its own golden values, so there is no case folder.
type: basic
format_version: 1
maintainers: [mcore]
loggers: [stdout]
spec:
  model: gpt
  name: "{test_case}_{environment}_{platforms}"
  build: mcore-pyt-{environment}
  platforms: dgx_h100
  nodes: 1
  gpus: 4  # at 2 ranks a bf16 sum also rounds once, and the switch changes nothing
  script: |
    set -eu
    cd /opt/megatron-lm
    python -m torch.distributed.run --nproc-per-node {gpus} \
      -m megatron_examples.reduce_scatter --steps 20 --out {assets_dir}
    echo 'METRICS: [lm loss, num-zeros]' > {assets_dir}/metrics.yaml
    python -m pytest tests/functional_tests/python_test_utils/test_pretraining_regular_pipeline.py \
      --golden-values-path {assets_dir}/megatron.json \
      --actual-values-path {assets_dir}/chunked.json \
      --model-config-path {assets_dir}/metrics.yaml
products:
  - test_case: [gpt_tiny_dp4_fp32_accumulation]
    products:
      - scope: [mr-github]
        environment: [dev]
        platforms: [dgx_h100]
