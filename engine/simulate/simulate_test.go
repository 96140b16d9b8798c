package simulate_test

import (
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// surroundings has a policy that denies every request unless an expression holds, and a custom kind.
const surroundings = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"]}]}
  validations: [{expression: %q}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: p}
spec: {policyName: p, validationActions: [Deny]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: jars.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Jar, plural: jars}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, default: 3}, status: {type: object, properties: {full: {type: boolean}}}}}}
`

func run(t *testing.T, expression string, request simulate.Request) (*simulate.Result, error) {
	t.Helper()
	loaded := new(policies.Loader).Load([]policies.Source{{Name: "p.yaml", Data: fmt.Appendf(nil, surroundings, expression)}})
	world, err := simulate.Files(loaded.Objects)
	if err != nil || loaded.Err() != nil {
		t.Fatal(err, loaded.Err())
	}
	request.Trace = engine.Matches
	return simulate.New(loaded.Set, world, engine.Settings{}).Run(t.Context(), request)
}

func TestRequests(t *testing.T) {
	manifest := func(apiVersion, kind, rest string) (o map[string]any) {
		if err := yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, %s}", apiVersion, kind, rest), &o); err != nil {
			t.Fatal(err)
		}
		return o
	}
	deployment := func(replicas, ready int) map[string]any {
		return manifest("apps/v1", "Deployment", fmt.Sprintf("metadata: {name: d}, spec: {replicas: %d, selector: {matchLabels: {a: b}}}, status: {readyReplicas: %d}", replicas, ready))
	}
	jar := func(rest string) map[string]any {
		return manifest("example.test/v1", "Jar", "metadata: {name: j}, "+rest)
	}
	service := func(spec string) map[string]any {
		return manifest("v1", "Service", "metadata: {name: s}, spec: {"+spec+"}")
	}
	type request = simulate.Request

	for holds, request := range map[string]request{
		"request.name == 'a-xxxxx' && request.namespace == 'shop' && object.metadata.namespace == 'shop' && object.status.phase == 'Pending'": {
			Object: manifest("v1", "Pod", "metadata: {generateName: a-}"), Namespace: "shop"},
		"request.namespace == 'shop' && !has(object.metadata.namespace)": {Object: manifest("v1", "Namespace", "metadata: {name: shop}")},
		"object.data.a == 'Yg==' && !has(object.stringData)":             {Object: manifest("v1", "Secret", "metadata: {name: s}, stringData: {a: b}")},
		"object.size == 3 && !has(object.colour)":                        {Object: jar("colour: red")},
		"request.operation == 'UPDATE' && object.status.full":            {Object: jar(""), OldObject: jar("status: {full: true}")},
		"object.metadata.generation == 2 && object.status.readyReplicas == 1 && object.metadata.uid == oldObject.metadata.uid": {
			Object: deployment(2, 9), OldObject: deployment(1, 1)},
		"object.metadata.generation == 1 && object.status.readyReplicas == 9 && object.spec.replicas == 1": {
			Object: deployment(2, 9), OldObject: deployment(1, 1), Subresource: "status"},
		"object.kind == 'Scale' && request.resource.resource == 'deployments' && object.spec.replicas == 2 && oldObject.status.selector == 'a=b'": {
			Object: deployment(2, 0), OldObject: deployment(1, 0), Subresource: "scale"},
		"object == null && oldObject.spec.revisionHistoryLimit == 10 && request.options.kind == 'DeleteOptions'": {Object: deployment(1, 1), Operation: "DELETE"},
		"request.operation == 'CONNECT' && request.subResource == 'exec' && request.name == 'web' && object.command == ['ls']": {
			Object: manifest("v1", "PodExecOptions", "metadata: {name: web}, command: [ls]")},
		"request.operation == 'CREATE' && request.resource.resource == 'pods' && request.subResource == 'eviction'": {
			Object: manifest("policy/v1", "Eviction", "metadata: {name: web}")},
		"request.userInfo.groups == ['system:serviceaccounts', 'system:serviceaccounts:ci', 'system:authenticated']": {
			Object: jar(""), User: authenticationv1.UserInfo{Username: "system:serviceaccount:ci:robot"}},
		"(dyn(request.userInfo.groups) == 2.5) == false && (dyn(request.resource) == 'jars') == false": {
			Object: jar(""), User: authenticationv1.UserInfo{Username: "ann"}},
		"object.spec.ports[0].nodePort == 30000 && object.spec.clusterIP != ''": {Object: service("type: NodePort, ports: [{port: 1}]")},
		"object.spec.ports[0].nodePort == 31000 && object.spec.clusterIP == '10.0.0.5'": {
			Object: service("type: NodePort, ports: [{port: 1}]"), OldObject: service("type: NodePort, clusterIP: 10.0.0.5, ports: [{port: 1, nodePort: 31000}]")},
		"object.status.phase == 'Pending'":                                 {Object: manifest("v1", "PersistentVolumeClaim", "metadata: {name: c}"), Operation: "UPDATE"},
		"object.spec == oldObject.spec && object.metadata.generation == 1": {Object: manifest("batch/v1", "Job", "metadata: {name: j}"), Operation: "UPDATE"},
		"object.status.readyReplicas == 1 && !has(object.spec.strategy)":   {Object: deployment(1, 1), Stored: true},
		"request.userInfo.username == 'ann'": {Object: manifest("admission.k8s.io/v1", "AdmissionReview",
			"request: {operation: DELETE, resource: {version: v1, resource: pods}, userInfo: {username: ann}}")},
	} {
		if result, err := run(t, holds, request); err != nil || !result.Allowed || !result.Matched() {
			t.Errorf("%s: got %+v, %v", holds, result, err)
		}
	}

	for want, request := range map[string]request{
		"unknown 0 kind Pot of v1 is unknown":              {Object: manifest("v1", "Pot", "")},
		"unknown 0 only kube-apiserver can make the Scale": {Object: jar(""), Subresource: "scale"},
		"denied 400 ": {Object: manifest("v1", "Pod", "spec: {containers: 1}")},
		"only an UPDATE has an old object, and this is a DELETE":  {Object: jar(""), OldObject: jar(""), Operation: "DELETE"},
		"the operation on the subresource status is UPDATE, not ": {Object: jar(""), Subresource: "status", Operation: "CREATE"},
		"the subresource exec takes a kind of its own":            {Object: manifest("v1", "Pod", ""), Subresource: "exec"},
		`unknown operation "PATCH"`:                               {Object: jar(""), Operation: "PATCH"},
	} {
		result, err := run(t, "true", request)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(result.Outcome(), " ", result.Code, " ", result.Message)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLoadRefusesFilesThatEnforceNothing(t *testing.T) {
	if _, err := simulate.Load(t.TempDir()); err == nil {
		t.Error("an empty folder was loaded, and would allow every object")
	}
}
