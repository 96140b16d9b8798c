// Command celcheck checks Kubernetes admission policies without a cluster.
package main

import (
	"os"

	"github.com/celgate/celgate/cmd/celcheck/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
