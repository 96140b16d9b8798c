package reload

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/server"
)

func TestFilesKeepTheLastGoodSet(t *testing.T) {
	example, err := os.ReadFile("../../examples/policies/pinned-images.yaml")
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
	live := server.NewLive()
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
		if Files(t.Context(), []string{folder}, engine.Settings{}, live, prometheus.NewRegistry(), zap.New(core)) == nil || live.Ready() {
			t.Fatalf("started on %q", text)
		}
	}

	write("a.yaml", string(example))
	if err := Files(t.Context(), []string{folder}, engine.Settings{}, live, prometheus.NewRegistry(), zap.New(core)); err != nil || !live.Ready() {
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
}
