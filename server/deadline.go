package server

import (
	"context"
	"sync"
	"time"
)

// deadline is context.WithDeadline that starts no timer unless something waits on it. An ordinary request only
// polls Err, and setting a timer wakes another thread.
type deadline struct {
	context.Context
	at time.Time

	once   sync.Once
	timed  context.Context
	cancel context.CancelFunc
}

func (d *deadline) Deadline() (time.Time, bool) { return d.at, true }

func (d *deadline) Err() error {
	if d.Context.Err() == nil && time.Until(d.at) > 0 {
		return nil
	}
	<-d.Done()
	return d.timed.Err()
}

func (d *deadline) Done() <-chan struct{} {
	d.once.Do(func() { d.timed, d.cancel = context.WithDeadline(d.Context, d.at) })
	return d.timed.Done()
}

// stop frees the timer, if there is one.
func (d *deadline) stop() {
	d.once.Do(func() { d.timed, d.cancel = d.Context, func() {} })
	d.cancel()
}
