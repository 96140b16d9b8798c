package cli_test

import (
	"strings"
	"testing"
)

const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostname: h, containers: [{name: a, image: a}]}}"

func mutation(apiVersion, expression string) string {
	return strings.NewReplacer("VERSION", apiVersion, "EXPRESSION", expression).Replace(`{apiVersion: admissionregistration.k8s.io/VERSION, kind: MutatingAdmissionPolicy, metadata: {name: m}, spec: {
  reinvocationPolicy: Never, matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: "EXPRESSION"}}]}}
---
{apiVersion: admissionregistration.k8s.io/VERSION, kind: MutatingAdmissionPolicyBinding, metadata: {name: m}, spec: {policyName: m}}
`)
}

func TestKubeVersion(t *testing.T) {
	expectRuns(t, map[string]string{
		"pod": pod, "plain": requiring("pods", "object.spec.hostname.orValue('') == 'h'"),
		"cidr":  "{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: a}}",
		"cidrs": strings.Replace(requiring("servicecidrs", "true"), `apiGroups: [""]`, "apiGroups: [networking.k8s.io]", 1),
	},
		run{"eval -p plain pod", 1, "no such overload"}, run{"eval -p plain --kube-version 1.36 pod", 0, "allowed"},
		run{"eval -p cidrs --kube-version 1.33 cidr", 0, "allowed"}, run{"eval -p cidrs --kube-version 1.32 cidr", 2, "1.32 does not serve kind ServiceCIDR"},
		run{"--kube-version 1.32 cidrs", 0, "that came in 1.33 [unknown-resource]"},
	)
}

func TestTargetAPIServer(t *testing.T) {
	const hostname = "[JSONPatch{op: 'add', path: '/spec/hostname', value: 'b'}]"
	annotated := func(name string) string {
		return strings.Replace(requiring("pods", "false"), "metadata: {name: p}", "metadata: {name: p, annotations: {celgate.dev/"+name+": 'true'}}", 1)
	}
	expectRuns(t, map[string]string{
		"observe": annotated("observe"), "templates": annotated("pod-templates"), "pod": pod, "web": web,
		"v1": mutation("v1", hostname), "alpha": mutation("v1alpha1", hostname),
		"list":      mutation("v1", "[JSONPatch{op: 'add', path: '/spec/volumes', value: [Object.spec.volumes{name: 'a'}]}]"),
		"exception": "{apiVersion: celgate.dev/v1alpha1, kind: PolicyException, metadata: {name: e}, spec: {policyNames: [p], reason: r, matchConditions: [{name: c, expression: 'false'}]}}",
	},
		run{"--strict --kube-version 1.30 observe v1 exception", 0, ""},
		run{"--target apiserver observe", 1, "only celgate reads this annotation; kube-apiserver enforces the policy"},
		run{"--target apiserver exception", 1, "only celgate has the kind PolicyException"},
		run{"eval -p templates web", 1, "denied"}, run{"eval --target apiserver -p templates web", 0, "judges only the Pods"},
		run{"--target apiserver --kube-version 1.31 alpha", 1, "1.31 has no MutatingAdmissionPolicy"},
		run{"--target apiserver --kube-version 1.34 v1", 1, "use admissionregistration.k8s.io/v1beta1"},
		run{"--strict --target apiserver --kube-version 1.33 alpha", 0, ""},
		run{"--target apiserver --kube-version 1.36 list", 0, "fails on a list of Object initializers"},
		run{"eval -p v1 pod", 0, "celgate.dev/patches"}, run{"eval --target apiserver -p v1 pod", 0, "!celgate.dev/patches"},
	)
}
