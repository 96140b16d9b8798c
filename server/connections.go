package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// maxUnfinished is how many connections may be in the middle of their headers. kube-apiserver sends its own in one piece.
const maxUnfinished = 32

// listener bounds its connections. At the limit it closes the least useful one, and does not stop accepting,
// since whoever held the others open could then shut kube-apiserver out.
type listener struct {
	net.Listener
	most int
	log  *zap.Logger

	mutex      sync.Mutex
	open       map[*connection]bool
	unfinished []*connection // The oldest comes first.
}

func limit(inner net.Listener, most int, log *zap.Logger) net.Listener {
	return &listener{Listener: inner, most: most, log: log, open: map[*connection]bool{}}
}

// connection is between requests, in the middle of some headers, or serving a request.
type connection struct {
	net.Conn
	listener *listener
	// idleSince orders the connections for closing: one that never had a request comes first, and one that serves last.
	idleSince atomic.Int64
	// headerReads counts the reads since the last request. It is negative while one is served.
	headerReads atomic.Int32
	greeted     bool
}

const neverUsed, serving = -1 << 62, 1 << 62

func (l *listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: inner, listener: l}
	c.idleSince.Store(neverUsed + time.Now().UnixMicro())
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.open) >= l.most {
		var idlest *connection
		for other := range l.open {
			if idlest == nil || other.idleSince.Load() < idlest.idleSince.Load() {
				idlest = other
			}
		}
		l.evict(idlest)
	}
	l.open[c] = true
	return c, nil
}

// evict closes the socket itself, since a TLS farewell could block.
func (l *listener) evict(c *connection) {
	l.forget(c)
	socket := c.Conn
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	_ = socket.Close() // Its own goroutine finds it closed.
}

func (l *listener) forget(c *connection) {
	delete(l.open, c)
	l.finish(c)
}

func (l *listener) finish(c *connection) {
	l.unfinished = slices.DeleteFunc(l.unfinished, func(other *connection) bool { return other == c })
}

func (c *connection) Read(into []byte) (int, error) {
	if !c.greeted {
		c.greeted = true
		c.shakeHands()
	}
	// A second read before the request is served means that the first did not bring all of its headers.
	if l := c.listener; c.headerReads.Load() >= 0 && c.headerReads.Add(1) == 2 {
		l.mutex.Lock()
		l.unfinished = append(l.unfinished, c)
		if len(l.unfinished) > maxUnfinished {
			l.evict(l.unfinished[0])
		}
		l.mutex.Unlock()
	}
	return c.Conn.Read(into)
}

// shakeHands logs a failure, as net/http does for a connection that it knows to be TLS. The read that follows has the same error.
func (c *connection) shakeHands() {
	secure, ok := c.Conn.(*tls.Conn)
	if !ok {
		return
	}
	_ = secure.SetWriteDeadline(time.Now().Add(readTimeout)) // It fails only on a closed connection, as the handshake will.
	if err := secure.Handshake(); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
		c.listener.log.Info("TLS handshake failed", zap.Stringer("remote", c.RemoteAddr()), zap.Error(err))
	}
}

// CloseWrite lets net/http send an error before it hangs up on a client that is still writing.
func (c *connection) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// noteState is an http.Server's ConnState, for the connections of a listener.
func noteState(conn net.Conn, state http.ConnState) {
	c := conn.(*connection)
	l := c.listener
	switch state {
	case http.StateActive:
		c.idleSince.Store(serving + time.Now().UnixMicro())
		if c.headerReads.Swap(-1) >= 2 {
			l.mutex.Lock()
			l.finish(c)
			l.mutex.Unlock()
		}
	case http.StateIdle:
		c.idleSince.Store(time.Now().UnixMicro())
		c.headerReads.Store(0)
	case http.StateClosed, http.StateHijacked:
		l.mutex.Lock()
		l.forget(c)
		l.mutex.Unlock()
	}
}
