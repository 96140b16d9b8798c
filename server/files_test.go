package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies/object"
)

func TestFilesKeepTheLastGoodSet(t *testing.T) {
	example, err := os.ReadFile("../examples/policies/pinned-images.yaml")
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	core, logs := observer.New(zap.InfoLevel)
	p := newProcess(Config{Policies: []string{folder}}, zap.New(core))
	await := func(what string, found func() *observer.ObservedLogs) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); found().Len() == 0; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("never saw %s in %v", what, logs.All())
			}
		}
	}
	swapsTo := func(count int) func() *observer.ObservedLogs {
		return func() *observer.ObservedLogs { return logs.FilterField(zap.Int("policies", count)) }
	}
	broken := strings.Replace(string(example), "size(", "size((", 1)

	for _, text := range []string{broken, ""} {
		write("a.yaml", text)
		if p.followFiles(t.Context()) == nil || p.live.Load().Engine != nil {
			t.Fatalf("started on %q", text)
		}
	}

	write("a.yaml", string(example))
	if err := p.followFiles(t.Context()); err != nil || p.live.Load().Engine == nil {
		t.Fatal("did not start:", err)
	}
	logs.TakeAll()

	write("new/b.yaml", strings.ReplaceAll(broken, "pinned-images", "second"))
	await("the fault", func() *observer.ObservedLogs { return logs.FilterLevelExact(zap.ErrorLevel) })
	if logs.FilterMessage("policies in effect").FilterField(zap.Int("bindings", 2)).Len() > 0 {
		t.Error("part of a broken set went into effect")
	}

	write("new/b.yaml", strings.ReplaceAll(string(example), "pinned-images", "second"))
	await("the policy in the new folder", swapsTo(2))

	must(t, os.Rename(filepath.Join(folder, "new"), filepath.Join(t.TempDir(), "moved")))
	logs.TakeAll()
	await("one policy", swapsTo(1))
	must(t, os.Remove(filepath.Join(folder, "a.yaml")))
	await("the empty folder", func() *observer.ObservedLogs { return logs.FilterLevelExact(zap.ErrorLevel) })
	if got := len(p.live.Load().Set.Policies); got != 1 || !strings.Contains(fmt.Sprint(p.health.Problems()), "the files hold no policy") {
		t.Errorf("%d policies are in effect, with the problems %v", got, p.health.Problems())
	}
}

func TestGeneratorsInFilesAreReportedAsNotRun(t *testing.T) {
	file := filepath.Join(t.TempDir(), "generator.yaml")
	must(t, os.WriteFile(file, []byte(`{apiVersion: celgate.dev/v1alpha1, kind: GeneratingPolicy, metadata: {name: g}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces]}]},
  generate: [{secret: {name: a, copyFrom: a}}]}}`), 0o600))
	p, answer := newProcess(Config{Policies: []string{file}}, zap.NewNop()), httptest.NewRecorder()
	must(t, p.followFiles(t.Context()))
	p.writeReadiness(answer, false)
	if answer.Code != http.StatusOK || !strings.Contains(answer.Body.String(), "GeneratingPolicies are not run") {
		t.Errorf("/readyz gave %d %s", answer.Code, answer.Body)
	}
}

func TestAReloadKeepsTheWorldOnlyWhileItsObjectsAreTheSame(t *testing.T) {
	example, err := os.ReadFile("../examples/policies/pinned-images.yaml")
	must(t, err)
	file := filepath.Join(t.TempDir(), "all.yaml")
	f := &files{process: newProcess(Config{Policies: []string{file}}, zap.NewNop())}
	reload := func(comment, limit string) *engine.ParamSet {
		param := "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: p, namespace: default}, data: {limit: '" + limit + "'}}"
		must(t, os.WriteFile(file, []byte(comment+string(example)+param), 0o600))
		must(t, f.reload())
		set, err := f.live.Load().World.Params.Params(admissionregistrationv1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"}, nil)
		must(t, err)
		if got := object.Text(set.Objects("default")[0], "data.limit"); got != limit {
			t.Errorf("the limit is %q, want %q", got, limit)
		}
		return set
	}
	if reload("", "1") != reload("# The param moves down a line.\n", "1") {
		t.Error("the params were read again, so every policy that has any is planned again")
	}
	reload("", "2")
}
