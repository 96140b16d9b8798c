package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

const everything = `matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"]}]}`

// bound returns a policy and its binding. The specs are the insides of YAML flow mappings.
func bound(phase policies.Phase, name, policy, binding string) string {
	if !strings.Contains(policy, "matchConstraints") {
		policy += ", " + everything
	}
	const document = "---\n{apiVersion: admissionregistration.k8s.io/v1, kind: %sAdmission%s, metadata: {name: %s}, spec: {%s}}\n"
	return fmt.Sprintf(document, phase, "Policy", name, policy) + fmt.Sprintf(document, phase, "PolicyBinding", name, "policyName: "+name+", "+binding)
}

func denying(name, policy string) string {
	return bound(policies.Validating, name, policy, "validationActions: [Deny]")
}

func checking(expression string) string {
	return fmt.Sprintf("validations: [{expression: %q}]", expression)
}

func patching(name, steps string) string {
	return bound(policies.Mutating, name, fmt.Sprintf("reinvocationPolicy: Never, mutations: [{patchType: JSONPatch, jsonPatch: {expression: %q}}]", steps), "")
}

func merging(name, object string) string {
	return bound(policies.Mutating, name, fmt.Sprintf("reinvocationPolicy: Never, mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: %q}}]", object), "")
}

func load(documents ...string) *policies.Loaded {
	loaded := new(policies.Loader).Load([]policies.Source{{Name: "policies.yaml", Data: []byte(strings.Join(documents, "\n"))}})
	return must(loaded, loaded.Err())
}

func newEngine(documents ...string) *engine.Engine {
	loaded := load(documents...)
	world := must(simulate.Files(loaded.Objects))
	return engine.New(loaded.Set, world, engine.Settings{NoProvenance: true})
}

const podRequest = `{uid: "7", name: web, namespace: default, operation: CREATE, userInfo: {username: ann},
  kind: {version: v1, kind: Pod}, resource: {version: v1, resource: pods},
  object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {}}}`

// review is a request to create a Pod, with some fields replaced by those of a YAML flow mapping's inside.
func review(fields string) []byte {
	var request, replaced map[string]any
	must(0, yaml.Unmarshal([]byte(podRequest), &request))
	must(0, yaml.Unmarshal([]byte("{"+fields+"}"), &replaced))
	maps.Copy(request, replaced)
	return must(json.Marshal(map[string]any{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}))
}

type decider func(context.Context, *engine.Request, engine.Route) (*engine.Decision, error)

func decide(t *testing.T, phase decider, route engine.Route, body []byte) *engine.Decision {
	request := must(engine.Decode(body))
	defer request.Release()
	return must(phase(t.Context(), request, route))
}
