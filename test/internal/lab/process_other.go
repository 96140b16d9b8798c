//go:build !linux

package lab

import "os/exec"

// dieWithParent needs Linux. Elsewhere a child ends by Stop, or with its process group.
func dieWithParent(*exec.Cmd) {}
