package lab

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Output runs a program and returns what it prints. An error has what it printed on standard error.
func Output(ctx context.Context, program string, args ...string) (string, error) {
	var complaints strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", command, err, output, &complaints)
	}
	return string(output), nil
}

// Run gives a program some input, and returns all that it prints, warnings and errors too.
func Run(stdin, program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return string(output), err
}

// Kubectl runs kubectl as the cluster's admin. The arguments are split at spaces.
func (c *Cluster) Kubectl(stdin, args string) (string, error) {
	return Run(stdin, filepath.Join(c.assets, "kubectl"), append([]string{"--kubeconfig", c.Kubeconfig, "--cache-dir", c.path("cache")}, strings.Fields(args)...)...)
}

// Build compiles celgate or celcheck into the cluster's folder, and returns its path.
func (c *Cluster) Build(name string, flags ...string) (string, error) {
	args := slices.Concat([]string{"build", "-o", c.Folder}, flags, []string{"github.com/celgate/celgate/cmd/" + name})
	_, err := Run("", "go", args...)
	return c.path(name), err
}
