package lab

import (
	"context"
	"errors"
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
	var bin string
	var err error
	if _, missing := exec.LookPath("micromamba"); missing == nil {
		bin, err = fromCondaForge(ctx, "celgate-lab", "kube-apiserver", "kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd")
	} else {
		bin, err = Output(ctx, "go", "run", "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3", "use", "1.34.x", "--print", "path")
	}
	if err != nil {
		return "", fmt.Errorf("could not get etcd and kube-apiserver; set KUBEBUILDER_ASSETS to a folder that has them: %w", err)
	}
	return strings.TrimSpace(bin), nil
}

// Helm returns the path of helm: $HELM, else conda-forge's build.
func Helm(ctx context.Context) (string, error) {
	if path := os.Getenv("HELM"); path != "" {
		return path, nil
	}
	bin, err := fromCondaForge(ctx, "celgate-helm", "helm", "kubernetes-helm=4.2.0")
	if err != nil {
		return "", fmt.Errorf("could not get helm; set HELM to its path: %w", err)
	}
	return filepath.Join(bin, "helm"), nil
}

// fromCondaForge installs packages in a folder of the user's cache, unless one of their programs is there already.
// It holds a lock, since go test runs packages as parallel processes and none may see half an installation.
func fromCondaForge(ctx context.Context, folder, program string, packages ...string) (bin string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, folder)
	lock := flock.New(prefix + ".lock")
	defer lock.Close()
	if err := errors.Join(os.MkdirAll(cache, 0o755), lock.Lock()); err != nil {
		return "", err
	}
	bin = filepath.Join(prefix, "bin")
	if _, missing := os.Stat(filepath.Join(bin, program)); missing != nil {
		_, err = Output(ctx, "micromamba", append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge"}, packages...)...)
	}
	return bin, err
}

// Neovim returns the path of nvim: $NVIM_PROGRAM, else conda-forge's build.
func Neovim(ctx context.Context) (string, error) {
	if path := os.Getenv("NVIM_PROGRAM"); path != "" {
		return path, nil
	}
	bin, err := fromCondaForge(ctx, "celgate-nvim", "nvim", "nvim>=0.11")
	if err != nil {
		return "", fmt.Errorf("could not get Neovim; set NVIM_PROGRAM to its path: %w", err)
	}
	return filepath.Join(bin, "nvim"), nil
}
