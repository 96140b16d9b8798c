# "goreleaser release --snapshot --clean" builds everything and publishes nothing. It needs make and helm.
version: 2

before:
  hooks:
  - make image chart VERSION={{ .Version }}

builds:
- main: ./cmd/celcheck
  binary: celcheck
  env: [CGO_ENABLED=0]
  flags: [-trimpath]
  ldflags: [-s -w]
  targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
- name_template: celcheck_{{ .Version }}_{{ .Os }}_{{ .Arch }}
  files: [LICENSE]
  format_overrides:
  - {goos: windows, formats: [zip]}

checksum:
  name_template: checksums.txt
  extra_files: &packages
  - glob: bin/release/*.tgz
  - glob: bin/release/*.tar

release:
  github: {owner: celgate, name: celgate}
  extra_files: *packages
  footer: Read [the upgrade steps](https://github.com/celgate/celgate/blob/{{ .Tag }}/CHANGELOG.md) first.

changelog:
  disable: true
