name: celcheck
description: Check, lint and test Kubernetes CEL admission policies without a cluster
branding: {icon: check-circle, color: blue}
inputs:
  args:
    description: The arguments of celcheck, separated by white space. With none, it is only installed for later steps.
    default: --strict policies
runs:
  using: composite
  steps:
  - uses: actions/setup-go@v6
    with: {go-version: "1.26", cache: false}
  - name: Install celcheck
    shell: bash
    # It is built from the action's own checkout, so its version is the one that the workflow names.
    run: |
      GOBIN="$RUNNER_TEMP/celcheck" go install -C "$GITHUB_ACTION_PATH" ./cmd/celcheck
      echo "$RUNNER_TEMP/celcheck" >> "$GITHUB_PATH"
  - name: Run celcheck
    if: inputs.args != ''
    shell: bash
    # The arguments go through a variable, so the shell never takes them for code.
    env:
      CELCHECK_ARGS: ${{ inputs.args }}
    run: |
      set -f
      # shellcheck disable=SC2086
      celcheck $CELCHECK_ARGS
