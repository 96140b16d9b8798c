package library_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/celgate/celgate/test/internal/lab"
)

const objects = "../../policies/library/tests/objects/"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type cluster struct {
	*lab.Cluster
	t *testing.T
}

func startCluster(t *testing.T) cluster {
	c := cluster{must(lab.Start(t.Context(), lab.Options{})), t}
	t.Cleanup(c.Stop)
	c.run("", "create namespace shop")
	return c
}

// try runs kubectl. Its output has warnings and errors too.
func (c cluster) try(stdin, args string) (string, error) {
	kubectl := filepath.Join(must(lab.Assets(c.t.Context())), "kubectl")
	flags := []string{"--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(c.Folder, "cache")}
	command := exec.CommandContext(c.t.Context(), kubectl, append(flags, strings.Fields(args)...)...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	return string(output), err
}

func (c cluster) run(stdin, args string) string {
	c.t.Helper()
	output, err := c.try(stdin, args)
	if err != nil {
		c.t.Fatalf("kubectl %s: %v\n%s", args, err, output)
	}
	return output
}

// await repeats a command until its output has all that is wanted, since policies take a moment to apply.
func (c cluster) await(stdin, args string, wanted ...string) string {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		output, _ := c.try(stdin, args)
		err := hasAll(output, wanted...)
		if err == nil {
			return output
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("kubectl %s: %v", args, err)
		}
	}
}

func hasAll(output string, wanted ...string) error {
	for _, want := range wanted {
		if !strings.Contains(output, want) {
			return fmt.Errorf("want %q in:\n%s", want, output)
		}
	}
	return nil
}
