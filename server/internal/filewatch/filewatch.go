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

// Follow calls load now, and again after each change in or beside some files and folder trees, until the context ends.
// It returns the first load's error. Each later outcome goes to loaded, with any error in watching.
func Follow(ctx context.Context, paths []string, load func() error, loaded func(error)) error {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watching files: %w", err)
	}
	w := &watcher{paths, events}
	// The files are read after the watching has begun, so that no change is missed.
	if err := w.addFolders(); err != nil {
		return errors.Join(err, events.Close())
	}
	if err := load(); err != nil {
		return errors.Join(err, events.Close())
	}
	go w.run(ctx, func() { loaded(errors.Join(w.addFolders(), load())) })
	return nil
}

type watcher struct {
	paths  []string
	events *fsnotify.Watcher
}

func (w *watcher) run(ctx context.Context, changed func()) {
	defer w.events.Close()
	var settled <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-settled:
			settled = nil
			changed()
			continue
		case <-w.events.Events:
		case <-w.events.Errors: // Events were lost, so anything may have changed.
		}
		if settled == nil {
			settled = time.After(settleTime)
		}
	}
}

// addFolders watches folders and never files, because editors and volume mounts replace a file rather than write to it.
func (w *watcher) addFolders() error {
	seen := map[string]bool{}
	for _, path := range w.paths {
		if err := errors.Join(w.events.Add(filepath.Dir(filepath.Clean(path))), w.addTree(path, seen)); err != nil {
			return fmt.Errorf("watching %s: %w", path, err)
		}
	}
	return nil
}

// addTree follows links, and passes over dangling ones and hidden folders such as .git.
func (w *watcher) addTree(path string, seen map[string]bool) error {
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
