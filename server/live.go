package server

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/celgate/celgate/engine"
)

// Live holds the engine that answers requests.
type Live struct {
	current atomic.Pointer[engine.Engine]
	ready   chan struct{}
}

// NewLive starts with no engine, so requests wait.
func NewLive() *Live {
	return &Live{ready: make(chan struct{})}
}

// Swap puts an engine into effect. Requests under way finish with the one they began with.
func (l *Live) Swap(next *engine.Engine) {
	next.Warm(l.current.Load())
	if l.current.Swap(next) == nil {
		close(l.ready)
	}
}

// Ready reports whether there is an engine.
func (l *Live) Ready() bool {
	return l.current.Load() != nil
}

// await gives the engine, waiting for the first one so that no request is admitted unchecked.
func (l *Live) await(ctx context.Context) (*engine.Engine, error) {
	if current := l.current.Load(); current != nil {
		return current, nil
	}
	select {
	case <-l.ready:
		return l.current.Load(), nil
	case <-ctx.Done():
		return nil, fmt.Errorf("policies have not synced yet: %w", ctx.Err())
	}
}
