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
	prefix, lock, err := lockCache("celgate-lab")
	if err != nil {
		return "", err
	}
	defer lock.Close()

	bin := filepath.Join(prefix, "bin")
	if exists(filepath.Join(bin, "kube-apiserver")) && exists(filepath.Join(bin, "etcd")) {
		return bin, nil
	}
	if _, missing := exec.LookPath("micromamba"); missing == nil {
		err = fromCondaForge(ctx, prefix, "kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd")
	} else {
		bin, err = download(ctx, "go", "run", "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3",
			"use", "1.34.x", "--bin-dir", prefix+"-envtest", "--print", "path")
	}
	if err != nil {
		return "", fmt.Errorf("could not get etcd and kube-apiserver; set KUBEBUILDER_ASSETS to a folder that has them: %w", err)
	}
	return bin, nil
}

// Helm returns the path of helm: $HELM, else conda-forge's build.
func Helm(ctx context.Context) (string, error) {
	if path := os.Getenv("HELM"); path != "" {
		return path, nil
	}
	prefix, lock, err := lockCache("celgate-helm")
	if err != nil {
		return "", err
	}
	defer lock.Close()

	path := filepath.Join(prefix, "bin", "helm")
	if !exists(path) {
		if err := fromCondaForge(ctx, prefix, "kubernetes-helm=4.2.0"); err != nil {
			return "", fmt.Errorf("could not get helm; set HELM to its path: %w", err)
		}
	}
	return path, nil
}

// lockCache reserves a folder in the user's cache. go test runs packages as parallel processes,
// and none may see half an installation.
func lockCache(name string) (string, *flock.Flock, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", nil, err
	}
	prefix := filepath.Join(cache, name)
	lock := flock.New(prefix + ".lock")
	return prefix, lock, lock.Lock()
}

func fromCondaForge(ctx context.Context, prefix string, packages ...string) error {
	_, err := download(ctx, "micromamba", append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge"}, packages...)...)
	return err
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
		return "", fmt.Errorf("%s: %w\n%s", command, err, &complaints)
	}
	return strings.TrimSpace(string(output)), nil
}
