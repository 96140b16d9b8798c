package library_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/library"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/test/internal/chart"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/launch"
)

const chartFolder = "../../deploy/chart"

func template(t *testing.T, from, values string) (string, error) {
	return chart.Helm(t.Context(), "template", chart.Name, from, "--kube-version=1.34.0", "--namespace=guard", "--show-only=templates/library.yaml", valuesFlag(t, values))
}

func valuesFlag(t *testing.T, values string) string {
	path := filepath.Join(t.TempDir(), "values.yaml")
	if err := os.WriteFile(path, []byte(values), 0o644); err != nil {
		t.Fatal(err)
	}
	return "--values=" + path
}

// documents gives objects by kind and name, with those within policy ConfigMaps in place of the ConfigMaps.
func documents(t *testing.T, sources ...policies.Source) map[string]map[string]any {
	read, findings := manifest.ReadObjects(sources, nil)
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	byName := map[string]map[string]any{}
	for _, object := range read {
		u := unstructured.Unstructured{Object: object.Content}
		if u.GetLabels()[policies.Label] == "" {
			byName[u.GetKind()+"/"+u.GetName()] = u.Object
			continue
		}
		var configMap corev1.ConfigMap
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &configMap); err != nil {
			t.Fatal(err)
		}
		for name, inner := range documents(t, policies.ConfigMapSources(&configMap)...) {
			byName[name] = inner
		}
	}
	return byName
}

func TestPackagedChartRendersAsCelcheckDoes(t *testing.T) {
	folder := t.TempDir()
	expect.Must(chart.Helm(t.Context(), "package", chartFolder, "--destination", folder))
	packaged := expect.Must(filepath.Glob(folder + "/*.tgz"))[0]

	for _, test := range []struct {
		names  []string
		params map[string]map[string]string
	}{
		{[]string{"restricted", "common", "lookups", "mutations"}, requiredParams},
		{[]string{"baseline", "require-limits"}, map[string]map[string]string{"require-limits": {"resources": "cpu, memory"}}},
	} {
		site := library.Site{Namespace: "guard", Action: "Audit", Actions: map[string]string{"baseline": "Deny", "baseline-seccomp": "Warn"}, Exempt: []string{"no", "calico-system"}, Params: test.params}
		values := expect.Must(yaml.Marshal(map[string]any{"library": map[string]any{"policies": test.names, "action": site.Action, "actions": site.Actions, "exempt": site.Exempt, "params": site.Params}}))
		got, want := expect.Must(template(t, packaged, string(values))), expect.Must(library.Render(expect.Must(library.Select(test.names...)), site))
		if diff := cmp.Diff(documents(t, policies.Source{Data: []byte(want.Params + want.Policies)}), documents(t, policies.Source{Data: []byte(got)})); diff != "" {
			t.Errorf("%v (-celcheck +chart):\n%s", test.names, diff)
		}
	}
}

func TestChartRefusesMistakes(t *testing.T) {
	for values, want := range map[string]string{
		"policies: [baseline, restriced]":                                     "no policy or set restriced",
		"policies: [common]":                                                  "library.params.allowed-registries.registries needs a value",
		"policies: [baseline], actions: {restricted: Warn}":                   "no chosen policy or set is named restricted",
		"policies: [require-labels], params: {require-labels: {label: a}}":    "no param require-labels.label",
		"policies: [require-labels], params: {require-labels: {labels: [a]}}": "as a string",
	} {
		if _, err := template(t, chartFolder, "library: {"+values+"}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", values, err, want)
		}
	}
}

// startWithChart runs celgate with the rights and the flags that the chart gives it for some values.
func startWithChart(t *testing.T, values string) cluster {
	c := startCluster(t)
	if err := chart.Install(t.Context(), c.Cluster, chartFolder, valuesFlag(t, values)); err != nil {
		t.Fatal(err)
	}
	celgate := expect.Must(launch.New(expect.Must(c.Build("celgate")), t.Output()))
	if err := celgate.Start(append(expect.Must(chart.PodFlags(t.Context(), c.Cluster)), "--url="+celgate.URL(), "--shutdown-delay=0s")...); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := celgate.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func TestLookupsWorkWithTheChartsRights(t *testing.T) {
	c := startWithChart(t, "library: {policies: [lookups]}")
	const deploy = "create deployment web --image web:1 --replicas 2 --namespace shop"
	c.await("", deploy+" --dry-run=server", "first create a PodDisruptionBudget", "in the Pod template: namespace shop: first create a NetworkPolicy")
	c.run("", "create poddisruptionbudget web --selector app=web --max-unavailable 1 --namespace shop")
	c.run("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny, namespace: shop}, spec: {podSelector: {}}}", "create --filename -")
	c.await("", deploy, "created")

	const autoscaler = "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {generateName: web-}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}"
	c.run(autoscaler, "create --namespace shop --filename -")
	c.await(autoscaler, "create --dry-run=server --namespace shop --filename -", "Deployment web already has the autoscaler web-")
	c.run("", "create ingress a --rule a.example.com/=web:80 --namespace shop")
	c.await("", "create ingress a --rule a.example.com/=web:80 --namespace default", "host a.example.com belongs to another namespace")
}

func TestTheManualsValuesAreEnforcedByCelgate(t *testing.T) {
	values := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(expect.Must(os.ReadFile("../../docs/reference/library.md")))[1]
	c := startWithChart(t, string(values))

	const deploy = "create deployment web --image nginx --dry-run=server --namespace "
	warnings := c.await("", deploy+"shop", "created",
		"in the Pod template: image nginx: use an image from registry.k8s.io/ or ghcr.io/example/",
		"in the Pod template: image nginx: give a digest")
	if strings.Contains(warnings, "restricted-") {
		t.Errorf("secure-defaults did not make the template restricted:\n%s", warnings)
	}
	c.run("", "create namespace calico-system")
	if output := c.run("", deploy+"calico-system"); strings.Contains(output, "Warning") {
		t.Errorf("in an exempt namespace:\n%s", output)
	}
}
