package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Assets returns a folder that holds etcd, kube-apiserver and kubectl: $KUBEBUILDER_ASSETS, else conda-forge's
// builds where micromamba is installed, else setup-envtest's. A download is kept in the user's cache folder.
func Assets(ctx context.Context) (string, error) {
	if folder := os.Getenv("KUBEBUILDER_ASSETS"); folder != "" {
		return folder, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "celgate-lab")

	// go test runs packages as parallel processes, and none may see half an installation.
	lock := flock.New(prefix + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	bin := filepath.Join(prefix, "bin")
	if exists(filepath.Join(bin, "kube-apiserver")) && exists(filepath.Join(bin, "etcd")) {
		return bin, nil
	}
	if _, err := exec.LookPath("micromamba"); err == nil {
		_, err := download(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge",
			"kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd")
		return bin, err
	}
	return download(ctx, "go", "run", "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3",
		"use", "1.34.x", "--bin-dir", prefix+"-envtest", "--print", "path")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func download(ctx context.Context, program string, args ...string) (string, error) {
	var complaints strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("could not get etcd and kube-apiserver; set KUBEBUILDER_ASSETS to a folder that has them: %s: %w\n%s",
			command, err, &complaints)
	}
	return strings.TrimSpace(string(output)), nil
}
