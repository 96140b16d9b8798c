package policies_test

import (
	"strings"
	"testing"

	"github.com/celgate/celgate/policies"
)

const (
	validatingPolicy = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [apps]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [deployments]
  validations:
  - expression: object.spec.replicas < 5
`
	mutatingPolicy = `apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}
  reinvocationPolicy: Never
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration: {expression: 'Object{}'}
`
	binding = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: b}
spec:
  policyName: p
  validationActions: [Deny]
`
	webhooks = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: w}
webhooks:
- name: a.example.com
  clientConfig: {service: {name: s, namespace: ns}}
  sideEffects: None
  admissionReviewVersions: [v1]
`
	// configMap is to be followed by the value of its key.
	configMap = `apiVersion: v1
kind: ConfigMap
metadata: {name: c, labels: {celgate.dev/policy: "true"}}
data:
  p.yaml: `
	namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: team}\n"
)

// edit takes pairs of old and new text.
func edit(text string, pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(text)
}

func inConfigMap(text string) string {
	return configMap + "|\n    " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n    ") + "\n"
}

func file(text string) []policies.Source {
	return []policies.Source{{Name: "f", Data: []byte(text)}}
}

func load(text string) *policies.Loaded { return new(policies.Loader).Load(file(text)) }

// expectFindings compares one line for each finding, without the file name f.
func expectFindings(t *testing.T, findings []policies.Finding, want string) {
	t.Helper()
	var lines []string
	for _, f := range findings {
		lines = append(lines, strings.TrimPrefix(f.String(), "f:"))
	}
	if got := strings.Join(lines, "\n"); got != strings.TrimSpace(want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, strings.TrimSpace(want))
	}
}
