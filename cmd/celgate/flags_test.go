package main

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/celgate/celgate/server"
)

func parse(arguments ...string) (parsed server.Config, err error) {
	command := newCommand(func(_ context.Context, o server.Config) error {
		parsed = o
		return nil
	})
	command.SetArgs(arguments)
	err = command.Execute()
	return parsed, err
}

func TestFlagsWinOverVariables(t *testing.T) {
	t.Setenv("CELGATE_LISTEN", ":1")
	t.Setenv("CELGATE_OPS_LISTEN", ":2")
	t.Setenv("CELGATE_FAIL_OPEN_NAMESPACES", "red,blue")
	o, err := parse("--listen", ":3", "--policies", "a", "--policies", "b", "c")
	if err != nil {
		t.Fatal(err)
	}
	if o.Listen != ":3" || o.OpsListen != ":2" ||
		!slices.Equal(o.Registration.FailOpenNamespaces, []string{"red", "blue"}) || !slices.Equal(o.Policies, []string{"a", "b", "c"}) {
		t.Errorf("got %+v", o)
	}
}

func TestRefusesFlagsThatCannotWork(t *testing.T) {
	for arguments, want := range map[string]string{
		"--pod-name Not_A_Name":             "--pod-name",
		"--certificate-lifetime 1s":         "at least 15s",
		"stray":                             "paths follow --policies",
		"--tls-cert-file a":                 "needs both",
		"--policies a --kubeconfig b":       "uses no cluster",
		"--url http://gate.test":            "https://HOST:PORT",
		"--url https://gate.test/path":      "https://HOST:PORT",
		"--fail-open-namespaces Not_A_Name": "cannot name a namespace",
	} {
		if _, err := parse(strings.Fields(arguments)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arguments, err, want)
		}
	}
}
