//go:build unix

package main

import (
	"time"

	"golang.org/x/sys/unix"
)

// cpu is the time that this process has used, garbage collection included.
func cpu() time.Duration {
	var usage unix.Rusage
	check(unix.Getrusage(unix.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// sleepUntil asks the kernel, because Go's own timers would send a millisecond's requests in one burst.
func sleepUntil(t time.Time) {
	if left := time.Until(t); left > 0 {
		_, _ = unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(left.Nanoseconds()))) // A signal only wakes it early.
	}
}
