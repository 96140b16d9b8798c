package cli_test

import (
	"strings"
	"testing"
)

const (
	web   = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}"
	boxes = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: boxes.a.test}, spec: {group: a.test, scope: Cluster,
  names: {kind: Box, plural: boxes}, versions: [{name: v1, served: true}, {name: v2, served: true}]}}`
	box = "{apiVersion: a.test/v2, kind: Box, metadata: {name: b}}"
)

func onBoxes(policy string) string {
	return strings.NewReplacer(`apiGroups: [""]`, "apiGroups: [a.test]", "[pods]", "[boxes]").Replace(policy)
}

func TestEvalAsksOnlyForWhatItNeeds(t *testing.T) {
	expectRuns(t, map[string]string{
		"pods": requiring("pods", "false"), "all": strings.Replace(requiring(`"*"`, "false"), `[""]`, `["*"]`, 1), "box": box, "typo": "{apiVersion: apps/v1, kind: Pods, metadata: {name: a}}",
		"crd": boxes, "webhook": strings.Replace(boxes, "scope:", "conversion: {strategy: Webhook}, scope:", 1),
		"v1":  onBoxes(requiring("pods", "object.apiVersion != 'a.test/v1' || request.requestKind.version != 'v2' || !has(object.seen)")),
		"see": onBoxes(mutation("v1", "[JSONPatch{op: 'add', path: '/seen', value: object.apiVersion}]")),
	},
		run{"eval -p pods box", 0, "Box b: allowed, no policy matched"},
		run{"eval -p all box", 2, "kind Box of a.test/v2 is unknown"}, run{"eval -p v1 box", 2, "is unknown"}, run{"eval -p pods typo", 2, "check the spelling"},
		run{"eval -p crd -p v1 --explain box", 0, "allowed\n  p: matched\n    validations[0] passed\nevaluated"},
		run{"eval -p crd -p see -o yaml box", 0, "apiVersion: a.test/v2\nkind: Box\nmetadata:\n  name: b\nseen: a.test/v1\n"},
		run{"eval -p crd -p see -p v1 box", 1, "denied by p"},
		run{"eval -p webhook -p v1 box", 2, "needs the object converted to a.test/v1"},
	)
}

func TestEvalFlags(t *testing.T) {
	policy, binding, _ := strings.Cut(strings.TrimPrefix(requiring("pods", "object.metadata.name != 'a' &&\nobject.metadata.name.size() < 0"), "---"), "---")
	limited := strings.NewReplacer("validations:", "paramKind: {apiVersion: v1, kind: ConfigMap}, validations:", "name: p}", "name: q}").Replace(policy)
	expectRuns(t, map[string]string{
		"policy": policy, "binding": binding, "limited": limited, "params": configMap, "pod": pod, "web": web,
		"hostname": mutation("v1", "[JSONPatch{op: 'add', path: '/spec/containers/0/tty', value: true}]"),
	},
		run{"eval -p policy pod", 2, "use --bind Deny"},
		run{"eval -p policy -p hostname pod", 0, `warning: policy "p" has no binding`},
		run{"eval -p policy --bind warn pod", 0, "kube-apiserver drops this warning"},
		run{"eval -p policy --bind Warn --fail-on warned pod", 1, "warned"},
		run{"eval -p policy -p binding --fail-on never pod", 0, "denied"},
		run{"eval -p hostname --fail-on patched pod", 1, "patched"},
		run{"eval -p limited -p hostname --bind Deny pod", 0, "no file holds its params, of kind ConfigMap"},
		run{"eval -p limited -p params --bind Deny --explain pod", 1, "q with param shop/a: matched"},
		run{"eval -q -p policy -p binding web pod", 1, "!Deployment"},
		run{"eval --pod-templates -p policy -p binding web", 1, "denied"},
		run{"eval -o yaml -p hostname pod", 0, "spec:\n  containers:\n    - image: a\n      name: a\n      tty: true\n  hostname: h\n"},
		run{"eval -o yaml -p policy -p binding pod", 1, "!apiVersion"},
	)
}

func TestExplainSaysWhatFailed(t *testing.T) {
	limited := strings.NewReplacer("validations:", "paramKind: {apiVersion: v1, kind: ConfigMap}, validations:",
		"policyName: p", "policyName: p, paramRef: {name: limits, parameterNotFoundAction: Allow}").Replace(requiring("pods", "false"))
	expectRuns(t, map[string]string{
		"pod": pod, "limited": limited,
		"reads":   mutation("v1", "[JSONPatch{op: 'add', path: '/spec/hostname', value: object.spec.subdomain}]"),
		"parent":  mutation("v1", "[JSONPatch{op: 'add', path: '/spec/volumes/-', value: {}}]"),
		"message": strings.Replace(requiring("pods", "false"), "validations: [{", `validations: [{messageExpression: "'a' + object.spec.subdomain", `, 1),
	},
		run{"eval --explain -p reads pod", 1, "mutations[0] failed: no such key: subdomain"},
		run{"eval --explain -p parent pod", 1, "mutations[0] failed: JSON Patch: add operation does not apply"},
		run{"eval --explain -p message pod", 1, "object.spec.subdomain → error: no such key: subdomain"},
		run{"eval --explain -p limited -n shop pod", 0, `it found no ConfigMap (v1) named "limits" in namespace "shop"`},
	)
}

func TestExpr(t *testing.T) {
	expectRuns(t, map[string]string{
		"pod": pod, "box": box, "params": configMap, "old": strings.Replace(pod, "hostname: h", "hostname: g", 1),
		"policy": strings.Replace(requiring("pods", "true"), "validations:", "variables: [{name: host, expression: object.spec.hostname}], validations:", 1),
	},
		run{"expr --explain=false object.spec.containers.map(c,c.imagePullPolicy) pod", 0, "[\"Always\"]\n"},
		run{"expr object.spec.containers.exists(c,c.image=='a') pod", 0, "true\n  c → object.spec.containers[0], named \"a\"\n"},
		run{"expr -p policy --old old --params params variables.host+oldObject.spec.hostname+params.metadata.name pod", 0, `"hga"`},
		run{"expr object.kind box", 0, `"Box"`}, run{"expr 1+1", 0, "2\n"},
		run{"expr object.spec.a pod", 1, "error: no such key: a"}, run{"expr len(1)", 1, `<expression>:1:4: error: undeclared reference to 'len'; did you mean "size"?`},
		run{"expr namespaceObject.metadata.labels.a -n shop pod", 2, "cannot tell"},
	)
}

func TestTestsDescribeTheWholeRequestAndAnswer(t *testing.T) {
	policy := strings.NewReplacer(
		"validations: [{", `paramKind: {apiVersion: v1, kind: ConfigMap}, auditAnnotations: [{key: who, valueExpression: "string(request.userInfo.username)"}],
  validations: [{expression: "!request.dryRun", reason: Forbidden}, {`,
		"policyName: p", "policyName: p, paramRef: {name: a, namespace: shop, parameterNotFoundAction: Allow}",
	).Replace(requiring("pods", "!has(request.userInfo.extra)")) + "\n---\n" + configMap + `
---
{apiVersion: celgate.dev/v1alpha1, kind: PolicyException, metadata: {name: e}, spec: {policyNames: [p], reason: r, expires: "2001-01-01T00:00:00Z",
  matchConditions: [{name: c, expression: "request.dryRun"}]}}`
	testing := func(fields string) map[string]string {
		return map[string]string{"p.yaml": policy, "p.test.yaml": "{apiVersion: celgate.dev/v1alpha1, kind: PolicyTest, metadata: {name: t}, cases: [{name: c, object: " + pod + ", " + fields + "}]}"}
	}
	for fields, want := range map[string]run{
		"dryRun: true, userInfo: {username: ann, extra: {a: [b]}}, expect: denied, failures: 2, binding: p, reason: Forbidden, auditAnnotations: {p/who: ann, p.none: null}": {},
		"dryRun: true, time: '2000-01-01T00:00:00Z', expect: allowed": {},
		"dryRun: true, absentParams: a, expect: unmatched":            {},
		"absentParams: b, expect: allowed":                            {code: 2, want: `no object beside the policies is named "b"`},
		"dryRun: true, expect: denied, failures: 2":                   {code: 1, want: "expected 2 failures, got 1"},
		"dryRun: true, expect: denied, binding: other":                {code: 1, want: "expected denied by any policy (binding other)"},
		"dryRun: true, expect: denied, reason: Invalid":               {code: 1, want: `expected the reason Invalid, got "Forbidden"`},
		"expect: allowed, auditAnnotations: {p.who: ann}":             {code: 1, want: `to be "ann", got "celcheck"`},
		"expect: allowed, auditAnnotations: {p.who: null}":            {code: 1, want: "expected no audit annotation"},
	} {
		expectRuns(t, testing(fields), run{"test .", want.code, want.want})
	}
}

func TestAnUpdatedTestPasses(t *testing.T) {
	for _, operations := range []string{
		"JSONPatch{op: 'add', path: '/spec/containers/-', value: {'name': 'a'}}",
		"JSONPatch{op: 'add', path: '/spec/containers/0', value: {'name': 'on'}}, JSONPatch{op: 'remove', path: '/spec/hostname'}",
		"JSONPatch{op: 'add', path: '/spec/containers/0/env', value: [{'name': 'A', 'value': '1'}, {'name': 'A', 'value': 'no'}]}",
	} {
		for _, key := range []string{"changes", "result"} {
			test := "apiVersion: celgate.dev/v1alpha1\nkind: PolicyTest\nmetadata: {name: t}\ncases:\n- name: c\n  object: " + pod + "\n  expect: patched\n  " + key + ": {}\n"
			expectRuns(t, map[string]string{"m.yaml": mutation("v1", "["+operations+"]"), "m.test.yaml": test}, run{"test --update .", 0, "1 updated"}, run{"test .", 0, "1 passed"})
		}
	}
}
