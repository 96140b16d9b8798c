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
{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop}, data: {name: web}}`
)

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

func convert(t *testing.T, text string) (loaded *policies.Loaded, findings []string) {
	t.Helper()
	result, err := migrate.Import(objects(t, text))
	if err != nil {
		t.Fatal(err)
	}
	loaded = new(policies.Loader).Load([]policies.Source{{Data: []byte(result.YAML)}})
	if loaded.Err() != nil || len(loaded.Policies) != result.Imported {
		t.Fatalf("%v in:\n%s", loaded.Err(), result.YAML)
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
	for _, test := range []struct {
		policy   string
		imported int
		want     string
	}{
		{celPolicy("ValidatingPolicy", onPods, `validations: [{expression: "resource.List('v1', 'pods', '').items.size() < 9"}]`), 0,
			"error: " + validating + "is left out: spec.validations[0].expression uses 'resource', which only Kyverno's CEL has"},
		{celPolicy("ValidatingPolicy", refuses, "evaluation: {mode: JSON}"), 0, "error: " + validating + "is left out: in evaluation mode JSON it is not about admission"},
		{celPolicy("ValidatingPolicy", onPods, refuses, "novelty: 1"), 0, "error: " + validating + `is left out: unknown field "novelty"`},
		{celPolicy("ValidatingPolicy", onPods, refuses, "evaluation: {admission: {enabled: false}}"), 1,
			"warning: " + validating + "differs: it ran only in the background, so its binding only audits"},
		{celPolicy("ValidatingPolicy", onPods, refuses, "autogen: {podControllers: {controllers: [deployments, jobs, cronjobs, daemonsets, statefulsets]}}"), 1,
			"warning: " + validating + "differs: it now also judges the Pod templates of ReplicaSet, ReplicationController"},
		{celPolicy("ValidatingPolicy", onPods, refuses) + "\n---\n" + celPolicy("ValidatingPolicy", onPods, refuses), 1,
			"error: " + validating + `is left out: the name "p" is taken by the policy at in.yaml:1:1`},
		{celPolicy("MutatingPolicy", onPods, labels), 1, "warning: " + mutating + "differs: it changes Pods as they are created, and not their controllers' templates"},
		{celPolicy("MutatingPolicy", onPods, labels, "targetMatchConstraints: {}"), 0,
			"error: " + mutating + "is left out: with targetMatchConstraints it changes other objects than the request's"},
		{celPolicy("PolicyException"), 0, `error: PolicyException "p" is left out: what it excuses will be enforced: write a celgate.dev PolicyException, which needs a reason`},
		{celPolicy("ImageValidatingPolicy"), 0, `error: ImageValidatingPolicy "p" is left out: this kind has no equivalent among Kubernetes' admission policies`},
		{clusterPolicy(pods, "validate: {pattern: {}}"), 0, "error: " + rule + "is left out: it has no validate.cel"},
		{clusterPolicy(pods, denies, "preconditions: {all: []}"), 0, "error: " + rule + "is left out: its preconditions are JMESPath: rewrite them as celPreconditions"},
		{clusterPolicy(pods, denies, "context: [{name: a}]"), 1, "warning: " + rule + "differs: its context, which CEL cannot read, is no longer fetched"},
		{clusterPolicy(pods, denies, "exclude: {clusterRoles: [admin]}"), 0,
			"error: " + rule + "is left out: it selects users by their roles, which a request does not carry: use subjects, or CEL's authorizer"},
		{clusterPolicy(pods, denies, "exclude: {subjects: [{kind: Group, name: admins}]}"), 1,
			"warning: " + rule + "differs: a Pod template is judged as its controller's request, so subjects do not select who wrote the workload"},
		{clusterPolicy("match: {resources: {kinds: [Secret]}}", denies), 1,
			"warning: " + rule + "needs a look: it names no operations, so as in Kyverno it also judges a DELETE, where `object` is null"},
		{clusterPolicy("match: {resources: {kinds: [Widget]}}", denies), 0,
			"error: " + rule + `is left out: the resource of kind "Widget" is unknown: add its CustomResourceDefinition to the input`},
		{clusterPolicy("match: {any: [{resources: {kinds: [Pod]}}, {resources: {kinds: [Secret], namespaceSelector: {matchLabels: {a: b}}}}]}", denies), 0,
			"error: " + rule + "is left out: the alternatives in its match have different namespace selectors: make a rule of each"},
	} {
		loaded, findings := convert(t, test.policy)
		if len(findings) != 1 || !strings.HasSuffix(findings[0], ":1: "+test.want) || len(loaded.Policies) != test.imported {
			t.Errorf("%d imported, with %q\nwant %s", len(loaded.Policies), findings, test.want)
		}
	}
}

func TestCustomKindAndText(t *testing.T) {
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: geese.example.com}, spec: {group: example.com, scope: Cluster,
  names: {kind: Goose, plural: geese}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	result, err := migrate.Import(objects(t, clusterPolicy("match: {resources: {kinds: [Goose/status]}}", denies)+"\n---\n"+crd))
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
      - apiGroups:
          - example.com
        apiVersions:
          - '*'
        operations:
          - CREATE
          - UPDATE
          - DELETE
          - CONNECT
        resources:
          - geese/status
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
  validationActions:
    - Deny
`
	if diff := cmp.Diff(want, result.YAML); diff != "" {
		t.Error(diff)
	}
}
