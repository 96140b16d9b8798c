package bundle_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/celgate/celgate/cmd/celcheck/internal/bundle"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
)

const policy = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: &name small} # short
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - message: *name
      expression: |
        size(object.spec.containers) < 3
`

func binding(name, policy string) string {
	return fmt.Sprintf(`{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": %q},`+
		` "spec": {"policyName": %q, "validationActions": ["Deny"]}}`, name, policy)
}

func sources(texts ...string) (all []policies.Source) {
	for _, text := range texts {
		all = append(all, policies.Source{Name: "in.yaml", Data: []byte(text)})
	}
	return all
}

// pack also checks that the result loads, and gives the text under each name/key.
func pack(t *testing.T, texts ...string) (bundle.Bundle, map[string]string) {
	t.Helper()
	b, err := bundle.New(sources(texts...), "gate")
	if err != nil {
		t.Fatal(err)
	}
	before, after := new(policies.Loader).Load(sources(texts...)), new(policies.Loader).Load(sources(b.YAML))
	if before.Err() != nil || after.Err() != nil || before.Checked != after.Checked {
		t.Fatalf("%d objects (%v) became %d (%v):\n%s", before.Checked, before.Err(), after.Checked, after.Err(), b.YAML)
	}
	objects, _ := manifest.ReadObjects(sources(b.YAML), nil)
	keys := map[string]string{}
	for _, o := range objects {
		for key, text := range o.Content["data"].(map[string]any) {
			keys[fmt.Sprint(o.Content["metadata"].(map[string]any)["name"], "/", key)] = text.(string)
		}
	}
	return b, keys
}

func TestTextIsKept(t *testing.T) {
	for name, text := range map[string]string{
		"comments and anchors": "# a header\n--- # a title\n" + policy,
		"no last newline":      strings.TrimSpace(policy),
		"CRLF":                 strings.ReplaceAll(policy, "\n", "\r\n"),
		"odd characters":       "  # indented, with a\ttab, 🙂 and a last space \n" + policy,
	} {
		if packed, got := pack(t, text); !strings.Contains(packed.YAML, "policy.yaml: |") || got["validating-small/policy.yaml"] != strings.ReplaceAll(text, "\r\n", "\n") {
			t.Errorf("%s: got %q", name, got)
		}
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(policy)
	if _, got := pack(t, utf16); got["validating-small/policy.yaml"] != policy {
		t.Errorf("UTF-16: got %q", got)
	}
}

func TestGrouping(t *testing.T) {
	param := "apiVersion: v1\nkind: Secret\nmetadata: {name: limits}\nstringData: {a: hidden}\n"
	b, got := pack(t, binding("a", "small")+binding("b", "elsewhere"), param+"---\n"+policy, "{apiVersion: celgate.dev/v1alpha1, kind: PolicyTest, metadata: {name: t}}")
	want := map[string]string{
		"validating-small/policy.yaml":        policy,
		"validating-small/binding-a.yaml":     binding("a", "small"),
		"binding-validating-b/binding-b.yaml": binding("b", "elsewhere"),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{`left out Secret "limits": if the policies need it, apply it as it is`}, b.Notes); diff != "" {
		t.Error(diff)
	}
	if again, _ := pack(t, b.YAML); again.YAML != b.YAML {
		t.Errorf("bundling a bundle changed it:\n%s", again.YAML)
	}
}

func TestListItemsShareAnchors(t *testing.T) {
	_, got := pack(t, `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBindingList
items:
  - {metadata: {name: a}, spec: &spec {policyName: "no", validationActions: [Deny]}}
  - {metadata: {name: b}, spec: *spec}
`)
	if text := got["binding-validating-b/binding-b.yaml"]; !strings.Contains(text, `policyName: "no"`) {
		t.Errorf("got %q", got)
	}
}

func TestLongNamesStayDistinct(t *testing.T) {
	long := strings.Repeat("a.", 125)
	if _, got := pack(t, binding(long+"b", "p"), binding(long+"c", "p")); len(got) != 2 {
		t.Errorf("got %q", got)
	}
}

func TestSize(t *testing.T) {
	padded := func(size int) string { return "# " + strings.Repeat("x", size) + "\n" + policy }
	if b, _ := pack(t, padded(200<<10)); len(b.Notes) != 1 || !strings.Contains(b.Notes[0], "--server-side") {
		t.Errorf("notes: %q", b.Notes)
	}
	if _, err := bundle.New(sources(padded(1<<20)), "gate"); err == nil || !strings.Contains(err.Error(), "validating-small") {
		t.Errorf("error: %v", err)
	}
}
