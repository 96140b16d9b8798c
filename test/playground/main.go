// playground runs a local kube-apiserver with celgate registered and the example policies applied, until it is interrupted.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

const instructions = `
kube-apiserver is running with celgate registered. In another terminal, try:

  export KUBECONFIG=%[1]s PATH=%[2]s:$PATH
  kubectl apply -f %[3]s/pods/denied.yaml
  kubectl apply -f %[3]s/pods/patched.yaml -o yaml
  kubectl -n celgate-system edit configmap examples

Pods are stored but never run. celgate logs here. Ctrl-C stops and removes everything.

`

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: playground CELGATE EXAMPLES")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(binary, examples string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Println("Starting etcd and kube-apiserver. The first run downloads them.")
	assets, err := lab.Assets(ctx)
	if err != nil {
		return err
	}
	cluster, err := lab.Start(ctx, lab.Options{})
	if err != nil {
		return err
	}
	defer cluster.Stop()

	for _, arguments := range []string{
		"create namespace celgate-system",
		"create configmap examples --from-file " + filepath.Join(examples, "policies"),
		"label configmap examples " + policies.Label + "=true",
	} {
		if _, err := cluster.Kubectl("", "--namespace celgate-system "+arguments); err != nil {
			return err
		}
	}

	celgate, err := launch.New(binary, os.Stderr)
	if err != nil {
		return err
	}
	if err := celgate.Start("--kubeconfig", cluster.Kubeconfig, "--url", celgate.URL()); err != nil {
		return err
	}
	defer func() { _ = celgate.Stop() }()
	if err := celgate.Await(ctx, "/readyz"); err != nil {
		return err
	}
	fmt.Printf(instructions, cluster.Kubeconfig, assets, examples)
	<-ctx.Done()
	return nil
}
