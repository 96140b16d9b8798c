GOLANGCI_LINT ?= golangci-lint
# gRPC's trace page, which nothing here serves, keeps the linker from dropping unused methods: 7 MiB of resident memory.
BUILD := go build -tags grpcnotrace -o bin/

.PHONY: build test demo cluster lint bin/celgate

# Writes bin/celgate and bin/celcheck.
build:
	$(BUILD) ./cmd/...

bin/celgate:
	$(BUILD) ./cmd/celgate

# Some tests run the built binary, whose sources Go's test cache does not track.
test:
	go test -count=1 ./...

# Shows one Pod allowed, one denied and one patched. Needs only Go.
demo: bin/celgate
	@go run ./test/demo bin/celgate examples

# Runs a local kube-apiserver with celgate registered, until Ctrl-C.
cluster: bin/celgate
	$(BUILD) ./test/playground
	@bin/playground bin/celgate examples

lint:
	go vet ./...
	$(GOLANGCI_LINT) run
