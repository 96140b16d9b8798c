package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

func TestTheAnswerListsEveryDenialInOrderOfName(t *testing.T) {
	e := newEngine(
		denying("second", `validations: [{expression: "false", message: 'say "no"'}]`),
		denying("first", `validations: [{expression: "false", reason: Forbidden}, {expression: "object.spec.absent == 1"}]`),
		bound(policies.Validating, "advice", checking("1 > 2"), "validationActions: [Warn, Audit]"),
	)
	request := must(engine.Decode([]byte(strings.Replace(string(review("")), "k8s.io/v1", "k8s.io/v1beta1", 1))))
	defer request.Release()
	decision := must(e.Validate(t.Context(), request, engine.AllPolicies))
	var answer admissionv1.AdmissionReview
	must(0, json.Unmarshal(decision.AppendReview(nil, request), &answer))

	const want = `pods "web" is forbidden: ValidatingAdmissionPolicy 'first' with binding 'first' denied request: failed expression: false
ValidatingAdmissionPolicy 'first' with binding 'first' denied request: expression 'object.spec.absent == 1' resulted in error: no such key: absent
ValidatingAdmissionPolicy 'second' with binding 'second' denied request: say "no"`
	r := answer.Response
	if r.Result.Message != want || decision.Message() != want || len(r.Result.Details.Causes) != 3 {
		t.Errorf("got %+v", r.Result)
	}
	if answer.APIVersion != "admission.k8s.io/v1beta1" || r.UID != "7" || r.Allowed || r.Result.Code != 403 || r.Result.Reason != "Forbidden" {
		t.Errorf("got %s with %+v", answer.APIVersion, r)
	}
	if len(r.Warnings) != 1 || !strings.Contains(r.AuditAnnotations[engine.FailuresKey], `"policy":"advice"`) {
		t.Errorf("got %q and %q", r.Warnings, r.AuditAnnotations)
	}
}

func TestDecodeRefusesWhatIsNoReview(t *testing.T) {
	for body, want := range map[string]string{
		`{"secret": hunter2}`:                  "not JSON",
		`[]`:                                   "its kind must be AdmissionReview",
		`{"apiVersion":"v1","kind":"Pod"}`:     "its kind must be AdmissionReview",
		string(review("uid: ''")):              "request.uid is missing",
		string(review("operation: create")):    "request.operation must be",
		string(review("resource: {}")):         "request.resource needs",
		string(review("oldObject: [hunter2]")): "request.oldObject is not an object",
		`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}`: "it has no request",
	} {
		if _, err := engine.Decode([]byte(body)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
}

func TestEachPolicyIsSeenOnOneRoute(t *testing.T) {
	on := func(name, version, matchPolicy string) string {
		return denying(name, checking("false")+fmt.Sprintf(`, matchConstraints: {matchPolicy: %s,
			resourceRules: [{apiGroups: [autoscaling], apiVersions: [%q], operations: [CREATE], resources: [horizontalpodautoscalers]}]}`, matchPolicy, version))
	}
	e := newEngine(on("any", "*", "Equivalent"), on("v1", "v1", "Equivalent"), on("v2", "v2", "Equivalent"), on("v2-exact", "v2", "Exact"))
	for _, c := range []struct {
		client, sent string
		route        engine.Route
		want         string
	}{
		{"v1", "v1", engine.AsSent, "any v1"},
		{"v1", "v2", engine.Converted, "v2"},
		{"v2", "v2", engine.AsSent, "any v2 v2-exact"},
		{"v2", "v2", engine.Converted, ""},
		{"v2", "v1", engine.Converted, "v1"},
		{"v1", "v1", engine.AllPolicies, "any v1 v2(unconverted)"},
		{"v1", "v2", engine.AllPolicies, "any v1(unconverted) v2"},
	} {
		const resource = "{group: autoscaling, version: %s, resource: horizontalpodautoscalers}"
		var got []string
		for _, f := range decide(t, e.Validate, c.route, review(fmt.Sprintf("requestResource: "+resource+", resource: "+resource, c.client, c.sent))).Failures {
			if strings.Contains(f.ClientMessage(), "failed to convert object version") {
				f.Policy += "(unconverted)"
			}
			got = append(got, f.Policy)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestReviewsAndPoliciesAreExempt(t *testing.T) {
	e := newEngine(denying("all", checking("false")))
	for resource, allowed := range map[string]bool{
		"authorization.k8s.io, resource: subjectaccessreviews":                    true,
		"admissionregistration.k8s.io, resource: validatingadmissionpolicies":     true,
		"admissionregistration.k8s.io, resource: validatingwebhookconfigurations": false,
	} {
		if got := decide(t, e.Validate, engine.AllPolicies, review("namespace: '', resource: {version: v1, group: "+resource+"}")); got.Allowed != allowed {
			t.Errorf("%s: allowed is %v", resource, got.Allowed)
		}
	}
}

func TestNothingIsAdmittedByAccident(t *testing.T) {
	loaded := load(denying("lenient", "failurePolicy: Ignore, "+checking("authorizer.path('/x').check('get').allowed()")))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	late := must(simulate.Files(nil))
	late.Authorizer = authorizer.AuthorizerFunc(func(context.Context, authorizer.Attributes) (authorizer.Decision, string, error) {
		cancel()
		return authorizer.DecisionAllow, "", nil
	})
	broken := must(simulate.Files(nil))
	broken.Namespaces = nil

	request := must(engine.Decode(review("")))
	defer request.Release()
	if decision, err := engine.New(loaded.Set, broken, engine.Settings{}).Validate(ctx, request, engine.AllPolicies); err == nil || !strings.HasPrefix(err.Error(), "panic") {
		t.Errorf("after a panic: got %+v, %v", decision, err)
	}
	if decision, err := engine.New(loaded.Set, late, engine.Settings{}).Validate(ctx, request, engine.AllPolicies); !errors.Is(err, context.Canceled) {
		t.Errorf("past the deadline: got %+v, %v", decision, err)
	}
	if decision := must(engine.New(loaded.Set, must(simulate.Files(nil)), engine.Settings{}).Validate(t.Context(), request, engine.AllPolicies)); decision.Allowed || decision.Unknown == nil {
		t.Errorf("with no authorizer: got %+v", decision)
	}
}

func TestAuditKeysAreValidAndDistinct(t *testing.T) {
	long := strings.Repeat("policy.", 12) + "x"
	first, second := engine.AuditKey(long, "a"), engine.AuditKey(long, "b")
	if problems := validation.IsQualifiedName("celgate.dev/" + first); problems != nil || first == second || engine.AuditKey("p", "k") != "p.k" {
		t.Errorf("got %s and %s: %v", first, second, problems)
	}
}

// Run with the race detector, this also shows that plans, constants and params are only read.
func TestConcurrentRequestsSeeOnlyTheirOwnValues(t *testing.T) {
	const params = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: limits}, data: {memory: 1.5Gi, pattern: '^pod-'}}"
	e := newEngine(params,
		bound(policies.Validating, "echo", `paramKind: {apiVersion: v1, kind: ConfigMap},
			variables: [{name: labels, expression: "object.metadata.labels.map(k, k + '=' + object.metadata.labels[k]) + ['a'] + 'b,c'.split(',')"}],
			validations: [{expression: "!(object.metadata.name.matches(params.data.pattern) && quantity(params.data.memory).isGreaterThan(quantity('1Gi')))",
				messageExpression: "request.name + ' ' + variables.labels.join(' ') + ' ' + namespaceObject.metadata.name"}]`,
			"validationActions: [Deny], paramRef: {name: limits, parameterNotFoundAction: Deny}"),
		merging("constant", "Object{metadata: Object.metadata{annotations: {'seen': 'yes'}}}"),
		patching("copy", "[JSONPatch{op: 'add', path: '/metadata/annotations/name', value: object.metadata.name}]"),
	)
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 100 {
				id := fmt.Sprint("pod-", worker, "-", i)
				body := review(fmt.Sprintf("name: %[1]s, object: {apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {%[1]s: %[1]s}}}", id))
				if got, want := decide(t, e.Validate, engine.AsSent, body).Failures[0].ClientMessage(), fmt.Sprintf("%[1]s %[1]s=%[1]s a b c default", id); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
				if got, want := string(decide(t, e.Mutate, engine.AsSent, body).Patch), `[{"op":"add","path":"/metadata/annotations","value":{"name":"`+id+`","seen":"yes"}}]`; got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		})
	}
	group.Wait()
}
