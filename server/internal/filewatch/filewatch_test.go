package filewatch

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestSeesAChangeBehindALink(t *testing.T) {
	watched, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "policy.yaml")
	must(t, os.WriteFile(elsewhere, []byte("old"), 0o600))
	for name, target := range map[string]string{"policy.yaml": elsewhere, "loop": watched, "dangling": "nowhere"} {
		must(t, os.Symlink(target, filepath.Join(watched, name)))
	}
	changes := make(chan error, 100)
	must(t, Follow(t.Context(), []string{watched}, func() error { return nil }, func(err error) { changes <- err }))

	must(t, os.WriteFile(elsewhere, []byte("new"), 0o600))
	select {
	case err := <-changes:
		must(t, err)
	case <-time.After(time.Minute):
		t.Fatal("the change was not seen")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
