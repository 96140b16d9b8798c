package lint_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
)

const configMaps = "paramKind: {apiVersion: v1, kind: ConfigMap}"

// withParams gives the binding a paramRef, and adds a ConfigMap named limits.
func withParams(text, name string) string {
	return strings.Replace(text, "policyName: p", "policyName: p, paramRef: {name: "+name+", namespace: shop, parameterNotFoundAction: Deny}", 1) +
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop}, data: {max: '3'}}"
}

func withMessage(rules, expression, field, message string) string {
	return policy("Validating", rules, ", validationActions: [Deny]", "validations: [{expression: "+quote(expression)+", "+field+": "+quote(message)+"}]")
}

func TestLiterals(t *testing.T) {
	services := strings.Replace(pods, "pods", "services", 1)
	expectRule(t, "unknown-value", map[string]example{
		"operation": {validating(pods, "request.operation == 'create'"), "'create'", `did you mean "CREATE"`, "'create'", "'CREATE'"},
		"enum":      {validating(services, "'Nodeport' != object.spec.type"), "'Nodeport'", `did you mean "NodePort"`, "Nodeport", "NodePort"},
		"in a list": {validating(services, "object.spec.type in ['ClusterIP', 'Headless']"), "'Headless'", "its values are", "Headless", "NodePort"},
		"kind":      {validating(pods+", "+deployments, "object.kind != 'deployment'"), "'deployment'", `"Deployment"`, "'deployment'", "'Deployment'"},
		"written":   {once(mutating(pods, "Object{spec: Object.spec{dnsPolicy: 'none'}}")), "dnsPolicy", `"None"`, "'none'", "'None'"},
	})
	expectRule(t, "invalid-literal", map[string]example{
		"quantity": {validating(pods, "quantity('1GB').isInteger()"), "'1GB'", "512Mi", "1GB", "1G"},
		"cidr":     {validating(pods, "cidr('10.0.0.0').containsIP('10.0.0.1')"), "'10.0.0.0'", "/8", "'10.0.0.0'", "'10.0.0.0/8'"},
	})
	expectRule(t, "constant-test", map[string]example{
		"or":  {validating(pods, "object.metadata.name != 'a' || object.metadata.name != 'b'"), "||", "always true", "||", "&&"},
		"and": {validating(pods, "object.metadata.name == 'a' && has(object.spec.hostname) && object.metadata.name == 'b'"), "&& object", "never true", "&&", "||"},
	})
	expectClean(t, map[string]string{
		"both spellings": validating(services, "!(object.spec.type in ['NodePort', 'nodeport'])"),
		"own default":    validating(pods, "object.spec.securityContext.?seccompProfile.type.orValue('unset') != 'unset'"),
		"has() picks":    validating(pods+", "+deployments, "has(object.spec.template) ? size(object.spec.template.spec.containers) < 5 : size(object.spec.containers) < 5"),
		"in picks":       validating(pods+", "+deployments, "'template' in object.spec ? size(object.spec.template.spec.containers) < 5 : size(object.spec.containers) < 5"),
		"a sure field":   validating(pods, "object.spec.?volumes.orValue([]).all(v, !has(v.hostPath) || !has(v.hostPath.path) || v.hostPath.path != '/')"),
	})
}

func TestMessages(t *testing.T) {
	secrets, few := strings.Replace(pods, "pods", "secrets", 1), "object.spec.replicas < 3"
	expectRule(t, "type-mismatch", map[string]example{
		"number":   {withMessage(deployments, few, "messageExpression", "'got ' + object.spec.replicas"), "+", "always fails", "+ object.spec.replicas", "+ string(object.spec.replicas)"},
		"quantity": {validating(pods, "object.spec.?overhead.memory.orValue('0') <= '1Gi'"), "<=", "use quantity()", "<=", "!="},
		"in":       {validating(pods, "'a' in object.metadata.name"), "in", "use contains()", "'a' in object.metadata.name", "true"},
	})
	expectRule(t, "unused-message", map[string]example{
		"line break": {withMessage(deployments, few, "messageExpression", `'too\nmany'`), "'too", "line break", `\\n`, " "},
		"template":   {withMessage(deployments, few, "message", "got {{object.spec.replicas}}"), "{{object", "shown as it is written", "{{object.spec.replicas}}", "many"},
		"absent":     {withMessage(pods, "has(object.spec.hostname)", "messageExpression", "'bad ' + object.spec.hostname"), "hostname", "missing whenever", " + object.spec.hostname", ""},
	})
	expectRule(t, "quotes-secret", map[string]example{
		"value": {withMessage(secrets, "!has(object.data)", "messageExpression", "'weak: ' + object.data.password"), "'weak", "can quote the data", "object.data.password", "object.metadata.name"},
	})
	expectClean(t, map[string]string{"keys": withMessage(secrets, "!has(object.data)", "messageExpression", "object.data.filter(k, size(object.data[k]) > 9).join()")})
}

func TestParams(t *testing.T) {
	reading := validating(pods, "params.data.max != ''", configMaps)
	expectRule(t, "invalid-params", map[string]example{
		"no ref":  {reading, "p, validationActions", "has no paramRef", "params.data", "params == null || params.data"},
		"no kind": {withParams(validating(pods, "true"), "limits"), "paramRef", "has no paramKind", "  validations", "  " + configMaps + "\n  validations"},
		"kind":    {withParams(strings.Replace(reading, "ConfigMap", "Configmap", 1), "limits"), "Configmap", `did you mean "ConfigMap"`, "Configmap", "ConfigMap"},
		"scope":   {withParams(validating(pods, "true", "paramKind: {apiVersion: v1, kind: Node}"), "n1"), "shop", "a Node has no namespace", "n1, namespace: shop", "n1"},
	})
	expectRule(t, "missing-params", map[string]example{"name": {withParams(reading, "limist"), "limist", `did you mean "limits"`, "limist", "limits"}})
	expectRule(t, "missing-param-key", map[string]example{
		"key": {withParams(strings.Replace(reading, "max", "maxx", 1), "limits"), "maxx", `did you mean "max"`, "maxx", "max"},
	})
}

func TestNeverMatches(t *testing.T) {
	own := "{apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [validatingadmissionpolicies]}"
	narrowed := policy("Validating", pods, ", validationActions: [Deny], matchResources: {resourceRules: ["+deployments+"]}", "validations: [{expression: 'true'}]")
	expectRule(t, "never-matches", map[string]example{
		"exempt":  {validating(own, "true"), "validatingadmissionpolicies", "guard them with RBAC", own, pods},
		"binding": {narrowed, "resourceRules", "can only narrow", deployments, pods},
	})
}

func TestSwitchingAdviceOff(t *testing.T) {
	text := policy("Validating", pods, ", validationActions: [Deny]", "validations:", "ABOVE", "- message: m", "  expression: | BESIDE", "    true &&", "    WITHIN", "    has(object.spec.hostPid)")
	for with, silent := range map[[3]string]bool{
		{}: false, {"# celcheck:ignore cost-limit"}: false,
		{"# celcheck:ignore cost-limit, unknown-field because"}: true, {1: "# celcheck:ignore unknown-field"}: true, {2: "// celcheck:ignore unknown-field"}: true,
	} {
		if got := lint.Check(load(t, strings.NewReplacer("ABOVE", with[0], "BESIDE", with[1], "WITHIN", with[2]).Replace(text))); (len(got) == 0) != silent {
			t.Errorf("with %q: got %v", with, got)
		}
	}
}

func TestALinterFollowsEdits(t *testing.T) {
	var loader policies.Loader
	var linter lint.Linter
	good := withParams(validating(pods, "params.data.max != ''", configMaps), "limits")
	for _, text := range []string{good, strings.Replace(good, "max: ", "most: ", 1), "\n\n" + strings.Replace(good, "max: ", "most: ", 1), good, strings.Replace(good, "policyName: p", "policyName: q", 1)} {
		got := linter.Check(loader.Load([]policies.Source{{Name: "p.yaml", Data: []byte(text)}}))
		if want := lint.Check(load(t, text)); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
