package lint_test

import (
	"fmt"
	"testing"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
)

func TestExceptionsThatExcuseNothing(t *testing.T) {
	for spec, want := range map[string]string{
		"policyNames: [p], expires: '2999-01-01T00:00:00Z'": "",
		"policyNames: [p], expires: '2001-01-01T00:00:00Z'": "expired-exception at spec.expires, line 1",
		"policyNames: [p, other]":                           "missing-policy at spec.policyNames[1], line 1",
	} {
		text := "{apiVersion: celgate.dev/v1alpha1, kind: PolicyException, metadata: {name: x}, spec: {reason: r, matchResources: {resourceRules: [" + pods + "]}, " + spec + "}}\n---\n" +
			policy("Validating", pods, ", validationActions: [Deny]", "validations: [{expression: 'false'}]")
		loaded, got := new(policies.Loader).Load([]policies.Source{{Name: "f", Data: []byte(text)}}), ""
		for _, f := range append(loaded.Findings, lint.Check(loaded)...) {
			got += fmt.Sprintf("%s at %s, line %d", f.Rule, f.Field, f.Line)
		}
		if got != want {
			t.Errorf("%s: got %q", spec, got)
		}
	}
}
