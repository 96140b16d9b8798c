package migrate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/cmd/celcheck/internal/migrate"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
	"github.com/celgate/celgate/policies/object"
)

// pod takes the fields of the spec, or a whole Pod's if they start with metadata. It has one container unless it names its own.
func pod(t *testing.T, fields string) object.Map {
	t.Helper()
	if !strings.HasPrefix(fields, "metadata") {
		fields = "spec: {" + fields + "}"
	}
	var written any
	var o object.Map
	if err := yaml.Unmarshal([]byte("{apiVersion: v1, kind: Pod, "+fields+"}"), &written); err != nil || object.DecodeStrictly(written, &o) != nil {
		t.Fatal(fields, err)
	}
	o = object.Fill(object.Fill(o, "metadata.name", "web"), "metadata.namespace", "shop")
	return object.Fill(o, "spec.containers", []any{object.Map{"name": "a", "image": "a:1"}})
}

const stored = world + `
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hosts, namespace: default}, data: {shop: '["a", "b"]', team-a: c}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop, labels: {tier: front}}, spec: {selector: {app: web}}}
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: shop}, spec: {selector: {app: db}}}`

// admitter imports a policy, which must pass lint, and gives what a cluster with it answers.
func admitter(t *testing.T, policy string, options migrate.Options) func(simulate.Request) *simulate.Result {
	t.Helper()
	result, err := migrate.Import(files(policy), options)
	if err != nil || len(result.LeftOut) > 0 {
		t.Fatal(err, result.Findings)
	}
	loaded := (&policies.Loader{Native: options.Native}).Load([]policies.Source{{Data: []byte(joined(result))}})
	for _, f := range append(loaded.Findings, lint.Check(loaded)...) {
		if f.Severity != policies.Info && f.Rule != "missed-containers" {
			t.Errorf("%s in:\n%s", f, joined(result))
		}
	}
	cluster, err := simulate.Files(objects(t, stored))
	if err != nil {
		t.Fatal(err)
	}
	return func(r simulate.Request) *simulate.Result {
		answer, err := simulate.New(loaded.Set, cluster, engine.Settings{}).Run(t.Context(), r)
		if err != nil {
			t.Fatal(err)
		}
		return answer
	}
}

func enforced(validate string, more ...string) string {
	return clusterPolicy(append(more, pods, "validate: {failureAction: Enforce, "+validate+"}")...)
}

func denyIf(key, operator, value string) string {
	return fmt.Sprintf("deny: {conditions: {all: [{key: %s, operator: %s, value: %s}]}}", key, operator, value)
}

func images(names ...string) string {
	var containers []string
	for i, name := range names {
		containers = append(containers, fmt.Sprintf("{name: c%d, image: %q}", i, name))
	}
	return "containers: [" + strings.Join(containers, ", ") + "]"
}

func container(fields string) string { return "containers: [{name: a, image: 'a:1', " + fields + "}]" }

func annotated(value string) string { return "metadata: {annotations: {a: '" + value + "'}}" }

func TestValidations(t *testing.T) {
	const annotation = `"{{ request.object.metadata.annotations.a }}"`
	const privileged, sysAdmin = "securityContext: {privileged: true}", "securityContext: {capabilities: {add: [SYS_ADMIN]}}"
	for name, test := range map[string]struct {
		policy          string
		denied, allowed []string
	}{
		"wildcards and alternatives":    {enforced(`pattern: {spec: {containers: [{image: "a/* | b?:1 & !bb:*"}]}}`), []string{images("a/1", "c"), images("bb:1")}, []string{images("a/1", "ba:1")}},
		"a negation needs its field":    {enforced(`pattern: {spec: {hostname: "!a"}}`), []string{"", "hostname: a"}, []string{"hostname: b"}},
		"a missing number is 0":         {enforced(`pattern: {spec: {priority: "<5 | 10-20"}}`), []string{"priority: 5", "priority: 21"}, []string{"", "priority: 20"}},
		"quantities":                    {enforced(`pattern: {spec: {containers: [{resources: {limits: {memory: "<=1Gi"}}}]}}`), []string{container("resources: {limits: {memory: 1025Mi}}"), ""}, []string{container("resources: {limits: {memory: 1G}}")}},
		"durations":                     {enforced(`pattern: {metadata: {annotations: {a: "1m!-1h"}}}`), []string{annotated("90s"), annotated("x")}, []string{annotated("2h")}},
		"equality and negation":         {enforced(`pattern: {spec: {=(volumes): [{X(hostPath): "null"}], =(hostPID): false}}`), []string{"volumes: [{name: a, hostPath: {path: /}}]", "hostPID: true"}, []string{"", "volumes: [{name: a}]"}},
		"a condition skips its item":    {enforced(`pattern: {spec: {containers: [{(image): "a*", name: c0}]}}`), []string{images("b", "a")}, []string{images("a", "b"), images("b", "b")}},
		"a skipped list skips the rest": {enforced(`pattern: {spec: {containers: [{<(image): "a*"}], hostname: a}}`), []string{images("b", "a")}, []string{images("b"), "hostname: a"}},
		"existence":                     {enforced(`pattern: {spec: {^(containers): [{image: a}, {image: b}]}}`), []string{images("a", "a")}, []string{images("c", "b", "a")}},
		"a wildcard in a key":           {enforced(`pattern: {metadata: {=(annotations): {X(*-snippet): "null"}}}`), []string{"metadata: {annotations: {a-snippet: b}}"}, []string{"", annotated("b")}},
		"a variable in a pattern":       {enforced(`pattern: {spec: {hostname: "{{ request.object.metadata.name }}-*"}}`), []string{"hostname: db-1"}, []string{"hostname: web-1"}},
		"anyPattern":                    {enforced(`anyPattern: [{spec: {hostname: a}}, {spec: {(subdomain): b, priority: 1}}]`), []string{"", "subdomain: b"}, []string{"hostname: a", "subdomain: b, priority: 1"}},

		"a missing key is an error":    {enforced(denyIf(annotation, "Equals", "a*")), []string{"", annotated("ab")}, []string{annotated("b")}},
		"which Ignore lets through":    {with(enforced(denyIf(annotation, "NotEquals", "a")), "spec: {", "failurePolicy: Ignore"), []string{annotated("b")}, []string{"", annotated("a")}},
		"equal quantities":             {enforced(denyIf(annotation, "Equals", "1Gi")), []string{annotated("1024Mi")}, []string{annotated("1G"), annotated("x")}},
		"an order of durations":        {enforced(denyIf(annotation, "GreaterThan", "1h")), []string{annotated("61m"), annotated("3601")}, []string{annotated("1h"), annotated("x")}},
		"an order of versions":         {enforced(denyIf(annotation, "LessThan", "1.10.0")), []string{annotated("1.9.0")}, []string{annotated("1.10.1")}},
		"a key can be a wildcard too":  {enforced(denyIf(`"{{ request.object.spec.containers[].args[] }}"`, "AnyIn", "[get, 'x*']")), []string{container("args: ['g?t']"), container("args: [xy]")}, []string{"", container("args: ['.*', '\\E.*\\Q']")}},
		"null is in and out of no set": {enforced(denyIf(`"{{ request.object.spec.volumes[].name }}"`, "AllNotIn", "[a]")), []string{"volumes: [{name: b}]"}, []string{"", "volumes: [{name: a}, {name: b}]"}},
		"a range as a set":             {enforced(denyIf(`"{{ request.object.spec.containers[].ports[].containerPort }}"`, "AnyNotIn", "80-90")), []string{container("ports: [{containerPort: 91}]")}, []string{container("ports: [{containerPort: 80}]")}},
		"images": {enforced(denyIf(`"{{ images.containers.*.[registry, path, tag || 'none'] | [0] | join(' ', @) }}"`, "AnyIn", "['docker.io a/b latest', 'r:1 b none', 'r.io b 1']")),
			[]string{images("a/b"), images("r:1/b@sha256:0"), images("r.io/b:1")}, []string{images("r.io/b")}},
		"arithmetic": {enforced(denyIf(`"{{ add(request.object.spec.containers[0].resources.limits.cpu || '0', '500m') }}"`, "GreaterThan", "'1'")),
			[]string{container("resources: {limits: {cpu: 501m}}")}, []string{"", container("resources: {limits: {cpu: 500m}}")}},
		"functions of text": {enforced(denyIf(`"{{ regex_replace_all('^(.)-(.*)$', trim(trim_prefix('{{ request.object.metadata.annotations.a }}', 'v'), '.'), '$2$1') | to_upper(@) }}"`, "NotEquals", "'B'")),
			[]string{annotated("a-b")}, []string{annotated("v.b.")}},
		"semver_compare": {enforced(denyIf(`"{{ semver_compare(request.object.metadata.annotations.a, '>= 1.2.0 <2.0.0 || 3.0.0') }}"`, "Equals", "true")), []string{annotated("1.10.0"), annotated("3.0.0")}, []string{annotated("2.0.0"), annotated("x")}},
		"parse_yaml":     {enforced(denyIf(`"{{ parse_yaml(request.object.metadata.annotations.a).b }}"`, "Equals", "1")), []string{annotated("b: 1")}, []string{annotated("b: 2")}},

		"foreach skips an element whose preconditions fail": {enforced(`foreach: [{list: request.object.spec.containers, preconditions: [{key: "{{ element.workingDir }}", operator: Equals, value: /}], pattern: {image: b}}]`),
			[]string{container("workingDir: /")}, []string{"", container("workingDir: /a")}},
		"nested foreach": {enforced(`foreach: [{list: request.object.spec.containers, foreach: [{list: element.args, ` + denyIf(`"{{ element1 }}"`, "Equals", `"{{ element0.name }}{{ elementIndex1 }}"`) + `}]}]`),
			[]string{container("args: [x, a1]")}, []string{"", container("args: [a1]")}},
		"a context variable fails only where it is read": {enforced(denyIf(`"{{ host }}"`, "Equals", "a"),
			`context: [{name: unread, variable: {jmesPath: request.object.spec.subdomain}}, {name: host, variable: {jmesPath: request.object.spec.hostname, default: a}}]`), []string{""}, []string{"hostname: b"}},
		"a ConfigMap": {enforced(denyIf(`"{{ request.object.spec.hostname }}"`, "AnyNotIn", `'{{ hosts.data."{{ request.namespace }}" }}'`), "context: [{name: hosts, configMap: {name: hosts}}]"),
			[]string{"hostname: c"}, []string{"hostname: b", "metadata: {namespace: team-a}, spec: {hostname: c}"}},
		"the namespace": {enforced(denyIf(`"{{ tier }}"`, "Equals", "prod"), `context: [{name: tier, apiCall: {urlPath: "/api/v1/namespaces/{{ request.namespace }}", jmesPath: "metadata.labels.tier || ''"}}]`),
			[]string{""}, []string{"metadata: {namespace: team-a}"}},
		"a list from the cluster": {enforced(denyIf(`"{{ count }}"`, "Equals", "0"), `context: [{name: count, apiCall: {urlPath: "/api/v1/namespaces/{{ request.namespace }}/services?labelSelector=tier%3Dfront",
			jmesPath: "items[?label_match(spec.selector, `+"`{{ request.object.metadata.labels }}`"+`)] | length(@)"}}]`), []string{"metadata: {labels: {app: db}}"}, []string{"metadata: {labels: {app: web, a: b}}"}},

		"podSecurity": {enforced("podSecurity: {level: baseline}"), []string{container(privileged), "hostPID: true"}, []string{""}},
		"an exclusion by image": {enforced("podSecurity: {level: baseline, exclude: [{controlName: Privileged Containers, images: ['a:*']}, {controlName: Host Namespaces, restrictedField: spec.hostPID}]}"),
			[]string{"containers: [{name: a, image: b, " + privileged + "}]", container(sysAdmin), "hostIPC: true"}, []string{container(privileged), "hostPID: true"}},
		"an exclusion of values": {enforced(`podSecurity: {level: baseline, exclude: [{controlName: Capabilities, images: ['*'], restrictedField: "spec.containers[*].securityContext.capabilities.add", values: [SYS_*]},
			{controlName: HostPath Volumes, restrictedField: "spec.volumes[*].hostPath", values: [/var/*]}]}`),
			[]string{container("securityContext: {capabilities: {add: [SYS_ADMIN, NET_ADMIN]}}"), "initContainers: [{name: b, image: b, " + sysAdmin + "}]", "volumes: [{name: a, hostPath: {path: /etc}}]"},
			[]string{container(sysAdmin), "volumes: [{name: a, hostPath: {path: /var/log}}]"}},
		"an exclusion of the Pod's own field": {enforced("podSecurity: {level: baseline, exclude: [{controlName: Seccomp}]}"),
			[]string{container("securityContext: {seccompProfile: {type: Unconfined}}")}, []string{"securityContext: {seccompProfile: {type: Unconfined}}"}},
		"an exception from one control": {enforced("podSecurity: {level: baseline}") + strings.Replace(exception("['*']", "{namespaces: [shop]}"), "match:", "podSecurity: [{controlName: Host Namespaces}], match:", 1),
			[]string{container(privileged), "metadata: {namespace: team-a}, spec: {hostPID: true}"}, []string{"hostPID: true"}},
	} {
		t.Run(name, func(t *testing.T) {
			admit := admitter(t, test.policy, migrate.Options{})
			for want, pods := range map[bool][]string{false: test.denied, true: test.allowed} {
				for _, fields := range pods {
					result := admit(simulate.Request{Object: pod(t, fields)})
					if result.Allowed != want || !want && result.Failures()[0].Errored {
						t.Errorf("{%s}: allowed is %t: %s", fields, result.Allowed, result.Message)
					}
				}
			}
		})
	}
}

func TestUpdatesAndDeletions(t *testing.T) {
	const label = `"{{ request.object.metadata.labels.a || '' }}"`
	bad, worse, good := "metadata: {labels: {a: bad}}", "metadata: {labels: {a: bad, b: c}}", "metadata: {labels: {a: good}}"
	secrets := func(policy string) string {
		return strings.Replace(policy, pods, "match: {resources: {kinds: [Pod]}}", 1)
	}
	for name, test := range map[string]struct {
		policy, old, object string
		allowed             bool
	}{
		"an existing violation":                           {enforced("pattern: {metadata: {labels: {a: good}}}"), bad, worse, true},
		"a new one":                                       {enforced("pattern: {metadata: {labels: {a: good}}}"), good, bad, false},
		"unless they are not allowed":                     {enforced("allowExistingViolations: false, pattern: {metadata: {labels: {a: good}}}"), bad, worse, false},
		"the old object is judged as a creation":          {enforced("deny: {}", `preconditions: [{key: "{{ request.operation }}", operator: Equals, value: UPDATE}]`), bad, worse, false},
		"so a change of a field is no existing violation": {enforced(denyIf(label, "NotEquals", `"{{ request.oldObject.metadata.labels.a || 'bad' }}"`)), bad, good, false},
		"deny reads the deleted object":                   {secrets(enforced(denyIf(label, "Equals", "bad"))), bad, "", false},
		"a pattern does not":                              {secrets(enforced("pattern: {metadata: {labels: {a: good}}}")), bad, "", true},
	} {
		for _, native := range []bool{false, true} {
			request := simulate.Request{Object: pod(t, test.old), Operation: "DELETE"}
			if test.object != "" {
				request = simulate.Request{Object: pod(t, test.object), OldObject: pod(t, test.old)}
			}
			if result := admitter(t, test.policy, migrate.Options{Native: native})(request); result.Allowed != test.allowed {
				t.Errorf("%s, native %t: allowed is %t: %s", name, native, result.Allowed, result.Message)
			}
		}
	}
}

func TestMessages(t *testing.T) {
	for policy, want := range map[string]string{
		enforced(`message: "{{ request.object.metadata.name }} has {{ request.object.spec.containers[].image }}", deny: {}`):         "web has [\"a\", \"b\"]",
		enforced(`message: "change {{ element.image }}", foreach: [{list: request.object.spec.containers, pattern: {image: a}}]`):    "change b",
		enforced(`message: "{{ request.object.spec.hostname }} is wrong", deny: {}`):                                                 "… is wrong",
		enforced(`message: "since {{ time_now() }}", deny: {}`):                                                                      "since …",
		enforced(`deny: {conditions: {any: [{key: a, operator: Equals, value: a, message: "the key is {{ request.operation }}"}]}}`): "the key is CREATE",
	} {
		if result := admitter(t, policy, migrate.Options{})(simulate.Request{Object: pod(t, images("a", "b"))}); !strings.HasSuffix(result.Message, "denied request: "+want) {
			t.Errorf("got %q, want %q", result.Message, want)
		}
	}
}

func TestMutations(t *testing.T) {
	merge := func(overlay string) string { return clusterPolicy(pods, "mutate: {patchStrategicMerge: "+overlay+"}") }
	patch := func(operations string) string {
		return clusterPolicy(pods, fmt.Sprintf("mutate: {patchesJson6902: %q}", operations))
	}
	forEach := func(entries string, more ...string) string {
		return clusterPolicy(append(more, pods, "mutate: {foreach: ["+entries+"]}")...)
	}
	const mounted = "volumes: [{name: a, hostPath: {path: /}}, {name: b}, {name: c, hostPath: {path: /}}], " +
		"containers: [{name: a, image: a, volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}, {name: c, mountPath: /c}]}]"
	for name, test := range map[string]struct{ policy, before, after string }{
		"parents are made":       {merge("{metadata: {labels: {a/b: c}}, spec: {dnsConfig: {searches: [a]}}}"), "", "metadata: {labels: {a/b: c}}, spec: {dnsConfig: {searches: [a]}}"},
		"add if absent":          {merge("{spec: {+(hostname): a, +(subdomain): a}}"), "hostname: b", "hostname: b, subdomain: a"},
		"null removes":           {merge("{spec: {hostname: null, subdomain: null}}"), "hostname: b", ""},
		"a condition on a map":   {merge("{metadata: {labels: {(a): b}}, spec: {hostname: a}}"), "metadata: {labels: {a: c}}", "metadata: {labels: {a: c}}"},
		"a condition on an item": {merge("{spec: {containers: [{(image): 'b*', tty: true}]}}"), images("a", "b"), "containers: [{name: c0, image: a}, {name: c1, image: b, tty: true}]"},
		"a global condition":     {merge("{spec: {containers: [{<(image): b}], hostname: a}}"), images("a", "b"), images("a", "b") + ", hostname: a"},
		"items merge by key, and new ones come first": {merge("{spec: {containers: [{name: z, image: z}, {name: c1, env: [{name: a}]}, {name: x, image: x}]}}"), images("a", "b"),
			"containers: [{name: z, image: z}, {name: x, image: x}, {name: c0, image: a}, {name: c1, image: b, env: [{name: a}]}]"},
		"other lists are replaced":     {merge("{spec: {tolerations: [{key: a, tolerationSeconds: 1}]}}"), "tolerations: [{key: b}]", "tolerations: [{key: a, tolerationSeconds: 1}]"},
		"a computed map is merged":     {merge(`{spec: {nodeSelector: "{{ request.object.metadata.labels }}"}}`), "metadata: {labels: {a/b: c}}, spec: {nodeSelector: {d: e}}", "metadata: {labels: {a/b: c}}, spec: {nodeSelector: {a/b: c, d: e}}"},
		"a computed null adds nothing": {merge(`{spec: {+(hostname): "{{ request.object.spec.subdomain || request.object.spec.nodeName }}"}}`), "", ""},

		"a JSON patch makes parents once": {patch(`[{op: add, path: /spec/tolerations/-, value: {key: a}}, {op: add, path: /spec/tolerations/-, value: {key: "{{ request.object.metadata.name }}"}}]`), "", "tolerations: [{key: a}, {key: web}]"},
		"removing what is missing":        {patch(`[{op: remove, path: /spec/dnsConfig/searches}, {op: remove, path: /spec/hostname}]`), "hostname: a", ""},
		"quotes make a string":            {patch("- op: add\n  path: /spec/hostname\n  value: '{{ length(request.name) }}'\n- op: add\n  path: /spec/priority\n  value: {{ length(request.name) }}"), "", "hostname: '3', priority: 3"},

		"foreach by name": {forEach(`{list: request.object.spec.containers, patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", image: "r/{{ element.image }}"}]}}}`), images("a", "b"), images("r/a", "r/b")},
		"elements share a parent": {forEach(`{list: request.object.spec.containers, patchStrategicMerge: {spec: {volumes: [{name: "{{ element.name }}"}]}, metadata: {labels: {first: "{{ element.name }}"}}}}`),
			images("a", "b"), "metadata: {labels: {first: c0}}, spec: {volumes: [{name: c0}, {name: c1}], " + images("a", "b") + "}"},
		"no element, no parent": {forEach(`{list: request.object.spec.containers, preconditions: [{key: "{{ element.name }}", operator: Equals, value: z}], patchStrategicMerge: {spec: {dnsConfig: {searches: [a]}}}}`), "", ""},
		"a variable is computed once": {forEach(`{list: request.object.spec.volumes, order: Descending, preconditions: [{key: "{{ element.name }}", operator: AnyIn, value: "{{ names }}"}], patchesJson6902: '[{op: remove, path: "/spec/volumes/{{ elementIndex }}"}]'},
			{list: request.object.spec.containers, foreach: [{list: "element.volumeMounts[]", order: Descending, preconditions: [{key: "{{ element.name }}", operator: AnyIn, value: "{{ names }}"}],
			patchesJson6902: '[{op: remove, path: "/spec/containers/{{ elementIndex0 }}/volumeMounts/{{ elementIndex1 }}"}]'}]}`, `context: [{name: names, variable: {jmesPath: "request.object.spec.volumes[?hostPath].name"}}]`),
			mounted, "volumes: [{name: b}], containers: [{name: a, image: a, volumeMounts: [{name: b, mountPath: /b}]}]"},
		"rules run in their order": {strings.Replace(merge("{spec: {hostname: first}}"), "}]}}", "}, {name: a, "+pods+", mutate: {patchStrategicMerge: {spec: {hostname: second}}}}]}}", 1), "", "hostname: second"},
		"an empty parent from Kyverno's CEL": {celPolicy("MutatingPolicy", onPods, `mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels', value: {}}]"}},
			{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels/a', value: 'b'}]"}}]`), "", "metadata: {labels: {a: b}}"},
	} {
		t.Run(name, func(t *testing.T) {
			got := admitter(t, test.policy, migrate.Options{})(simulate.Request{Object: pod(t, test.before)})
			want := admitter(t, "", migrate.Options{})(simulate.Request{Object: pod(t, test.after)})
			if diff := cmp.Diff(object.Remove(want.Object, "metadata.annotations"), object.Remove(got.Object, "metadata.annotations")); diff != "" || !got.Allowed {
				t.Error(got.Message, diff)
			}
		})
	}
}

func TestAMutationOfPodsChangesTemplatesAndSparesUpdates(t *testing.T) {
	admit := admitter(t, clusterPolicy(pods, "mutate: {patchStrategicMerge: {spec: {hostname: a}}}"), migrate.Options{})
	if got := admit(request("Deployment shop/a")); object.Text(got.Object, "spec.template.spec.hostname") != "a" {
		t.Errorf("the template is %v", object.Get(got.Object, "spec.template"))
	}
	if got := admit(simulate.Request{Object: pod(t, "metadata: {labels: {a: b}}"), OldObject: pod(t, "")}); object.Has(got.Object, "spec.hostname") {
		t.Error("an update of a Pod got a change that kube-apiserver refuses")
	}
}

func TestGenerators(t *testing.T) {
	const namespaces = "match: {resources: {kinds: [Namespace], names: ['a*']}}"
	for _, policy := range []string{
		clusterPolicy(namespaces, `generate: {apiVersion: v1, kind: ConfigMap, name: own, namespace: "{{ request.object.metadata.name }}", data: {data: {team: "of {{ request.object.metadata.name }}"}, immutable: true}}`),
		celPolicy("GeneratingPolicy", `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces], resourceNames: [ab]}]}`,
			`variables: [{name: own, expression: object.metadata.name}]`, `generate: [{expression: "generator.Apply(variables.own, [{'apiVersion': dyn('v1'), 'kind': dyn('ConfigMap'), 'metadata': dyn({'name': 'own'}), 'data': dyn({'team': 'of ' + variables.own})}])"}]`),
	} {
		admit := admitter(t, policy, migrate.Options{})
		made := admit(request("Namespace /ab")).Generated()
		if len(made) != 1 || object.Describe(made[0].Object) != "ConfigMap ab/own" || object.Text(made[0].Object, "data.team") != "of ab" || admit(request("Namespace /b")).Generated() != nil {
			t.Errorf("%s\ngenerated %+v", policy, made)
		}
	}
}

func TestKubeAPIServerGetsOnlyWhatItCanRun(t *testing.T) {
	lookup := enforced(denyIf(`"{{ a.items }}"`, "Equals", "[]"), "context: [{name: a, apiCall: {urlPath: /api/v1/pods}}]")
	result, err := migrate.Import(files(lookup), migrate.Options{Native: true})
	if err != nil || len(result.Files) > 0 || result.LeftOut["it needs resource.List(), which kube-apiserver lacks"] == 0 {
		t.Errorf("%+v, %v", result, err)
	}
	admit := admitter(t, enforced("pattern: {spec: {hostname: a}}")+exception("['*']", "{names: [web]}"), migrate.Options{Native: true})
	if admit(request("Deployment shop/a")).Allowed || !admit(request("Deployment shop/web")).Allowed {
		t.Error("the copy for workloads, or its exception, does not work")
	}
}
