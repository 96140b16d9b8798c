name: test
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}
jobs:
  quick:
    strategy:
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with: {go-version-file: go.mod}
    - run: make test-quick
    - run: GOOS=windows go vet ./...

  full:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v5
      with: {fetch-depth: 0} # The upgrade test builds the last release from the history.
    - uses: actions/setup-go@v6
      with: {go-version-file: go.mod}
    - uses: mamba-org/setup-micromamba@v2 # The tests fetch etcd, kube-apiserver and helm with it.
    - uses: golangci/golangci-lint-action@v8
      with: {version: v2.12.2}
    - run: go mod tidy -diff
    - run: make test test-race
    - run: make chaos CHAOS=-requests=2000

  action:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v5
    - uses: ./
      with: {args: --strict examples/policies}
