package lint_test

import (
	"strings"
	"testing"
)

func TestUnknownField(t *testing.T) {
	typo := func(text, wrong, right string) example {
		return example{text, wrong, `did you mean "` + right + `"?`, wrong, right}
	}
	expectRule(t, "unknown-field", map[string]example{
		"plain":           typo(validating(deployments, "object.spec.replicsa < 5"), "replicsa", "replicas"),
		"in has":          typo(validating(pods, "!has(object.spec.hostNetwrk)"), "hostNetwrk", "hostNetwork"),
		"optional":        typo(validating(pods, "!object.spec.?hostPid.orValue(false)"), "hostPid", "hostPID"),
		"after non-ASCII": typo(validating(pods, "'éé' != '' &&\n !has(object.spec . hostPid)"), "hostPid", "hostPID"),
		"loop over a variable": typo(
			validating(pods, "variables.v.all(v, !has(v.hostpath))", variable("object.spec.?volumes.orValue([]).filter(v, v.name != '')")),
			"hostpath", "hostPath"),
		"two loop variables": typo(validating(pods, "object.spec.?volumes.orValue([]).all(i, v, !has(v.hostpath))"), "hostpath", "hostPath"),
		"optMap":             typo(validating(pods, "object.spec.?os.optMap(o, o.nme).orValue('') != 'windows'"), "nme", "name"),
		"params": typo(
			validating(pods, "has(params.dta)", configMaps), "dta", "data"),
		"custom resource":   typo(validating(widgets, "has(object.spec.color)")+widgetCRD, "color", "colour"),
		"unknown resource":  typo(validating(widgets, "has(object.metadata.lables)"), "lables", "labels"),
		"beside an unknown": typo(validating(pods+", "+widgets, "object.kind != 'Pod' || !has(object.spec.hostPid)"), "hostPid", "hostPID"),
		"wildcard":          typo(validating(everything, "!has(object.spec.hostPid)", condition("object.kind == 'Pod'")), "hostPid", "hostPID"),
		"initializer":       typo(mutating(pods, "Object{spec: Object.spec{hostPid: false}}"), "hostPid", "hostPID"),
		"type name":         typo(mutating(pods, "Object{metadata: Object.metdata{labels: {'a': 'b'}}}"), "metdata", "metadata"),
		"patch path": typo(
			mutating(pods, "[0].map(i, JSONPatch{op: 'add', path: '/spec/containers/' + string(i) + '/imge', value: 'a'})"), "imge", "image"),
		"patch value": {
			mutating(pods, "[JSONPatch{op: 'add', path: '/spec/os', value: {'nme': 'linux'}}]"), "'nme", `"name"`, "nme", "name"},
		"too shallow": {
			validating(deployments, "!has(object.spec.volumes)"), "volumes", `"template.spec.volumes"`, "spec.volumes", "spec.template.spec.volumes"},
		"field of a list": {validating(pods, "object.spec.containers.name != ''"), "name", "is a list", "containers.", "containers[0]."},
		"only some kinds": {
			validating(workloads, "object.spec.replicas < 5"), "replicas", `object.spec (Pod) has no field "replicas"`,
			"object.spec", "object.kind == 'Pod' || object.spec"},
	})
}

func TestBranchesOnKind(t *testing.T) {
	const check = "object.spec.replicas < 5"
	expectClean(t, map[string]string{
		"ternary":   validating(workloads, "object.kind == 'Deployment' ? "+check+" : object.spec.dnsPolicy != 'None'"),
		"in":        validating(workloads, "!(object.kind in ['Deployment', 'Job']) || "+check),
		"all":       validating(workloads, "['Deployment', 'Job'].all(k, object.kind != k) || "+check),
		"function":  validating(workloads, "!object.kind.lowerAscii().matches('^dep') || "+check),
		"resource":  validating(workloads, check, condition("request.resource.resource == 'deployments'")),
		"variable":  validating(workloads, "variables.v || "+check, variable("request.kind.kind == 'Pod'")),
		"has":       validating(workloads, "!has(object.spec.replicas) || "+check),
		"optional":  validating(workloads, "object.spec.?replicas.orValue(1) < 5"),
		"free-form": validating(widgets, "!has(object.spec.extra) || object.spec.extra.any.thing == 1") + widgetCRD,
		"no CRD":    validating(widgets, "object.spec.any.thing == 1"),
		"subresource": validating(strings.Replace(on("UPDATE", pods), "pods", "'pods/*'", 1),
			"request.?subResource.orValue('') != 'ephemeralcontainers' || size(object.spec.ephemeralContainers) < 2"),
		"narrowed by its binding": strings.Replace(validating(workloads, check),
			"policyName: p", "policyName: p, matchResources: {resourceRules: ["+deployments+"]}", 1),
	})
}

func TestTypeMismatch(t *testing.T) {
	expectRule(t, "type-mismatch", map[string]example{
		"comparison": {validating(deployments, "object.spec.replicas != '0'"), "!=", "is a number, but it is compared with a string", "'0'", "0"},
		"default":    {validating(pods, "object.spec.?hostPID.orValue(false) != 'true'"), "!=", "is a boolean", "'true'", "true"},
		"in":         {validating(deployments, "object.spec.replicas in ['1']"), "in", "is a number", "'1'", "1"},
		"function": {
			validating(pods, "!object.metadata.?finalizers.orValue([]).contains('a')"), "contains", "use the operator in",
			"contains('a')", "exists(f, f == 'a')"},
		"loop":  {validating(pods, "object.metadata.name.all(n, n != 'a')"), "all", "needs a list", "name.all", "name.split('-').all"},
		"write": {mutating(deployments, "Object{spec: Object.spec{replicas: '2'}}"), "replicas", "write a number", "'2'", "2"},
	})
	expectClean(t, map[string]string{
		"int or string":           validating(deployments, "object.spec.strategy.?rollingUpdate.maxSurge.orValue(1) != '100%'"),
		"default of another type": validating(pods, "object.spec.?activeDeadlineSeconds.orValue('') != ''"),
		"quantity as a number":    mutating(pods, "[JSONPatch{op: 'add', path: '/spec/overhead', value: {'cpu': 1}}]"),
	})
}

func TestUnguardedField(t *testing.T) {
	const read = "object.spec.hostPID == false"
	selected := strings.Replace(validating(pods, "object.metadata.labels.team != ''"),
		"policyName: p", "policyName: p, matchResources: {objectSelector: {matchLabels: {tier: a}}}", 1)
	expectRule(t, "unguarded-field", map[string]example{
		"has":         {validating(pods, read), "hostPID", "use .?hostPID", read, "!has(object.spec.hostPID) || " + read},
		"wrong way":   {validating(pods, "has(object.spec.hostPID) || "+read), "hostPID ==", "may be missing", "has(", "!has("},
		"other field": {validating(pods, read, condition("has(object.spec.hostIPC)")), "hostPID", "may be missing", "hostIPC", "hostPID"},
		"within has":  {validating(pods, "has(object.metadata.labels.a)"), "labels", "object.metadata.labels may", ".labels", ".?labels"},
		"key": {
			validating(pods, "has(object.metadata.labels) && object.metadata.labels['a/b'] == ''"), "'a/b'", "test 'a/b' in the map",
			"&& ", "&& 'a/b' in object.metadata.labels && "},
		"in a variable": {
			validating(pods, "variables.v == false", variable("object.spec.hostPID")), "hostPID", "may be missing",
			"variables.v", "!has(object.spec.hostPID) || variables.v"},
		"filtered": {
			validating(pods, "object.spec.?volumes.orValue([]).filter(v, has(v.nfs)).all(v, v.hostPath.path != '/')"),
			"hostPath", "volumes[].hostPath", "nfs", "hostPath"},
		"emptyDir": {
			validating(pods, "object.spec.?volumes.orValue([]).all(v, has(v.emptyDir.sizeLimit))"), "emptyDir", "may be missing", ".emptyDir", ".?emptyDir"},
		"selector":        {selected, "team", "labels.team may", "tier", "team"},
		"custom resource": {validating(widgets, "object.spec.owner != '' && object.spec.size > 0") + widgetCRD, "owner", "may be missing", "spec.owner", "spec.colour"},
		"cluster scope": {
			validating(everything, "request.namespace != 'a'"), "namespace", "is missing in a request for", `resources: ["*"]`, `resources: ["*"], scope: Namespaced`},
	})
	expectClean(t, map[string]string{
		"guard afterwards": validating(pods, read+" || !has(object.spec.hostPID)"),
		"ternary":          validating(pods, "has(object.spec.hostPID) ? "+read+" : true"),
		"guard in a variable": validating(pods, "!variables.v || "+read,
			variable("object.spec.?hostPID.hasValue()")),
		"tested default": validating(pods, "size(object.spec.?volumes.orValue([])) == 0 || object.spec.volumes[0].name != ''"),
		"key by a loop": validating(pods,
			"has(object.metadata.labels) && object.metadata.labels.exists(k, k == 'a') && object.metadata.labels.a != ''"),
		"keys of a list": validating(pods,
			"has(object.metadata.labels) && ['a', 'b'].all(k, k in object.metadata.labels && object.metadata.labels[k] != '')"),
		"union": validating(pods, "!has(object.spec.securityContext.seccompProfile) || "+
			"[object.spec.securityContext.seccompProfile].all(p, p.type != 'Localhost' || p.localhostProfile != '')"),
		"defaults": validating(deployments, "object.spec.replicas > 0 && object.spec.strategy.type != '' && "+
			"object.spec.template.spec.containers[0].imagePullPolicy != '' && object.metadata.namespace != '' && "+
			"namespaceObject.metadata.labels['kubernetes.io/metadata.name'] != ''"),
		"params": withParams(validating(pods, "params.data.max != ''", configMaps), "elsewhere"),
	})
}

func TestPlainOrValue(t *testing.T) {
	expectRule(t, "plain-or-value", map[string]example{
		"orValue":  {validating(deployments, "object.spec.replicas.orValue(1) < 5"), "orValue", "write .?replicas.orValue", ".replicas", ".?replicas"},
		"hasValue": {validating(widgets, "object.spec.size.hasValue()"), "hasValue", "write .?size.hasValue", ".size", ".?size"},
	})
	expectClean(t, map[string]string{
		"earlier in the chain": validating(widgets, "object.?spec.size.orValue(1) < 5"),
		"after or":             validating(widgets, "object.spec.?a.or(optional.none()).orValue(1) < 5"),
		"in a variable":        validating(widgets, "variables.v.orValue(1) < 5", variable("object.spec.?size")),
	})
}
