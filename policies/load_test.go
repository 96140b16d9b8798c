package policies_test

import (
	"encoding/base64"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
)

func asJSON(text string) string {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

func asList(documents ...string) string {
	list := "apiVersion: v1\nkind: List\nitems:\n"
	for _, document := range documents {
		list += "- " + strings.ReplaceAll(strings.TrimSuffix(document, "\n"), "\n", "\n  ") + "\n"
	}
	return list
}

// spellings are ways to write one document in a file.
var spellings = map[string]func(text string) string{
	"plain":             func(text string) string { return text },
	"comments":          func(text string) string { return "# é\n---\n\n--- # two\n" + text + "---\n# end" },
	"Windows":           func(text string) string { return "\ufeff" + edit("---\n"+text, "\n", "\r\n") },
	"JSON":              asJSON,
	"JSON stream":       func(text string) string { return asJSON(namespace) + "\n" + asJSON(text) },
	"List":              func(text string) string { return asList(namespace, text) },
	"block ConfigMap":   func(text string) string { return inConfigMap("# one\n---\n" + text) },
	"folded ConfigMap":  func(text string) string { return edit(inConfigMap(edit(text, "\n", "\n\n")), "p.yaml: |", "p.yaml: >") },
	"quoted ConfigMap":  func(text string) string { return configMap + strconv.Quote(text) },
	"single ConfigMap":  func(text string) string { return configMap + "'" + edit(asJSON(text), "'", "''", ",", ",\n    ") + "'" },
	"plain ConfigMap":   func(text string) string { return configMap + "---\n\n    " + edit(asJSON(text), ",", ",\n    ") },
	"JSON of ConfigMap": func(text string) string { return asJSON(asList(inConfigMap(asJSON(text)))) },
}

func TestEverySpellingLoadsAndKeepsPositions(t *testing.T) {
	broken := validatingPolicy + "  - expression: |\n      'é' != \"'\" &&\n        size(nope) > 1\n"
	for name, spell := range spellings {
		t.Run(name, func(t *testing.T) {
			if loaded := load(spell(validatingPolicy)); len(loaded.Policies) != 1 || loaded.Findings != nil {
				t.Errorf("got %d policies and the findings %v", len(loaded.Policies), loaded.Findings)
			}
			text := spell(broken)
			findings := load(text).Findings
			before, _, _ := strings.Cut(text, "nope")
			lines := strings.Split(before, "\n")
			place := policies.Position{File: "f", Line: len(lines), Column: len([]rune(lines[len(lines)-1])) + 1}
			expectFindings(t, findings, place.String()[2:]+": error: spec.validations[1].expression: compilation failed: undeclared reference to 'nope'")
			if want := strings.Split(edit(text, "\r", ""), "\n")[place.Line-1]; len(findings) == 1 && findings[0].SourceLine != want {
				t.Errorf("got the source line %q, want %q", findings[0].SourceLine, want)
			}
		})
	}
}

func TestReading(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(binding + "  typo: 1")
	if err != nil {
		t.Fatal(err)
	}
	const stored = `{name: p, namespace: x, uid: u, generation: 2, resourceVersion: "7", creationTimestamp: 2024-01-02T03:04:05Z,
  managedFields: [{manager: kubectl, operation: Update, fieldsType: FieldsV1, fieldsV1: {f:spec: {.: {}}}}]}
status: {observedGeneration: 2, typeChecking: {}}`
	for _, test := range []struct{ name, text, want string }{
		{"from a cluster", edit(validatingPolicy, "{name: p}", stored), ""},
		{"one name in each phase", validatingPolicy + "---\n" + mutatingPolicy, ""},
		{"unknown fields", edit(binding, "policyName", "policyname") + "  extra: 1\n", `
4:1: error: spec.policyName: Required value
5:3: error: spec.policyname: unknown field "policyname"; did you mean "policyName"?
7:3: error: spec.extra: unknown field "extra"`},
		{"wrong types", edit(webhooks, "name: s", "name: no", "[v1]", "v1") + "  timeoutSeconds: '5'\n  objectSelector: []\n", `
6:34: error: webhooks[0].clientConfig.service.name: expected a string (in quotes), but found the boolean false
8:28: error: webhooks[0].admissionReviewVersions: expected a list, but found a string
9:19: error: webhooks[0].timeoutSeconds: expected an integer (int32), but found a string
10:3: error: webhooks[0].objectSelector: expected a mapping, but found a list`},
		{"duplicate key", binding + "  policyName: q\n", `7:3: error: spec.policyName: duplicate key "policyName"`},
		{"name twice", binding + "---\n" + inConfigMap(binding), `
15:22: error: metadata.name: ValidatingAdmissionPolicyBinding "b" is already defined at f:3:18`},
		{"Namespace twice", namespace + "---\n" + namespace, `7:18: error: metadata.name: Namespace "team" is already defined at f:3:18`},
		{"sample twice", edit(namespace+"---\n"+namespace, "Namespace", "Pod"), ""},
		{"param twice", edit(namespace+"---\n"+namespace, "Namespace", "Pod") + "---\n" + validatingPolicy + "  paramKind: {apiVersion: v1, kind: Pod}", `
7:18: error: metadata.name: Pod "team" is already defined at f:3:18`},
		{"misspelt kind", edit(binding, "Binding", "Bindnig"), `
2:7: error: kind: Unsupported value: "ValidatingAdmissionPolicyBindnig": supported values: "ValidatingAdmissionPolicyBinding"`},
		{"an unknown kind of celgate's own", "apiVersion: celgate.dev/v1alpha1\nkind: Generator", `
2:7: error: kind: Unsupported value: "Generator": supported values: "GeneratingPolicy", "PolicyException", "WorkloadKind", "PolicyTest"`},
		{"misspelt group", edit(binding, "admissionreg", "admisionreg"), `
1:13: error: apiVersion: Unsupported value: "admisionregistration.k8s.io/v1": supported values: "admissionregistration.k8s.io/v1", "admissionregistration.k8s.io/v1beta1"`},
		{"removed version", edit(webhooks, "io/v1", "io/v1beta1"), `
1:13: error: apiVersion: Unsupported value: "admissionregistration.k8s.io/v1beta1": supported values: "admissionregistration.k8s.io/v1"`},
		{"no kind", edit(binding, "kind:", "Kind:"), "1:1: error: kind: Required value: every document must be a Kubernetes object"},
		{"not an object", "- a\n---\nb: [\n", `
1:1: error: expected an object with apiVersion and kind, but found a list
3:1: error: invalid YAML: did not find expected node content`},
		{"param in a policy ConfigMap", inConfigMap(namespace), `
7:11: error: kind: Invalid value: "Namespace": a policy ConfigMap may hold only policies, bindings and exceptions`},
		{"label missing", edit(inConfigMap(binding), "celgate.dev/policy", "app"), `
3:21: warning: metadata.labels[celgate.dev/policy]: key "p.yaml" holds policies, but they are ignored unless the ConfigMap has the label celgate.dev/policy: "true"`},
		{"label without quotes", edit(inConfigMap(binding), `"true"`, "true"), `
3:50: error: metadata.labels[celgate.dev/policy]: expected a string (in quotes), but found the boolean true`},
		{"binaryData", edit(configMap, "\ndata:", "\nbinaryData:") + base64.StdEncoding.EncodeToString([]byte(binding+"  typo: 1")), `
5:11: error: spec.typo: unknown field "typo"`},
		{"ConfigMap too large", inConfigMap("#" + strings.Repeat("x", 1<<20)), "4:1: error: data: Too long: may not be more than 1048576 bytes"},
		{"UTF-16", utf16, `7:3: error: spec.typo: unknown field "typo"`},
		{"Latin-1", binding + "# caf\xe9\n", "7:6: error: invalid UTF-8: save the file as UTF-8"},
		{"binary", "\x7fELF\x00\x00", "1:5: error: this is binary data, not YAML or JSON: it has a NUL byte"},
		{"huge", strings.Repeat(" ", manifest.MaxSourceBytes+1), "1:1: error: the file is larger than the limit of 32 MiB"},
	} {
		t.Run(test.name, func(t *testing.T) { expectFindings(t, load(test.text).Findings, test.want) })
	}
}

func TestErrorsOfOneObjectAreCapped(t *testing.T) {
	findings := load(binding + numbered("  k%d: 1\n", 1500)).Findings
	if len(findings) != 1001 {
		t.Fatalf("got %d findings, want 1001", len(findings))
	}
	expectFindings(t, findings[:1], "1:1: error: kind: this object has 1500 errors; only the first 1000 are shown")
}

func TestObjects(t *testing.T) {
	const param = "apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [1, 1.5, on]\n"
	const pods = "apiVersion: v1\nkind: PodList\nitems:\n- spec: {}\n"
	want := []policies.Object{
		{Position: policies.Position{File: "f", Line: 1, Column: 1}, Content: map[string]any{
			"apiVersion": "example.com/v1", "kind": "AllowList", "metadata": map[string]any{"name": "a"}, "items": []any{int64(1), 1.5, true},
		}},
		{Position: policies.Position{File: "f", Line: 9, Column: 3}, Content: map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": map[string]any{}}},
	}
	text := param + "---\n" + pods + "---\n" + binding
	if got := load(text).Objects; !reflect.DeepEqual(got, want) {
		t.Errorf("Load: got %v, want %v", got, want)
	}
	if got, findings := manifest.ReadObjects(file(text), nil); len(got) != 3 || !reflect.DeepEqual(got[:2], want) || findings != nil {
		t.Errorf("ReadObjects: got %v and %v, want %v and the binding", got, findings, want)
	}
}

func TestConfigMapSources(t *testing.T) {
	loaded := new(policies.Loader).Load(policies.ConfigMapSources(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "c"},
		Data:       map[string]string{"b": webhooks, "a": binding},
		BinaryData: map[string][]byte{"c": []byte(binding)},
	}))
	expectFindings(t, loaded.Findings, `
ns/c/b:2:7: error: kind: Invalid value: "ValidatingWebhookConfiguration": a policy ConfigMap may hold only policies, bindings and exceptions
ns/c/c:3:18: error: metadata.name: ValidatingAdmissionPolicyBinding "b" is already defined at ns/c/a:3:18`)
	if len(loaded.Bindings) != 1 {
		t.Errorf("got %d bindings, want the first", len(loaded.Bindings))
	}
}

func FuzzLoad(f *testing.F) {
	for _, spell := range spellings {
		f.Add(spell(validatingPolicy + "  - expression: nope\n"))
	}
	f.Add(mutatingPolicy + "---\n" + binding + "---\n" + webhooks + "  <<: &a {b: [*a]}")
	f.Fuzz(func(t *testing.T, text string) {
		var loader policies.Loader
		first := loader.Load(file(text))
		for _, finding := range first.Findings {
			if finding.Line < 1 || finding.Column < 1 || finding.Column > len(finding.SourceLine)+2 || finding.Message == "" {
				t.Errorf("%v is not within %q", finding, finding.SourceLine)
			}
		}
		if again := loader.Load(file(text)); !reflect.DeepEqual(again.Findings, first.Findings) {
			t.Errorf("a second load found %v, the first %v", again.Findings, first.Findings)
		}
	})
}
