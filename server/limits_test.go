package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/celgate/celgate/cel/values"
)

func (f fixture) wantIdle(t *testing.T) {
	t.Helper()
	if requests, bytes := f.load.requests.Load(), f.load.bytes.Load(); requests != 0 || bytes != 0 || f.load.costly.Load() != 0 {
		t.Errorf("%d requests and %d bytes still count as in flight", requests, bytes)
	}
}

// Requests wait for the first engine, which holds them in flight for as long as these tests need.
func TestLimitsWhatIsInFlight(t *testing.T) {
	first := examples(t)
	padded := func(size int) string {
		return review(goodSpec) + strings.Repeat(" ", size-len(review(goodSpec))-values.Footprint([]byte(review(goodSpec)))/footprintShare)
	}
	tests := map[string]struct {
		body      string
		fit       int
		smallFits bool
	}{
		"requests":     {review(goodSpec), maxRequestsInFlight, false},
		"bytes":        {padded(largeBodyBytes), maxBytesInFlight / largeBodyBytes, false},
		"values":       {listing("0,", 1_500_000), 2, true},
		"large bodies": {padded(maxBodyBytes), (maxBytesInFlight - reservedBytes) / maxBodyBytes, true},
	}
	for title, test := range tests {
		synctest.Test(t, func(t *testing.T) {
			f := unsynced()
			var held sync.WaitGroup
			hold := func(body string) {
				held.Go(func() {
					if got := f.post("/validate", body); got.Code != http.StatusOK {
						t.Errorf("%s: a request within the limit got %d", title, got.Code)
					}
				})
				synctest.Wait()
			}
			for range test.fit {
				hold(test.body)
			}
			if got := f.post("/validate", test.body); got.Code != http.StatusTooManyRequests || got.Header().Get("Retry-After") != "1" {
				t.Errorf("%s: a request past the limit got %d %v", title, got.Code, got.Header())
			}
			if test.smallFits {
				hold(review(goodSpec))
			}
			f.swap(first)
			held.Wait()
			f.wantIdle(t)
		})
	}
}

func listing(item string, n int) string {
	return review(`{"containers": [], "list": [` + strings.Repeat(item, n) + "0]}")
}

func nested(depth int) string {
	return review(`{"containers": [], "deep": ` + strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) + "}")
}

func TestWhateverKubeAPIServerCanSendIsDecided(t *testing.T) {
	f := synced(t)
	inString := `"\"` + strings.Repeat(",[{", 1_000_000) + `\\",`
	for title, body := range map[string]string{
		"many values": listing("0,", 1_500_000), "many maps": listing(`{"a":0},`, 400_000), "punctuation in a string": listing(inString, 2),
		"deep": nested(301), "as deep as can be": nested(9_998),
	} {
		bad := strings.Replace(body, `"containers": []`, `"containers": [], "hostPID": true`, 1)
		if good, bad := decode(t, f.post("/validate", body).Body).Response, decode(t, f.post("/validate", bad).Body).Response; !good.Allowed || bad.Allowed || bad.Result.Code != 422 {
			t.Errorf("%s: a good Pod got %v, and a bad one %v", title, good.Result, bad.Result)
		}
		if mutated := decode(t, f.post("/mutate", body).Body).Response; !strings.Contains(string(mutated.Patch), "RuntimeDefault") || len(mutated.Patch) > 2000 {
			t.Errorf("%s: mutating gave %.300s, %v", title, mutated.Patch, mutated.Result)
		}
	}
	f.wantIdle(t)
}

func TestWhatCannotBeDecidedIsDenied(t *testing.T) {
	for _, observing := range []bool{false, true} {
		f := synced(t)
		f.Settings.Observe = observing
		for _, body := range []string{listing("0,", 5_000_000), review(goodSpec) + strings.Repeat(" ", maxBodyBytes)} {
			got := decode(t, f.post("/validate", body).Body).Response
			if got.UID != "42" || got.Allowed != observing || (!observing && got.Result.Code != http.StatusRequestEntityTooLarge) {
				t.Errorf("a body of %d bytes got %v", len(body), got)
			}
		}
		f.wantIdle(t)
	}
}

func TestFailuresPastALimitAreCounted(t *testing.T) {
	const binding = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %s%d}, spec: {policyName: no-host-namespaces, validationActions: [%s]}}`
	var bindings strings.Builder
	for i := range 300 {
		fmt.Fprintf(&bindings, "---\n"+binding+"\n---\n"+binding+"\n", "deny", i, "Deny", "warn", i, "Warn")
	}
	f := unsynced()
	f.swap(loadPaths(t, strings.NewReader(bindings.String()), "../examples/policies/no-host-namespaces.yaml", "-"))
	got := decode(t, f.post("/validate", review(badSpec)).Body).Response
	if lines := strings.Split(got.Result.Message, "\n"); len(lines) != 51 || lines[50] != "and 251 more failures" || len(got.Result.Details.Causes) != 51 {
		t.Errorf("the denial has %d lines, and ends %q", len(lines), lines[len(lines)-1])
	}
	if len(got.Warnings) != 51 || got.Warnings[50] != "and 250 more warnings" {
		t.Errorf("there are %d warnings", len(got.Warnings))
	}
	if lines := f.logs.All(); len(lines) != 51 || lines[50].ContextMap()["more"] != int64(551) {
		t.Errorf("the log has %d lines, and ends %v", len(lines), lines[len(lines)-1])
	}
}

// pipeListener serves connections that live in memory, and so on synctest's clock.
type pipeListener chan net.Conn

func (l pipeListener) Close() error { close(l); return nil }
func (pipeListener) Addr() net.Addr { return &net.UnixAddr{} }
func (l pipeListener) Accept() (net.Conn, error) {
	if connection, open := <-l; open {
		return connection, nil
	}
	return nil, net.ErrClosed
}

func TestSlowClientsAreCutOff(t *testing.T) {
	f := synced(t)
	synctest.Test(t, func(t *testing.T) {
		listener, s := make(pipeListener), f.httpServer(f)
		go func() { _ = s.Serve(limit(listener, 10, f.log)) }()
		defer s.Close()
		stallAfter := func(text string) net.Conn {
			client, served := net.Pipe()
			listener <- served
			fmt.Fprint(client, text)
			return client
		}

		start := time.Now()
		inHeaders := stallAfter("POST /validate HTTP/1.1\r\n")
		inBody := stallAfter(fmt.Sprintf("POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n{", maxBodyBytes))
		synctest.Wait()
		if requests, bytes := f.load.requests.Load(), f.load.bytes.Load(); requests != 0 || bytes != 1 {
			t.Errorf("stalled clients hold %d requests and %d bytes, want only the byte that was sent", requests, bytes)
		}

		response, err := http.ReadResponse(bufio.NewReader(inBody), nil)
		must(t, err)
		defer response.Body.Close()
		_, err = io.ReadAll(inHeaders)
		must(t, err)
		if response.StatusCode != http.StatusRequestTimeout || time.Since(start) != readTimeout {
			t.Errorf("got %d after %v", response.StatusCode, time.Since(start))
		}
		time.Sleep(time.Second) // net/http lingers before it closes.
	})
	f.wantIdle(t)
}

// costlyPolicies need minutes of CPU for costlySpec, and next to none for any other Pod.
func costlyPolicies(t *testing.T) loaded {
	var params strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&params, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "p%d", "namespace": "default"}}`, i)
	}
	return loadPaths(t, strings.NewReader(params.String()), "testdata/costly.yaml", "-")
}

var costlySpec = `{"numbers": [` + strings.Repeat("1,", 250) + `1]}`

func TestCostlyRequestsEndAndLetOthersPass(t *testing.T) {
	f := unsynced()
	f.swap(costlyPolicies(t))
	if got := f.post("/validate?timeout=100ms", review(costlySpec)); got.Code != 500 || !strings.Contains(got.Body.String(), "deadline exceeded") {
		t.Errorf("a costly request got %d %s", got.Code, got.Body)
	}

	const costly = maxCostlyRequests
	ctx, hangUp := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for range costly {
		running.Go(func() {
			f.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, "POST", "/validate?timeout=30s", strings.NewReader(review(costlySpec))))
		})
	}
	for patience := time.Now().Add(20 * time.Second); f.load.costly.Load() < costly && time.Now().Before(patience); {
		time.Sleep(time.Millisecond)
	}
	if got := f.post("/validate", review(goodSpec)); got.Code != http.StatusOK || f.load.requests.Load() != costly {
		t.Errorf("a cheap request got %d, with %d costly ones still running", got.Code, f.load.requests.Load())
	}
	if got := f.post("/validate", review(costlySpec)); got.Code != http.StatusTooManyRequests {
		t.Errorf("one more costly request got %d", got.Code)
	}
	hangUp()
	running.Wait()
	f.wantIdle(t)
}

func FuzzTimeAllowed(f *testing.F) {
	for _, query := range []string{"", "timeout=1ns", "a=b&timeout=5s&timeout=9999999h", "timeout=-1s"} {
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query string) {
		if got := timeAllowed(query); got <= 0 || got >= maxTimeout {
			t.Errorf("%q allows %v", query, got)
		}
	})
}
