// Package cluster_test runs the celgate binary against a real kube-apiserver.
package cluster_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
)

// The tests share one control plane and run in turn, each with a celgate of its own.
var (
	controlPlane     *lab.Cluster
	binary, celcheck string
)

func TestMain(m *testing.M) {
	// The audit log goes into kube-apiserver.log.
	flags := []string{"--audit-log-path=-", "--audit-policy-file=" + expect.Must(filepath.Abs("testdata/audit.yaml"))}
	controlPlane = expect.Must(lab.Start(context.Background(), lab.Options{APIServerFlags: flags}))
	defer controlPlane.Stop()
	// A race makes celgate exit with an error, which fails the test that started it.
	expect.Must(0, os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0"))
	binary, celcheck = expect.Must(controlPlane.Build("celgate", "-race")), expect.Must(controlPlane.Build("celcheck"))
	m.Run()
}
