package loop

import (
	"context"
	"sync"
)

// Signal triggers the loops that listen to it. The zero value is ready.
type Signal struct {
	loops sync.Map // of Loop
}

// Notify does not block.
func (s *Signal) Notify() {
	for l := range s.loops.Range {
		l.(Loop).Trigger()
	}
}

// Listen triggers a loop now, and at each Notify until the context ends.
func (s *Signal) Listen(ctx context.Context, l Loop) {
	s.loops.Store(l, nil)
	context.AfterFunc(ctx, func() { s.loops.Delete(l) })
	l.Trigger()
}
