package server

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A request counts as costly once it is this old, and has asked this often whether it may go on.
// An ordinary one takes a hundredth of the time, but may have had to wait for a processor.
const costlyAge, costlyPolls = 5 * time.Millisecond, 8

// deadline is context.WithDeadline that starts no timer unless something waits on it. An ordinary request only
// polls Err, and setting a timer wakes another thread.
type deadline struct {
	context.Context
	start   time.Time
	allowed time.Duration
	load    *load

	polls atomic.Int32
	// crowdedOut is set when the request was ended because too many costly ones are running.
	costly, crowdedOut atomic.Bool

	once    sync.Once
	timed   context.Context
	cancel  context.CancelFunc
	stopped atomic.Bool
}

func (d *deadline) Deadline() (time.Time, bool) { return d.start.Add(d.allowed), true }

// Err is polled all through an evaluation, so it is also where a costly request gives way to the others.
// Left to the scheduler, each costly request would hold up a cheap one for 10 ms.
//
// It must not return nil once Done is closed: a context derived from this one would then crash the process.
func (d *deadline) Err() error {
	if age := time.Since(d.start); age < d.allowed && !d.stopped.Load() && d.Context.Err() == nil {
		if d.polls.Add(1) <= costlyPolls || age < costlyAge {
			return nil
		}
		if d.costly.Swap(true) || d.load.admitCostly() {
			runtime.Gosched()
			return nil
		}
		d.crowdedOut.Store(true)
		d.stop()
	}
	<-d.Done()
	return d.timed.Err()
}

func (d *deadline) Done() <-chan struct{} {
	d.once.Do(func() { d.timed, d.cancel = context.WithDeadline(d.Context, d.start.Add(d.allowed)) })
	return d.timed.Done()
}

// stop ends the context, and frees the timer if there is one.
func (d *deadline) stop() {
	if !d.stopped.Swap(true) && d.costly.Load() {
		d.load.costly.Add(-1)
	}
	d.once.Do(func() { d.timed, d.cancel = canceled, func() {} })
	d.cancel()
}

var canceled = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()
