package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

const (
	// maxBodyBytes fits the update of a 1 MiB ConfigMap in which every byte is escaped to six.
	maxBodyBytes = 16 << 20

	// maxRequestsInFlight is above the 600 that one kube-apiserver serves at once.
	maxRequestsInFlight = 1024
	maxBytesInFlight    = 64 << 20
	// Bodies over largeBodyBytes must leave reservedBytes free, so that they cannot crowd out ordinary ones.
	largeBodyBytes = 256 << 10
	reservedBytes  = 16 << 20
)

var (
	errTooLarge   = errors.New("the body is over 16 MiB")
	errOverloaded = errors.New("too many requests are in flight")
)

// load is what the requests in flight hold. It refuses rather than queues, since a queue would hold the bodies too.
type load struct {
	requests, bytes atomic.Int64
}

// receive reads a body into an empty buffer, and counts it until done is called with its size.
// Bytes count as they arrive and the request only once it is whole, so a client that stalls holds next to nothing.
func (l *load) receive(r *http.Request, buffer *bytes.Buffer) error {
	if r.ContentLength > maxBodyBytes {
		return errTooLarge
	}
	err := l.read(r.Body, buffer)
	if l.requests.Add(1) > maxRequestsInFlight && err == nil {
		err = errOverloaded
	}
	if err != nil {
		l.done(buffer.Len())
	}
	return err
}

func (l *load) done(size int) {
	l.requests.Add(-1)
	l.bytes.Add(-int64(size))
}

func (l *load) read(body io.Reader, buffer *bytes.Buffer) error {
	for {
		buffer.Grow(bytes.MinRead)
		space := buffer.AvailableBuffer()
		n, err := body.Read(space[:cap(space)])
		buffer.Write(space[:n])
		free := maxBytesInFlight - l.bytes.Add(int64(n))
		switch {
		case buffer.Len() > maxBodyBytes:
			return errTooLarge
		case free < 0, free < reservedBytes && buffer.Len() > largeBodyBytes:
			return errOverloaded
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}
