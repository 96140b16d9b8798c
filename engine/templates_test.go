package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

const onPods = `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}, `

const limitRange = "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: default}, spec: {limits: [{type: Container, default: {memory: 64Mi}}]}}\n"

func judging(name, expression string) string {
	return annotated(policies.PodTemplatesAnnotation, denying(name, onPods+checking(expression)))
}

// workload returns the fields of a request about a workload. Each template is a Pod's spec, and the second the old one.
func workload(group, kind string, templates ...string) string {
	fields := fmt.Sprintf("kind: {group: %q, version: v1, kind: %s}, resource: {group: %[1]q, version: v1, resource: %[3]ss}, object: null", group, kind, strings.ToLower(kind))
	for i, template := range templates {
		spec := fmt.Sprintf("{replicas: %d, template: {metadata: {labels: {app: web}}, spec: {%s}}}", i, template)
		if kind == "CronJob" {
			spec = "{jobTemplate: {spec: " + spec + "}}"
		}
		object := fmt.Sprintf("{kind: %s, metadata: {name: web}, spec: %s}", kind, spec)
		if i == 0 {
			fields = strings.Replace(fields, "object: null", "object: "+object, 1)
		} else {
			fields += ", operation: UPDATE, oldObject: " + object
		}
	}
	return fields
}

func TestEveryWorkloadIsJudgedByItsPod(t *testing.T) {
	e := newEngine(judging("no-host", "!has(object.spec.hostPID)"), denying("plain", onPods+checking("false")))
	for _, w := range [][2]string{{"", "ReplicationController"}, {"apps", "Deployment"}, {"apps", "StatefulSet"}, {"apps", "DaemonSet"}, {"apps", "ReplicaSet"}, {"batch", "Job"}, {"batch", "CronJob"}} {
		if got := decide(t, e.Validate, engine.AsSent, review(workload(w[0], w[1], ""))); !got.Allowed {
			t.Errorf("%s: %s", w[1], got.Message())
		}
		want := `"web" is forbidden: ValidatingAdmissionPolicy 'no-host' with binding 'no-host' denied request: in the Pod template: failed expression: !has(object.spec.hostPID)`
		if got := decide(t, e.Validate, engine.AsSent, review(workload(w[0], w[1], "hostPID: true"))); !strings.HasSuffix(got.Message(), want) {
			t.Errorf("%s: got %q", w[1], got.Message())
		}
	}
}

func TestThePodIsWhatTheControllerWouldSend(t *testing.T) {
	noHost := judging("p", "!has(object.spec.hostPID)")
	for name, c := range map[string]struct {
		policies, request string
		allowed           bool
	}{
		"defaulted, owned and labelled": {judging("p", `object.spec.dnsPolicy == 'ClusterFirst' && object.metadata.ownerReferences[0].kind == 'ReplicaSet' &&
			object.metadata.labels.app == 'web' && request.userInfo.username.endsWith(':replicaset-controller') && request.kind.kind == 'Pod'`), workload("apps", "Deployment", ""), true},
		"mutated first": {noHost + strings.Replace(patching("m", "[JSONPatch{op: 'remove', path: '/spec/hostPID'}]"), everything, strings.TrimSuffix(onPods, ", "), 1),
			workload("apps", "Deployment", "hostPID: true"), true},
		"excused as a Pod": {noHost + exception("policyNames: [p], matchResources: {objectSelector: {matchLabels: {app: web}}}"), workload("apps", "Deployment", "hostPID: true"), true},
		"with its claims": {judging("p", "!has(object.spec.volumes)"),
			strings.Replace(workload("apps", "StatefulSet", ""), "replicas:", "volumeClaimTemplates: [{metadata: {name: data}}], replicas:", 1), false},
		"scaled":  {noHost, workload("apps", "Deployment", "hostPID: true", "hostPID: true"), true},
		"deleted": {noHost, workload("apps", "Deployment") + ", operation: DELETE, oldObject: {spec: {template: {spec: {hostPID: true}}}}", true},
		"edited":  {noHost, workload("apps", "Deployment", "hostPID: true, hostname: a", "hostPID: true"), false},
		// Its Pods are new, and so would be refused.
		"edited, though existing violations are allowed": {strings.Replace(noHost, "annotations: {", "annotations: {"+policies.AllowExistingViolationsAnnotation+": 'true', ", 1),
			workload("apps", "Deployment", "hostPID: true, hostname: a", "hostPID: true"), false},
		"with the limits of its namespace": {judging("p", "has(object.spec.containers[0].resources.limits)") + limitRange,
			workload("apps", "Deployment", "containers: [{name: app}]"), true},
		"and not those of another": {judging("p", "has(object.spec.containers[0].resources.limits)") + strings.Replace(limitRange, "namespace: default", "namespace: other", 1),
			workload("apps", "Deployment", "containers: [{name: app}]"), false},
		"on a server without the usual plugins": {judging("p", "!has(object.spec.tolerations)"), workload("apps", "Deployment", ""), true},
	} {
		if got := decide(t, newEngine(c.policies).Validate, engine.AsSent, review(c.request)); got.Allowed != c.allowed {
			t.Errorf("%s: allowed is %v: %s", name, got.Allowed, got.Message())
		}
	}
}

func TestAskingForPodsThatWillBeRefusedIsWarnedOf(t *testing.T) {
	e := newEngine(judging("p", "!has(object.spec.hostPID)"))
	scaledDown := workload("apps", "Deployment", "hostPID: true", "hostPID: true")
	for request, warnings := range map[string]int{
		scaledDown: 0,
		strings.Replace(scaledDown, "replicas: 0", "replicas: 2", 1):                             1,
		strings.Replace(scaledDown, "replicas: 1", "paused: true", 1):                            1,
		strings.Replace(workload("apps", "Deployment", "", ""), "replicas: 0", "replicas: 2", 1): 0,
	} {
		if got := decide(t, e.Validate, engine.AsSent, review(request)); !got.Allowed || len(got.Warnings) != warnings {
			t.Errorf("%s: allowed is %v, with %q", request, got.Allowed, got.Warnings)
		}
	}
}

func TestShippedWorkloadsAreJudgedWithoutTheirDefinitions(t *testing.T) {
	loaded := load(judging("no-host", "!has(object.spec.hostPID) && size(object.spec.containers) > 0"))
	simulator := simulate.New(loaded.Set, must(simulate.Files(nil)), engine.Settings{})
	for kind, spec := range map[string]string{
		"argoproj.io/v1alpha1, kind: Rollout":            "{template: POD}",
		"serving.knative.dev/v1, kind: Service":          "{template: POD}",
		"keda.sh/v1alpha1, kind: ScaledJob":              "{jobTargetRef: {template: POD}}",
		"apps.kruise.io/v1beta1, kind: StatefulSet":      "{template: POD}",
		"apps.kruise.io/v1alpha1, kind: AdvancedCronJob": "{template: {broadcastJobTemplate: {spec: {template: POD}}}}",
	} {
		for template, allowed := range map[string]bool{
			"{spec: {containers: [{image: a}], timeoutSeconds: 5}}": true,
			"{spec: {containers: [{image: a}], hostPID: true}}":     false,
			"{metadata: {}, spec: {containers: null}}":              true,
		} {
			var manifest map[string]any
			must(0, yaml.Unmarshal([]byte("{apiVersion: "+kind+", metadata: {name: w}, spec: "+strings.Replace(spec, "POD", template, 1)+"}"), &manifest))
			if result := must(simulator.Run(t.Context(), simulate.Request{Object: manifest})); result.Allowed != allowed || result.Unknown != nil {
				t.Errorf("%s with %s: allowed is %v: %s", kind, template, result.Allowed, result.Message)
			}
		}
	}
}

func TestATemplateFromTheServerStillGetsThePodsOwnDefaults(t *testing.T) {
	e := newEngine(strings.Replace(denying("p", `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
		validations: [{expression: "false", messageExpression: "[string(object.spec.containers[0].resources.requests.cpu), string(object.spec.enableServiceLinks),
			string(object.spec.containers[0].ports[0].hostPort), string(object.spec.tolerations[0].operator)].join(' ')"}]`),
		"{name: p}", "{name: p, annotations: {"+policies.PodTemplatesAnnotation+": 'true'}}", 1))
	for _, scheduler := range []string{"", "schedulerName: default-scheduler,"} {
		got := decide(t, e.Validate, engine.AllPolicies, review(`kind: {group: apps, version: v1, kind: DaemonSet}, resource: {group: apps, version: v1, resource: daemonsets},
			object: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: web}, spec: {template: {spec: {`+scheduler+` hostNetwork: true,
			containers: [{name: app, ports: [{containerPort: 80}], resources: {limits: {cpu: "1"}}}]}}}}`)).ClientMessage()
		if !strings.HasSuffix(got, ": 1 true 80 Exists") {
			t.Errorf("with %q: %s", scheduler, got)
		}
	}
}
