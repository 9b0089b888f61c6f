# Fails when Megatron-LM's main, or a new release, breaks a claim of the skills or the examples.
name: Upgrade report
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  upgrade:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install .
      # Bare, so that none of its files is on disk; with history, so that a move can be named.
      - run: >-
          git clone --bare --single-branch --branch main
          https://github.com/NVIDIA/Megatron-LM.git "$RUNNER_TEMP/Megatron-LM.git"
      - name: Compare the lock with main
        shell: bash # for pipefail
        run: >-
          doctruth upgrade --target "$RUNNER_TEMP/Megatron-LM.git@main" --releases --format markdown
          | tee -a "$GITHUB_STEP_SUMMARY"
