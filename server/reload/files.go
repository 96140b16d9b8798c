// Package reload keeps the live engine in step with its policies, which are in files or in a cluster.
package reload

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server"
	"github.com/celgate/celgate/server/filewatch"
)

// Files puts the policies in some files and folders into effect, now and after each change until the context ends.
// A fault is an error at first; later it is logged and the last good set stays.
func Files(ctx context.Context, paths []string, settings engine.Settings, live *server.Live, registry prometheus.Registerer, log *zap.Logger) error {
	if slices.Contains(paths, "-") {
		return errors.New("policies cannot come from standard input, which cannot be read again")
	}
	watcher, err := filewatch.New(paths...)
	if err != nil {
		return err
	}
	f := &files{paths: paths, settings: settings, live: live, journal: newJournal(registry, log)}
	if err := f.reload(); err != nil {
		watcher.Close()
		return err
	}
	go func() {
		defer watcher.Close()
		// The same fault is logged once, or a log file beside the policies would trigger reloads for ever.
		var lastFault string
		watcher.Run(ctx, func(watchErr error) {
			if err := errors.Join(watchErr, f.reload()); err == nil {
				lastFault = ""
			} else if err.Error() != lastFault {
				lastFault = err.Error()
				f.journal.failed(err)
			}
		})
	}()
	return nil
}

type files struct {
	paths    []string
	live     *server.Live
	settings engine.Settings
	journal  journal
	loader   policies.Loader
	inEffect []policies.Source
}

func (f *files) reload() error {
	sources, err := policies.ReadPaths(f.paths, nil)
	if err != nil {
		return err
	}
	if f.inEffect != nil && reflect.DeepEqual(sources, f.inEffect) {
		return nil
	}
	loaded := f.loader.Load(sources)
	if err := loaded.Err(); err != nil {
		return err
	}
	// The wrong file, or one caught while it is rewritten, must not turn enforcement off. An empty folder may.
	if len(sources) > 0 && len(loaded.Policies) == 0 {
		return errors.New("the files hold no policy")
	}
	world, err := engine.Files(loaded.Objects)
	if err != nil {
		return err
	}
	world.Settings = f.settings
	f.live.Swap(engine.New(loaded.Set, world))
	f.inEffect = sources
	f.journal.loaded(loaded.Set)
	return nil
}
