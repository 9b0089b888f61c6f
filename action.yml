name: doctruth
description: Proves the claims in agent docs against the repository, and annotates what is false.
branding:
  icon: check-circle
  color: green

inputs:
  paths:
    description: Docs or folders to check, one to a line. By default, the whole repository.
    default: ""
  target:
    description: The checkout that the docs describe, if it is another one. NAME=DIR, one to a line.
    default: ""
  baseline:
    description: The file of accepted findings. By default doctruth-baseline.json, if it exists.
    default: ""
  sarif-file:
    description: Where to also write the findings as SARIF.
    default: ""
  working-directory:
    description: The folder to run in. The other paths are relative to it.
    default: .

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install doctruth
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # Outside the checkout and with -I, a pip/ or venv.py in the checked repository is not imported.
      run: |
        cd "$RUNNER_TEMP"
        "$PYTHON" -I -m venv doctruth-action
        doctruth-action/bin/python -I -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/requirements/check.txt" "$GITHUB_ACTION_PATH"

    - name: Check the docs
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        options=() paths=()
        while read -r line; do
          if [[ $line ]]; then options+=("--target=$line"); fi
        done <<<"$INPUT_TARGET"
        while read -r line; do
          if [[ $line ]]; then paths+=("$line"); fi
        done <<<"$INPUT_PATHS"
        if [[ $INPUT_BASELINE ]]; then options+=("--baseline=$INPUT_BASELINE"); fi
        check() {
          "$RUNNER_TEMP/doctruth-action/bin/python" -I -m doctruth \
            check --format "$1" "${options[@]}" -- "${paths[@]}"
        }

        status=0
        check github || status=$?
        if [[ $INPUT_SARIF_FILE ]] && ((status < 2)); then
          check sarif >"$RUNNER_TEMP/doctruth.sarif" || (($? == 1))
          # The checked repository may have put a link there, which must not be written through.
          mkdir -p -- "$(dirname -- "$INPUT_SARIF_FILE")"
          rm -f -- "$INPUT_SARIF_FILE"
          mv -- "$RUNNER_TEMP/doctruth.sarif" "$INPUT_SARIF_FILE"
        fi
        exit "$status"
