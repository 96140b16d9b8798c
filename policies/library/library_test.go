package library_test

import (
	"slices"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/library"
)

func TestSelect(t *testing.T) {
	for _, test := range []struct {
		names []string
		want  int
	}{
		{[]string{"baseline"}, 12},
		{[]string{"restricted"}, 19},
		{[]string{"restricted", "baseline", "baseline-sysctls", "no-latest-tag"}, 20},
		{[]string{"restricted-seccomp"}, 1},
		{nil, 0},
	} {
		if entries, err := library.Select(test.names...); err != nil || len(entries) != test.want {
			t.Errorf("%v: got %d entries and %v, want %d", test.names, len(entries), err, test.want)
		}
	}
}

// Render edits text, so a file that spelt something in another way would silently keep its default.
func TestEveryFileFitsASite(t *testing.T) {
	entries := library.All()
	const awkward = "a \"b\": $1 # c\n---\né"
	for _, entry := range entries {
		t.Run(entry.Name, func(t *testing.T) {
			values := map[string]string{}
			for key := range entry.Params {
				values[key] = awkward
			}
			site := library.Site{Namespace: "123", Action: "Audit", Exempt: []string{"no"}, Params: map[string]map[string]string{entry.Name: values}}
			loaded := load(t, entry, site)
			policy, binding := loaded.Policies[0], loaded.Bindings[0]
			if got := binding.Match.NamespaceSelector.MatchExpressions[0].Values; !slices.Equal(got, []string{"kube-system", "no"}) {
				t.Errorf("the binding leaves out %v", got)
			}
			if policy.Phase == policies.Validating {
				if !slices.Equal(binding.Actions, []admissionregistrationv1.ValidationAction{"Audit"}) {
					t.Errorf("the actions are %v", binding.Actions)
				}
				if onPods := slices.Contains(policy.Match.ResourceRules[0].Resources, "pods"); policy.PodTemplates() != onPods {
					t.Errorf("it judges Pods: %v, and Pod templates: %v", onPods, policy.PodTemplates())
				}
			}
			if policy.ParamKind == nil {
				return
			}
			params := loaded.Objects[0].Content
			if metadata := params["metadata"].(map[string]any); binding.ParamRef.Namespace != "123" || metadata["namespace"] != "123" || metadata["name"] != binding.ParamRef.Name {
				t.Errorf("the binding asks for %+v, and the params are %v", binding.ParamRef, metadata)
			}
			for key, value := range params["data"].(map[string]any) {
				if value != awkward {
					t.Errorf("%s is %q", key, value)
				}
			}
		})
	}
}

func load(t *testing.T, entry library.Entry, site library.Site) *policies.Loaded {
	t.Helper()
	rendered, err := library.Render([]library.Entry{entry}, site)
	if err != nil {
		t.Fatal(err)
	}
	loaded := new(policies.Loader).Load([]policies.Source{{Name: entry.Name, Data: []byte(rendered.Params + rendered.Policies)}})
	if err := loaded.Err(); err != nil || len(loaded.Policies) != 1 || len(loaded.Bindings) != 1 {
		t.Fatalf("got %d policies, %d bindings and %v, want one of each", len(loaded.Policies), len(loaded.Bindings), err)
	}
	return loaded
}
