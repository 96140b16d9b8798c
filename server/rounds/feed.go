package rounds

import (
	"context"
	"sync"
)

// Feed hands the latest of a changing value to its readers. The zero value is ready.
type Feed[Value any] struct {
	mutex   sync.Mutex
	latest  *Value
	readers map[chan Value]bool
}

// Publish never waits for a reader.
func (f *Feed[Value]) Publish(value Value) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.latest = &value
	for reader := range f.readers {
		select {
		case <-reader:
		default:
		}
		reader <- value
	}
}

// Read delivers the latest value, if there is one, and then each later one; a slow reader misses those between.
// The channel closes when the context ends.
func (f *Feed[Value]) Read(ctx context.Context) <-chan Value {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	reader := make(chan Value, 1)
	if f.latest != nil {
		reader <- *f.latest
	}
	if f.readers == nil {
		f.readers = map[chan Value]bool{}
	}
	f.readers[reader] = true
	context.AfterFunc(ctx, func() {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		delete(f.readers, reader)
		close(reader)
	})
	return reader
}
