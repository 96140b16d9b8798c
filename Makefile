GOLANGCI_LINT ?= golangci-lint
BUILD := go build -o bin/

FUZZTIME ?= 1m
HELM ?= helm
VERSION ?= 0.1.0

.PHONY: chart image test-quick chaos manifest fuzz-parsers build test test-race fuzz bench demo cluster lint bin/celgate

# Writes bin/celgate and bin/celcheck.
build:
	$(BUILD) ./cmd/...

bin/celgate:
	$(BUILD) ./cmd/celgate

# Runs every test. Some run the built binary, whose sources Go's test cache does not track.
test:
	go test -count=1 -timeout 30m ./...

# Runs the tests that need only Go, and no etcd or kube-apiserver.
test-quick:
	go test ./cel/... ./cmd/... ./engine/... ./policies/... ./server/... ./test/differential ./test/podsecurity ./test/image ./test/schemas

# The packages in which requests share anything.
test-race:
	go test -race ./cel/... ./engine/... ./server/...

# Compares celgate with Kubernetes on random input, for FUZZTIME each.
fuzz:
	for target in Meter Validation Mutation; do go test ./test/differential -run '^$$' -fuzz "^Fuzz$$target$$" -fuzztime $(FUZZTIME) || exit; done

# Feeds each of our own parsers random bytes, for FUZZTIME each.
fuzz-parsers:
	for target in policies:Load cel/values:Parse engine:Decode server:TimeAllowed; do go test ./$${target%:*} -run '^$$' -fuzz "^Fuzz$${target#*:}$$" -fuzztime $(FUZZTIME) || exit; done

# Disrupts two replicas under load from a real kube-apiserver. CHAOS takes flags, such as -requests=2000.
chaos: bin/celgate
	$(BUILD) ./test/chaos
	bin/chaos $(CHAOS)

# Writes the chart's copy of the library, and deploy/celgate.yaml from the chart.
manifest:
	go test ./test/chart -run 'TestChartHoldsTheLibrary|TestManifestFollowsTheChart' -update

# Measures celgate beside k8s.io/apiserver. BENCH takes flags, such as -only=kubescape.
bench: build
	go run ./test/bench $(BENCH)

# Writes the container image to bin/release, as an OCI layout and as an archive of that. It needs no container engine.
image:
	rm -rf bin/release/image bin/release/*.tar
	for arch in amd64 arm64; do \
	  CGO_ENABLED=0 GOOS=linux GOARCH=$$arch go build -trimpath -ldflags='-s -w' -o bin/release/$$arch/ ./cmd/... || exit; done
	go run ./test/image bin/release/image bin/release/amd64 bin/release/arm64
	tar -C bin/release/image -cf bin/release/celgate-image-$(VERSION).tar .

# Writes the packaged chart to bin/release.
chart:
	rm -f bin/release/*.tgz
	$(HELM) package deploy/chart --version $(VERSION) --app-version $(VERSION) --destination bin/release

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
