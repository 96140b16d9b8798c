package lint_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
)

const (
	pods        = `{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}`
	deployments = `{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}`
	workloads   = pods + ", " + deployments
	widgets     = `{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}`
	everything  = `{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: ["*"]}`
)

const widgetCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [size]
            properties:
              size: {type: integer}
              colour: {type: string, default: red}
              owner: {type: string}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

func on(operations, rule string) string { return strings.ReplaceAll(rule, "CREATE", operations) }

// policy is a policy named p and its binding. Each line of spec is a field of the policy's spec.
func policy(phase, rules, bindingSpec string, spec ...string) string {
	return fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: %[1]sAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints: {resourceRules: [%[2]s]}
  %[3]s
---
apiVersion: admissionregistration.k8s.io/v1
kind: %[1]sAdmissionPolicyBinding
metadata: {name: b}
spec: {policyName: p%[4]s}
`, phase, rules, strings.Join(spec, "\n  "), bindingSpec)
}

func quote(text string) string {
	encoded, _ := json.Marshal(text)
	return strings.NewReplacer(`\u0026`, "&", `\u003c`, "<", `\u003e`, ">").Replace(string(encoded))
}

func validating(rules, expression string, spec ...string) string {
	return policy("Validating", rules, ", validationActions: [Deny]", append(spec, "validations: [{expression: "+quote(expression)+"}]")...)
}

func mutating(rules, expression string, spec ...string) string {
	mutation := "patchType: ApplyConfiguration, applyConfiguration"
	if strings.Contains(expression, "JSONPatch") {
		mutation = "patchType: JSONPatch, jsonPatch"
	}
	spec = append(spec, "reinvocationPolicy: IfNeeded", "mutations: [{"+mutation+": {expression: "+quote(expression)+"}}]")
	return policy("Mutating", rules, "", spec...)
}

func condition(expression string) string {
	return "matchConditions: [{name: c, expression: " + quote(expression) + "}]"
}

func variable(expression string) string {
	return "variables: [{name: v, expression: " + quote(expression) + "}]"
}

func annotated(text, annotation string) string {
	return strings.Replace(text, "{name: p}", "{name: p, annotations: {"+annotation+"}}", 1)
}

func load(t *testing.T, text string) *policies.Loaded {
	t.Helper()
	loaded := new(policies.Loader).Load([]policies.Source{{Name: "p.yaml", Data: []byte(text)}})
	if err := loaded.Err(); err != nil {
		t.Fatal(err)
	}
	return loaded
}

// example is a text with one finding, and the edit that leaves it with none.
type example struct {
	text string
	// at is how the text goes on at the finding, and says is a part of the message.
	at, says string
	old, new string
}

func expectRule(t *testing.T, rule string, examples map[string]example) {
	t.Helper()
	expectAdvice(t, rule, policies.Warning, examples)
}

func expectAdvice(t *testing.T, rule string, severity policies.Severity, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			findings := lint.Check(load(t, e.text))
			if len(findings) != 1 {
				t.Fatalf("got %v, want one finding", findings)
			}
			f := findings[0]
			at := string([]rune(f.SourceLine)[f.Column-1:])
			if f.Rule != rule || f.Severity != severity || !strings.HasPrefix(at, e.at) || !strings.Contains(f.Message, e.says) {
				t.Errorf("got %v at %q, want %s at %q saying %q", f, at, rule, e.at, e.says)
			}
			if findings := lint.Check(load(t, strings.ReplaceAll(e.text, e.old, e.new))); len(findings) > 0 {
				t.Errorf("after the fix, got %v", findings)
			}
		})
	}
}

func expectClean(t *testing.T, texts map[string]string) {
	t.Helper()
	for name, text := range texts {
		t.Run(name, func(t *testing.T) {
			if findings := lint.Check(load(t, text)); len(findings) > 0 {
				t.Errorf("got %v, want none", findings)
			}
		})
	}
}
