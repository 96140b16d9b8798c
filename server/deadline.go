package server

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// yieldAfter is the age at which a request counts as costly. An ordinary one takes a hundredth of it.
const yieldAfter = 5 * time.Millisecond

// deadline is context.WithDeadline that starts no timer unless something waits on it. An ordinary request only
// polls Err, and setting a timer wakes another thread.
type deadline struct {
	context.Context
	start   time.Time
	allowed time.Duration

	once   sync.Once
	timed  context.Context
	cancel context.CancelFunc
}

func (d *deadline) Deadline() (time.Time, bool) { return d.start.Add(d.allowed), true }

// Err is polled all through an evaluation, so it is also where a costly request gives way to the others.
// Left to the scheduler, each costly request would hold up a cheap one for 10 ms.
func (d *deadline) Err() error {
	if age := time.Since(d.start); age < d.allowed && d.Context.Err() == nil {
		if age > yieldAfter {
			runtime.Gosched()
		}
		return nil
	}
	<-d.Done()
	return d.timed.Err()
}

func (d *deadline) Done() <-chan struct{} {
	d.once.Do(func() { d.timed, d.cancel = context.WithDeadline(d.Context, d.start.Add(d.allowed)) })
	return d.timed.Done()
}

// stop frees the timer, if there is one.
func (d *deadline) stop() {
	d.once.Do(func() { d.timed, d.cancel = d.Context, func() {} })
	d.cancel()
}
