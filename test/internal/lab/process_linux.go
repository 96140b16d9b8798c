package lab

import (
	"os/exec"
	"runtime"
	"syscall"
)

// dieWithParent has the kernel kill the command when we end, even by a panic or a test timeout.
// The kernel watches the starting thread, so the calling goroutine keeps its thread and must outlive the command.
func dieWithParent(command *exec.Cmd) {
	runtime.LockOSThread()
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
