package migrate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/celgate/celgate/cmd/celcheck/internal/migrate"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
)

const (
	onPods   = `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}`
	refuses  = `validations: [{expression: "false"}]`
	labels   = `mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'a': 'b'}}}"}}]`
	pods     = `match: {any: [{resources: {kinds: [Pod], operations: [CREATE, UPDATE]}}]}`
	anything = `match: {any: [{resources: {kinds: [Secret, Node, Namespace], operations: [CREATE]%s}}]}`
	denies   = `validate: {failureAction: Enforce, message: "not\nthis", cel: {expressions: [{expression: "false"}]}}`

	world = `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: prod}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team-a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop}, data: {name: web}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, name: admin},
  subjects: [{kind: User, name: ann}, {kind: Group, name: admins}]}`

	settings = `
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kyverno}, data: {resourceFilters: "[*/*,team-a,*] [Node,*,*] [Secret,shop,own-*] [Pod/binding,*,*]",
  excludeGroups: "system:nodes", webhooks: '{"objectSelector": {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["skipped"]}]}}'}}`
)

func exception(rules, resources string) string {
	return fmt.Sprintf("\n---\n{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e}, spec: {exceptions: [{policyName: p, ruleNames: %s}], match: {any: [{resources: %s}]}}}", rules, resources)
}

func gatekeeper(match, more string) string {
	return fmt.Sprintf(`{apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: t}, spec: {
  crd: {spec: {names: {kind: K8sRequiredLabels}, validation: {openAPIV3Schema: {properties: {label: {default: app}}}}}},
  targets: [{code: [{engine: K8sNativeValidation, source: {validations: [{expression: "variables.params.label in variables.anyObject.metadata.?labels.orValue({})"}]}}]}]}}
---
{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: K8sRequiredLabels, metadata: {name: c}, spec: {%s match: %s, parameters: {least: 1}}}`, more, match)
}

func celPolicy(kind string, spec ...string) string {
	return fmt.Sprintf("{apiVersion: policies.kyverno.io/v1, kind: %s, metadata: {name: p}, spec: {%s}}", kind, strings.Join(spec, ", "))
}

func clusterPolicy(rule ...string) string {
	return fmt.Sprintf("{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{name: Rule One, %s}]}}", strings.Join(rule, ", "))
}

func with(policy, old, added string) string { return strings.Replace(policy, old, old+added+", ", 1) }

func objects(t *testing.T, text string) []policies.Object {
	t.Helper()
	found, findings := manifest.ReadObjects([]policies.Source{{Name: "in.yaml", Data: []byte(text)}}, nil)
	if findings != nil {
		t.Fatal(findings)
	}
	return found
}

func files(text string) []policies.Source {
	return []policies.Source{{Name: "in.yaml", Data: []byte(text)}}
}

func joined(result migrate.Result) (text string) {
	for _, file := range result.Files {
		text += file.Text
	}
	return text
}

func convert(t *testing.T, text string) (loaded *policies.Loaded, findings []string) {
	t.Helper()
	result, err := migrate.Import(files(text), migrate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	loaded = new(policies.Loader).Load([]policies.Source{{Data: []byte(joined(result))}})
	if loaded.Err() != nil || len(loaded.Policies) != result.Policies {
		t.Fatalf("%v in:\n%s", loaded.Err(), joined(result))
	}
	for _, f := range result.Findings {
		findings = append(findings, f.String())
	}
	return loaded, findings
}

// request reads "KIND NAMESPACE/NAME", and then any of user=, group=, label=, annotation= and operation=.
func request(text string) simulate.Request {
	words := strings.Fields(text)
	namespace, name, _ := strings.Cut(words[1], "/")
	metadata := map[string]any{"name": name, "namespace": namespace}
	r := simulate.Request{Object: map[string]any{"apiVersion": "v1", "kind": words[0], "metadata": metadata}}
	if words[0] == "Deployment" {
		r.Object["apiVersion"], r.Object["spec"] = "apps/v1", map[string]any{"template": map[string]any{}}
	}
	for _, word := range words[2:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "user":
			r.User = authenticationv1.UserInfo{Username: value}
		case "group":
			r.User.Groups = []string{value}
		case "operation":
			r.Operation = value
		default:
			metadata[key+"s"] = map[string]any{"app": value}
		}
	}
	return r
}

func TestVerdicts(t *testing.T) {
	for name, test := range map[string]struct {
		policy          string
		denied, allowed []string
	}{
		"ValidatingPolicy denies by default, and covers controllers": {celPolicy("ValidatingPolicy", onPods, refuses),
			[]string{"Pod shop/a", "Deployment shop/a"}, []string{"ConfigMap shop/a"}},
		"autogen turned off": {celPolicy("ValidatingPolicy", onPods, refuses, "autogen: {podControllers: {controllers: []}}"),
			[]string{"Pod shop/a"}, []string{"Deployment shop/a"}},
		"a namespaced policy": {with(celPolicy("NamespacedValidatingPolicy", refuses,
			`matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"]}]}`), "metadata: {", "namespace: shop"),
			[]string{"Pod shop/a"}, []string{"Pod team-a/a", "Node /a"}},
		"a CEL rule allows no existing violation": {with(clusterPolicy(pods, denies), "validate: {", "allowExistingViolations: true"),
			[]string{"Pod shop/a", "Deployment shop/a", "Pod shop/a operation=UPDATE"}, []string{"Pod shop/a operation=DELETE"}},
		"a rule with no operations takes them all": {clusterPolicy("match: {resources: {kinds: [Secret, Pod/exec], selector: {}}}", denies),
			[]string{"Secret shop/a", "Secret shop/a operation=DELETE", "PodExecOptions shop/a"}, nil},
		"a stray namespace confines no ClusterPolicy": {with(clusterPolicy(pods, denies), "metadata: {", "namespace: kyverno"), []string{"Pod shop/a"}, nil},
		"nor a ValidatingPolicy":                      {with(celPolicy("ValidatingPolicy", onPods, refuses), "metadata: {", "namespace: kyverno"), []string{"Pod shop/a"}, nil},
		"a Policy is never cluster-wide": {strings.Replace(clusterPolicy(fmt.Sprintf(anything, ""), denies), "ClusterPolicy", "Policy", 1),
			[]string{"Secret default/a"}, []string{"Secret shop/a", "Node /a"}},
		"a namespace selector finds no labels on what has no namespace": {clusterPolicy(fmt.Sprintf(anything, ", namespaceSelector: {matchLabels: {app: x}}"), denies),
			nil, []string{"Secret shop/a", "Node /a label=x", "Namespace /a label=x"}},
		"so a negative one takes it, but never a Namespace": {
			clusterPolicy(fmt.Sprintf(anything, ", namespaceSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}"), denies),
			[]string{"Secret team-a/a", "Node /a"}, []string{"Secret shop/a", "Namespace /a"}},
		"nor does one exclude a Namespace": {
			clusterPolicy(fmt.Sprintf(anything, ""), denies, "exclude: {resources: {namespaceSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}}}"),
			[]string{"Secret shop/a", "Namespace /a"}, []string{"Secret team-a/a", "Node /a"}},
		"an override is only for namespaced objects": {
			with(clusterPolicy(fmt.Sprintf(anything, ""), denies), "validate: {", "failureActionOverrides: [{action: Audit, namespaces: [shop]}]"),
			[]string{"Secret team-a/a", "Node /a", "Namespace /shop"}, []string{"Secret shop/a"}},
		"unless it names no namespace": {
			with(clusterPolicy(fmt.Sprintf(anything, ""), denies), "validate: {", "failureActionOverrides: [{action: Enforce, namespaces: [shop]}, {action: Audit}]"),
			[]string{"Secret shop/a"}, []string{"Secret team-a/a", "Node /a"}},
		"a rule's action comes before the policy's overrides": {
			with(clusterPolicy(pods, denies), "spec: {", "validationFailureActionOverrides: [{action: Audit, namespaces: [shop]}]"), []string{"Pod shop/a"}, nil},
		"which come after the rule's overrides": {with(clusterPolicy(pods, `validate: {failureActionOverrides: [{action: Audit, namespaces: [shop]}], cel: {expressions: [{expression: "false"}]}}`),
			"spec: {", "validationFailureActionOverrides: [{action: Enforce, namespaces: [shop, team-a]}]"),
			[]string{"Pod team-a/a"}, []string{"Pod shop/a", "Pod default/a"}},
		"a rule only audits by default": {clusterPolicy(pods, `validate: {cel: {expressions: [{expression: "false"}]}}`), nil, []string{"Pod shop/a"}},
		"alternatives keep their own narrowing": {clusterPolicy(denies,
			`match: {any: [{resources: {kinds: [v1/Pod], namespaces: ["team-*"]}}, {resources: {kinds: [ConfigMap], names: [a, "b?"]}}]}`),
			[]string{"Pod team-a/x", "ConfigMap shop/a", "ConfigMap shop/bc"}, []string{"Pod shop/a", "ConfigMap team-a/x", "ConfigMap shop/bcd", "Deployment team-a/x"}},
		"all of several": {clusterPolicy(denies,
			`match: {all: [{resources: {operations: [DELETE], namespaceSelector: {matchLabels: {tier: prod}}}}, {resources: {kinds: [apps/v1/Deployment]}}]}`),
			[]string{"Deployment shop/a operation=DELETE"}, []string{"Deployment shop/a", "Deployment team-a/a operation=DELETE"}},
		"labels and annotations": {clusterPolicy(denies,
			`match: {resources: {kinds: ["*"], annotations: {"a*": "?*"}, selector: {matchExpressions: [{key: app, operator: NotIn, values: [db]}]}}}`),
			[]string{"Pod shop/a annotation=x", "Node /a annotation=x label=web"}, []string{"Pod shop/a", "Pod shop/a annotation=x label=db"}},
		"exclusions": {clusterPolicy("match: {resources: {kinds: [Secret]}}", denies, `exclude: {any: [{resources: {namespaceSelector: {matchLabels: {tier: prod}}}},
			{subjects: [{kind: Group, name: admins}, {kind: ServiceAccount, namespace: ci, name: bot}]}]}`),
			[]string{"Secret team-a/a"}, []string{"Secret shop/a", "Secret team-a/a group=admins", "Secret team-a/a user=system:serviceaccount:ci:bot"}},
		"an exclusion of everything": {clusterPolicy(pods, denies, `exclude: {resources: {namespaces: ["*"]}}`), nil, []string{"Pod shop/a"}},
		"overrides": {with(clusterPolicy(pods, denies), "validate: {", "failureActionOverrides: [{action: Audit, namespaces: [shop]}, {action: Enforce, namespaces: [shop]}]"),
			[]string{"Pod team-a/a"}, []string{"Pod shop/a"}},
		"alternatives with different namespace selectors": {clusterPolicy(denies,
			"match: {any: [{resources: {kinds: [Pod]}}, {resources: {kinds: [Secret], namespaceSelector: {matchLabels: {tier: 'p*'}}}}]}"),
			[]string{"Pod team-a/a", "Secret shop/a"}, []string{"Secret team-a/a"}},
		"a Namespace is in the namespace of its name": {clusterPolicy(fmt.Sprintf(anything, ", namespaces: [shop]"), denies),
			[]string{"Secret shop/a", "Namespace /shop"}, []string{"Namespace /a", "Node /shop"}},
		"roles are looked up": {clusterPolicy(pods, denies, "exclude: {clusterRoles: [admin]}"),
			[]string{"Pod shop/a", "Deployment shop/a user=bob"}, []string{"Pod shop/a user=ann", "Deployment shop/a group=admins"}},
		"Kyverno's settings": {clusterPolicy(fmt.Sprintf(anything, ""), denies) + settings,
			[]string{"Secret shop/a", "Namespace /a", "Secret shop/a user=system:kube-proxy"},
			[]string{"Secret team-a/a", "Namespace /team-a", "Node /a", "Secret shop/own-1", "Secret shop/a group=system:nodes", "Secret shop/a label=skipped"}},
		"settings that spare the controllers do not spare the workloads": {clusterPolicy(pods, denies) + strings.Replace(settings, "system:nodes", "system:serviceaccounts:kube-system", 1),
			[]string{"Deployment shop/a"}, []string{"Deployment team-a/a"}},
		"an exception names the rule and its copies": {clusterPolicy(pods, denies) + exception("[Rule One]", "{kinds: [Pod, Deployment], names: ['web*']}"),
			[]string{"Pod shop/a", "Deployment shop/web"}, []string{"Pod shop/web-1"}},
		"with a wildcard": {clusterPolicy(pods, denies) + exception("['*']", "{kinds: [Deployment], namespaceSelector: {matchLabels: {tier: prod}}}"),
			[]string{"Pod shop/a", "Deployment team-a/a"}, []string{"Deployment shop/a"}},
		"an exception to a CEL policy": {celPolicy("ValidatingPolicy", onPods, refuses) + "\n---\n" +
			celPolicy("PolicyException", `policyRefs: [{name: p, kind: ValidatingPolicy}], matchConditions: [{name: a, expression: "object.metadata.name == 'web'"}]`),
			[]string{"Pod shop/a", "Deployment shop/a"}, []string{"Pod shop/web", "Deployment shop/web"}},
		"Kyverno's CEL": {celPolicy("ValidatingPolicy", onPods, `variables: [{name: limits, expression: "resource.get('v1', 'configmaps', 'shop', 'limits')"}]`,
			`matchConditions: [{name: a, expression: "object.metadata.name != variables.limits.data['name'].orValue('')"}]`,
			`validations: [{expression: "object.metadata.labels.app.orValue('') == string('ü').orValue('é')"}]`),
			[]string{"Pod shop/a", "Pod shop/a label=x"}, []string{"Pod shop/web", "Pod shop/a label=ü"}},
		"a constraint with its parameters' defaults": {gatekeeper(`{kinds: [{apiGroups: ["", apps], kinds: [Secret, Deployment, Node]}], excludedNamespaces: [team-*]}`, ""),
			[]string{"Secret shop/a", "Deployment shop/a", "Node /a"}, []string{"Secret shop/a label=x", "Secret team-a/a", "Pod shop/a", "Secret shop/a operation=DELETE"}},
		"a constraint's scope and name": {gatekeeper(`{scope: Cluster, name: "a*"}`, ""), []string{"Node /ab"}, []string{"Node /b", "Secret shop/ab"}},
		"a constraint that only warns":  {gatekeeper("{}", "enforcementAction: warn,"), nil, []string{"Secret shop/a"}},
		"params and CEL preconditions": {clusterPolicy(pods, `celPreconditions: [{name: has labels, expression: has(object.metadata.labels)}]`,
			`validate: {failureAction: Enforce, cel: {paramKind: {apiVersion: v1, kind: ConfigMap}, paramRef: {name: limits}, expressions: [{expression: object.metadata.name == params.data.name}]}}`),
			[]string{"Pod shop/a label=x"}, []string{"Pod shop/web label=x", "Pod shop/a"}},
	} {
		t.Run(name, func(t *testing.T) {
			loaded, findings := convert(t, test.policy)
			if slices.ContainsFunc(findings, func(f string) bool { return !strings.Contains(f, "needs a look") }) {
				t.Fatal(findings)
			}
			files, err := simulate.Files(objects(t, world))
			if err != nil {
				t.Fatal(err)
			}
			for want, requests := range map[bool][]string{false: test.denied, true: test.allowed} {
				for _, text := range requests {
					result, err := simulate.New(loaded.Set, files, engine.Settings{}).Run(t.Context(), request(text))
					if err != nil {
						t.Fatal(err)
					}
					if failures := result.Failures(); result.Allowed != want || (!want && (len(failures) != 1 || failures[0].Errored)) {
						t.Errorf("%s: allowed is %t: %s", text, result.Allowed, result.Message)
					}
				}
			}
		})
	}
}

func TestFindings(t *testing.T) {
	const rule, validating, mutating = `rule "Rule One" of ClusterPolicy "p" `, `ValidatingPolicy "p" `, `MutatingPolicy "p" `
	const leftOut, key = rule + "is left out: ", "error: spec.rules[0].validate.deny.conditions[0].key: " + rule + "is left out: "
	denyIf := func(key string, more ...string) string {
		return clusterPolicy(append(more, pods, `validate: {deny: {conditions: [{key: "`+key+`", operator: Equals, value: a}]}}`)...)
	}
	for _, test := range []struct {
		policy   string
		imported int
		want     string
	}{
		{celPolicy("ValidatingPolicy", onPods, `validations: [{expression: "http.Get('https://example.com').ok"}]`), 0,
			"error: " + validating + "is left out: it uses a function of http that only Kyverno's CEL has: see spec.validations[0].expression"},
		{celPolicy("ValidatingPolicy", refuses, "evaluation: {mode: JSON}"), 0, "error: spec.evaluation.mode: " + validating + `is left out: in evaluation mode "JSON" it is not about admission`},
		{celPolicy("ValidatingPolicy", onPods, refuses, "novelty: 1"), 0, "error: " + validating + `is left out: unknown field "novelty"`},
		{celPolicy("ValidatingPolicy", onPods, refuses, "evaluation: {admission: {enabled: false}}"), 1,
			"warning: " + validating + "differs: it ran only in the background, so its binding only audits"},
		{celPolicy("ValidatingPolicy", onPods, refuses, "autogen: {podControllers: {controllers: [deployments, jobs, cronjobs, daemonsets, statefulsets]}}"), 1,
			"warning: " + validating + "differs: it now also judges the Pod templates of ReplicaSet, ReplicationController"},
		{celPolicy("ValidatingPolicy", onPods, refuses) + "\n---\n" + celPolicy("ValidatingPolicy", onPods, refuses, "failurePolicy: Ignore"), 1,
			"error: " + validating + `is left out: the name "p" is taken by the policy at in.yaml:1:1`},
		{celPolicy("MutatingPolicy", onPods, labels), 1, "warning: " + mutating + "differs: it changes Pods as they are created, and not their controllers' templates"},
		{celPolicy("MutatingPolicy", onPods, labels, "targetMatchConstraints: {}"), 0,
			"error: spec.targetMatchConstraints: " + mutating + "is left out: it changes other objects than the request's"},
		{celPolicy("PolicyException"), 0, `error: PolicyException "p" is left out: it names no policy that is among the inputs`},
		{celPolicy("ImageValidatingPolicy"), 0, `error: ImageValidatingPolicy "p" is left out: this kind has no equivalent among Kubernetes' admission policies`},
		{clusterPolicy("match: {resources: {kinds: [Secret]}}", denies), 1, "warning: " + rule + "needs a look: it names no operations, so as in Kyverno it also judges a DELETE"},
		{clusterPolicy("match: {resources: {kinds: [Widget]}}", denies), 0,
			"error: spec.rules[0].match: " + leftOut + `the resource of kind "Widget" is unknown: add its CustomResourceDefinition to the input, or name its group`},
		{clusterPolicy(pods, "verifyImages: []"), 0, "error: spec.rules[0].verifyImages: " + leftOut + "it verifies image signatures, and CEL has no network"},
		{clusterPolicy(pods, denies, "context: [{name: a, variable: b}]"), 0, "error: spec.rules[0].context.variable: " + leftOut + `the field "context.variable" cannot be of the type string`},
		{denyIf("{{ time_now_utc() }}"), 0, key + "the function time_now_utc() has no exact translation"},
		{denyIf("{{ request.object.[ }}"), 0, key + `"request.object.[" is not JMESPath: SyntaxError: Incomplete expression`},
		{denyIf("{{ elsewhere }}"), 0, key + `it reads "elsewhere", which neither a request nor its context has`},
		{denyIf("{{ request.roles }}"), 0, key + "request.roles has no exact translation"},
		{denyIf("{{ request.object.{{ request.name }} }}"), 0, key + "a variable that becomes part of a query's syntax has no exact translation"},
		{denyIf("{{ " + strings.Repeat("trim_prefix(", 40) + "request.name" + strings.Repeat(", 'a')", 40) + " }}"), 0, key + "it is too complex to translate: split it"},
		{denyIf("{{ a }}", "context: [{name: a, imageRegistry: {}}]"), 0, "error: spec.rules[0].context[0]: " + leftOut + "it reads data from an image registry, and CEL has no network"},
		{clusterPolicy(pods, `validate: {pattern: {spec: {hostname: "{{ request.object.spec.subdomain }}"}}}`), 0,
			"error: spec.rules[0].validate.pattern.spec.hostname: " + leftOut + "a variable in a pattern whose value may hold operators or wildcards has no exact translation"},
		{clusterPolicy(pods, `mutate: {patchesJson6902: "[{op: add, path: /spec/hostname, value: a}]"}`), 1,
			"warning: " + rule + "differs: it changes fields that cannot be updated, so it leaves updates of pods alone"},
		{clusterPolicy(pods, `generate: {apiVersion: v1, kind: ConfigMap, name: a, namespace: other, data: {}}`), 0,
			"error: spec.rules[0].generate: " + leftOut + "it generates outside its trigger's namespace, which a generator cannot do"},
		{strings.Replace(gatekeeper("{}", ""), "K8sNativeValidation", "Rego", 1), 0,
			`error: K8sRequiredLabels "c" is left out: its template has only Rego: the library has require-labels for that job`},
	} {
		loaded, findings := convert(t, test.policy)
		if len(findings) != 1 || !strings.HasSuffix(findings[0], ": "+test.want) || len(loaded.Policies) != test.imported {
			t.Errorf("%d imported, with %q\nwant %s", len(loaded.Policies), findings, test.want)
		}
	}
}

func TestAnErrorNamesItsLine(t *testing.T) {
	_, findings := convert(t, `apiVersion: v1
kind: List
items:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    rules:
    - name: a
      match: {resources: {kinds: [Pod]}}
      preconditions:
        any:
        - {key: a, operator: Equals, value: "{{ random('a') }}"}
      validate: {deny: {}}`)
	if len(findings) != 1 || !strings.HasPrefix(findings[0], "in.yaml:13:38: error: spec.rules[0].preconditions.any[0].value: ") {
		t.Error(findings)
	}
}

func TestCustomKindAndText(t *testing.T) {
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: geese.example.com}, spec: {group: example.com, scope: Cluster,
  names: {kind: Goose, plural: geese}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	result, err := migrate.Import(files(clusterPolicy("match: {resources: {kinds: [Goose/status]}}", denies)+"\n---\n"+crd), migrate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: p.rule-one
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [example.com]
        apiVersions: ['*']
        operations: [UPDATE]
        resources: [geese/status]
  validations:
    - expression: "false"
      message: not this
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: p.rule-one
spec:
  policyName: p.rule-one
  validationActions: [Deny]
`
	if diff := cmp.Diff(want, joined(result)); diff != "" {
		t.Error(diff)
	}
}
