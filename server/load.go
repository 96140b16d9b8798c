package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/celgate/celgate/cel/values"
)

const (
	// maxBodyBytes fits the update of a stored object of 1.5 MiB by a request of 3 MiB, with every byte escaped to six.
	maxBodyBytes = 32 << 20

	// maxRequestsInFlight is above the 600 that one kube-apiserver serves at once.
	maxRequestsInFlight = 1024
	maxBytesInFlight    = 64 << 20
	// Bodies over largeBodyBytes must leave reservedBytes free, so that they cannot crowd out ordinary ones.
	largeBodyBytes = 256 << 10
	reservedBytes  = 16 << 20
	// A body also counts for a tenth of the memory that it takes once parsed, which keeps them all under 600 MB.
	footprintShare = 10

	// maxCostlyRequests leaves the other places to those that are answered at once.
	maxCostlyRequests = 256
)

var (
	errTooLarge      = errors.New("the body is over 32 MiB")
	errTooManyValues = errors.New("the body holds too many JSON values: the limit is about four million")
	errOverloaded    = errors.New("too many requests are in flight")
)

// load is what the requests in flight hold. It refuses rather than queues, since a queue would hold the bodies too.
type load struct {
	requests, bytes, costly atomic.Int64
	// served counts requests for paceCollector, which resets it.
	served atomic.Int64
}

// receive reads a body into an empty buffer, and counts it until done is called with the size that it returns.
// Bytes count as they arrive and the request only once it is whole, so a client that stalls holds next to nothing.
func (l *load) receive(r *http.Request, buffer *bytes.Buffer) (size int, err error) {
	if r.ContentLength > maxBodyBytes {
		_, _ = io.CopyN(buffer, r.Body, bytes.MinRead) // Its start has the uid, which a denial needs.
		return 0, errTooLarge
	}
	err = l.read(r.Body, buffer)
	size = buffer.Len()
	if err == nil {
		parsed := values.Footprint(buffer.Bytes()) / footprintShare
		size += parsed
		if err = l.take(parsed, size); size > maxBytesInFlight-reservedBytes {
			err = errTooManyValues
		}
	}
	if l.requests.Add(1) > maxRequestsInFlight && err == nil {
		err = errOverloaded
	}
	if err != nil {
		l.done(size)
	}
	return size, err
}

// take counts n more bytes, which bring a request to size. They count even if they do not fit.
func (l *load) take(n, size int) error {
	if free := maxBytesInFlight - l.bytes.Add(int64(n)); free < 0 || (free < reservedBytes && size > largeBodyBytes) {
		return errOverloaded
	}
	return nil
}

// admitCostly reports whether a request that has turned out to be costly may go on. It is counted either way.
func (l *load) admitCostly() bool {
	return l.costly.Add(1) <= maxCostlyRequests && maxBytesInFlight-l.bytes.Load() > reservedBytes/2
}

func (l *load) done(size int) {
	l.served.Add(1)
	l.requests.Add(-1)
	l.bytes.Add(-int64(size))
}

func (l *load) read(body io.Reader, buffer *bytes.Buffer) error {
	for {
		buffer.Grow(bytes.MinRead)
		space := buffer.AvailableBuffer()
		n, err := body.Read(space[:cap(space)])
		buffer.Write(space[:n])
		switch overload := l.take(n, buffer.Len()); {
		case buffer.Len() > maxBodyBytes:
			return errTooLarge
		case overload != nil:
			return overload
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}
