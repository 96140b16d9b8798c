package lsp

import (
	"slices"
	"sort"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
	"github.com/celgate/celgate/policies/object"
)

// draft is the expression at the cursor, in a policy that need not be valid.
type draft struct {
	// policy has the rules, the param kind, and the sources of the variables that the expression can use.
	policy *policies.Policy
	// field is the path to the expression, without indexes.
	field  string
	source string
	cursor int
	// place gives the document's offset for one in the source.
	place func(int) int
	// definitions has the span of each variable's name in the document.
	definitions map[string]span
}

// findDraft returns nil when the cursor is in no expression. It looks into the texts of a ConfigMap.
func findDraft(text string, cursor int, outer func(int) int) *draft {
	for _, document := range yamldoc.Split(text) {
		at := cursor - document.Offset
		if at < 0 || at > len(document.Text) {
			continue
		}
		// The quote around the expression may not have been closed yet.
		line, _, _ := strings.Cut(document.Text[at:], "\n")
		end := at + len(strings.TrimSuffix(line, "\r"))
		for _, closing := range []string{"", `"`, `'`, `"}`, `'}`} {
			repaired := document.Text[:end] + closing + document.Text[end:]
			inDocument := func(offset int) int {
				if offset > end {
					offset = max(offset-len(closing), end)
				}
				return outer(document.Offset + offset)
			}
			for _, m := range manifest.Parse(repaired).Manifests {
				if found := draftIn(m, repaired, at, inDocument); found != nil {
					return found
				}
			}
		}
	}
	return nil
}

func draftIn(m manifest.Manifest, text string, cursor int, outer func(int) int) *draft {
	node, path := stringAt(m.Node, text, cursor, "")
	if node == nil {
		return nil
	}
	offsets, source := node.Offsets(), node.GetString()
	d := &draft{field: path, source: source, cursor: min(sort.SearchInts(offsets, cursor), len(source)), place: func(i int) int { return outer(offsets[i]) }}
	switch {
	case m.Type.Kind == "ConfigMap" && strings.HasPrefix(path, ".data."):
		return findDraft(source, d.cursor, d.place)
	case !strings.HasSuffix(path, "xpression") || !strings.HasPrefix(path, ".spec.") && !strings.HasPrefix(path, ".webhooks."):
		return nil
	}
	d.policy, d.definitions = rulesOf(m), map[string]span{}
	if variables := m.Get("spec", "variables"); variables != nil && !strings.Contains(path, "matchConditions") {
		for _, v := range variables.Items {
			name := v.GetString("name")
			if v.Get("expression") == node {
				break // A variable can use only those above it.
			}
			if name != "" {
				d.policy.Variables = append(d.policy.Variables, cel.Variable{Name: name, Expression: &cel.Expression{Source: v.GetString("expression")}})
				start := outer(v.Get("name").Offsets()[0])
				d.definitions[name] = span{start, start + len(name)}
			}
		}
	}
	return d
}

// stringAt finds the string that the cursor is in, or that only white space parts it from.
func stringAt(n *yamldoc.Node, text string, cursor int, path string) (*yamldoc.Node, string) {
	if _, isText := n.Scalar.(string); isText && n.Offset <= cursor {
		offsets := n.Offsets()
		if end := offsets[len(offsets)-1]; offsets[0] <= cursor && strings.TrimSpace(text[min(end, cursor):cursor]) == "" {
			return n, path
		}
	}
	for _, f := range n.Fields {
		if found, at := stringAt(f.Value, text, cursor, path+"."+f.Key); found != nil {
			return found, at
		}
	}
	for _, item := range n.Items {
		if found, at := stringAt(item, text, cursor, path); found != nil {
			return found, at
		}
	}
	return nil, ""
}

// rulesOf keeps the rules that are whole. With none, the policy is taken to match any kind, of which only the metadata is known.
func rulesOf(m manifest.Manifest) *policies.Policy {
	content := m.Content()
	p := &policies.Policy{Phase: policies.Validating, Match: &v1.MatchResources{}}
	if object.Child(content, "metadata.annotations")[policies.ExtendedCELAnnotation] == "true" {
		p.Annotations = map[string]string{policies.ExtendedCELAnnotation: "true"}
	}
	if kind := object.Child(content, "spec.paramKind"); kind != nil {
		p.ParamKind = &v1.ParamKind{APIVersion: object.Text(kind, "apiVersion"), Kind: object.Text(kind, "kind")}
	}
	add := func(rule v1.Rule) {
		rule.Scope = new(v1.AllScopes)
		p.Match.ResourceRules = append(p.Match.ResourceRules, v1.NamedRuleWithOperations{RuleWithOperations: v1.RuleWithOperations{Operations: []v1.OperationType{v1.OperationAll}, Rule: rule}})
	}
	for _, written := range slices.Concat(object.Children(content, "spec.matchConstraints.resourceRules"), object.Children(content, "spec.matchResources.resourceRules")) {
		var rule v1.Rule
		if runtime.DefaultUnstructuredConverter.FromUnstructured(written, &rule) == nil && len(rule.APIGroups) > 0 && len(rule.APIVersions) > 0 && len(rule.Resources) > 0 {
			add(rule)
		}
	}
	if p.Match.ResourceRules == nil {
		add(v1.Rule{APIGroups: []string{"unknown.example"}, APIVersions: []string{"v1"}, Resources: []string{"unknowns"}})
	}
	return p
}
