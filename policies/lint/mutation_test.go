package lint_test

import (
	"strings"
	"testing"
)

func once(text string) string { return strings.Replace(text, "IfNeeded", "Never", 1) }

func patching(rules, operations string, spec ...string) string {
	return once(mutating(rules, "["+operations+"]", spec...))
}

func TestInvalidPatch(t *testing.T) {
	expectRule(t, "invalid-patch", map[string]example{
		"operation": {patching(pods, "JSONPatch{op: 'append', path: '/spec/hostname', value: 'a'}"), "'append'", "use one of add", "append", "add"},
		"dots":      {patching(pods, "JSONPatch{op: 'add', path: 'spec.hostname', value: 'a'}"), "'spec.", `did you mean "/spec/hostname"`, "spec.hostname", "/spec/hostname"},
		"no value":  {patching(pods, "JSONPatch{op: 'add', path: '/spec/hostname'}"), "JSONPatch{", "needs the field value", "name'}", "name', value: 'a'}"},
		"the end":   {patching(pods, "JSONPatch{op: 'remove', path: '/spec/containers/-'}"), "'/spec", "give an index", "/-", "/0"},
	})
}

func TestMissingParent(t *testing.T) {
	const (
		team   = "JSONPatch{op: 'add', path: '/metadata/annotations/team', value: 'a'}"
		parent = "JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}"
	)
	expectRule(t, "missing-parent", map[string]example{
		"map":    {patching(pods, team), "'/metadata", "object.metadata.annotations may be missing", team, parent + ", " + team},
		"list":   {patching(pods, "JSONPatch{op: 'add', path: '/spec/tolerations/-', value: {}}"), "'/spec", "tolerations may be missing", "tolerations", "containers"},
		"item":   {patching(pods, "JSONPatch{op: 'add', path: '/spec/containers/0/securityContext/privileged', value: false}"), "'/spec", "securityContext may be", "securityContext/privileged", "tty"},
		"remove": {patching(pods, "JSONPatch{op: 'remove', path: '/spec/affinity'}"), "'/spec", "test has() first", "'remove', path: '/spec/affinity'", "'add', path: '/spec/affinity', value: {}"},
	})
	expectClean(t, map[string]string{
		"either":    once(mutating(pods, "has(object.metadata.annotations) ? ["+team+"] : ["+parent+"]")),
		"if absent": once(mutating(pods, "(has(object.metadata.annotations) ? [] : ["+parent+"]) + ["+team+"]")),
		"condition": patching(pods, team, condition("has(object.metadata.annotations)")),
		"defaulted": patching(pods, "JSONPatch{op: 'add', path: '/spec/securityContext/runAsUser', value: 1}"),
	})
	expectRule(t, "unknown-field", map[string]example{
		"slash in a key": {patching(deployments, "JSONPatch{op: 'add', path: '/spec/template/metadata/labels/a.io/b', value: 'a'}"), "b'", "as ~1", "io/b", "io~1b"},
	})
}

func TestCannotMerge(t *testing.T) {
	applying := func(spec string) string { return once(mutating(pods, "Object{spec: Object.spec{"+spec+"}}")) }
	containers := func(fields string) string { return applying("containers: [Object.spec.containers{" + fields + "}]") }
	expectRule(t, "cannot-merge", map[string]example{
		"list":   {applying("tolerations: []"), "tolerations", "is atomic", "tolerations", "volumes"},
		"map":    {applying("nodeSelector: {'a': 'b'}"), "nodeSelector", "use a JSONPatch", "nodeSelector: {'a': 'b'}", "hostname: 'a'"},
		"nested": {containers("name: 'a', args: ['b']"), "args", "containers[].args (Pod) is atomic", "args: ['b']", "tty: true"},
		"key":    {containers("tty: true"), "Object.spec.containers", "merge by name", "tty", "name: 'a', tty"},
		"name":   {applying("initContainers: [Object.spec.containers{name: 'a'}]"), "initContainers", "write Object.spec.initContainers", "spec.containers", "spec.initContainers"},
	})
	expectClean(t, map[string]string{"a key with a default": containers("name: 'a', ports: [Object.spec.containers.ports{containerPort: 80}]")})
}

func TestMutationsThatWedgeACluster(t *testing.T) {
	const template = "Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{hostname: 'a'}}}}"
	updated, replicaSets := on("CREATE, UPDATE", pods), strings.Replace(deployments, "deployments", "replicasets", 1)
	jobs := on("UPDATE", strings.NewReplacer("apps", "batch", "deployments", "jobs").Replace(deployments))
	expectRule(t, "immutable-field", map[string]example{
		"Pod":     {once(mutating(updated, "Object{spec: Object.spec{hostname: 'a'}}")), "hostname", "could not even lose a finalizer", "CREATE, UPDATE", "CREATE"},
		"sidecar": {patching(updated, "JSONPatch{op: 'add', path: '/spec/containers/-', value: {}}"), "'/spec", "object.spec.containers of a Pod", "CREATE, UPDATE", "CREATE"},
		"Job":     {once(mutating(jobs, template)), "hostname", "match only CREATE of jobs", "UPDATE", "CREATE"},
	})
	expectRule(t, "fights-controller", map[string]example{
		"template": {once(mutating(replicaSets, template)), "hostname", "makes new ones without end", "replicasets", "deployments"},
	})
	expectClean(t, map[string]string{
		"image":       once(mutating(updated, "Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, image: 'a'})}}")),
		"labels":      once(mutating(updated, "Object{metadata: Object.metadata{labels: {'a': 'b'}}}")),
		"only CREATE": once(mutating(updated, "Object{spec: Object.spec{hostname: 'a'}}", condition("request.operation == 'CREATE'"))),
		"no owner":    once(mutating(replicaSets, template, condition("!has(object.metadata.ownerReferences)"))),
	})
}
