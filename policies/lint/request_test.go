package lint_test

import (
	"strings"
	"testing"

	"github.com/celgate/celgate/policies"
)

func TestNullObject(t *testing.T) {
	expectRule(t, "null-object", map[string]example{
		"DELETE": {validating(on("DELETE", pods), "object.metadata.name != 'a'"), "object.metadata", "null on DELETE", "object.", "oldObject."},
		"CREATE": {
			validating(on("CREATE, DELETE", pods), "oldObject.metadata.name != 'a'"), "oldObject.", "null on CREATE",
			"oldObject.", "request.operation == 'CREATE' || oldObject."},
		"cluster scope": {
			validating(everything, "namespaceObject.metadata.name != 'a'"), "namespaceObject.", "have no namespace",
			"namespaceObject.", "namespaceObject == null || namespaceObject."},
	})
	expectClean(t, map[string]string{
		"either object": validating(on("CREATE, DELETE", pods), "variables.v.metadata.name != ''", variable("object != null ? object : oldObject")),
		"optional":      validating(pods, "!oldObject.?metadata.name.hasValue() || oldObject.metadata.name != ''"),
		"mutation":      mutating(on("'*'", pods), "Object{metadata: Object.metadata{labels: {'a': object.metadata.name}}}"),
	})
}

func TestNamespaceInCondition(t *testing.T) {
	expectRule(t, "namespace-in-condition", map[string]example{
		"name": {
			validating(pods, "false", condition("namespaceObject.metadata.name != 'a'")), "namespaceObject", "use a namespaceSelector",
			"namespaceObject.metadata.name", "request.namespace"},
	})
}

func TestUnknownResource(t *testing.T) {
	wrong := func(rule, right, wrong, at, says string) example {
		return example{validating(strings.Replace(rule, right, wrong, 1), "false") + widgetCRD, at, says, wrong, right}
	}
	exec := `{apiGroups: [""], apiVersions: [v1], operations: [CONNECT], resources: [pods/exec]}`
	expectRule(t, "unknown-resource", map[string]example{
		"kind":        wrong(pods, "[pods]", "[Pod]", "Pod", `did you mean "pods"?`),
		"misspelt":    wrong(deployments, "[deployments]", "[deploymnts]", "deploymnts", `did you mean "deployments"?`),
		"custom":      wrong(widgets, "[widgets]", "[widget]", "widget", `did you mean "widgets"?`),
		"group":       wrong(deployments, "[apps]", "[extensions]", "deployments", `add "apps"`),
		"version":     wrong(deployments, "[v1]", "[v1beta1]", "deployments", `add "v1"`),
		"operation":   wrong(exec, "[CONNECT]", "[CREATE]", "pods/exec", "add CONNECT"),
		"subresource": wrong(exec, "pods/exec", "pods/log", "pods/log", "admission sees no resource"),
		"scope":       wrong(pods, "[pods]", "[pods], scope: Cluster", "pods", "remove the scope"),
		"in a binding": {
			strings.Replace(validating(pods, "false"), "policyName: p", "policyName: p, matchResources: {resourceRules: ["+
				strings.Replace(pods, "pods", "pod", 1)+"]}", 1),
			"pod]", `did you mean "pods"?`, "[pod]", "[pods]"},
	})
	expectClean(t, map[string]string{
		"CRD not given":    validating(strings.Replace(widgets, "widgets", "certificates", 1), "false") + widgetCRD,
		"groups crossed":   validating(`{apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE], resources: [pods, deployments]}`, "false"),
		"a CRD's services": validating(strings.Replace(widgets, "widgets", "services", 1), "false"),
	})
}

func TestBlocksFinalizers(t *testing.T) {
	text := validating(on("CREATE, UPDATE", deployments), "object.spec.replicas < 5")
	fixedBy := func(from, to string) example { return example{text, "UPDATE", "finalizer", from, to} }
	expectAdvice(t, "blocks-finalizers", policies.Info, map[string]example{
		"condition":  fixedBy("validations:", condition("!has(object.metadata.deletionTimestamp)")+"\n  validations:"),
		"unchanged":  fixedBy("< 5", "< 5 || oldObject != null && object.spec == oldObject.spec"),
		"operation":  fixedBy("< 5", "< 5 || request.operation == 'UPDATE'"),
		"only warns": fixedBy("[Deny]", "[Warn]"),
		"annotation": fixedBy("{name: p}", `{name: p, annotations: {celgate.dev/allow-existing-violations: "true"}}`),
	})
}
