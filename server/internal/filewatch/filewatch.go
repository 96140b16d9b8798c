// Package filewatch says when files may have changed.
package filewatch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settleTime lets a writer finish, and makes one reload of a burst of events.
const settleTime = 100 * time.Millisecond

// Watcher watches files and folder trees.
type Watcher struct {
	paths  []string
	events *fsnotify.Watcher
}

// New starts watching. Read the files after it returns, so that no change is missed.
func New(paths ...string) (*Watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watching files: %w", err)
	}
	w := &Watcher{paths, events}
	if err := w.addFolders(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Run calls changed after each change in or beside the paths, until the context ends.
// It passes an error when some of them can no longer be watched.
func (w *Watcher) Run(ctx context.Context, changed func(error)) {
	var settled <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-settled:
			settled = nil
			changed(w.addFolders())
			continue
		case <-w.events.Events:
		case <-w.events.Errors: // events were lost, so anything may have changed
		}
		if settled == nil {
			settled = time.After(settleTime)
		}
	}
}

// Close releases the watches. Call it after Run has returned.
func (w *Watcher) Close() {
	_ = w.events.Close()
}

// addFolders watches folders and never files, because editors and volume mounts replace a file rather than write to it.
func (w *Watcher) addFolders() error {
	seen := map[string]bool{}
	for _, path := range w.paths {
		if err := errors.Join(w.events.Add(filepath.Dir(filepath.Clean(path))), w.addTree(path, seen)); err != nil {
			return fmt.Errorf("watching %s: %w", path, err)
		}
	}
	return nil
}

// addTree follows links, and passes over dangling ones and hidden folders such as .git.
func (w *Watcher) addTree(path string, seen map[string]bool) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || seen[path] {
		return err
	}
	seen[path] = true
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return w.events.Add(filepath.Dir(path))
	}
	if err := w.events.Add(path); err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() || (entry.IsDir() && strings.HasPrefix(entry.Name(), ".")) {
			continue
		}
		if err := w.addTree(filepath.Join(path, entry.Name()), seen); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
