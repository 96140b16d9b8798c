package main

import (
	"io"
	"net"
	"slices"
	"sync"
)

// balancer does what kube-proxy does for a Service: each new connection goes to one of the endpoints and stays there.
// It never tries a second one, which would hide a replica that stops listening too early.
type balancer struct {
	net.Listener

	mutex     sync.Mutex
	endpoints []string
	turn      int
}

func startBalancer() (*balancer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	b := &balancer{Listener: listener}
	go func() {
		for {
			client, err := b.Accept()
			if err != nil {
				return
			}
			go b.forward(client)
		}
	}()
	return b, nil
}

func (b *balancer) set(endpoint string, ready bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.endpoints = slices.DeleteFunc(b.endpoints, func(other string) bool { return other == endpoint })
	if ready {
		b.endpoints = append(b.endpoints, endpoint)
		slices.Sort(b.endpoints)
	}
}

func (b *balancer) next() (string, bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.endpoints) == 0 {
		return "", false
	}
	b.turn++
	return b.endpoints[b.turn%len(b.endpoints)], true
}

func (b *balancer) forward(client net.Conn) {
	defer client.Close()
	endpoint, found := b.next()
	if !found {
		return
	}
	replica, err := net.Dial("tcp", endpoint)
	if err != nil {
		return
	}
	go func() {
		defer replica.Close()
		_, _ = io.Copy(replica, client) // either end may go at any time
	}()
	_, _ = io.Copy(client, replica)
}
