// celgate is a Kubernetes admission webhook that runs CEL policies kept in ConfigMaps or files.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

// ballast is never touched, so it takes no memory itself. It keeps a small heap from being collected many times a second,
// which would delay the slowest requests, and unlike a higher GOGC it does not multiply a large heap.
const ballast = 16 << 20

func main() {
	defer runtime.KeepAlive(make([]byte, ballast))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // a second signal ends the process without draining
	if err := newCommand(run).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "celgate:", err)
		os.Exit(1)
	}
}
