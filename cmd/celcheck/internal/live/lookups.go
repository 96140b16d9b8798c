package live

import (
	"context"
	"fmt"

	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/celgate/celgate/engine"
)

// LookupError gives the last question since the previous call that the cluster did not answer, or nil.
// The engine turns such a fault into a verdict, which is then about celcheck's rights and not about the object.
func (f *Flags) LookupError() error {
	if err := f.lookupError.Swap(nil); err != nil {
		return *err
	}
	return nil
}

func (f *Flags) noteLookupErrors(world engine.World) engine.World {
	reviews := world.Authorizer
	world.Authorizer = authorizer.AuthorizerFunc(func(ctx context.Context, attributes authorizer.Attributes) (authorizer.Decision, string, error) {
		decision, reason, err := reviews.Authorize(ctx, attributes)
		f.note("asking the authorizer", err)
		return decision, reason, err
	})
	world.Namespaces = notedNamespaces{world.Namespaces, f}
	return world
}

func (f *Flags) note(doing string, err error) {
	if err != nil {
		f.lookupError.Store(new(fmt.Errorf("%s: %w", doing, err)))
	}
}

type notedNamespaces struct {
	inner engine.Namespaces
	flags *Flags
}

func (n notedNamespaces) Namespace(ctx context.Context, name string) (*engine.Namespace, error) {
	namespace, err := n.inner.Namespace(ctx, name)
	n.flags.note("reading the namespace", err)
	return namespace, err
}
