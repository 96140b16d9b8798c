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
	// A parsed value takes up to 400 bytes, however short its text. Counting this much for each keeps them all under 600 MB.
	bytesPerValue = 48
)

var (
	errTooLarge      = errors.New("the body is over 16 MiB")
	errTooManyValues = errors.New("the body holds too many JSON values: the limit is about a million")
	errOverloaded    = errors.New("too many requests are in flight")
)

// load is what the requests in flight hold. It refuses rather than queues, since a queue would hold the bodies too.
type load struct {
	requests, bytes atomic.Int64
}

// receive reads a body into an empty buffer, and counts it until done is called with the size that it returns.
// Bytes count as they arrive and the request only once it is whole, so a client that stalls holds next to nothing.
func (l *load) receive(r *http.Request, buffer *bytes.Buffer) (size int, err error) {
	if r.ContentLength > maxBodyBytes {
		return 0, errTooLarge
	}
	err = l.read(r.Body, buffer)
	if size = buffer.Len(); err == nil {
		parsed := bytesPerValue * mostValues(buffer.Bytes())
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

// mostValues bounds the number of values in JSON text. It takes the time to step over strings only where that matters.
func mostValues(text []byte) int {
	n := bytes.Count(text, []byte(",")) + bytes.Count(text, []byte("[")) + bytes.Count(text, []byte("{"))
	if n*bytesPerValue < largeBodyBytes {
		return n
	}
	n = 0
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}
