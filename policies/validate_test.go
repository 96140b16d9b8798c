package policies_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies"
)

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestValidation(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"empty policy", "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingAdmissionPolicy", `
1:1: error: metadata.name: Required value: name or generateName is required
1:1: error: spec.matchConstraints: Required value
1:1: error: spec.validations: Required value: validations or auditAnnotations must contain at least one item
1:1: error: spec.auditAnnotations: Required value: validations or auditAnnotations must contain at least one item`},
		{"failurePolicy and paramKind", validatingPolicy + "  failurePolicy: Open\n  paramKind: {apiVersion: a/b/c}\n", `
13:18: error: spec.failurePolicy: Unsupported value: "Open": supported values: "Fail", "Ignore"
14:3: error: spec.paramKind.kind: Required value
14:27: error: spec.paramKind.apiVersion: Invalid value: "a/b/c": unexpected GroupVersion string: a/b/c`},
		{"rule", edit(validatingPolicy, "[apps]", "['*', apps]", "[v1]", "['']", "[CREATE]", "[PATCH]", "[deployments]", "[pods/*, pods/log]\n      resourceNames: [a, a, ..]"), `
7:7: error: spec.matchConstraints.resourceRules[0].apiGroups: Invalid value: ["*","apps"]: if '*' is present, must not specify other API groups
8:21: error: spec.matchConstraints.resourceRules[0].apiVersions[0]: Required value
9:20: error: spec.matchConstraints.resourceRules[0].operations[0]: Unsupported value: "PATCH": supported values: "*", "CONNECT", "CREATE", "DELETE", "UPDATE"
10:27: error: spec.matchConstraints.resourceRules[0].resources[1]: Invalid value: "pods/log": if 'pods/*' is present, must not specify pods/log
11:26: error: spec.matchConstraints.resourceRules[0].resourceNames[1]: Duplicate value: "a"
11:29: error: spec.matchConstraints.resourceRules[0].resourceNames[2]: Invalid value: "..": may not be '..'`},
		{"resource after a wildcard", edit(validatingPolicy, "[deployments]", "['*', pods]"), `
10:7: error: spec.matchConstraints.resourceRules[0].resources: Invalid value: ["*","pods"]: if '*' is present, must not specify other resources without subresources`},
		{"resource before a wildcard", edit(validatingPolicy, "[deployments]", "[pods, '*']"), ""},
		{"validation", validatingPolicy + "  - {expression: object.flag, message: \"a\\nb\", messageExpression: ' ', reason: Unauthorized}\n", `
13:18: error: spec.validations[1].expression: must evaluate to bool but got dyn; a field has no known type, so compare it, as in x == true
13:40: error: spec.validations[1].message: Invalid value: "a\nb": must not contain line breaks
13:67: error: spec.validations[1].messageExpression: Invalid value: " ": must be non-empty if specified
13:80: error: spec.validations[1].reason: Unsupported value: "Unauthorized": supported values: "Forbidden", "Invalid", "RequestEntityTooLarge"`},
		{"names out of scope", validatingPolicy + "  - {expression: params.a == variables.b, messageExpression: string(authorizer)}\n", `
13:18: error: spec.validations[1].expression: compilation failed: undeclared reference to 'params'; give the policy a spec.paramKind, and its binding a paramRef
13:30: error: spec.validations[1].expression: compilation failed: undeclared reference to 'variables'; define some in spec.variables
13:69: error: spec.validations[1].messageExpression: compilation failed: undeclared reference to 'authorizer'; it cannot be asked here; ask in a variable or a validation`},
		{"variables", validatingPolicy + "  variables:\n  - {name: a, expression: variables.b}\n  - {name: b, expression: variables.a}\n  - {name: if}\n" +
			"  matchConditions: [{name: c, expression: variables.a == 1}]\n", `
14:36: error: spec.variables[0].expression: compilation failed: undefined field 'b'; define it in spec.variables, above any variable that uses it
16:5: error: spec.variables[2].expression: Required value: expression is not specified
16:12: error: spec.variables[2].name: Invalid value: "if": must be a valid CEL identifier
17:43: error: spec.matchConditions[0].expression: compilation failed: undeclared reference to 'variables'; a matchCondition cannot use variables; write the expression out`},
		{"counts", validatingPolicy + "  matchConditions: [" + numbered("{name: c%d, expression: 'true'}, ", 65) + "]\n" +
			"  auditAnnotations: [" + numbered("{key: k%d, valueExpression: 'null'}, ", 21) + "]\n", `
13:3: error: spec.matchConditions: Too many: 65: must have at most 64 items
14:3: error: spec.auditAnnotations: Invalid value: must not have more than 20 auditAnnotations`},
		{"audit annotations", validatingPolicy + "  auditAnnotations:\n  - {key: k}\n  - {key: k, valueExpression: " + strings.Repeat("a", 5121) + "}\n", `
14:5: error: spec.auditAnnotations[0].valueExpression: Required value: valueExpression is not specified
15:11: error: spec.auditAnnotations[1].key: Duplicate value: "k"
15:31: error: spec.auditAnnotations[1].valueExpression: Required value: must not exceed 5120 bytes in length`},
		{"mutating policy", edit(mutatingPolicy, "[CREATE]", "[CREATE, DELETE]", "Never", "''", "patchType: ApplyConfiguration", "patchType: JSONPatch"), `
7:67: error: spec.matchConstraints.resourceRules.operations: Unsupported value: "DELETE": supported values: "*", "CONNECT", "CREATE", "UPDATE"
8:23: error: spec.reinvocationPolicy: Required value
10:5: error: spec.mutations[0].jsonPatch: Required value: must be specified when patchType is JSONPatch
11:5: error: spec.mutations[0].applyConfiguration: Invalid value: "{applyConfiguration}": must not be specified when patchType is JSONPatch`},
		{"binding", edit(binding, "[Deny]", "[Audit, Audit]") + "  paramRef: {name: a, selector: {}}\n", `
6:30: error: spec.validationActions[1]: Duplicate value: "Audit"
7:3: error: spec.paramRef.parameterNotFoundAction: Required value
7:20: error: spec.paramRef.name: Forbidden: name and selector are mutually exclusive
7:23: error: spec.paramRef.selector: Forbidden: name and selector are mutually exclusive`},
		{"webhook", edit(webhooks, "name: s, ", "", "None", "Some", "[v1]", "[v2]") + "  timeoutSeconds: 31\n", `
6:18: error: webhooks[0].clientConfig.service.namespace: Required value: the service needs a name
7:16: error: webhooks[0].sideEffects: Unsupported value: "Some": supported values: "None", "NoneOnDryRun"
8:3: error: webhooks[0].admissionReviewVersions: Invalid value: ["v2"]: must include at least one of v1, v1beta1
9:19: error: webhooks[0].timeoutSeconds: Invalid value: 31: the timeout value must be between 1 and 30 seconds`},
	} {
		t.Run(test.name, func(t *testing.T) {
			loaded := load(test.text)
			expectFindings(t, loaded.Findings, test.want)
			if refused := len(loaded.Policies)+len(loaded.Bindings) == 0; refused != (test.want != "") || refused != (loaded.Err() != nil) {
				t.Errorf("got the set %v and the error %v", loaded.Set, loaded.Err())
			}
		})
	}
}

func TestErrorTypesOfExpressions(t *testing.T) {
	for expression, want := range map[string]field.ErrorType{
		"' '":           field.ErrorTypeRequired,
		"nope":          field.ErrorTypeInvalid,
		"int('x') == 1": field.ErrorTypeInternal,
	} {
		if got := load(validatingPolicy + "  - expression: " + expression).Findings; len(got) != 1 || got[0].Type != want {
			t.Errorf("%s: got %#v, want one %s", expression, got, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	loaded := load(edit(validatingPolicy, "expression: ", "expression: |\n      ") + "---\n" + edit(binding, "name: b", "generateName: b-"))
	if err := loaded.Err(); err != nil {
		t.Fatal(err)
	}
	policy, all := loaded.Policies[0], &metav1.LabelSelector{}
	got := []any{policy.FailurePolicy, *policy.Match.MatchPolicy, *policy.Match.ResourceRules[0].Scope,
		policy.Match.NamespaceSelector, policy.Match.ObjectSelector, policy.Validations[0].Expression.Source}
	want := []any{admissionregistrationv1.Fail, admissionregistrationv1.Equivalent, admissionregistrationv1.AllScopes,
		all, all, "object.spec.replicas < 5\n"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if b := loaded.Bindings[0]; b.Match != nil || !strings.HasPrefix(b.Name, "b-") || len(b.Name) != len("b-12345") {
		t.Errorf("got the binding %+v", b)
	}
}

// newest uses a function that only stored expressions may use.
const newest = "  - expression: '[1].includes(1)'\n"

func TestUpdates(t *testing.T) {
	const (
		badCondition = "  matchConditions: [{name: c, expression: nope}]\n"
		secondHook   = "- {name: a.example.com, clientConfig: {url: 'https://example.com'}, sideEffects: Some, admissionReviewVersions: [v2]}\n"
		badLabel     = "  objectSelector: {matchExpressions: [{key: k, operator: In, values: [-]}]}\n"
	)
	faultyWebhooks := webhooks + badCondition + badLabel + secondHook
	for _, test := range []struct{ name, old, text, want string }{
		{"expression that was there", validatingPolicy + newest, validatingPolicy + newest + "    message: changed\n", ""},
		{"old version in a ConfigMap", inConfigMap(validatingPolicy + newest + "  typo: 1\n"), validatingPolicy + newest, ""},
		{"expression of another policy", edit(validatingPolicy, "name: p", "name: q") + newest, validatingPolicy + newest, `
13:30: error: spec.validations[1].expression: compilation failed: undeclared reference to 'includes'; write item in list, or text.contains(part)`},
		{"unchanged conditions", validatingPolicy + badCondition, validatingPolicy + badCondition, `
13:43: warning: spec.matchConditions[0].expression: the update is accepted because the conditions are unchanged, but this one does not compile, so the policy cannot run`},
		{"changed paramKind", validatingPolicy + badCondition, validatingPolicy + badCondition + "  paramKind: {apiVersion: v1, kind: ConfigMap}\n", `
13:43: error: spec.matchConditions[0].expression: compilation failed: undeclared reference to 'nope'`},
		{"bindings get no leniency", edit(binding, "[Deny]", "[]"), edit(binding, "[Deny]", "[]"), `
6:3: error: spec.validationActions: Required value: at least one validation action is required`},
		{"faults that the webhooks had", faultyWebhooks, faultyWebhooks + "  \n", ""},
		{"faults that the webhooks lacked", webhooks, webhooks + secondHook, `
9:10: error: webhooks[1].name: Duplicate value: "a.example.com"
9:82: error: webhooks[1].sideEffects: Unsupported value: "Some": supported values: "None", "NoneOnDryRun"
9:88: error: webhooks[1].admissionReviewVersions: Invalid value: ["v2"]: must include at least one of v1, v1beta1`},
	} {
		t.Run(test.name, func(t *testing.T) {
			var loader policies.Loader
			if loader.Load(file(test.text)).Err() == nil {
				t.Fatal("valid even as a new object")
			}
			var err error
			if loader.Old, err = policies.ReadOld(file(test.old)); err != nil {
				t.Fatal(err)
			}
			expectFindings(t, loader.Load(file(test.text)).Findings, test.want)
		})
	}
}

func TestStoredAllowsTheNewestLibraries(t *testing.T) {
	var loader policies.Loader
	for _, stored := range []bool{false, true, false} {
		loader.Stored = stored
		if err := loader.Load(file(validatingPolicy + newest)).Err(); (err == nil) != stored {
			t.Errorf("Stored is %t: got %v", stored, err)
		}
	}
}

func TestAnUpdateMayKeepAWebhooksSideEffects(t *testing.T) {
	sources := []policies.Source{{Data: []byte(edit(webhooks, "None", "Some"))}}
	const want = `webhooks[0].sideEffects: Unsupported value: "Some": supported values: "None", "NoneOnDryRun"`
	if err := new(policies.Loader).Load(sources).Err(); err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("create: got %v, want %s", err, want)
	}
	old, err := policies.ReadOld(sources)
	if err := errors.Join(err, (&policies.Loader{Old: old}).Load(sources).Err()); err != nil {
		t.Errorf("update: got %v", err)
	}
}
