// Package library_test tests the built-in policies in a real cluster: in kube-apiserver's own plugins, and through the chart.
package library_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/celgate/celgate/policies/library"
	"github.com/celgate/celgate/test/internal/expect"
)

const (
	offenders = "testdata/offenders.yaml"
	dryRun    = "create --dry-run=server --filename "
	debugPod  = `patch pod web --namespace shop --subresource ephemeralcontainers --output yaml --patch {"spec":{"ephemeralContainers":[{"name":"debug","image":"busybox:1.37"}]}}`
)

var requiredParams = map[string]map[string]string{
	"allowed-registries": {"registries": "registry.example.com"},
	"inject-sidecar":     {"image": "agent:1"},
	"registry-mirror":    {"mirror": "registry.example.com/hub"},
}

// install applies sets as Kubernetes' own objects. They warn, because kube-apiserver reports only the first denial.
func (c cluster) install(sets ...string) []library.Entry {
	entries := expect.Must(library.Select(sets...))
	site := library.Site{Namespace: "kube-public", Action: "Warn", Params: map[string]map[string]string{}}
	for _, entry := range entries {
		site.Params[entry.Name] = requiredParams[entry.Name]
	}
	rendered := expect.Must(library.Render(entries, site))
	c.run(rendered.Params+rendered.Policies, "create --filename -")
	return entries
}

func TestValidationsInKubeAPIServer(t *testing.T) {
	c := startCluster(t)
	c.run("", "create --filename "+offenders)
	entries := c.install("restricted", "common")

	// The server's own validation, which comes first, refuses every Pod that baseline-proc-mount would.
	var atCreation []string
	for _, entry := range entries {
		if entry.Name != "baseline-proc-mount" && entry.Name != "deletion-protection" {
			atCreation = append(atCreation, "ValidatingAdmissionPolicy '"+entry.Name+"'")
		}
	}
	renamed := regexp.MustCompile(`(metadata:\s+\{?name: )`).ReplaceAllString(string(expect.Must(os.ReadFile(offenders))), "${1}new-")
	warnings := c.await(renamed, dryRun+"-", atCreation...)
	if regexp.MustCompile(`resulted in error|failed expression|failed to configure|Error`).MatchString(warnings) {
		t.Errorf("a policy or a message is in error:\n%s", warnings)
	}
	c.await("", "delete --dry-run=server --filename "+offenders, "token is protected")

	for name, output := range map[string]string{
		"careful objects":        c.run("", "create --filename "+objects+"pod.yaml,"+objects+"role.yaml,"+objects+"binding.yaml,"+objects+"service.yaml,"+objects+"ingress.yaml"),
		"a role without rules":   c.run("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: empty}}", "create --filename -"),
		"removing the finalizer": c.run("", `patch --type merge --patch {"metadata":{"finalizers":null}} --filename `+offenders),
	} {
		if strings.Contains(output, "Validation failed") {
			t.Errorf("%s:\n%s", name, output)
		}
	}
	c.await("", debugPod+" --dry-run=server", "container debug: set securityContext.allowPrivilegeEscalation to false", "image busybox:1.37: use an image from")
}

func TestMutationsInKubeAPIServer(t *testing.T) {
	c := startCluster(t)
	c.run("", "label namespace shop team=checkout")
	c.run("", "create --filename "+objects+"pod.yaml")
	c.install("restricted", "mutations")

	pod := `{apiVersion: v1, kind: Pod, metadata: {name: bare, namespace: shop, labels: {celgate.dev/sidecar: "true"}}, spec: {containers: [{name: app, image: "nginx:1.29"}]}}`
	const fields = `--output jsonpath={.metadata.labels.team};{range.spec['containers','initContainers'][*]}{.name},{.image},{.resources.requests.memory},{.securityContext.runAsNonRoot};{end}`
	created := c.await(pod, dryRun+"- "+fields, "checkout;app,registry.example.com/hub/library/nginx:1.29,128Mi,true;sidecar,registry.example.com/hub/library/agent:1,128Mi,true;")
	debugged := c.await("", debugPod, "image: registry.example.com/hub/library/busybox:1.37")
	if strings.Contains(created+debugged, "Validation failed") {
		t.Errorf("the mutated Pods are not restricted:\n%s\n%s", created, debugged)
	}
}
