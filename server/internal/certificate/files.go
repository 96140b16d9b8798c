package certificate

import (
	"cmp"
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
	var last *Bundle
	return filewatch.Follow(ctx, []string{f.Chain, f.Key, f.CA}, func() error {
		bundle, err := f.read()
		if last != nil && bundle.Equal(*last) {
			return nil
		}
		last = &bundle
		if err := cmp.Or(err, holder.Set(bundle)); err != nil {
			return fmt.Errorf("loading the certificate: %w", err)
		}
		log.Info("certificate loaded")
		changed()
		return nil
	}, func(err error) {
		if err != nil {
			log.Error("could not reload the certificate", zap.Error(err))
		}
	})
}

func (f Files) read() (Bundle, error) {
	chain, chainErr := os.ReadFile(f.Chain)
	key, keyErr := os.ReadFile(f.Key)
	ca, caErr := os.ReadFile(f.CA)
	return Bundle{chain, key, ca}, errors.Join(chainErr, keyErr, caErr)
}
