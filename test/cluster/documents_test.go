package cluster_test

import (
	"fmt"
	"strings"
)

var onPods = rule("", "v1", "pods")

// broken has an expression that does not parse.
var broken = validating("broken", onPods, `validations: [{expression: "1 +"}]`)

func policyMap(name string, documents ...string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {policies.yaml: %q},
  metadata: {name: %s, namespace: %s, labels: {celgate.dev/policy: "true"}}}`, strings.Join(documents, "\n---\n"), name, home)
}

// onlyInDefault denies Pods outside the namespace "default".
func onlyInDefault(name, message string) string {
	return validating(name, onPods, fmt.Sprintf(`validations: [{expression: "request.namespace == 'default'", message: %q}]`, message))
}

func rule(group, version, resource string) string {
	return fmt.Sprintf(`{apiGroups: [%q], apiVersions: [%q], resources: [%q], operations: ["*"]}`, group, version, resource)
}

// validating is a policy with one rule and more of a spec, and a binding that denies.
func validating(name, rule, spec string) string {
	return policy("Validating", name, rule, spec, "validationActions: [Deny]")
}

func mutating(name, rule, applyConfiguration string) string {
	return policy("Mutating", name, rule, fmt.Sprintf(
		"reinvocationPolicy: Never, mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: %q}}]", applyConfiguration), "")
}

// refusing denies whatever its rule matches.
func refusing(name, rule, message string) string {
	return validating(name, rule, fmt.Sprintf(`validations: [{expression: "false", message: %q}]`, message))
}

// quotingParam denies Pods with a message from the param named "settings".
func quotingParam(apiVersion, kind, message string) string {
	return policy("Validating", "quoting", onPods,
		fmt.Sprintf(`paramKind: {apiVersion: %s, kind: %s}, validations: [{expression: "false", messageExpression: %q}]`, apiVersion, kind, message),
		"validationActions: [Deny], paramRef: {name: settings, namespace: default, parameterNotFoundAction: Allow}")
}

func policy(phase, name, rule, spec, bindingSpec string) string {
	return fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: %[1]sAdmissionPolicy
metadata: {name: %[2]s}
spec: {matchConstraints: {resourceRules: [%[3]s]}, %[4]s}
---
apiVersion: admissionregistration.k8s.io/v1
kind: %[1]sAdmissionPolicyBinding
metadata: {name: %[2]s}
spec: {policyName: %[2]s, %[5]s}`, phase, name, rule, spec, bindingSpec)
}

func pod(namespace string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: %s}, spec: {containers: [{name: web, image: "web:1"}]}}`, namespace)
}

// account is a ServiceAccount with the label "says".
func account(namespace, name, says string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, namespace: %s, labels: {says: %q}}}`, name, namespace, says)
}

// quotingSecret denies Pods with the label of each Secret that a paramRef finds.
func quotingSecret(name, ref string) string {
	return policy("Validating", name, onPods,
		fmt.Sprintf(`paramKind: {apiVersion: v1, kind: Secret}, validations: [{expression: "false", messageExpression: "'%s says ' + params.metadata.labels.says"}]`, name),
		fmt.Sprintf("validationActions: [Deny], paramRef: {%s, parameterNotFoundAction: Allow}", ref))
}

// crd defines kind.example.com, whose spec has the given properties in every version. The first version is stored.
func crd(kind, plural, properties string, versions ...string) string {
	text := fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:`, kind, plural)
	for i, version := range versions {
		text += fmt.Sprintf(`
  - {name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}`,
			version, i == 0, properties)
	}
	return text
}

// role lets celgate use some verbs on one resource of the core group in one namespace.
func role(namespace, name, resource, verbs string) string {
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %[2]s, namespace: %[1]s}, rules: [{apiGroups: [""], resources: [%[3]s], verbs: [%[4]s]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[2]s, namespace: %[1]s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[2]s}, subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: celgate}]}`,
		namespace, name, resource, verbs)
}

// clusterRule is a policy of kube-apiserver's own, as a managed cluster may have.
func clusterRule(name, group, resource, expression string) string {
	rule := fmt.Sprintf(`{apiGroups: [%q], apiVersions: ["*"], resources: [%s], operations: [CREATE, UPDATE]}`, group, resource)
	return validating(name, rule, fmt.Sprintf(`validations: [{expression: %q, message: "the cluster says %s"}]`, expression, name))
}
