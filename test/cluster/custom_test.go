package cluster_test

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTemplatesInCustomWorkloadsAreJudged(t *testing.T) {
	f := newFixture(t)
	const open = "x-kubernetes-preserve-unknown-fields: true"
	rollouts := strings.ReplaceAll(crd("Rollout", "rollouts", "template: {type: object, "+open+"}", "v1alpha1"), "example.com", "argoproj.io")
	fleets := crd("Fleet", "fleets", "groups: {type: array, items: {type: object, "+open+"}}", "v1", "v2")
	const template = "{spec: {hostPID: true, containers: [{name: a, image: a}]}}"
	rollout := "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r, namespace: default}, spec: {template: " + template + "}}"
	fleet := "{apiVersion: example.com/v2, kind: Fleet, metadata: {name: f, namespace: default}, spec: {groups: [{}, {pods: " + template + "}]}}"
	f.apply(rollouts + "\n---\n" + fleets + "\n---\n" + rollout)
	defer f.delete(rollouts)
	defer f.delete(fleets)
	f.setPolicies("templates", strings.Replace(validating("no-host", onPods, `validations: [{expression: "!has(object.spec.hostPID)", message: no host}]`),
		"metadata: {", `metadata: {annotations: {celgate.dev/pod-templates: "true", celgate.dev/link: "https://example.com/why"}, `, 1))
	f.start()
	f.becomesDenied(strings.Replace(rollout, "name: r,", "name: new,", 1), "in the Pod template: no host (see https://example.com/why)")
	f.becomesAllowed(fleet)

	f.setPolicies("kinds", "{apiVersion: celgate.dev/v1alpha1, kind: WorkloadKind, metadata: {name: fleet}, spec: {group: example.com, kind: Fleet, resource: fleets, templates: [spec.groups.pods]}}")
	f.becomesDenied(fleet, "in the Pod template: no host")
	found, _ := f.tool(celcheck, "audit", "-n", "default").Output() // It exits 1 for a finding.
	f.must(wantText(string(found), "Rollout default/r: denied: no-host"))
}

func TestGeneratorsShareOtherKindsWithTheirControllers(t *testing.T) {
	f := newFixture(t)
	gadgets := crd("Gadget", "gadgets", "size: {type: integer}, owner: {type: string, default: nobody}", "v1")
	f.apply(gadgets)
	defer f.delete(gadgets)
	f.allowGenerating(map[string]string{"gadgets": "example.com", "services": "", "configmaps": ""})
	for _, name := range []string{"vault", "locked"} {
		f.apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: ca, namespace: " + name + "}, data: {from: " + name + "}}")
	}
	f.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: equipped, labels: {equipped: "true"}}}`)
	f.setPolicies("equipped", generator("equipped",
		`object: {expression: "Object{apiVersion: 'example.com/v1', kind: 'Gadget', metadata: {'name': 'g'}, spec: {'size': 3}}"}`,
		`object: {expression: "Object{apiVersion: 'v1', kind: 'Service', metadata: {'name': 's'}, spec: {'ports': [{'port': 80}]}}"}`,
		`configMap: {name: allowed, copyFrom: vault/ca}`, `configMap: {name: refused, copyFrom: locked/ca}`))
	f.start("--copy-namespaces=vault")
	const gadget = "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g, namespace: equipped}}"
	becomes := func(document string, wanted any, path ...string) {
		t.Helper()
		object, client := f.parse(document, controlPlane.Config)
		f.eventually(func() error {
			stored, err := client.Get(t.Context(), object.GetName(), metav1.GetOptions{})
			if err != nil {
				return err
			}
			return want(document, field(stored, path...), wanted)
		})
	}
	becomes("{apiVersion: v1, kind: ConfigMap, metadata: {name: allowed, namespace: equipped}}", "vault", "data", "from")
	becomes("{apiVersion: v1, kind: Service, metadata: {name: s, namespace: equipped}}", "ClusterIP", "spec", "type")
	becomes(gadget, int64(3), "spec", "size")
	f.becomesMeasured(f.celgate, `celgate_generator_failures{policy="equipped",reason="GenerationFailed"} 1`)
	f.becomesAbsent("{apiVersion: v1, kind: ConfigMap, metadata: {name: refused, namespace: equipped}}")

	// What the generator sets is put back, and what it leaves open stays.
	f.patch(gadget, `{"spec":{"size":9,"owner":"its controller"}}`)
	becomes(gadget, int64(3), "spec", "size")
	becomes(gadget, "its controller", "spec", "owner")
	f.becomesMeasured(f.celgate, `celgate_generator_writes_total{policy="equipped",verb="update"} 1`)
}

func TestAnExcusedSidecarReachesItsPods(t *testing.T) {
	f := newFixture(t)
	f.startControllers("deployment,replicaset")
	deployment := func(app string) string {
		return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: meshed, namespace: meshed}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
  spec: {containers: [{name: app, image: app` + app + `}, {name: proxy, image: "mesh.example/proxy:1", tty: true}]}}}}`
	}
	f.apply("{apiVersion: v1, kind: Namespace, metadata: {name: meshed}}")
	f.setPolicies("sidecars", strings.Replace(validating("no-tty", onPods, `validations: [{expression: "object.spec.containers.all(c, !has(c.tty))",
  messageExpression: "'only ' + object.spec.containers.filter(c, has(c.tty)).map(c, c.name).join(' ') + '.'"}]`), "metadata: {", `metadata: {annotations: {celgate.dev/pod-templates: "true"}, `, 1),
		`{apiVersion: celgate.dev/v1alpha1, kind: PolicyException, metadata: {name: mesh}, spec: {policyNames: [no-tty], containers: {images: ["mesh.example/*"]}, reason: r}}`)
	f.start()
	f.becomesDenied(deployment(", tty: true"), "in the Pod template: only app.")
	f.apply(deployment(""))
	defer f.delete(deployment(""))
	f.eventually(func() error {
		pods, err := f.clients.CoreV1().Pods("meshed").List(t.Context(), metav1.ListOptions{})
		return errors.Join(err, want("Pods", len(pods.Items), 1))
	})
}
