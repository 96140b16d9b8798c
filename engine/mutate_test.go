package engine_test

import (
	"strings"
	"testing"

	"github.com/celgate/celgate/engine"
)

// futurePod comes from a server that is newer than our Go types.
const futurePod = `object: {apiVersion: v1, kind: Pod, metadata: {name: web}, status: {}, spec: {hologram: {depth: 3},
  containers: [{name: app, image: "app:1", teleport: true, imagePullPolicy: IfNotPresent, resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}]}}`

func TestThePatchHoldsTheChangesAndTheirDefaultsAlone(t *testing.T) {
	const sidecar = `{"image":"side","imagePullPolicy":"Always","name":"side","resources":{},"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File"}`
	for name, c := range map[string]struct{ policies, want string }{
		"a merge into a container": {
			merging("p", "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'app', resources: Object.spec.containers.resources{requests: {'cpu': '0.5'}}}]}}"),
			`[{"op":"add","path":"/spec/containers/0/resources/requests","value":{"cpu":"500m"}}]`,
		},
		"a container put first": {
			patching("p", "[JSONPatch{op: 'add', path: '/spec/containers/0', value: {'name': 'side', 'image': 'side'}}]"),
			`[{"op":"add","path":"/spec/containers/0","value":` + sidecar + `}]`,
		},
		"a change that the next one undoes": {
			patching("a", "[JSONPatch{op: 'add', path: '/spec/hostname', value: 'x'}]") + patching("b", "[JSONPatch{op: 'remove', path: '/spec/hostname'}]"), "",
		},
		"a value that is there already": {merging("p", "Object{metadata: Object.metadata{name: 'web'}}"), ""},
		"a failed test":                 {patching("p", "[JSONPatch{op: 'add', path: '/spec/hostname', value: 'x'}, JSONPatch{op: 'test', path: '/kind', value: 'Job'}]"), ""},
	} {
		got := decide(t, newEngine(c.policies).Mutate, engine.AllPolicies, review(futurePod))
		if !got.Allowed || string(got.Patch) != c.want || (got.Changes == nil) != (c.want == "") {
			t.Errorf("%s: got %s by %v %s\nwant %s", name, got.Patch, got.Changes, got.Message(), c.want)
		}
	}
}

func TestMutationsThatRefuseTheRequest(t *testing.T) {
	const widget = "kind: {group: example.test, version: v1, kind: Widget}, object: {apiVersion: example.test/v1, kind: Widget, spec: {text: x}}"
	doubling := strings.Repeat("JSONPatch{op: 'copy', from: '/spec', path: '/spec/a'}, JSONPatch{op: 'copy', from: '/spec', path: '/spec/b'}, ", 20)
	for name, c := range map[string]struct {
		policies, request string
		code              int32
		says              string
	}{
		"an unknown field":         {patching("p", "[JSONPatch{op: 'add', path: '/spec/colour', value: 'red'}]"), futurePod, 500, `unknown field "spec.colour"`},
		"another kind":             {patching("p", "[JSONPatch{op: 'replace', path: '/kind', value: 'Gadget'}]"), widget, 500, "may not change an object's apiVersion or kind"},
		"a merge with no schema":   {merging("p", "Object{spec: Object.spec{on: true}}"), widget, 503, "Resource kind example.test/v1, Kind=Widget not found"},
		"copies that keep growing": {patching("p", "["+doubling+"]"), widget, 403, "exceeding the limit 3145728"},
		"the same, after a step that only v4 takes": {
			patching("p", "[JSONPatch{op: 'replace', path: '/spec/absent', value: 1}, "+doubling+"]"), widget, 403, "exceeding the limit 3145728",
		},
	} {
		got := decide(t, newEngine(c.policies).Mutate, engine.AllPolicies, review(c.request))
		if got.Allowed || got.Patch != nil || got.Code != c.code || !strings.Contains(got.Message(), c.says) {
			t.Errorf("%s: got %d %s", name, got.Code, got.Message())
		}
	}
}

func TestAMutationThatRepeatsALargeValueIsThePolicysError(t *testing.T) {
	const repeated = "lists.range(2000).map(i, object.metadata.annotations.text)"
	body := review("object: " + pod("annotations: {text: "+strings.Repeat("v", 900_000)+"}"))
	for _, policy := range []string{
		patching("p", "[JSONPatch{op: 'add', path: '/metadata/finalizers', value: "+repeated+"}]"),
		patching("p", "lists.range(2000).map(i, JSONPatch{op: 'add', path: '/' + string(i), value: object.metadata})"),
		patching("p", "[JSONPatch{op: 'add', path: '/metadata', value: Object.metadata{finalizers: "+repeated+"}}]"),
		merging("p", "Object{metadata: Object.metadata{finalizers: "+repeated+"}}"),
		merging("p", strings.Repeat("Object{a: ", 30)+"1"+strings.Repeat("}", 30)),
	} {
		got := decide(t, newEngine(policy).Mutate, engine.AllPolicies, body)
		if got.Allowed || len(got.Failures) != 1 || !strings.HasSuffix(got.Failures[0].ClientMessage(), "its values add up to more than 3145728 bytes") {
			t.Errorf("%s: got %.200s", policy, got.Message())
		}
	}
}

func TestThePatchIsTheSameWhenOnlyItIsWanted(t *testing.T) {
	body := review(`object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: app}]}, metadata: {name: web, managedFields: [
		{manager: kubectl, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:containers": {"k:{\"name\":\"app\"}": {}}}}}]}}`)
	label := merging("a", "Object{metadata: Object.metadata{labels: {'tier': 'web'}}}")
	for want, later := range map[string]string{
		`"/spec/hostname","value":"web"`:               "[JSONPatch{op: 'add', path: '/spec/hostname', value: object.metadata.labels.tier}]",
		`"/spec/hostname","value":"kubectl"`:           "[JSONPatch{op: 'add', path: '/spec/hostname', value: object.metadata.managedFields[0].manager}]",
		`"/metadata/managedFields/0/manager","value":`: "[JSONPatch{op: 'replace', path: '/metadata/managedFields/0/manager', value: 'other'}]",
		`"remove","path":"/metadata/managedFields"`:    "[JSONPatch{op: 'replace', path: '/metadata', value: {'name': 'web'}}]",
	} {
		e, request := newEngine(label, patching("b", later)), must(engine.Decode(body))
		request.PatchOnly = true
		got, whole := string(must(e.Mutate(t.Context(), request, engine.AllPolicies)).Patch), string(decide(t, e.Mutate, engine.AllPolicies, body).Patch)
		if got != whole || !strings.Contains(got, want) {
			t.Errorf("%s:\n got %s\nwant %s, with %s", later, got, whole, want)
		}
	}
}
