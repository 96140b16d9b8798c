package kinds

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/celgate/celgate/policies/object"
)

const twoContainers = `
metadata: {name: shop, labels: {app: shop}}
spec:
  containers: [{name: a, image: 'a:1'}, {name: b, image: 'b:1'}]
`

func TestNormalizeReturnsANormalEditItself(t *testing.T) {
	pod := find(t, Builtin(), "v1", "Pod")
	before := decode(t, pod, twoContainers)
	after := object.Set(before, "metadata.labels.team", "web")
	if !object.Same(normalize(t, pod, before, after), after) {
		t.Error("the object was copied")
	}
}

func TestNormalizeDefaultsANewContainerAndSharesTheRest(t *testing.T) {
	pod := find(t, Builtin(), "v1", "Pod")
	before := decode(t, pod, twoContainers)
	old := object.List(before, "spec.containers")
	added := parse(t, `{name: new, image: new, tty: false, resources: {limits: {cpu: 0.5}}}`)
	got := normalize(t, pod, before, object.Set(before, "spec.containers", []any{added, old[1], old[0]}))

	containers := object.List(got, "spec.containers")
	expect(t, containers[0], parse(t, `{name: new, image: new, imagePullPolicy: Always, resources: {limits: {cpu: 500m}, requests: {cpu: 500m}},
	  terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}`))
	if !object.Same(containers[1], old[1]) || !object.Same(containers[2], old[0]) || !object.Same(got["metadata"], before["metadata"]) {
		t.Error("an untouched part was copied")
	}
}

func TestNormalizeKeepsNewerFields(t *testing.T) {
	pod := find(t, Builtin(), "v1", "Pod")
	before := editContainers(object.Set(decode(t, pod, twoContainers), "spec.future", ""), func(container object.Map) object.Map {
		return object.Set(container, "future", object.Map{"empty": nil})
	})
	renamed := object.Set(object.Children(before, "spec.containers")[1], "name", "renamed")
	after := object.Set(object.Set(before, "spec.initContainers", []any{renamed}), "spec.containers", object.List(before, "spec.containers")[:1])
	expect(t, normalize(t, pod, before, after), after)

	_, err := pod.Normalize(before, object.Set(before, "metadata.future", ""))
	expect(t, fmt.Sprint(err), `strict decoding error: unknown field "metadata.future"`)
}

func TestNormalizeAddsNoDefaultThatTheServerLacks(t *testing.T) {
	pod := find(t, Builtin(), "v1", "Pod")
	before := object.Remove(object.Remove(decode(t, pod, twoContainers), "spec.enableServiceLinks"), "spec.schedulerName")
	before = object.Set(before, "metadata.creationTimestamp", nil)
	after := object.Set(object.Set(before, "spec.hostname", "shop"), "metadata.labels.team", "web")
	expect(t, normalize(t, pod, before, after), after)
}

func TestNormalizeErrors(t *testing.T) {
	pod := find(t, Builtin(), "v1", "Pod")
	before := decode(t, pod, twoContainers)
	for _, test := range []struct {
		path  string
		value any
		want  string
	}{
		{"spec.containers", []any{object.Map{"Name": "a", "x": nil}},
			`strict decoding error: unknown field "spec.containers[0].Name", unknown field "spec.containers[0].x"`},
		{"spec.hostPID", "yes", "json: cannot unmarshal string into Go struct field PodSpec.spec.hostPID of type bool"},
		{"spec.priority", int64(1) << 31, "json: cannot unmarshal number 2147483648 into Go struct field PodSpec.spec.priority of type int32"},
		{"kind", "Secret", `kind must be "Pod", not "Secret"`},
	} {
		_, err := pod.Normalize(before, object.Set(before, test.path, test.value))
		expect(t, fmt.Sprint(err), test.want)
	}
}

func TestNormalizeDefaultsACustomResourceWithoutPruning(t *testing.T) {
	widget := find(t, withWidgets(t), "example.com/v1", "Widget")
	before := decode(t, widget, `{metadata: {name: a}, spec: {size: 5, parts: [{name: a}]}}`)
	added := object.Map{"name": "b", "typo": true}
	after := object.Set(object.Remove(before, "spec.size"), "spec.parts", slices.Concat([]any{added}, object.List(before, "spec.parts")))
	got := normalize(t, widget, before, after)

	expect(t, got["spec"], parse(t, `{size: 3, parts: [{name: b, typo: true, count: 1}, {name: a, count: 1}]}`))
	expect(t, added, object.Map{"name": "b", "typo": true})
	if !object.Same(normalize(t, widget, before, got), got) {
		t.Error("a normal object was copied")
	}
}

func TestEveryDefaultNamesAField(t *testing.T) {
	for goType, defaults := range allDefaults() {
		for name := range defaults.values {
			if shapeOf(goType).fields[name] == nil {
				t.Errorf("%s has no field %s", goType, name)
			}
		}
	}
}

// largePod has 8 containers with 30 variables each.
func largePod() string {
	var pod strings.Builder
	pod.WriteString("metadata: {name: shop, labels: {app: shop, tier: web, version: v1}}\nspec:\n  containers:\n")
	for i := range 8 {
		fmt.Fprintf(&pod, "  - name: c%d\n    image: 'app:1'\n    resources: {limits: {cpu: 1, memory: 1Gi}}\n", i)
		pod.WriteString("    ports: [{containerPort: 80}]\n    livenessProbe: {httpGet: {port: 80}}\n    env:\n")
		for j := range 30 {
			fmt.Fprintf(&pod, "    - {name: V%d, value: text}\n", j)
		}
	}
	return pod.String()
}

func BenchmarkNormalize(b *testing.B) {
	pod := find(b, Builtin(), "v1", "Pod")
	before := decode(b, pod, largePod())
	containers := object.List(before, "spec.containers")
	first := containers[0].(object.Map)
	for _, edit := range []struct {
		name  string
		after object.Map
	}{
		{"label", object.Set(before, "metadata.labels.team", "web")},
		{"container field", object.Set(before, "spec.containers", slices.Concat([]any{object.Set(first, "securityContext.runAsNonRoot", true)}, containers[1:]))},
		{"sidecar", object.Set(before, "spec.containers", slices.Concat([]any{object.Map{"name": "proxy", "image": "proxy:1"}}, containers))},
	} {
		b.Run(edit.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := pod.Normalize(before, edit.after); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkDecode(b *testing.B) {
	pod, manifest := find(b, Builtin(), "v1", "Pod"), parse(b, largePod())
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := pod.Decode(manifest); err != nil {
			b.Fatal(err)
		}
	}
}
