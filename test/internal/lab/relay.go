package lab

import (
	"io"
	"net"
	"sync"

	"k8s.io/client-go/tools/clientcmd"
)

// Relay stands for a network. Like kube-proxy, it sends each new connection to the next of its targets and never tries
// a second one. With no target it accepts connections and stays silent, as a firewall or a frozen process would.
type Relay struct {
	listener net.Listener

	mutex   sync.Mutex
	targets []string
	open    map[net.Conn]bool
}

// NewRelay listens on a free loopback port until Close.
func NewRelay(targets ...string) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, targets: targets, open: map[net.Conn]bool{}}
	go r.accept()
	return r, nil
}

// Address is where the relay listens.
func (r *Relay) Address() string { return r.listener.Addr().String() }

// URL is the address of an HTTPS server behind the relay.
func (r *Relay) URL() string { return "https://" + r.Address() }

// LeadTo also cuts the open connections, so that the next request follows the new way.
func (r *Relay) LeadTo(targets ...string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for connection := range r.open {
		connection.Close()
	}
	clear(r.open)
	r.targets = targets
}

// LeadNewTo leaves the open connections alone.
func (r *Relay) LeadNewTo(targets ...string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.targets = targets
}

// Close cuts every connection and stops listening.
func (r *Relay) Close() {
	r.listener.Close()
	r.LeadTo()
}

// Redirect writes a copy of a kubeconfig whose requests go through the relay.
func (r *Relay) Redirect(kubeconfig, to string) error {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return err
	}
	for _, cluster := range config.Clusters {
		cluster.Server = r.URL()
	}
	return clientcmd.WriteToFile(*config, to)
}

func (r *Relay) accept() {
	for turn := 0; ; turn++ {
		caller, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.mutex.Lock()
		r.open[caller] = true
		if len(r.targets) > 0 {
			go r.forward(caller, r.targets[turn%len(r.targets)])
		}
		r.mutex.Unlock()
	}
}

func (r *Relay) forward(caller net.Conn, target string) {
	defer func() {
		caller.Close()
		r.mutex.Lock()
		defer r.mutex.Unlock()
		delete(r.open, caller)
	}()
	callee, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer callee.Close()
		_, _ = io.Copy(callee, caller) // Either end may go at any time.
	}()
	_, _ = io.Copy(caller, callee)
}
