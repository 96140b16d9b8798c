// Package cluster_test runs the celgate binary against a real kube-apiserver.
package cluster_test

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/celgate/celgate/test/internal/lab"
)

// The tests share one control plane and run in turn, each with a celgate of its own.
var (
	controlPlane     *lab.Cluster
	binary, celcheck string
)

func TestMain(m *testing.M) {
	auditPolicy, err := filepath.Abs("testdata/audit.yaml")
	if err != nil {
		log.Panic(err)
	}
	// The audit log goes into kube-apiserver.log.
	options := lab.Options{APIServerFlags: []string{"--audit-log-path=-", "--audit-policy-file=" + auditPolicy}}
	if controlPlane, err = lab.Start(context.Background(), options); err != nil {
		log.Panic(err)
	}
	defer controlPlane.Stop()
	binary, celcheck = filepath.Join(controlPlane.Folder, "celgate"), filepath.Join(controlPlane.Folder, "celcheck")
	// A race makes celgate exit with an error, which fails the test that started it.
	for _, arguments := range [][]string{{"-race", "github.com/celgate/celgate/cmd/celgate"}, {"github.com/celgate/celgate/cmd/celcheck"}} {
		build := exec.Command("go", append([]string{"build", "-o", controlPlane.Folder}, arguments...)...)
		build.Stderr = os.Stderr
		if err := errors.Join(os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0"), build.Run()); err != nil {
			log.Panic(err)
		}
	}
	m.Run()
}
