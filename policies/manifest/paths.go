package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB", MaxSourceBytes>>20)

// ReadPaths reads files, the .yaml, .yml and .json files below folders in order of name, and stdin for "-".
// It follows symbolic links, and reads a file once however many names lead to it. No source is marked as Found, and none is left out.
func ReadPaths(paths []string, stdin io.Reader) ([]Source, error) {
	return (&walk{stdin: stdin}).read(paths)
}

// walk lists the files below some paths, and then reads them.
type walk struct {
	stdin io.Reader
	// repository is nil when every file counts.
	repository *Repository

	sources []Source
	seen    map[string]bool
}

// place is a file or a folder, with the name that it was reached by and the one that has no links.
type place struct {
	name, real string
	named      bool
	folder     folder
}

func (w *walk) read(paths []string) ([]Source, error) {
	w.seen = map[string]bool{}
	for i, path := range paths {
		var err error
		switch {
		case path != "-":
			err = w.visit(place{name: path, real: realPath(path), named: true, folder: w.repository.enter(path)}, fs.ModeSymlink)
		case slices.Contains(paths[:i], "-"):
		case w.stdin == nil:
			err = errors.New("standard input cannot be read here: name a file or a folder")
		default:
			w.sources = append(w.sources, Source{Name: stdinName})
		}
		if err != nil {
			return nil, err
		}
	}
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for part := range slices.Chunk(w.sources, 64) {
		readers.Go(func() (err error) {
			for i := 0; err == nil && i < len(part); i++ {
				err = w.fill(&part[i])
			}
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	return w.sources, nil
}

const stdinName = "<stdin>"

// visit takes whatever the user named, but only manifests among what it finds in folders.
func (w *walk) visit(p place, mode fs.FileMode) error {
	wanted := p.named || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(p.name)))
	if mode&fs.ModeSymlink != 0 {
		info, err := os.Stat(p.name)
		switch {
		case err == nil:
			p.real, mode = realPath(p.name), info.Mode()
		case !wanted: // The link dangles.
			return nil
		case !p.named && w.repository != nil:
			w.repository.passOver(p.name)
			return nil
		default:
			return err
		}
	}
	if !mode.IsDir() && (!wanted || !p.named && !mode.IsRegular()) || w.seen[p.real] || !p.named && w.repository.leavesOut(p, mode.IsDir()) {
		return nil
	}
	w.seen[p.real] = true
	if mode.IsDir() {
		return w.visitFolder(p)
	}
	w.sources = append(w.sources, Source{Name: p.name, Found: !p.named && w.repository != nil, ChartTemplate: p.folder.holdsTemplates})
	return nil
}

func (w *walk) visitFolder(p place) error {
	entries, err := os.ReadDir(p.name)
	if err != nil {
		return err
	}
	inside := w.repository.descend(p, entries)
	for _, entry := range entries {
		if isHousekeeping(entry) {
			continue
		}
		if err := w.visit(place{name: filepath.Join(p.name, entry.Name()), real: filepath.Join(p.real, entry.Name()), folder: inside}, entry.Type()); err != nil {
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

func realPath(path string) string {
	path = Absolute(path)
	// A pipe, such as a shell's <(command), resolves to no path.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// Absolute is filepath.Abs, which fails only when the working folder is gone. Reading the path then fails too.
func Absolute(path string) string {
	absolute, _ := filepath.Abs(path)
	return absolute
}

// fill reads a source. A Found one that is too large keeps its start, which tells whether it is ours.
func (w *walk) fill(source *Source) error {
	var data bytes.Buffer
	from := w.stdin
	if source.Name != stdinName {
		file, err := os.Open(source.Name)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil {
			data.Grow(int(min(info.Size(), MaxSourceBytes)) + bytes.MinRead)
		}
		from = file
	}
	if _, err := data.ReadFrom(io.LimitReader(from, MaxSourceBytes+1)); err != nil {
		return err
	}
	source.Data = data.Bytes()
	if data.Len() > MaxSourceBytes && !source.Found {
		return fmt.Errorf("%s: %w", source.Name, errTooLarge)
	}
	return nil
}
