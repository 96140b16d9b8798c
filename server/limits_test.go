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

	"go.uber.org/zap"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

func (f fixture) wantIdle(t *testing.T) {
	t.Helper()
	if requests, bytes := f.load.requests.Load(), f.load.bytes.Load(); requests != 0 || bytes != 0 {
		t.Errorf("%d requests and %d bytes still count as in flight", requests, bytes)
	}
}

// Requests wait for the first engine, which holds them in flight for as long as these tests need.
func TestLimitsWhatIsInFlight(t *testing.T) {
	first := exampleEngine(t)
	padded := func(size int) string {
		return review(goodSpec) + strings.Repeat(" ", size-len(review(goodSpec))-bytesPerValue*mostValues([]byte(review(goodSpec))))
	}
	tests := map[string]struct {
		body      string
		fit       int
		smallFits bool
	}{
		"requests":     {review(goodSpec), maxRequestsInFlight, false},
		"bytes":        {padded(largeBodyBytes), maxBytesInFlight / largeBodyBytes, false},
		"values":       {listing("0,", 400_000), 2, true},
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
			f.live.Swap(first)
			held.Wait()
			f.wantIdle(t)
		})
	}
}

func listing(item string, n int) string {
	return review(`{"containers": [], "list": [` + strings.Repeat(item, n) + "0]}")
}

func TestLimitsValues(t *testing.T) {
	f := synced(t)
	inString := `"\"` + strings.Repeat(",[{", 1_000_000) + `\\",`
	for body, want := range map[string]int{
		listing("0,", 1_100_000):    http.StatusRequestEntityTooLarge,
		listing("[[{}]],", 400_000): http.StatusRequestEntityTooLarge,
		listing(inString, 2):        http.StatusOK,
	} {
		if got := f.post("/validate", body); got.Code != want {
			t.Errorf("a body of %d bytes got %d, want %d", len(body), got.Code, want)
		}
	}
	f.wantIdle(t)
}

func TestLimitsDepth(t *testing.T) {
	f := synced(t)
	for depth, want := range map[int]int{290: http.StatusOK, 301: http.StatusBadRequest} {
		spec := `{"containers": [], "deep": ` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
		if got := f.post("/validate", review(spec)); got.Code != want {
			t.Errorf("depth %d: got %d, want %d", depth, got.Code, want)
		}
	}
	f.wantIdle(t)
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
		listener, s := make(pipeListener), Server{Log: zap.NewNop()}.httpServer(f)
		go func() { _ = s.Serve(listener) }()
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
		time.Sleep(time.Second) // net/http lingers before it closes
	})
	f.wantIdle(t)
}

// costlyEngine needs minutes of CPU for costlySpec, and next to none for any other Pod.
func costlyEngine(t *testing.T) *engine.Engine {
	var params strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&params, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "p%d", "namespace": "default"}}`, i)
	}
	sources, err := policies.ReadPaths([]string{"testdata/costly.yaml", "-"}, strings.NewReader(params.String()))
	must(t, err)
	loaded := new(policies.Loader).Load(sources)
	must(t, loaded.Err())
	world, err := engine.Files(loaded.Objects)
	must(t, err)
	return engine.New(loaded.Set, world)
}

var costlySpec = `{"numbers": [` + strings.Repeat("1,", 250) + `1]}`

func TestCostlyRequestsEndAndLetOthersPass(t *testing.T) {
	f := unsynced()
	f.live.Swap(costlyEngine(t))
	if got := f.post("/validate?timeout=100ms", review(costlySpec)); got.Code != 500 || !strings.Contains(got.Body.String(), "deadline exceeded") {
		t.Errorf("a costly request got %d %s", got.Code, got.Body)
	}

	const costly = 32
	ctx, hangUp := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for range costly {
		running.Go(func() {
			f.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, "POST", "/validate?timeout=30s", strings.NewReader(review(costlySpec))))
		})
	}
	for patience := time.Now().Add(20 * time.Second); f.load.requests.Load() < costly && time.Now().Before(patience); {
		time.Sleep(time.Millisecond)
	}
	if got := f.post("/validate", review(goodSpec)); got.Code != http.StatusOK || f.load.requests.Load() != costly {
		t.Errorf("a cheap request got %d, with %d costly ones still running", got.Code, f.load.requests.Load())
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
