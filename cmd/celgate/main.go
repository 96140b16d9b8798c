// celgate is a Kubernetes admission webhook that runs CEL policies kept in ConfigMaps or files.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/celgate/celgate/server"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process without draining.
	if err := newCommand(server.Run).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "celgate:", err)
		os.Exit(1)
	}
}
