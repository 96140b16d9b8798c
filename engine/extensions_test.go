package engine_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

func annotated(annotation, documents string) string {
	return strings.Replace(documents, "metadata: {", `metadata: {annotations: {`+annotation+`: "true"}, `, 1)
}

func withSettings(settings engine.Settings, documents ...string) *engine.Engine {
	loaded := load(documents...)
	world := must(simulate.Files(loaded.Objects))
	return engine.New(loaded.Set, world, settings)
}

func pod(metadata string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: web, " + metadata + "}, spec: {}}"
}

var labelling = merging("team", "Object{metadata: Object.metadata{labels: {'a~/b': 'hunter2'}}}")

func TestThePatchRecordsWhoChangedWhat(t *testing.T) {
	const labelled = "team[0]: added /metadata/labels/a~0~1b"
	noting := patching("note", "[JSONPatch{op: 'add', path: '/metadata/annotations', value: {'x': 'y'}}]")
	clearing := patching("clear", "[JSONPatch{op: 'remove', path: '/metadata/annotations'}]")
	for name, c := range map[string]struct{ policies, metadata, want string }{
		"no annotations":       {labelling, "", `{"celgate.dev/patches":"` + labelled + `"}`},
		"other annotations":    {labelling, "annotations: {a: b}", `{"a":"b","celgate.dev/patches":"` + labelled + `"}`},
		"a forged record":      {labelling, "annotations: {celgate.dev/patches: forged}", `{"celgate.dev/patches":"` + labelled + `"}`},
		"made by a mutation":   {labelling + noting, "annotations: {celgate.dev/patches: old}", `{"celgate.dev/patches":"note[0]: added /metadata/annotations/x\n` + labelled + `","x":"y"}`},
		"removed by mutations": {clearing, "annotations: {a: b}", `{"celgate.dev/patches":"clear[0]: removed /metadata/annotations"}`},
	} {
		body := review("object: " + pod(c.metadata))
		decision := decide(t, withSettings(engine.Settings{}, c.policies).Mutate, engine.AllPolicies, body)
		var sent struct {
			Request struct{ Object json.RawMessage }
		}
		must(0, json.Unmarshal(body, &sent))
		var patched unstructured.Unstructured
		must(0, patched.UnmarshalJSON(must(must(jsonpatch.DecodePatch(decision.Patch)).Apply(sent.Request.Object))))
		if got := string(must(json.Marshal(patched.GetAnnotations()))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
		if audited := decision.AuditAnnotations[engine.PatchesKey] + decision.AuditAnnotations[engine.PatchesKey+".2"]; audited != patched.GetAnnotations()[engine.PatchesAnnotation] {
			t.Errorf("%s: the audit log has %q", name, decision.AuditAnnotations)
		}
	}
}

func TestWhereNoRecordIsWritten(t *testing.T) {
	e := withSettings(engine.Settings{}, labelling)
	if got := decide(t, e.Mutate, engine.AllPolicies, review("object: "+pod("labels: {a~/b: hunter2}, annotations: {celgate.dev/patches: old}"))); got.Patch != nil || got.AuditAnnotations != nil {
		t.Errorf("with no change: %s %q", got.Patch, got.AuditAnnotations)
	}
	for name, request := range map[string]string{
		"a subresource":    "subResource: status",
		"full annotations": "object: " + pod("annotations: {a: "+strings.Repeat("x", 256<<10-1)+"}"),
	} {
		if got := decide(t, e.Mutate, engine.AllPolicies, review(request)); strings.Contains(string(got.Patch), "celgate.dev") || got.AuditAnnotations[engine.PatchesKey] == "" {
			t.Errorf("%s: %s %q", name, got.Patch, got.AuditAnnotations)
		}
	}
	off := withSettings(engine.Settings{NoProvenance: true}, labelling)
	if got := decide(t, off.Mutate, engine.AllPolicies, review("object: "+pod("annotations: {celgate.dev/patches: old}"))); strings.Contains(string(got.Patch), "annotations") || got.AuditAnnotations != nil {
		t.Errorf("turned off: %s %q", got.Patch, got.AuditAnnotations)
	}
}

func TestTheRecordIsBoundedAndOneLinePerChange(t *testing.T) {
	e := withSettings(engine.Settings{}, merging("many", `Object{metadata: Object.metadata{labels: lists.range(500).transformMapEntry(i, n, {'key\n' + string(n): ''})}}`))
	record := decide(t, e.Mutate, engine.AllPolicies, review("")).AuditAnnotations[engine.PatchesKey]
	lines := strings.Split(record, "\n")
	if len(record) > 4096 || lines[0] != `many[0]: added "/metadata/labels/key\n0"` || lines[len(lines)-1] != fmt.Sprintf("and %d more", 501-len(lines)) {
		t.Errorf("got %s", record)
	}
}

func TestCELDoesNotSeeTheRecord(t *testing.T) {
	const record = "annotations: {celgate.dev/patches: x}"
	e := newEngine("{apiVersion: v1, kind: Namespace, metadata: {name: default, "+record+"}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: p, "+record+"}}",
		bound(policies.Validating, "p", "paramKind: {apiVersion: v1, kind: ConfigMap}, "+checking("[object, oldObject, params, dyn(namespaceObject)].all(o, !has(o.metadata.annotations))"),
			"validationActions: [Deny], paramRef: {name: p, parameterNotFoundAction: Deny}"))
	if got := decide(t, e.Validate, engine.AllPolicies, review("operation: UPDATE, object: "+pod(record)+", oldObject: "+pod(record))); !got.Allowed {
		t.Error(got.Message())
	}
}

func TestObservingNeitherDeniesNorPatches(t *testing.T) {
	breaking := patching("breaking", "[JSONPatch{op: 'add', path: '/spec/colour', value: 'red'}]")
	copying := patching("then", "has(object.metadata.labels) ? [JSONPatch{op: 'add', path: '/spec/hostname', value: 'saw'}] : []")
	for name, e := range map[string]*engine.Engine{
		"by the setting": withSettings(engine.Settings{Observe: true}, denying("never", checking("false")), labelling, breaking),
		"by annotations": newEngine(annotated(policies.ObserveAnnotation, denying("never", checking("false"))),
			annotated(policies.ObserveAnnotation, labelling), annotated(policies.ObserveAnnotation, breaking), copying),
	} {
		if got := decide(t, e.Validate, engine.AllPolicies, review("")); !got.Allowed || got.Failures[0].Effect != engine.WouldDeny {
			t.Errorf("%s: validating gave %+v", name, got)
		}
		if got := decide(t, e.Mutate, engine.AllPolicies, review("")); !got.Allowed || got.Patch != nil || len(got.Changes) != 1 || !got.Changes[0].Observed || got.Failures[0].Effect != engine.WouldDeny {
			t.Errorf("%s: mutating gave %+v", name, got)
		}
	}
}

func exception(spec string) string {
	return "---\n{apiVersion: celgate.dev/v1alpha1, kind: PolicyException, metadata: {name: x}, spec: {reason: because, " + spec + "}}\n"
}

func TestAnExceptionExcusesOnlyWhatItNames(t *testing.T) {
	const legacy = "matchResources: {objectSelector: {matchLabels: {legacy: 'yes'}}}"
	for name, c := range map[string]struct{ exception, want string }{
		"one policy":            {"policyNames: [a], " + legacy, "b"},
		"both":                  {"policyNames: [a, b, absent], " + legacy, ""},
		"other objects":         {"policyNames: [a], matchResources: {objectSelector: {matchLabels: {legacy: 'no'}}}", "a b"},
		"a true condition":      {`policyNames: [b], matchConditions: [{name: c, expression: "request.userInfo.username == 'ann'"}]`, "a"},
		"a condition that errs": {`policyNames: [a], matchConditions: [{name: c, expression: "object.absent == 1"}], ` + legacy, "a b"},
		"expired":               {"policyNames: [a], expires: '2001-01-01T00:00:00Z', " + legacy, "a b"},
	} {
		e := newEngine(denying("a", checking("false")), denying("b", checking("object.absent == 1")), exception(c.exception))
		decision := decide(t, e.Validate, engine.AllPolicies, review("object: "+pod("labels: {legacy: 'yes'}")))
		var failed []string
		for _, f := range decision.Failures {
			failed = append(failed, f.Policy)
		}
		if got := strings.Join(failed, " "); got != c.want || decision.Allowed != (got == "") || len(decision.Exceptions) != 2-len(failed) {
			t.Errorf("%s: %q failed, with %+v", name, got, decision.Exceptions)
		}
	}
}

func TestAnExceptionExpiresWithoutAReload(t *testing.T) {
	documents := labelling + exception("policyNames: [team], expires: '2000-01-01T01:00:00Z', matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}}")
	e := newEngine(documents)
	synctest.Test(t, func(t *testing.T) { // Its clock starts at midnight on that day.
		got := decide(t, e.Mutate, engine.AllPolicies, review(""))
		if want := `[{"exception":"x","policy":"team","binding":"team","reason":"because"}]`; got.Patch != nil || got.AuditAnnotations[engine.ExceptionsKey] != want {
			t.Errorf("got %s and %q", got.Patch, got.AuditAnnotations)
		}
		time.Sleep(time.Hour)
		if got = decide(t, e.Mutate, engine.AllPolicies, review("")); got.Patch == nil || got.Exceptions != nil {
			t.Errorf("an hour later: %+v", got)
		}
	})
}

func TestExistingViolations(t *testing.T) {
	e := newEngine(annotated(policies.AllowExistingViolationsAnnotation, denying("p", `matchConditions: [{name: c, expression: "!has(object.metadata.labels.exempt)"}],
		validations: [{expression: "has(object.metadata.labels.team)"}, {expression: "has(object.metadata.labels.tier)"},
			{expression: "object.metadata.labels.?owner == oldObject.metadata.labels.?owner"}]`)))
	for _, c := range []struct {
		old, now string
		allowed  bool
	}{
		{"tier: a", "tier: b", true},
		{"tier: a", "other: a", false},
		{"tier: a, team: a", "tier: a", false},
		{"tier: a, exempt: a", "tier: a", false},
		{"tier: a, owner: a", "tier: a, owner: b", false},
	} {
		got := decide(t, e.Validate, engine.AllPolicies, review("operation: UPDATE, object: "+pod("labels: {"+c.now+"}")+", oldObject: "+pod("labels: {"+c.old+"}")))
		if got.Allowed != c.allowed {
			t.Errorf("%+v: %s", c, got.Message())
		}
	}
}

func TestAMessageThatMayQuoteASecretIsWithheld(t *testing.T) {
	const computed = `validations: [{expression: "false", messageExpression: "'computed'"}, {expression: "false", message: fixed}]`
	e := newEngine("{apiVersion: v1, kind: Secret, metadata: {name: s}}", denying("a", computed),
		bound(policies.Validating, "b", "paramKind: {apiVersion: v1, kind: Secret}, "+computed, "validationActions: [Deny], paramRef: {name: s, parameterNotFoundAction: Deny}"))
	for request, want := range map[string][]string{
		"": {"computed", "fixed", engine.Withheld, "fixed"},
		"resource: {version: v1, resource: secrets}": {engine.Withheld, "fixed", engine.Withheld, "fixed"},
	} {
		decision := decide(t, e.Validate, engine.AllPolicies, review(request))
		var got []string
		for _, f := range decision.Failures {
			got = append(got, f.Message())
		}
		if !slices.Equal(got, want) || decision.Message() != engine.Withheld || strings.Count(decision.ClientMessage(), "computed") != 2 {
			t.Errorf("%q: got %q, and %q for the client", request, got, decision.ClientMessage())
		}
	}
}

func TestATrialReportsWhatWouldHappen(t *testing.T) {
	warning := func(name, expression string) string {
		return bound(policies.Validating, name, onPods+checking(expression), "validationActions: [Warn]")
	}
	const labelled = "'a~/b' in object.metadata.?labels.orValue({})"
	validations := annotated(policies.PodTemplatesAnnotation, warning("mended", labelled)) + annotated(policies.PodTemplatesAnnotation, warning("caused", "!("+labelled+")"))
	summary := func(d *engine.Decision) (all []string) {
		for _, f := range d.Failures {
			all = append(all, fmt.Sprint(f.Policy, " deny=", (f.Effect == engine.Denied)))
		}
		return all
	}
	for name, c := range map[string]struct {
		engine *engine.Engine
		want   string
	}{
		"by the setting": {withSettings(engine.Settings{Observe: true}, labelling, validations), "[caused deny=false]"},
		"by annotation":  {newEngine(annotated(policies.ObserveAnnotation, labelling), validations), "[caused deny=false]"},
		"a policy in force judges the object as it is": {
			newEngine(annotated(policies.ObserveAnnotation, labelling), judging("mended", labelled), judging("caused", "!("+labelled+")")), "[mended deny=true caused deny=false]"},
	} {
		for _, request := range []string{"", workload("apps", "Deployment", "")} {
			if got := fmt.Sprint(summary(decide(t, c.engine.Validate, engine.AsSent, review(request)))); got != c.want {
				t.Errorf("%s: %s: got %s", name, request, got)
			}
		}
	}
}

func TestTheRecordAloneNeverChangesAnObject(t *testing.T) {
	object := func(kind, metadata, spec string) string {
		return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: web, %s}, spec: {%s}}", kind, metadata, spec)
	}
	const stored, old, fresh = "uid: u, generation: 4, annotations: {celgate.dev/patches: old}", "old", "p[0]: replaced /spec/minReadySeconds"
	e := withSettings(engine.Settings{}, patching("p", "[JSONPatch{op: 'add', path: '/spec/minReadySeconds', value: 5}]"))
	for name, c := range map[string]struct{ kind, oldMetadata, metadata, spec, want string }{
		"applied again":                     {"Deployment", stored, stored, "minReadySeconds: 1", old},
		"replaced":                          {"Deployment", stored, "", "minReadySeconds: 1", old},
		"replaced, with nothing to mutate":  {"Deployment", stored, "", "minReadySeconds: 5", old},
		"it never had one":                  {"Deployment", "uid: u, generation: 4", "", "minReadySeconds: 1", ""},
		"labels do not count":               {"Deployment", stored, "labels: {a: b}", "minReadySeconds: 1", old},
		"a real change":                     {"Deployment", stored, stored, "minReadySeconds: 1, replicas: 7", fresh},
		"another kind, applied again":       {"ReplicaSet", stored, stored, "minReadySeconds: 1", old},
		"another kind, which is now stored": {"ReplicaSet", stored, "labels: {a: b}", "minReadySeconds: 1", fresh},
	} {
		kind := must(kinds.Builtin().Kind(t.Context(), schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: c.kind}))
		normal := func(metadata, spec string) string {
			var manifest unstructured.Unstructured
			must(0, yaml.Unmarshal([]byte(object(c.kind, metadata, spec)), &manifest))
			decoded, _, err := kind.Decode(manifest.Object)
			return string(must(json.Marshal(must(decoded, err))))
		}
		got := decide(t, e.Mutate, engine.AllPolicies, review(fmt.Sprintf(
			"operation: UPDATE, kind: {group: apps, version: v1, kind: %s}, resource: {group: apps, version: v1, resource: %ss}, object: %s, oldObject: %s",
			c.kind, strings.ToLower(c.kind), normal(c.metadata, c.spec), normal(c.oldMetadata, "minReadySeconds: 5"))))
		if record := (&unstructured.Unstructured{Object: got.Object}).GetAnnotations()[engine.PatchesAnnotation]; record != c.want {
			t.Errorf("%s: the record is %q, want %q", name, record, c.want)
		}
	}
}

func TestDefaultParamsStandInOnlyForMissingOnes(t *testing.T) {
	policy := bound(policies.Validating, "p", `paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "false", messageExpression: "'from ' + params.data.from"}]`,
		"validationActions: [Deny], paramRef: {name: p, parameterNotFoundAction: Deny}")
	policy = strings.Replace(policy, "Binding, metadata: {", `Binding, metadata: {annotations: {`+policies.DefaultParamsAnnotation+`: '{"data": {"from": "the binding"}}'}, `, 1)
	for want, params := range map[string]string{"from the binding": "", "from the cluster": "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: p}, data: {from: the cluster}}"} {
		if got := decide(t, newEngine(policy, params).Validate, engine.AllPolicies, review("")).Failures[0].ClientMessage(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoPolicyAppliesInCelgatesOwnNamespace(t *testing.T) {
	for own, allowed := range map[string]bool{"default": true, "other": false} {
		e := withSettings(engine.Settings{OwnNamespace: own}, judging("p", "false"))
		for _, request := range []string{"", workload("apps", "Deployment", "")} {
			if got := decide(t, e.Validate, engine.AllPolicies, review(request)); got.Allowed != allowed {
				t.Errorf("in %s: %s: allowed is %v", own, request, got.Allowed)
			}
		}
	}
}
