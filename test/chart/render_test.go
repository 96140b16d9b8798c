package chart_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celgate/celgate/test/chart"
)

const (
	folder       = "../../deploy/chart"
	manifestPath = "../../deploy/celgate.yaml"
	everyOption  = "--values=testdata/every-option.yaml"
)

var update = flag.Bool("update", false, "write deploy/celgate.yaml from the chart")

// manifestHead adds what helm does with --create-namespace.
const manifestHead = `# Generated from deploy/chart by "make manifest". To change a value, use the chart.
apiVersion: v1
kind: Namespace
metadata:
  name: celgate-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func render(t *testing.T, flags ...string) (string, error) {
	return chart.Helm(t.Context(), append([]string{"template", chart.Name, folder, "--kube-version=1.34.0"}, flags...)...)
}

func TestManifestFollowsTheChart(t *testing.T) {
	// Versions of helm differ in the blank lines that they leave.
	lines := strings.FieldsFunc(manifestHead+must(render(t)), func(r rune) bool { return r == '\n' })
	want := strings.Join(lines, "\n") + "\n"
	if *update {
		if err := os.WriteFile(manifestPath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want, string(must(os.ReadFile(manifestPath)))); diff != "" {
		t.Errorf("deploy/celgate.yaml is stale; run make manifest:\n%s", diff)
	}
}

func TestChartPassesLint(t *testing.T) {
	if _, err := chart.Helm(t.Context(), "lint", folder, "--strict", "--kube-version=1.34.0", everyOption, "--set=monitoring.operator=true"); err != nil {
		t.Error(err)
	}
}

func TestChartRefusesUnsafeValues(t *testing.T) {
	for flag, want := range map[string]string{
		"--namespace=default":                     "give it one of its own",
		"--namespace=kube-system":                 "give it one of its own",
		"--set=generators.kinds={pods}":           "takes only",
		"--set=hostNetwork=true":                  "the kubelet has port 10250",
		"--set=paramKinds[0].resource=secrets":    "list the namespaces",
		"--set=paramKinds[0].apiGroup=example.io": "needs a resource",
	} {
		if _, err := render(t, flag); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flag, err, want)
		}
	}
}
