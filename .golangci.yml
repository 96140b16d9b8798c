version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        shipped:
          files: ["!$test", "!**/test/**"]
          deny:
            - {pkg: k8s.io/apiserver/pkg/util/webhook, desc: "it links in gRPC, which takes a sixth of celgate's memory"}
            - {pkg: k8s.io/apiserver/plugin, desc: its packages link in gRPC too}
  exclusions:
    presets:
      - std-error-handling
      - comments
formatters:
  enable:
    - gofmt
