package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies/kinds"
)

type binding struct {
	suffix     string // It ends the binding's name.
	namespaces []metav1.LabelSelectorRequirement
	// rules and excludes keep it to one scope. A namespace selector alone would pass every cluster-scoped object.
	rules, excludes []v1.NamedRuleWithOperations
	actions         []v1.ValidationAction
	paramRef        *v1.ParamRef
}

func (b binding) match() *v1.MatchResources {
	if b.namespaces == nil && b.rules == nil {
		return nil
	}
	match := &v1.MatchResources{ResourceRules: b.rules, ExcludeResourceRules: b.excludes}
	if b.namespaces != nil {
		match.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: b.namespaces}
	}
	return match
}

// bindRule makes a binding for each override of the action, and before them one for all other namespaces.
// Kyverno takes the first that applies of the rule's overrides, the rule's action, the policy's overrides and the policy's action.
func (c *conversion) bindRule(spec *clusterPolicySpec, r *rule) error {
	action, overrides := cmp.Or(r.Validate.Action, spec.Action), r.Validate.Overrides
	if r.Validate.Action == "" {
		overrides = slices.Concat(overrides, spec.Overrides)
	}
	if spec.Admission != nil && !*spec.Admission {
		action, overrides, c.differences = "Audit", nil, append(c.differences, backgroundOnly)
	}
	c.bindings = []binding{{actions: spec.actions(action)}}
	var overridden []string
	for _, o := range overrides {
		if o.NamespaceSelector == nil && (o.Namespaces == nil || slices.Contains(o.Namespaces, "*")) {
			c.bindings[0].actions = spec.actions(o.Action) // It takes all that is left.
			break
		}
		if o.NamespaceSelector != nil || slices.ContainsFunc(o.Namespaces, hasWildcard) {
			return errors.New("it overrides its action by a wildcard or a selector: name the namespaces, or write a binding for each action")
		}
		if own := slices.DeleteFunc(slices.Clone(o.Namespaces), func(name string) bool { return slices.Contains(overridden, name) }); len(own) > 0 {
			overridden = append(overridden, own...)
			c.bindings[0].namespaces = namespacesNamed(metav1.LabelSelectorOpNotIn, overridden...)
			c.bindings = append(c.bindings, binding{
				suffix:     fmt.Sprint(".override-", len(c.bindings)),
				namespaces: namespacesNamed(metav1.LabelSelectorOpIn, own...), actions: spec.actions(o.Action),
			})
		}
	}
	return nil
}

func (spec *clusterPolicySpec) actions(action string) []v1.ValidationAction {
	switch {
	case strings.EqualFold(action, "Enforce"):
		return []v1.ValidationAction{v1.Deny}
	case action != "" && !strings.EqualFold(action, "Audit"):
		return []v1.ValidationAction{v1.ValidationAction(action)} // Loading refuses it, and says where.
	case spec.EmitWarning:
		return []v1.ValidationAction{v1.Audit, v1.Warn}
	}
	return []v1.ValidationAction{v1.Audit}
}

const clusterScopedSuffix = ".cluster-scoped"

// clusterScoped says whether a rule's namespace selectors let through the objects that have no namespace.
// Kyverno gives those an empty set of labels, and no selector ever selects a Namespace. Kubernetes differs in both.
type clusterScoped struct{ namespaces, others bool }

// bindClusterScoped gives cluster-scoped objects a binding of their own, with no selector, where a selector would misjudge them.
func (c *conversion) bindClusterScoped(matched clusterScoped, registry *kinds.Registry) {
	constraints := c.constraints
	selects := constraints.NamespaceSelector != nil || len(c.bindings) > 1 || matched != clusterScoped{true, true}
	if !selects || !slices.ContainsFunc(constraints.ResourceRules, func(rule v1.NamedRuleWithOperations) bool { return mayBeClusterScoped(rule, registry) }) {
		return
	}
	rest := binding{suffix: clusterScopedSuffix, rules: everything(v1.ClusterScope), actions: c.bindings[0].actions, paramRef: c.bindings[0].paramRef}
	for i := range c.bindings {
		b := &c.bindings[i]
		b.rules, b.namespaces = everything(v1.NamespacedScope), append(b.namespaces, requirements(constraints.NamespaceSelector)...)
	}
	constraints.NamespaceSelector = nil
	namespaceObjects := []v1.NamedRuleWithOperations{ruleResource{version: "*", resource: "namespaces/*"}.rule([]v1.OperationType{v1.OperationAll})}
	switch {
	case !matched.namespaces && !matched.others:
		return
	case !matched.namespaces:
		rest.excludes = namespaceObjects
	case !matched.others:
		rest.rules = namespaceObjects
	}
	c.bindings = append(c.bindings, rest)
}

func mayBeClusterScoped(rule v1.NamedRuleWithOperations, registry *kinds.Registry) bool {
	return slices.ContainsFunc(rule.Resources, func(name string) bool {
		resource, _, _ := strings.Cut(name, "/")
		return resource == "*" || slices.ContainsFunc(registry.All(), func(k *kinds.Kind) bool {
			return !k.Namespaced && k.Group == rule.APIGroups[0] && k.Resource == resource
		})
	})
}

// confine keeps a namespaced policy to its namespace.
func (c *conversion) confine(namespace string) {
	if c.generating != nil {
		own := append(requirements(c.constraints.NamespaceSelector), namespacesNamed(metav1.LabelSelectorOpIn, namespace)...)
		c.constraints.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: own}
	}
	c.bindings = slices.DeleteFunc(c.bindings, func(b binding) bool { return b.suffix == clusterScopedSuffix })
	for i := range c.bindings {
		b := &c.bindings[i]
		b.rules, b.namespaces = everything(v1.NamespacedScope), append(b.namespaces, namespacesNamed(metav1.LabelSelectorOpIn, namespace)...)
	}
}

func everything(scope v1.ScopeType) []v1.NamedRuleWithOperations {
	rule := ruleResource{"*", "*", "*/*", "*"}.rule([]v1.OperationType{v1.OperationAll})
	rule.Scope = &scope
	return []v1.NamedRuleWithOperations{rule}
}

func namespacesNamed(operator metav1.LabelSelectorOperator, names ...string) []metav1.LabelSelectorRequirement {
	return []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: operator, Values: names}}
}

// useParams gives the policy its params. Missing ones deny a request even under Audit, so they do so only where an error would.
func (c *conversion) useParams(kind *v1.ParamKind, ref *v1.ParamRef) {
	c.paramKind = kind
	for i, b := range c.bindings {
		own := ref.DeepCopy()
		if own != nil && own.ParameterNotFoundAction == nil {
			own.ParameterNotFoundAction = new(v1.AllowAction)
			if c.mutating != nil || slices.Contains(b.actions, v1.Deny) {
				own.ParameterNotFoundAction = new(v1.DenyAction)
			}
		}
		c.bindings[i].paramRef = own
	}
}
