package cluster_test

import (
	"io"
	"net"
	"sync"
	"testing"
)

// gateway stands for the network between kube-apiserver and the replicas. It deals connections out in turn.
// While it leads nowhere it accepts them and stays silent, as a firewall or a frozen process would.
type gateway struct {
	listener net.Listener

	mutex   sync.Mutex
	targets []string
	open    []net.Conn
}

func newGateway(t *testing.T) *gateway {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g := &gateway{listener: listener}
	t.Cleanup(func() {
		listener.Close()
		g.leadTo()
	})
	go func() {
		for turn := 0; ; turn++ {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			g.mutex.Lock()
			g.open = append(g.open, caller)
			if len(g.targets) > 0 {
				go relay(caller, g.targets[turn%len(g.targets)])
			}
			g.mutex.Unlock()
		}
	}()
	return g
}

func (g *gateway) url() string {
	return "https://" + g.listener.Addr().String()
}

// leadTo also cuts the open connections, so that the next request follows the new way.
func (g *gateway) leadTo(targets ...string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, connection := range g.open {
		connection.Close()
	}
	g.targets, g.open = targets, nil
}

// leadNewTo leaves the open connections alone.
func (g *gateway) leadNewTo(targets ...string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.targets = targets
}

func relay(caller net.Conn, target string) {
	defer caller.Close()
	callee, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer callee.Close()
		_, _ = io.Copy(callee, caller)
	}()
	_, _ = io.Copy(caller, callee)
}
