//go:build unix

package launch

import "syscall"

// Pause and Resume freeze a process and wake it.
const (
	Pause  = syscall.SIGSTOP
	Resume = syscall.SIGCONT
)
