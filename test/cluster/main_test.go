// Package cluster_test runs the celgate binary against a real kube-apiserver.
package cluster_test

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/celgate/celgate/test/lab"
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
	build := exec.Command("go", "build", "-o", controlPlane.Folder, "github.com/celgate/celgate/cmd/...")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		log.Panic(err)
	}
	m.Run()
}
