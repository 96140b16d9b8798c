package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/celgate/celgate/engine"
)

func TestANamespaceSelectorExcusesNothingClusterScoped(t *testing.T) {
	const node = "namespace: '', kind: {version: v1, kind: Node}, resource: {version: v1, resource: nodes}"
	namespace := func(name string) string {
		return fmt.Sprintf(`name: %s, namespace: %[1]s, kind: {version: v1, kind: Namespace}, resource: {version: v1, resource: namespaces},
			object: {metadata: {name: %[1]s, labels: {kubernetes.io/metadata.name: %[1]s}}}`, name)
	}
	for _, requirement := range []string{"operator: In, values: [default]", "operator: NotIn, values: [other]"} {
		e := newEngine(denying("p", checking("false")),
			exception("policyNames: [p], matchResources: {namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, "+requirement+"}]}}"))
		for request, excused := range map[string]bool{"": true, node: false, namespace("default"): true, namespace("other"): false} {
			if got := decide(t, e.Validate, engine.AllPolicies, review(request)); got.Allowed != excused {
				t.Errorf("%s: %s: allowed is %v", requirement, request, got.Allowed)
			}
		}
	}
}

func TestAnUpdateThatDropsTheLabelLosesTheException(t *testing.T) {
	e := newEngine(denying("p", checking("false")), exception("policyNames: [p], matchResources: {objectSelector: {matchLabels: {legacy: 'yes'}}}"))
	legacy := pod("labels: {legacy: 'yes'}")
	for request, excused := range map[string]bool{
		"operation: UPDATE, object: " + legacy + ", oldObject: " + pod(""): true,
		"operation: UPDATE, object: " + pod("") + ", oldObject: " + legacy: false,
		"operation: DELETE, object: null, oldObject: " + legacy:            true,
	} {
		if got := decide(t, e.Validate, engine.AllPolicies, review(request)); got.Allowed != excused {
			t.Errorf("%s: allowed is %v", request, got.Allowed)
		}
	}
}

const podWrites = `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}, `

func naming(field, group, resource, name string) string {
	return fmt.Sprintf("%s: [{apiGroups: [%q], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s], resourceNames: [%s]}]", field, group, resource, name)
}

func exceptionFor(group, resource, name string) string {
	return exception("policyNames: [p], matchResources: {" + naming("resourceRules", group, resource, name) + "}")
}

func by(controller string) string {
	return ", userInfo: {username: 'system:serviceaccount:kube-system:" + controller + "-controller'}"
}

// ownedPod claims an owner such as "apps/v1 ReplicaSet web-abc".
func ownedPod(owner, spec string) string {
	parts := strings.Fields(owner)
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {%s}, metadata: {name: web-x, labels: {pod-template-hash: abc},
		ownerReferences: [{apiVersion: %s, kind: %s, name: %s, controller: true}]}}`, spec, parts[0], parts[1], parts[2])
}

func TestAnExceptionForAWorkloadCoversOnlyItsOwnPods(t *testing.T) {
	const bad = "hostPID: true"
	created := func(owner string) string { return "name: web-x, object: " + ownedPod(owner, bad) }
	updated := func(old string) string {
		return created("apps/v1 ReplicaSet web-abc") + ", operation: UPDATE, oldObject: " + ownedPod("apps/v1 ReplicaSet web-abc", old)
	}
	deployment, cronJob := exceptionFor("apps", "deployments", "web"), exceptionFor("batch", "cronjobs", "web")
	for name, c := range map[string]struct {
		exception, request string
		excused            bool
	}{
		"a DaemonSet's Pod":          {exceptionFor("apps", "daemonsets", "web"), created("apps/v1 DaemonSet web") + by("daemon-set"), true},
		"a Deployment's Pod":         {deployment, created("apps/v1 ReplicaSet web-abc") + by("replicaset"), true},
		"a CronJob's Pod":            {cronJob, created("batch/v1 Job web-29000000") + by("job"), true},
		"from one shared identity":   {deployment, created("apps/v1 ReplicaSet web-abc") + ", userInfo: {username: 'system:kube-controller-manager'}", true},
		"a forged reference":         {deployment, created("apps/v1 ReplicaSet web-abc"), false},
		"from another controller":    {deployment, created("apps/v1 ReplicaSet web-abc") + by("job"), false},
		"from a user of that name":   {deployment, created("apps/v1 ReplicaSet web-abc") + ", userInfo: {username: replicaset-controller}", false},
		"a longer name":              {deployment, created("apps/v1 ReplicaSet web-two-abc") + by("replicaset"), false},
		"a ReplicaSet of its own":    {deployment, created("apps/v1 ReplicaSet web-canary") + by("replicaset"), false},
		"a Job of its own":           {cronJob, created("batch/v1 Job web-2") + by("job"), false},
		"another kind of that name":  {deployment, created("apps/v1 StatefulSet web") + by("statefulset"), false},
		"a later update":             {deployment, updated(bad), true},
		"an update into a violation": {deployment, updated(""), false},
		"the Pod of an excluded workload": {
			exception("policyNames: [p], matchResources: {" + naming("excludeResourceRules", "apps", "deployments", "web") + "}"),
			created("apps/v1 ReplicaSet web-abc") + by("replicaset"), false},
	} {
		validating := newEngine(denying("p", podWrites+checking("!has(object.spec.hostPID)")), c.exception)
		if got := decide(t, validating.Validate, engine.AsSent, review(c.request)); got.Allowed != c.excused {
			t.Errorf("%s: allowed is %v", name, got.Allowed)
		}
		mending := strings.Replace(patching("p", "has(object.spec.hostPID) ? [JSONPatch{op: 'remove', path: '/spec/hostPID'}] : []"), everything, strings.TrimSuffix(podWrites, ", "), 1)
		if got := decide(t, newEngine(mending, c.exception).Mutate, engine.AsSent, review(c.request)); (got.Patch == nil) != c.excused {
			t.Errorf("%s: the patch is %s", name, got.Patch)
		}
	}
}

func TestAWorkloadGetsTheAnswerOfItsPods(t *testing.T) {
	const bad = "hostPID: true"
	prefix := exception(`policyNames: [p], matchConditions: [{name: c, expression: "object.metadata.name.startsWith('web-')"}]`)
	replicas := func(n string) string {
		return strings.Replace(workload("apps", "StatefulSet", bad), "replicas: 0", "replicas: "+n, 1)
	}
	for name, c := range map[string]struct {
		exception, request string
		allowed            bool
	}{
		"named":                           {exceptionFor("apps", "daemonsets", "web"), workload("apps", "DaemonSet", bad), true},
		"named, two levels up":            {exceptionFor("batch", "cronjobs", "web"), workload("batch", "CronJob", bad), true},
		"another is named":                {exceptionFor("apps", "daemonsets", "other"), workload("apps", "DaemonSet", bad), false},
		"by the prefix of its Pods":       {prefix, workload("apps", "Deployment", bad), true},
		"a name that no Pod of it has":    {exceptionFor("", "pods", "web"), workload("apps", "Deployment", bad), false},
		"its only replica is named":       {exceptionFor("", "pods", "web-0"), replicas("1"), true},
		"only the first replica is named": {exceptionFor("", "pods", "web-0"), replicas("3"), false},
	} {
		e := newEngine(judging("p", "!has(object.spec.hostPID)"), c.exception)
		if got := decide(t, e.Validate, engine.AsSent, review(c.request)); got.Allowed != c.allowed {
			t.Errorf("%s: allowed is %v", name, got.Allowed)
		}
	}
}

// A Pod cannot show that its ReplicaSet or Job is only named like the workload's, so these must not get in.
func TestALookalikeCannotBorrowAnException(t *testing.T) {
	child := func(group, kind, name, spec string) string {
		request := strings.Replace(workload(group, kind, spec), "app: web", "pod-template-hash: abc", 1)
		return "name: " + name + ", " + request
	}
	const bad, check = "hostPID: true", "!has(object.spec.hostPID)"
	mending := strings.Replace(patching("p", "[JSONPatch{op: 'remove', path: '/spec/hostPID'}]"), everything, strings.TrimSuffix(onPods, ", "), 1)
	both := exceptionFor("apps", "deployments", "web") + strings.Replace(exceptionFor("batch", "cronjobs", "web"), "name: x", "name: z", 1)
	for name, policy := range map[string]string{"judging templates": judging("p", check), "judging only Pods": denying("p", onPods+checking(check)), "mutating": mending} {
		e := newEngine(policy, both)
		for request, allowed := range map[string]bool{
			child("apps", "ReplicaSet", "web-abc", bad) + by("deployment"): true,
			child("batch", "Job", "web-29000000", bad) + by("cronjob"):     true,
			child("apps", "ReplicaSet", "web-abc", bad):                    false,
			child("batch", "Job", "web-29000000", bad):                     false,
			child("apps", "ReplicaSet", "web-abc", ""):                     name != "mutating",
			child("apps", "ReplicaSet", "other-abc", bad):                  name != "judging templates",
		} {
			if got := decide(t, e.Validate, engine.AsSent, review(request)); got.Allowed != allowed || strings.Contains(got.Message(), "\n") {
				t.Errorf("%s: %s: allowed is %v: %s", name, request, got.Allowed, got.Message())
			}
		}
	}
}

func TestAnExceptionForSomeContainersLeavesTheOthersJudged(t *testing.T) {
	const offenders = "(object.spec.containers + object.spec.?initContainers.orValue([])).filter(c, has(c.tty)).map(c, c.name)"
	policy := denying("p", fmt.Sprintf(`validations: [{expression: "size(%[1]s) == 0", messageExpression: "%[1]s.join(' ') + '!'"}, {expression: "!has(object.spec.hostPID)", message: host}]`, offenders))
	forMesh := exception(`policyNames: [p], containers: {names: ["mesh-*"], images: ["mesh.io/*:1"]}`)
	forAgent := strings.Replace(exception(`policyNames: [p], containers: {images: [agent]}`), "metadata: {name: ", "metadata: {name: z", 1)
	const mesh, agent, app = "{name: mesh-proxy, image: 'mesh.io/a/b:1', tty: true}", "{name: a, image: agent, tty: true}", "{name: app, image: app, tty: true}"
	e := newEngine(policy, forMesh, forAgent)
	for spec, want := range map[string]string{
		"containers: [" + mesh + "]":                                     "",
		"containers: [{name: b}], initContainers: [" + mesh + "]":        "",
		"containers: [" + mesh + ", " + agent + "]":                      "",
		"containers: [" + mesh + ", " + app + "]":                        "app!",
		"containers: [" + mesh + "], hostPID: true":                      "host",
		"containers: [{name: mesh-proxy, image: app, tty: true}]":        "mesh-proxy!",
		"containers: [{name: other, image: 'mesh.io/a:1', tty: true}]":   "other!",
		"containers: [{name: mesh-a, image: 'mesh.io/a:12', tty: true}]": "mesh-a!",
	} {
		d, got := decide(t, e.Validate, engine.AllPolicies, review("object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {"+spec+"}}")), ""
		for _, f := range d.Failures {
			got += f.Message()
		}
		if got != want || want == "" && d.Exceptions == nil {
			t.Errorf("%s: got %q and %v, want %q", spec, got, d.Exceptions, want)
		}
	}
}
