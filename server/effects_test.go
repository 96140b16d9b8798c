package server

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/celgate/celgate/engine"
)

const tokenSpec = `{"token": "hunter2"}`

var asSecret = strings.NewReplacer(`"Pod"`, `"Secret"`, `"pods"`, `"secrets"`)

func TestSecretReachesOnlyTheClient(t *testing.T) {
	f := unsynced()
	f.swap(loadPaths(t, nil, "testdata/effects.yaml"))
	quotes := func() (count int) {
		for _, line := range f.logs.TakeAll() {
			count += strings.Count(fmt.Sprint(line.ContextMap()), "hunter2")
		}
		return count
	}

	f.post("/validate", review(tokenSpec))
	if got := quotes(); got != 2 {
		t.Errorf("a Pod's field is in %d lines, want the message and the error", got)
	}
	answer := decode(t, f.post("/validate", asSecret.Replace(review(tokenSpec))).Body)
	if !strings.Contains(answer.Response.Result.Message, "found hunter2") {
		t.Errorf("the client got %q", answer.Response.Result.Message)
	}
	if lines := f.logs.Len(); lines != 2 || quotes() != 0 {
		t.Errorf("got %d lines, want 2 that do not quote the Secret", lines)
	}
}

func TestCountsAndLogsEachPolicy(t *testing.T) {
	f := unsynced()
	f.swap(loadPaths(t, nil, "testdata/effects.yaml"))
	f.post("/validate", review(tokenSpec))
	if patch := decode(t, f.post("/mutate", review(goodSpec)).Body).Response.Patch; patch != nil {
		t.Errorf("an observing policy patched: %s", patch)
	}

	results, errs := f.metrics.results, f.metrics.errors
	for _, want := range []struct {
		counter *boundedCounter
		labels  labelValues
	}{
		{results, labelValues{"validate", "quotes", "denied"}},
		{errs, labelValues{"validate", "quotes", "denied"}},
		{results, labelValues{"validate", "watches", "would_deny"}},
		{results, labelValues{"mutate", "labels", "would_patch"}},
	} {
		if got := testutil.ToFloat64(want.counter.get(want.labels)); got != 1 {
			t.Errorf("%v: counted %v, want 1", want.labels, got)
		}
	}
	if f.logs.FilterMessage("policy would have patched").Len() != 1 {
		t.Errorf("the observed change was not logged: %v", f.logs.All())
	}
}

func TestCountsAndLogsEachException(t *testing.T) {
	f := unsynced()
	decision := &engine.Decision{Allowed: true, Exceptions: []engine.ExceptionUse{{Exception: "legacy", Policy: "pinned", Binding: "everywhere"}}}
	f.metrics.countPolicies("validate", decision)
	call{log: f.log, request: &engine.Request{}, outcome: resultAllowed}.logDecision(decision, f.requestLog)
	if got := testutil.ToFloat64(f.metrics.exceptions.get(labelValues{"legacy", "pinned"})); got != 1 {
		t.Errorf("counted %v uses, want 1", got)
	}
	if f.logs.FilterMessage("exception used").FilterField(zap.String("exception", "legacy")).Len() != 1 {
		t.Errorf("the use was not logged: %v", f.logs.All())
	}
}

func TestPolicyLabelsAreBounded(t *testing.T) {
	m := unsynced().metrics
	for i := range maxPolicySeries + 50 {
		m.countPolicies("validate", &engine.Decision{Failures: []engine.Failure{{Policy: fmt.Sprint("p", i), Effect: engine.Denied}}})
	}
	series, rest := len(m.results.current()), testutil.ToFloat64(m.results.get(labelValues{"validate", otherLabel, "denied"}))
	if series != maxPolicySeries+1 || rest != 50 {
		t.Errorf("got %d series, with %v counted as other", series, rest)
	}
}

func TestCheckAnswersBeforePoliciesAreLive(t *testing.T) {
	f := unsynced()
	f.endpoints["/configmaps"] = endpoint{check: &configMapCheck{turn: make(chan struct{}, 1)}}
	broken := strings.Replace(review(`{}, "data": {"a.yaml": "["}`), `"metadata": {`, `"metadata": {"labels": {"celgate.dev/policy": "true"}, `, 1)
	if got := decode(t, f.post("/configmaps", broken).Body).Response; got.UID != "42" || got.Allowed || !strings.Contains(got.Result.Message, "default/shop/a.yaml:1") {
		t.Errorf("got %v", got)
	}
}

type writes []string

func (w *writes) Write(text []byte) (int, error) {
	*w = append(*w, string(text))
	return len(text), nil
}

func TestARequestsLinesTakeOneWriteBeforeItsAnswer(t *testing.T) {
	f, written := unsynced(), new(writes)
	batches := &zapcore.BufferedWriteSyncer{WS: zapcore.AddSync(written), FlushInterval: time.Hour}
	defer func() { must(t, batches.Stop()) }()
	f.requestLog = newLogger(batches, zapcore.InfoLevel)
	f.swap(loadPaths(t, nil, "testdata/effects.yaml"))
	f.post("/validate", review(tokenSpec))
	if len(*written) != 1 {
		t.Fatalf("the writes are %q", *written)
	}
	text := (*written)[0]
	if lines := strings.Count(text, "\n"); lines < 3 || strings.Count(text, `"phase":"validate"`) != lines || strings.Count(text, `"policy":`) != lines {
		t.Errorf("the lines are:\n%s", text)
	}
}
