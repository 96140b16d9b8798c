// Package launch runs a celgate binary on loopback.
package launch

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/celgate/celgate/test/internal/lab"
)

// Celgate is a pair of addresses and the process that serves them. It can be started again after Stop.
type Celgate struct {
	Address, OpsAddress string

	binary  string
	log     io.Writer
	command *exec.Cmd
	exited  chan struct{}
	exitErr error
}

// New picks free ports.
func New(binary string, log io.Writer) (*Celgate, error) {
	ports, err := lab.FreePorts(2)
	if err != nil {
		return nil, err
	}
	address := func(port int) string { return net.JoinHostPort("127.0.0.1", fmt.Sprint(port)) }
	return &Celgate{Address: address(ports[0]), OpsAddress: address(ports[1]), binary: binary, log: log}, nil
}

// URL is where reviews go.
func (c *Celgate) URL() string {
	return "https://" + c.Address
}

// Start runs the binary and does not wait for it. Unless the flags say otherwise, Stop drains it at once.
func (c *Celgate) Start(flags ...string) error {
	c.command = exec.Command(c.binary, append([]string{"--listen", c.Address, "--ops-listen", c.OpsAddress, "--shutdown-delay=0"}, flags...)...)
	c.command.Stdout, c.command.Stderr = c.log, c.log
	if err := c.command.Start(); err != nil {
		return err
	}
	c.exited = make(chan struct{})
	go func() {
		defer close(c.exited)
		c.exitErr = c.command.Wait()
	}()
	return nil
}

// Probe reports whether /healthz or /readyz passes.
func (c *Celgate) Probe(path string) bool {
	client := http.Client{Timeout: 3 * time.Second} // A paused process accepts the connection and never answers.
	response, err := client.Get("http://" + c.OpsAddress + path)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Await waits until a probe passes.
func (c *Celgate) Await(ctx context.Context, path string) error {
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		select {
		case <-c.exited:
			return false, fmt.Errorf("celgate ended: %s", c.command.ProcessState)
		default:
			return c.Probe(path), nil
		}
	})
}

// Signal does not wait for the process to react.
func (c *Celgate) Signal(signal syscall.Signal) {
	_ = c.command.Process.Signal(signal) // It fails only when the process is already gone.
}

// PID is that of the last Start.
func (c *Celgate) PID() int { return c.command.Process.Pid }

// Exited closes when the process has ended.
func (c *Celgate) Exited() <-chan struct{} { return c.exited }

// Wait returns once the process has ended.
func (c *Celgate) Wait() error {
	<-c.exited
	return c.exitErr
}

// Stop asks the process to drain, and waits for it to end.
func (c *Celgate) Stop() error {
	c.Signal(syscall.SIGTERM)
	return c.Wait()
}

// Kill ends the process with no warning, and waits for it to end.
func (c *Celgate) Kill() {
	_ = c.command.Process.Kill() // It fails only when the process is already gone.
	<-c.exited
}
