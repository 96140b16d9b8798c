package chart_test

import (
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/test/internal/chart"
	"github.com/celgate/celgate/test/internal/expect"
)

const (
	folder       = "../../deploy/chart"
	manifestPath = "../../deploy/celgate.yaml"
	everyOption  = "--values=testdata/every-option.yaml"
)

var update = flag.Bool("update", false, "write the generated files under deploy")

// manifestHead adds what helm does with --create-namespace.
const manifestHead = `# Generated from deploy/chart by "make manifest". To change a value, use the chart.
apiVersion: v1
kind: Namespace
metadata:
  name: celgate-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
`

func render(t *testing.T, flags ...string) (string, error) {
	return chart.Helm(t.Context(), append([]string{"template", chart.Name, folder, "--kube-version=1.34.0"}, flags...)...)
}

func TestManifestFollowsTheChart(t *testing.T) {
	// Versions of helm differ in the blank lines that they leave.
	lines := strings.FieldsFunc(manifestHead+expect.Must(render(t)), func(r rune) bool { return r == '\n' })
	follow(t, manifestPath, strings.Join(lines, "\n")+"\n")
}

// The chart cannot link to the library's folder, since Flux and Windows drop links.
func TestChartHoldsTheLibrary(t *testing.T) {
	sets, texts := os.DirFS("../../policies/library/sets"), map[string]string{}
	for _, path := range expect.Must(fs.Glob(sets, "*/*.yaml")) {
		texts[strings.TrimSuffix(path, ".yaml")] = string(expect.Must(fs.ReadFile(sets, path)))
	}
	follow(t, folder+"/library.yaml", "# Generated from policies/library/sets by \"make manifest\".\n"+string(expect.Must(yaml.Marshal(texts))))
}

func follow(t *testing.T, path, want string) {
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want, string(expect.Must(os.ReadFile(path)))); diff != "" {
		t.Errorf("%s is stale; run make manifest:\n%s", path, diff)
	}
}

func TestChartSurvivesACheckoutWithCRLF(t *testing.T) {
	checkout := t.TempDir()
	expect.Must(0, fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return errors.Join(err, os.MkdirAll(filepath.Join(checkout, path), 0o700))
		case !entry.Type().IsRegular():
			t.Errorf("%s is not a plain file", path)
		}
		return os.WriteFile(filepath.Join(checkout, path), bytes.ReplaceAll(expect.Must(os.ReadFile(filepath.Join(folder, path))), []byte("\n"), []byte("\r\n")), 0o600)
	}))
	objects := func(from string) (all []map[string]any) {
		text := expect.Must(chart.Helm(t.Context(), "template", chart.Name, from, "--kube-version=1.34.0", everyOption, "--set=monitoring.operator=true",
			"--set=library.policies={restricted,require-labels,secure-defaults}", "--set=library.actions.mutations=Warn"))
		read, findings := manifest.ReadObjects([]policies.Source{{Data: []byte(text)}}, nil)
		if len(findings) > 0 {
			t.Fatal(findings)
		}
		for _, object := range read {
			all = append(all, object.Content)
		}
		return all
	}
	if diff := cmp.Diff(objects(folder), objects(checkout)); diff != "" {
		t.Error(diff)
	}
}

func TestChartPassesLint(t *testing.T) {
	if _, err := chart.Helm(t.Context(), "lint", folder, "--strict", "--kube-version=1.34.0", everyOption, "--set=monitoring.operator=true"); err != nil {
		t.Error(err)
	}
}

func TestChartRefusesUnsafeValues(t *testing.T) {
	for flag, want := range map[string]string{
		"--namespace=default":                      "give it one of its own",
		"--namespace=kube-system":                  "give it one of its own",
		"--set=generators.kinds={deployments}":     "needs its API group",
		"--set=audit.enabled=true,audit.kinds={*}": "would take in Secrets",
		"--set=replica=3":                          "replica",
		"--set=library.action=deny":                "Deny",
		"--set=hostNetwork=true":                   "the kubelet has port 10250",
		"--set=paramKinds[0].resource=secrets":     "list the namespaces",
		"--set=paramKinds[0].apiGroup=example.io":  "needs a resource",
	} {
		if _, err := render(t, flag); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flag, err, want)
		}
	}
}
