name: release
on:
  push: {tags: ["v*"]}
permissions: {contents: write, packages: write}
jobs:
  release:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v5
      with: {fetch-depth: 0}
    - uses: actions/setup-go@v6
      with: {go-version-file: go.mod}
    - uses: azure/setup-helm@v4
    - uses: imjasonh/setup-crane@v0.4 # It also logs in to ghcr.io.
    - uses: goreleaser/goreleaser-action@v6
      with: {version: "~> v2", args: release --clean}
      env:
        GITHUB_TOKEN: ${{ github.token }}
    - name: Push the image and the chart
      run: |
        version=${GITHUB_REF_NAME#v}
        crane push --index bin/release/image "ghcr.io/$GITHUB_REPOSITORY:$version"
        helm push "bin/release/celgate-$version.tgz" "oci://ghcr.io/$GITHUB_REPOSITORY_OWNER/charts"
