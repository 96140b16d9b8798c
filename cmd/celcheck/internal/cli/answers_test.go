package cli_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func writeFiles(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func on(resource, documents string) string {
	return strings.ReplaceAll(documents, "resources: [configmaps], operations: [CREATE]", "resources: ["+resource+"], operations: [CREATE, UPDATE]")
}

func requiring(resource, expression string) string {
	return on(resource, boundPolicy("Validating", "p", fmt.Sprintf("validations: [{expression: %q}]", expression), "validationActions: [Deny]"))
}

func TestValidationSeesWhatTheServerMakesOfAMutation(t *testing.T) {
	for _, c := range []struct{ resource, object, step, holds string }{
		{"secrets", "kind: Secret", "op: 'add', path: '/stringData', value: {'a': 'b'}", "object.data.a == 'Yg==' && !has(object.stringData)"},
		{"pods", "kind: Pod, spec: {serviceAccountName: admin}", "op: 'remove', path: '/spec/serviceAccountName'", "object.spec.serviceAccountName == 'admin'"},
		{"nodes", "kind: Node", "op: 'add', path: '/spec/podCIDR', value: '10.0.0.0/24'", "object.spec.podCIDRs == ['10.0.0.0/24']"},
		{"secrets", "kind: Secret", "op: 'replace', path: '/metadata', value: {'name': 'b'}", "request.name == 'a' && object.metadata.namespace == 'default'"},
	} {
		mutation := on(c.resource, boundPolicy("Mutating", "m", fmt.Sprintf(`reinvocationPolicy: Never, mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{%s}]"}}]`, c.step), ""))
		writeFiles(t, map[string]string{"policies": mutation + requiring(c.resource, c.holds)})
		expectExit(t, 0, "eval -p policies -", "{apiVersion: v1, metadata: {name: a}, "+c.object+"}")
	}
}

func TestTheInputsAreEachOthersSurroundings(t *testing.T) {
	writeFiles(t, map[string]string{
		"lax": requiring("pods", "true"), "strict": requiring("pods", "!has(object.spec.containers[0].resources.limits) || namespaceObject.metadata.labels.tier != 'prod'"),
		"inputs": `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: prod}}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: 1}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: app}]}}`,
	})
	expectExit(t, 1, "eval -n shop -p strict inputs", "")
	if report, _ := expectExit(t, 1, "diff -n shop lax strict inputs", ""); !strings.Contains(report, "Pod shop/a: newly denied") {
		t.Errorf("got:\n%s", report)
	}
}

func TestTheAdviceOnFinalizersWeakensNothing(t *testing.T) {
	policy := requiring("configmaps", "object.metadata.?labels.?owner.hasValue() && !has(object.data)")
	warning, _ := expectExit(t, 0, "-", requiring("services", "has(object.metadata.labels)"))
	condition := regexp.MustCompile(`with the matchCondition (.*) \[blocks-finalizers\]`).FindStringSubmatch(warning)[1]
	advised := strings.Replace(policy, "validations:", fmt.Sprintf("matchConditions: [{name: c, expression: %q}], validations:", condition), 1)
	expectExit(t, 0, "--strict -", advised)
	configMap := func(metadata, rest string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, " + metadata + "}, " + rest + "}"
	}
	for _, c := range []struct {
		old, now string
		code     int
	}{
		{configMap("finalizers: [example.com/hold]", ""), configMap("", ""), 0},
		{configMap("labels: {owner: ann}", ""), configMap("", ""), 1},
		{configMap("labels: {owner: ann}", ""), configMap("labels: {owner: ann}", "data: {a: b}"), 1},
		{configMap("", "data: {a: b}"), configMap("", ""), 1},
	} {
		writeFiles(t, map[string]string{"advised": advised, "old": c.old})
		expectExit(t, c.code, "eval -p advised --old old -", c.now)
	}
}

func TestEverySpellingOfAnImageIsTreatedAlike(t *testing.T) {
	pod := func(image string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: app, image: %q}]}}", image)
	}
	install := func(args string) {
		printed, _ := expectExit(t, 0, "library "+args, "")
		writeFiles(t, map[string]string{"policies": printed})
	}
	official := []string{"nginx:1", "library/nginx:1", "docker.io/nginx:1", "docker.io/library/nginx:1", "index.docker.io/nginx:1", "registry-1.docker.io/library/nginx:1", "Docker.IO:443/nginx:1"}
	for _, registry := range []string{"docker.io", "index.docker.io", "docker.io/"} {
		install("registry-mirror --param registry-mirror.mirror=m.test/hub --param registry-mirror.registry=" + registry)
		for _, image := range official {
			if answer, _ := expectExit(t, 0, "eval -p policies -", pod(image)); !strings.Contains(answer, "image: m.test/hub/library/nginx:1\n") {
				t.Errorf("%s in %s:\n%s", image, registry, answer)
			}
		}
	}
	const digest = "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	for listed, images := range map[string][2][]string{
		"docker.io":               {official, {"docker.io.test/nginx:1", "docker.io:5000/nginx:1", "localhost/nginx:1"}},
		"index.docker.io/library": {official, {"bitnami/nginx:1"}},
		"nginx":                   {append(official, "nginx/unit:1"), {"nginx-evil:1", "nginx:5000/a:1", "quay.io/nginx:1"}},
		"Quay.io/acme/tool":       {{"quay.io/acme/tool", "quay.io/acme/tool:1", "quay.io:443/acme/tool" + digest}, {"quay.io/acme/tool-evil:1", "quay.io/acme:1", "acme/tool:1"}},
		"localhost:5000":          {{"localhost:5000/a"}, {"localhost:50001/a", "localhost/a"}},
	} {
		install("allowed-registries --param allowed-registries.registries=" + listed)
		for code, some := range images {
			for _, image := range some {
				t.Run(listed+" "+image, func(t *testing.T) { expectExit(t, code, "eval -p policies -", pod(image)) })
			}
		}
	}
}
