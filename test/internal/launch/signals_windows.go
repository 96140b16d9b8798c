package launch

import "syscall"

// Pause and Resume do nothing, since Windows has no such signals. The tests that use them need a kube-apiserver, which it lacks too.
const (
	Pause  = syscall.Signal(-1)
	Resume = syscall.Signal(-1)
)
