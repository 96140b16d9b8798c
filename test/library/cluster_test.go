package library_test

import (
	"testing"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
)

const objects = "../../policies/library/tests/objects/"

type cluster struct {
	*lab.Cluster
	t *testing.T
}

func startCluster(t *testing.T) cluster {
	c := cluster{expect.Must(lab.Start(t.Context(), lab.Options{})), t}
	t.Cleanup(c.Stop)
	c.run("", "create namespace shop")
	return c
}

func (c cluster) run(stdin, args string) string {
	c.t.Helper()
	output, err := c.Kubectl(stdin, args)
	if err != nil {
		c.t.Fatal(err)
	}
	return output
}

// await repeats a command until its output has all that is wanted, since policies take a moment to apply.
func (c cluster) await(stdin, args string, wanted ...string) string {
	c.t.Helper()
	var output string
	if err := expect.Eventually(c.t.Context(), func() error {
		output, _ = c.Kubectl(stdin, args)
		return expect.Text(output, wanted...)
	}); err != nil {
		c.t.Fatalf("kubectl %s: %v", args, err)
	}
	return output
}
