package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// process is a child that writes to a log file.
type process struct {
	command *exec.Cmd
	log     string
	exited  chan struct{}
}

func startProcess(folder, program string, args ...string) (*process, error) {
	p := &process{
		command: exec.Command(program, args...),
		log:     filepath.Join(folder, filepath.Base(program)+".log"),
		exited:  make(chan struct{}),
	}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.command.Stdout, p.command.Stderr = log, log

	started := make(chan error)
	go func() {
		defer close(p.exited)
		dieWithParent(p.command)
		err := p.command.Start()
		started <- err
		if err == nil {
			_ = p.command.Wait() // failure reports the exit status.
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// kill ends the process and waits for it. There is nothing to save, so it is not asked politely.
func (p *process) kill() {
	if p != nil {
		_ = p.command.Process.Kill() // It fails only when the process is already gone.
		<-p.exited
	}
}

// failure describes a process that has exited.
func (p *process) failure() error {
	return fmt.Errorf("%s: %s; its log ends:\n%s", p.command.Path, p.command.ProcessState, p.logTail())
}

func (p *process) logTail() string {
	log, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-2000):])
}
