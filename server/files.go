package server

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/object"
	"github.com/celgate/celgate/server/internal/certificate"
	"github.com/celgate/celgate/server/internal/filewatch"
	"github.com/celgate/celgate/server/internal/replica"
)

func (p *process) startOnFiles(ctx context.Context) error {
	if err := p.followFiles(ctx); err != nil {
		return err
	}
	if p.Certificate.Chain != "" {
		return p.Certificate.Follow(ctx, &p.certificate, p.log, func() {})
	}
	bundle, err := certificate.Generate("127.0.0.1", "localhost")
	if err != nil {
		return err
	}
	return p.certificate.Set(bundle)
}

// followFiles puts the policies in some files and folders into effect, now and after each change until the context ends.
// A fault is an error at first; later it is logged and the last good set stays.
func (p *process) followFiles(ctx context.Context) error {
	if slices.Contains(p.Policies, "-") {
		return errors.New("policies cannot come from standard input, which cannot be read again")
	}
	var logged string
	return filewatch.Follow(ctx, p.Policies, (&files{process: p}).reload, func(err error) {
		p.health.Set(replica.PoliciesNotLive, err)
		// The same fault is logged once, or a log file beside the policies would trigger reloads for ever.
		if err != nil && err.Error() != logged {
			p.live.Failed(err)
		}
		logged = fmt.Sprint(err)
	})
}

type files struct {
	*process
	loader   policies.Loader
	inEffect []policies.Source
	objects  []policies.Object // These are the params, Namespaces and CRDs in effect.
}

var errGeneratorsNotRun = errors.New("GeneratingPolicies are not run, since --policies uses no cluster")

func (f *files) reload() error {
	sources, err := manifest.ReadPaths(f.Policies, nil)
	if err != nil {
		return err
	}
	if f.live.Load().Engine != nil && reflect.DeepEqual(sources, f.inEffect) {
		return nil
	}
	loaded := f.loader.Load(sources)
	if err := loaded.Err(); err != nil {
		return err
	}
	// The wrong file, or a folder that is caught while it is refilled, must not turn enforcement off. One may start empty.
	if len(loaded.Policies) == 0 && len(sources)+len(f.inEffect) > 0 {
		return errors.New("the files hold no policy")
	}
	// With the same World, the engine can keep what it has planned for policies that have params.
	world := f.live.Load().World
	if f.live.Load().Engine == nil || !slices.EqualFunc(loaded.Objects, f.objects, haveSameContent) {
		if world, err = simulate.Files(loaded.Objects); err != nil {
			return err
		}
	}
	f.live.Swap(loaded.Set, world, f.Settings)
	f.inEffect, f.objects = sources, loaded.Objects
	var notRun error
	if len(loaded.Bound(policies.Generating)) > 0 {
		notRun = errGeneratorsNotRun
	}
	f.health.Set(replica.GeneratorsFailing, notRun)
	return nil
}

func haveSameContent(a, b policies.Object) bool {
	return a.Found == b.Found && object.Equal(a.Content, b.Content)
}
