package policies_test

import (
	"strings"
	"testing"

	"github.com/celgate/celgate/policies"
)

func TestOwnKindsAreValidatedWithFieldPaths(t *testing.T) {
	own := func(kind, spec string) string {
		return "{apiVersion: celgate.dev/v1alpha1, kind: " + kind + ", metadata: {name: x}, spec: {" + spec + "}}"
	}
	const narrow, all = "matchResources: {objectSelector: {matchLabels: {a: b}}}", `{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"]}`
	const namespaces = `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces]}]}`
	annotated := func(annotation string) string {
		return "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: x, annotations: {" + annotation + "}}, spec: {" + namespaces + ", validations: [{expression: 'true'}]}}"
	}
	for document, want := range map[string]string{
		own("PolicyException", "policyNames: [a], reason: r, expires: '2030-01-31T00:00:00+01:00', "+narrow): "",
		own("PolicyException", ""): "spec.matchResources spec.policyNames spec.reason",
		own("PolicyException", "policyNames: ['*', a, a], reason: r, expires: '2030-01-31', "+narrow):                         "spec.policyNames[0] spec.policyNames[2] spec.expires",
		own("PolicyException", "policyNames: [a], reason: r, matchResources: {objectSelector: {}, resourceRules: ["+all+"]}"): "spec.matchResources",
		own("PolicyException", "policyNames: [a], reason: r, matchConditions: [{name: c, expression: '1 < 2'}]"):              "spec.matchResources",
		own("PolicyException", "policyNames: [a], reason: r, matchConditions: [{name: c, expression: 'params.a == 1'}]"):      "spec.matchConditions[0].expression",
		own("PolicyExceptions", ""): "kind",
		"{apiVersion: celgate.dev/v1, kind: PolicyException, metadata: {name: x}}": "apiVersion",
		"{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: x}}":  "",

		own("GeneratingPolicy", namespaces+", generate: [{secret: {name: a, copyFrom: b}}]"):                                         "",
		own("GeneratingPolicy", "matchConstraints: {resourceRules: ["+strings.Replace(all, `["*"], res`, "[UPDATE], res", 1)+"]}"):   "spec.generate spec.matchConstraints.resourceRules[0].apiGroups[0] spec.matchConstraints.resourceRules[0].apiVersions[0] spec.matchConstraints.resourceRules[0].operations spec.matchConstraints.resourceRules[0].resources[0]",
		own("GeneratingPolicy", namespaces+", generate: [{}, {configMap: {name: A, dataExpression: '1'}}, {secret: {copyFrom: a}}]"): "spec.generate[0] spec.generate[1].configMap.name spec.generate[1].configMap.dataExpression spec.generate[2].secret",

		annotated("celgate.dev/observe: 'True'"):       "metadata.annotations[celgate.dev/observe]",
		annotated("celgate.dev/pod-templates: 'true'"): "metadata.annotations[celgate.dev/pod-templates]",
	} {
		loaded := new(policies.Loader).Load([]policies.Source{{Name: "f", Data: []byte(document)}})
		missing := strings.Fields(want)
		for _, f := range loaded.Findings {
			if !strings.Contains(" "+want+" ", " "+f.Field+" ") {
				t.Errorf("%s: unexpected %s", document, f)
			}
			missing = strings.Fields(strings.ReplaceAll(" "+strings.Join(missing, " ")+" ", " "+f.Field+" ", " "))
		}
		if len(missing) > 0 || (want == "" && len(loaded.Exceptions)+len(loaded.Policies)+len(loaded.Objects) != 1) {
			t.Errorf("%s: no finding at %v, or nothing loaded", document, missing)
		}
	}
}
