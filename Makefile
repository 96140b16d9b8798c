GOLANGCI_LINT ?= golangci-lint

.PHONY: build test demo cluster lint bin/celgate

# Writes bin/celgate and bin/celcheck.
build:
	go build -o bin/ ./cmd/...

bin/celgate:
	go build -o bin/ ./cmd/celgate

# Some tests run the built binary, whose sources Go's test cache does not track.
test:
	go test -count=1 ./...

# Shows one Pod allowed, one denied and one patched. Needs only Go.
demo: bin/celgate
	@go run ./test/demo bin/celgate examples

# Runs a local kube-apiserver with celgate registered, until Ctrl-C.
cluster: bin/celgate
	go build -o bin/ ./test/playground
	@bin/playground bin/celgate examples

lint:
	go vet ./...
	$(GOLANGCI_LINT) run
