type: basic
format_version: 1
maintainers: [mcore]
loggers: [stdout]
spec:
  model: gpt
  name: "{test_case}_{environment}_{platforms}"
  build: mcore-pyt-{environment}
  platforms: dgx_a100
  nodes: 1
  gpus: 8
  script: |
    cd /opt/megatron-lm
    python tools/check_tokenizer.py --case {test_case} --out {assets_dir} --cache ${HF_HOME}
products:
  - test_case: [tokenizer_round_trip, tokenizer_special_ids]
    products:
      - environment: [dev]
        scope: [mr-github]
        platform: [dgx_h100]
  - test_case: [tokenizer_large_vocab]
    products:
      - environment: [dev]
        scope: [mr-github-broken]
        platforms: [dgx_h100]
