package cluster_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/celgate/celgate/test/internal/expect"
)

func TestConfigMapToDenialAndPatch(t *testing.T) {
	f := newFixture(t)
	example := func(name string) string {
		text, err := os.ReadFile("../../examples/" + name + ".yaml")
		f.must(err)
		return string(text)
	}
	f.start()
	f.setPolicies("examples", example("policies/pinned-images"), example("policies/no-host-namespaces"), example("policies/default-seccomp"))

	f.becomesDenied(example("pods/denied"), "ValidatingAdmissionPolicy 'pinned-images' with binding 'pinned-images' denied request: give a digest")
	f.becomesDenied(example("pods/denied"), "remove spec.hostNetwork")
	f.becomesAllowed(example("pods/allowed"))
	f.becomesPatched(example("pods/patched"), "RuntimeDefault", "spec", "securityContext", "seccompProfile", "type")
}

func TestChangedConfigMapsTakeEffect(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("one", refusing("first", onPods, "version 1"))
	f.start()
	f.becomesDenied(pod("default"), "version 1")
	f.setPolicies("one", refusing("first", onPods, "version 2"))
	f.becomesDenied(pod("default"), "version 2")

	f.delete(policyMap("one"))
	f.becomesAllowed(pod("default"))
	f.becomesRegistered("pods", false)
	f.eventually(func() error { return want("copies", len(f.copies()), 0) })
}

func TestPoliciesSeeTheVersionThatTheyName(t *testing.T) {
	f := newFixture(t)
	reporting := func(name, group, version, resource string) string {
		return validating(name, rule(group, version, resource),
			`validations: [{expression: "false", messageExpression: "object.apiVersion + ' sent as ' + request.requestKind.version"}]`)
	}
	autoscaler := func(version string) string {
		return fmt.Sprintf(`{apiVersion: autoscaling/%s, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: default},
  spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`, version)
	}
	f.setPolicies("versions",
		reporting("autoscalers", "autoscaling", "v2", "horizontalpodautoscalers"),
		reporting("events", "events.k8s.io", "v1", "events"),
		reporting("widgets", "example.com", "v2", "widgets"))
	f.start()

	f.becomesDenied(autoscaler("v2"), "autoscaling/v2 sent as v2")
	f.becomesDenied(autoscaler("v1"), "autoscaling/v2 sent as v1")
	f.becomesDenied(`{apiVersion: v1, kind: Event, metadata: {name: e, namespace: default}, involvedObject: {namespace: default}}`, "events.k8s.io/v1 sent as v1")

	f.apply(crd("Widget", "widgets", "", "v1", "v2"))
	f.becomesDenied(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: default}}`, "example.com/v2 sent as v1")

	f.setPolicies("versions",
		mutating("older", rule("autoscaling", "v1", "horizontalpodautoscalers"), "Object{spec: Object.spec{targetCPUUtilizationPercentage: 50}}"),
		validating("newer", rule("autoscaling", "v2", "horizontalpodautoscalers"),
			`validations: [{expression: "false", messageExpression: "'targets ' + string(object.spec.metrics[0].resource.target.averageUtilization)"}]`))
	f.becomesDenied(autoscaler("v2"), "targets 50")
}

func TestMutationFollowsAChangedSchema(t *testing.T) {
	f := newFixture(t)
	const gadget = `{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g, namespace: default}}`
	onGadgets := rule("example.com", "v1", "gadgets")
	f.setPolicies("gadgets", mutating("gadgets", onGadgets, "Object{spec: Object.spec{colour: 'red'}}"))
	f.start()
	f.apply(crd("Gadget", "gadgets", "colour: {type: string}", "v1"))
	f.becomesPatched(gadget, "red", "spec", "colour")

	f.apply(crd("Gadget", "gadgets", "shape: {type: string}", "v1"))
	f.setPolicies("gadgets", mutating("gadgets", onGadgets, "Object{spec: Object.spec{shape: 'round'}}"))
	f.becomesPatched(gadget, "round", "spec", "shape")
}

func TestNamespaceObjectIsCurrent(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("teams", validating("teams", onPods, `validations: [{expression: "false", messageExpression: "'team ' + namespaceObject.metadata.labels.team"}]`))
	f.start()
	for _, team := range []string{"red", "blue"} {
		f.apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: %s}}}`, team))
		f.becomesDenied(pod("shop"), "team "+team)
	}
}

func TestAuthorizerAsksTheCluster(t *testing.T) {
	f := newFixture(t)
	f.grant("ada", "", "pods", "create")
	// The wildcard would match celgate's own access reviews if they were not exempt.
	f.setPolicies("rights", validating("rights", rule("*", "*", "*"),
		`validations: [{expression: "authorizer.group('').resource('secrets').check('get').allowed()", message: "may not read secrets"}]`))
	f.start()
	f.eventually(func() error {
		_, err := f.createAs("ada", pod("default"))
		return expect.Text(err, "may not read secrets")
	})

	f.grant("ada", "", "secrets", "get")
	_, err := f.createAs("ada", pod("default"))
	f.must(err)
	f.grant("ada", "", "secrets", "watch")
	_, err = f.createAs("ada", pod("default"))
	f.must(expect.Text(err, "may not read secrets"))
}

// The lab's kube-apiserver is older than 1.37.
func TestTheClustersVersionIsFollowed(t *testing.T) {
	f := newFixture(t)
	f.start()
	f.setPolicies("version", strings.Replace(refusing("old-or", onPods, "refused"), "false", `object.metadata.name.orValue('') != 'bad'`, 1))
	f.becomesDenied(`{apiVersion: v1, kind: Pod, metadata: {name: bad, namespace: default}, spec: {containers: [{name: a, image: a}]}}`, "refused")
	f.becomesAllowed(`{apiVersion: v1, kind: Pod, metadata: {name: good, namespace: default}, spec: {containers: [{name: a, image: a}]}}`)
}
