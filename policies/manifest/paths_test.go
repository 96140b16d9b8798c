package manifest_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celgate/celgate/policies/manifest"
)

func TestReadPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{
		"d/b.yml", "d/a.YAML", "d/sub/c.json", "d/notes.txt", "d/.git/x.yaml", "elsewhere/e.yaml",
		"volume/..2024/p.yaml", "volume/..2023/p.yaml", "huge.yaml",
	} {
		must(os.MkdirAll(filepath.Dir(name), 0o755))
		must(os.WriteFile(name, nil, 0o644))
	}
	for link, target := range map[string]string{
		"d/linked": "../elsewhere", "d/loop": ".", "d/same.yaml": "b.yml", "d/dangling": "gone",
		"volume/..data": "..2024", "volume/p.yaml": "..data/p.yaml",
	} {
		must(os.Symlink(target, link))
	}
	must(os.Truncate("huge.yaml", manifest.MaxSourceBytes+1))

	for paths, want := range map[string][]string{
		"d":                               {"d/a.YAML", "d/b.yml", "d/linked/e.yaml", "d/sub/c.json"},
		"volume":                          {"volume/p.yaml"},
		"d/notes.txt - ./d/notes.txt -":   {"d/notes.txt", "<stdin>"},
		"d/sub/c.json d/sub d/loop/sub/.": {"d/sub/c.json"},
	} {
		sources, err := manifest.ReadPaths(strings.Fields(paths), strings.NewReader(""))
		must(err)
		var got []string
		for _, source := range sources {
			got = append(got, source.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", paths, got, want)
		}
	}
	for path, want := range map[string]string{
		"huge.yaml": "huge.yaml: the file is larger than the limit of 32 MiB",
		"missing":   "stat missing: no such file or directory",
		"-":         "standard input cannot be read here: name a file or a folder",
	} {
		if _, err := manifest.ReadPaths([]string{path}, nil); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", path, err, want)
		}
	}
}
