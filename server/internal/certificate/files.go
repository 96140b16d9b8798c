package certificate

import (
	"context"
	"errors"
	"fmt"
	"os"

	"go.uber.org/zap"

	"github.com/celgate/celgate/server/internal/filewatch"
)

// Files names the PEM files of a given certificate.
type Files struct {
	Chain, Key, CA string
}

// Follow puts the files in the holder now, and again whenever they change, until the context ends.
// A bad pair is an error at first; later it is logged and the last good one stays. It calls changed after each reload.
func (f Files) Follow(ctx context.Context, holder *Holder, log *zap.Logger, changed func()) error {
	watcher, err := filewatch.New(f.Chain, f.Key, f.CA)
	if err != nil {
		return err
	}
	last, err := f.read()
	if err == nil {
		err = holder.Set(last)
	}
	if err != nil {
		watcher.Close()
		return fmt.Errorf("loading the certificate: %w", err)
	}
	go func() {
		defer watcher.Close()
		watcher.Run(ctx, func(watchErr error) {
			bundle, readErr := f.read()
			if bundle.Equal(last) {
				return
			}
			last = bundle
			if err := errors.Join(watchErr, readErr, holder.Set(bundle)); err != nil {
				log.Error("could not reload the certificate", zap.Error(err))
				return
			}
			log.Info("certificate reloaded")
			changed()
		})
	}()
	return nil
}

func (f Files) read() (Bundle, error) {
	chain, chainErr := os.ReadFile(f.Chain)
	key, keyErr := os.ReadFile(f.Key)
	ca, caErr := os.ReadFile(f.CA)
	return Bundle{chain, key, ca}, errors.Join(chainErr, keyErr, caErr)
}
