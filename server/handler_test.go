package server

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
)

const (
	goodSpec    = `{"containers": [{"name": "web", "image": "private-image:1"}], "securityContext": {"seccompProfile": {"type": "Unconfined"}}}`
	badSpec     = `{"containers": [{"name": "web", "image": "private-image"}], "hostPID": true}`
	unsetSpec   = `{"containers": [{"name": "web", "image": "private-image:1"}], "securityContext": {}}`
	reviewShape = `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "42", "operation": "CREATE", "namespace": "default", "name": "shop", "userInfo": {"username": "ada"},
		"kind": {"group": "", "version": "v1", "kind": "Pod"}, "resource": {"group": "", "version": "v1", "resource": "pods"},
		"object": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "shop", "namespace": "default"}, "spec": %s}}}`
)

func review(spec string) string {
	return fmt.Sprintf(reviewShape, spec)
}

// loaded is some policies, and the world of the files beside them.
type loaded struct {
	set   policies.Set
	world engine.World
}

func examples(t *testing.T) loaded { return loadPaths(t, nil, "../examples/policies") }

func loadPaths(t *testing.T, stdin io.Reader, paths ...string) loaded {
	t.Helper()
	sources, err := manifest.ReadPaths(paths, stdin)
	must(t, err)
	files := new(policies.Loader).Load(sources)
	must(t, files.Err())
	world, err := simulate.Files(files.Objects)
	must(t, err)
	return loaded{files.Set, world}
}

type fixture struct {
	*handler
	logs *observer.ObservedLogs
}

func unsynced() fixture {
	core, logs := observer.New(zap.InfoLevel)
	return fixture{newProcess(Config{}, zap.New(core)).newHandler(), logs}
}

func synced(t *testing.T) fixture {
	f := unsynced()
	f.swap(examples(t))
	return f
}

func (f fixture) swap(l loaded) {
	f.live.Swap(l.set, l.world, engine.Settings{})
	f.logs.TakeAll()
}

func (f fixture) post(path, body string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	f.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return recorder
}

func decode(t *testing.T, body io.Reader) admissionv1.AdmissionReview {
	t.Helper()
	var answer admissionv1.AdmissionReview
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestAnswers(t *testing.T) {
	f := synced(t)
	tests := []struct {
		path, spec       string
		allowed, patched bool
	}{
		{"/validate", goodSpec, true, false},
		{"/validate", badSpec, false, false},
		{"/validate/as-sent", badSpec, false, false},
		{"/validate/converted", badSpec, true, false},
		{"/mutate", goodSpec, true, false},
		{"/mutate", unsetSpec, true, true},
		{"/mutate/as-sent?timeout=10s", unsetSpec, true, true},
	}
	for _, version := range []string{"admission.k8s.io/v1", "admission.k8s.io/v1beta1"} {
		for _, test := range tests {
			recorder := f.post(test.path, strings.Replace(review(test.spec), "admission.k8s.io/v1", version, 1))
			if recorder.Code != http.StatusOK || recorder.Header().Get("Content-Type") != "application/json" {
				t.Fatalf("%s: %d %s", test.path, recorder.Code, recorder.Body)
			}
			answer := decode(t, recorder.Body)
			got := answer.Response
			if answer.APIVersion != version || got.UID != "42" || got.Allowed != test.allowed || (len(got.Patch) > 0) != test.patched {
				t.Errorf("%s %s: got %v", test.path, test.spec, answer)
			}
		}
	}
}

func TestRejectsWhatIsNotAReview(t *testing.T) {
	f := synced(t)
	huge := strings.Repeat(" ", maxBodyBytes+1)
	tests := []struct {
		title, method, path string
		body                io.Reader
		code                int
	}{
		{"unknown path", "POST", "/validate/other", strings.NewReader(review(goodSpec)), 404},
		{"wrong method", "GET", "/validate", nil, 405},
		{"empty", "POST", "/validate", nil, 400},
		{"cut short", "POST", "/mutate", strings.NewReader(review(goodSpec)[:200]), 400},
		{"another kind", "POST", "/validate", strings.NewReader(`{"apiVersion": "v1", "kind": "Pod"}`), 400},
		{"no request", "POST", "/validate", strings.NewReader(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}`), 400},
		{"too large", "POST", "/validate", strings.NewReader(huge), 413},
		{"too large, with no length", "POST", "/validate", io.MultiReader(strings.NewReader(huge)), 413},
	}
	for _, test := range tests {
		recorder := httptest.NewRecorder()
		f.ServeHTTP(recorder, httptest.NewRequest(test.method, test.path, test.body))
		if recorder.Code != test.code {
			t.Errorf("%s: got %d, want %d", test.title, recorder.Code, test.code)
		}
	}
	if got := testutil.ToFloat64(f.metrics.rejected.WithLabelValues("400")); got != 4 {
		t.Errorf("counted %v bad requests, want 4", got)
	}
}

func TestRequestWaitsForTheFirstEngine(t *testing.T) {
	first := examples(t)
	synctest.Test(t, func(t *testing.T) {
		f := unsynced()
		time.AfterFunc(5*time.Second, func() { f.swap(first) })

		start := time.Now()
		if got := f.post("/validate?timeout=2s", review(goodSpec)); got.Code != 500 || time.Since(start) != 1600*time.Millisecond {
			t.Errorf("a request that cannot wait got %d after %v", got.Code, time.Since(start))
		}
		if f.logs.FilterMessage("admission failed").Len() != 1 {
			t.Error("the error was not logged")
		}
		if decode(t, f.post("/validate?timeout=10s", review(badSpec)).Body).Response.Allowed {
			t.Error("a request that waited was admitted unchecked")
		}
	})
}

func TestTimeAllowed(t *testing.T) {
	for query, want := range map[string]time.Duration{
		"":               9 * time.Second,
		"timeout=1s":     800 * time.Millisecond,
		"a=b&timeout=5s": 4 * time.Second,
		"timeout=1h":     29 * time.Second,
		"timeout=-1s":    9 * time.Second,
		"timeout=soon":   9 * time.Second,
	} {
		if got := timeAllowed(query); got != want {
			t.Errorf("%q: got %v, want %v", query, got, want)
		}
	}
}

func TestLogsFailuresAndPatchesButNoObject(t *testing.T) {
	f := synced(t)
	f.post("/validate", review(goodSpec))
	f.post("/validate", review(badSpec))
	f.post("/mutate", review(unsetSpec))
	f.post("/mutate", `{"private-image`)

	var got []string
	for _, line := range f.logs.All() {
		fields := line.ContextMap()
		got = append(got, fmt.Sprint(line.Message, " ", fields["policy"], " ", fields["result"], " ", fields["patchType"]))
		if text := fmt.Sprint(fields); strings.Contains(text, "private-image") || strings.Contains(text, "RuntimeDefault") {
			t.Errorf("an object or a patch was logged: %s", text)
		}
	}
	if diff := cmp.Diff([]string{
		"policy failed no-host-namespaces denied ", "policy failed pinned-images denied ",
		"policy patched default-seccomp patched JSONPatch", "request rejected <nil> <nil> <nil>",
	}, got); diff != "" {
		t.Fatal(diff)
	}
	if diff := cmp.Diff(map[string]any{
		"policy": "no-host-namespaces", "binding": "no-host-namespaces", "message": "remove spec.hostPID", "actions": []any{"Deny"}, "effect": "denied",
		"phase": "validate", "kind": "Pod", "namespace": "default", "name": "shop", "operation": "CREATE", "resource": "pods", "subresource": "",
		"user": "ada", "remote": "192.0.2.1:1234", "uid": "42", "dryRun": false, "allowed": false, "result": "denied", "patchType": "",
	}, f.logs.All()[0].ContextMap()); diff != "" {
		t.Error(diff)
	}
}

func TestMetricsCountWithBoundedLabels(t *testing.T) {
	f := synced(t)
	f.post("/validate", review(badSpec))
	for i := range 2 * maxSeries {
		f.post("/validate", strings.Replace(review(goodSpec), `"Pod"`, fmt.Sprintf(`"Kind%d"`, i), 1))
	}
	f.post("/validate", review(badSpec))

	if got := testutil.ToFloat64(f.metrics.requests.WithLabelValues("validate", "CREATE", "Pod", "denied")); got != 2 {
		t.Errorf("counted %v denied Pods, want 2", got)
	}
	if got := testutil.CollectAndCount(f.metrics.durations); got != maxSeries+1 {
		t.Errorf("%d series, want %d and one for the rest", got, maxSeries)
	}
}

func TestShutdownFailsReadinessAndFinishesRequests(t *testing.T) {
	s, roots := newServer(t)
	ctx, shutDown := context.WithCancel(t.Context())
	defer shutDown()
	ended := make(chan error, 1)
	go func() { ended <- s.run(ctx) }()

	expect := func(path string, code int) {
		t.Helper()
		response, err := http.Get("http://" + s.ops.Addr().String() + path)
		must(t, err)
		defer response.Body.Close()
		if response.StatusCode != code {
			t.Errorf("%s: got %d, want %d", path, response.StatusCode, code)
		}
	}
	expect("/healthz", 200)
	expect("/metrics", 200)
	expect("/readyz", 503)
	s.swap(examples(t))
	expect("/readyz", 200)

	// The body is asked for only once the handler runs, so the shutdown comes in the middle of the request.
	body, writer := io.Pipe()
	go func() {
		defer writer.Close()
		fmt.Fprint(writer, " ")
		shutDown()
		expect("/readyz", 503)
		fmt.Fprint(writer, review(badSpec))
	}()
	request, err := http.NewRequest(http.MethodPost, "https://"+s.admission.Addr().String()+"/validate", body)
	must(t, err)
	request.Header.Set("Expect", "100-continue")
	request.ContentLength = int64(1 + len(review(badSpec)))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ExpectContinueTimeout: time.Minute}}
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	if decode(t, response.Body).Response.Allowed {
		t.Error("the last request was admitted")
	}
	must(t, <-ended)
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
