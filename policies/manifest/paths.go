package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB", MaxSourceBytes>>20)

// ReadPaths reads files, the .yaml, .yml and .json files below folders in order of name, and stdin for "-".
// It follows symbolic links, and reads a file once however many names lead to it.
func ReadPaths(paths []string, stdin io.Reader) ([]Source, error) {
	r := pathReader{seen: map[string]bool{}}
	for i, path := range paths {
		var err error
		switch {
		case path != "-":
			err = r.visit(path, true)
		case slices.Contains(paths[:i], "-"):
		case stdin == nil:
			err = errors.New("standard input cannot be read here: name a file or a folder")
		default:
			err = r.read("<stdin>", stdin)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.sources, nil
}

type pathReader struct {
	sources []Source
	seen    map[string]bool
}

// visit reads whatever the user named, but only manifests among what it finds in folders.
func (r *pathReader) visit(path string, named bool) error {
	wanted := named || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	switch {
	case !wanted && errors.Is(err, fs.ErrNotExist):
		return nil // The link dangles.
	case err != nil:
		return err
	case info.IsDir():
		return r.visitFolder(path)
	case !wanted || !named && !info.Mode().IsRegular() || !r.firstVisit(path):
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.read(path, file)
}

func (r *pathReader) visitFolder(path string) error {
	if !r.firstVisit(path) {
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if isHousekeeping(entry) {
			continue
		}
		if err := r.visit(filepath.Join(path, entry.Name()), false); err != nil {
			return err
		}
	}
	return nil
}

// isHousekeeping is true for hidden folders such as .git, for the ..data link behind a mounted
// ConfigMap's keys, and for Emacs' lock files. Other hidden files may be keys, so they are read.
func isHousekeeping(entry fs.DirEntry) bool {
	name := entry.Name()
	return entry.IsDir() && strings.HasPrefix(name, ".") || strings.HasPrefix(name, "..") || strings.HasPrefix(name, ".#")
}

func (r *pathReader) firstVisit(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	// A pipe, such as a shell's <(command), resolves to no path.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	first := !r.seen[path]
	r.seen[path] = true
	return first
}

func (r *pathReader) read(name string, from io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(from, MaxSourceBytes+1))
	if err != nil {
		return err
	}
	if len(data) > MaxSourceBytes {
		return fmt.Errorf("%s: %w", name, errTooLarge)
	}
	r.sources = append(r.sources, Source{Name: name, Data: data})
	return nil
}
