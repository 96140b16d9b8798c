package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
)

func TestPairs(t *testing.T) {
	whole := validating(pods, "false")
	alone, binding, _ := strings.Cut(whole, "---\n")
	expectAdvice(t, "missing-binding", policies.Info, map[string]example{
		"alone": {alone, "p}", "add a ValidatingAdmissionPolicyBinding with policyName: p", alone, whole},
	})
	named := strings.NewReplacer("name: p}", "name: limits}", "policyName: p", "policyName: limits").Replace(whole)
	expectRule(t, "missing-policy", map[string]example{
		"misspelt": {named + "---\n" + strings.NewReplacer("name: b", "name: c", ": p,", ": limit,").Replace(binding),
			"limit,", `did you mean "limits"?`, "limit,", "limits,"},
	})
	for _, part := range []string{alone, binding} {
		if findings := lint.CheckPart(load(t, part), 0); len(findings) > 0 {
			t.Errorf("a part got %v", findings)
		}
	}
	invalid := new(policies.Loader).Load([]policies.Source{{Data: []byte(validating(pods, "1 +"))}})
	if findings := lint.Check(invalid); len(findings) > 0 {
		t.Errorf("the binding of an invalid policy got %v", findings)
	}
}

func TestIgnore(t *testing.T) {
	text := annotated(validating(on("UPDATE", pods), "object.spec.hostPID == false"), lint.IgnoreAnnotation+`: "blocks-finalizers, cost-limit"`)
	expectRule(t, "unguarded-field", map[string]example{"listed": {text, "hostPID", "may be missing", "cost-limit", "unguarded-field"}})
	expectRule(t, "unknown-rule", map[string]example{
		"misspelt": {annotated(validating(pods, "false"), lint.IgnoreAnnotation+": cost-limt"), "cost-limt", `"cost-limit"?`, "limt", "limit"},
	})
}

func TestNotChecked(t *testing.T) {
	expression := strings.Repeat("[1, 2, 3, 4, 5, 6, 7, 8, 9, 10].all(i, ", 9) + "object.metadata.name != ''" + strings.Repeat(")", 9)
	expectRule(t, "not-checked", map[string]example{
		"too many branches": {validating(pods, expression), "p}", "split the policy", ", 2, 3, 4, 5, 6, 7, 8, 9, 10", ""},
	})
}

func TestVariablesThatDouble(t *testing.T) {
	variables := []string{"{name: v0, expression: '[object.metadata.name]'}"}
	for i := range 60 {
		variables = append(variables, fmt.Sprintf("{name: v%d, expression: variables.v%d + variables.v%[2]d}", i+1, i))
	}
	expectClean(t, map[string]string{
		"list":           validating(pods, "size(variables.v60) > 0", "variables: ["+strings.Join(variables, ", ")+"]"),
		"self-reference": validating(pods, "variables.v > 0", "variables: [{name: v, expression: '1'}, {name: v, expression: variables.v + 1}]"),
	})
}

func TestPlaceWithinConfigMap(t *testing.T) {
	inner := policy("Validating", pods, ", validationActions: [Deny]", "validations:", "- expression: >-", "    true &&", "    !has(object.spec.hostPid)")
	text := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m, labels: {celgate.dev/policy: 'true'}}\ndata:\n  p.yaml: |\n    " +
		strings.ReplaceAll(inner, "\n", "\n    ")
	loaded := load(t, text)
	got := fmt.Sprint(lint.Check(loaded))
	want := `[p.yaml:14:28: warning: spec.validations[0].expression: object.spec (Pod) has no field "hostPid"; did you mean "hostPID"? [unknown-field]]`
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	locator := loaded.Locator()
	got = fmt.Sprint(locator.Position(loaded.Policies[0], ""), locator.Position(loaded.Bindings[0], "spec.policyName"))
	if want := "p.yaml:6:5 p.yaml:19:24"; got != want {
		t.Errorf("got the positions %s, want %s", got, want)
	}
}
