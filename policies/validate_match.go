package policies

import (
	"fmt"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	allOperations      = []admissionregistrationv1.OperationType{"*", "CONNECT", "CREATE", "DELETE", "UPDATE"}
	mutatingOperations = []admissionregistrationv1.OperationType{"*", "CONNECT", "CREATE", "UPDATE"}
)

func (v *validator) match(path *field.Path, match *admissionregistrationv1.MatchResources, phase Phase) {
	if match == nil {
		return
	}
	v.matchPolicy(path, match.MatchPolicy)
	v.selectors(path, match.NamespaceSelector, match.ObjectSelector, false)
	for i, rule := range match.ResourceRules {
		v.namedRule(path.Child("resourceRules").Index(i), rule)
	}
	for i, rule := range match.ExcludeResourceRules {
		v.namedRule(path.Child("excludeResourceRules").Index(i), rule)
	}
	if phase == Mutating {
		v.mutableOperations(path.Child("resourceRules"), match.ResourceRules)
	}
}

func (v *validator) matchPolicy(parent *field.Path, policy *admissionregistrationv1.MatchPolicyType) {
	oneOf(v, parent.Child("matchPolicy"), policy, admissionregistrationv1.Equivalent, admissionregistrationv1.Exact)
}

func (v *validator) selectors(parent *field.Path, namespaces, objects *metav1.LabelSelector, anyLabelValue bool) {
	options := metav1validation.LabelSelectorValidationOptions{AllowInvalidLabelValueInSelector: anyLabelValue}
	v.add(metav1validation.ValidateLabelSelector(namespaces, options, parent.Child("namespaceSelector"))...)
	v.add(metav1validation.ValidateLabelSelector(objects, options, parent.Child("objectSelector"))...)
}

func (v *validator) mutableOperations(path *field.Path, rules []admissionregistrationv1.NamedRuleWithOperations) {
	for i, rule := range rules {
		for j, operation := range rule.Operations {
			if !slices.Contains(mutatingOperations, operation) {
				// kube-apiserver's path has no indexes.
				err := field.NotSupported(path.Child("operations"), operation, mutatingOperations)
				v.problems = append(v.problems, problem{Error: err, at: path.Index(i).Child("operations").Index(j)})
			}
		}
	}
}

func (v *validator) namedRule(path *field.Path, rule admissionregistrationv1.NamedRuleWithOperations) {
	names := map[string]bool{}
	for i, name := range rule.ResourceNames {
		path := path.Child("resourceNames").Index(i)
		v.invalid(path, name, content.IsPathSegmentName(name)...)
		if repeats(names, name) {
			v.add(field.Duplicate(path, name))
		}
	}
	v.rule(path, rule.RuleWithOperations)
}

func (v *validator) rule(path *field.Path, rule admissionregistrationv1.RuleWithOperations) {
	wildcardList(v, path.Child("operations"), rule.Operations, "operations")
	for i, operation := range rule.Operations {
		oneOf(v, path.Child("operations").Index(i), &operation, allOperations...)
	}
	wildcardList(v, path.Child("apiGroups"), rule.APIGroups, "API groups")
	wildcardList(v, path.Child("apiVersions"), rule.APIVersions, "API versions")
	for i, version := range rule.APIVersions {
		if version == "" {
			v.add(field.Required(path.Child("apiVersions").Index(i), ""))
		}
	}
	v.resources(path.Child("resources"), rule.Resources)
	oneOf(v, path.Child("scope"), rule.Scope,
		admissionregistrationv1.AllScopes, admissionregistrationv1.ClusterScope, admissionregistrationv1.NamespacedScope)
}

// wildcardList checks a list that needs an item, and in which "*" stands alone.
func wildcardList[T ~string](v *validator, path *field.Path, list []T, what string) {
	if len(list) == 0 {
		v.add(field.Required(path, ""))
	}
	if len(list) > 1 && slices.Contains(list, "*") {
		v.invalid(path, list, "if '*' is present, must not specify other "+what)
	}
}

// resources depends on their order as kube-apiserver does: [pods, "*"] passes and ["*", pods] does not.
func (v *validator) resources(path *field.Path, resources []string) {
	if len(resources) == 0 {
		v.add(field.Required(path, ""))
	}
	earlier := map[string]bool{}
	lastWithoutSubresource := ""
	for i, written := range resources {
		resource, subresource, hasSubresource := strings.Cut(written, "/")
		switch {
		case written == "":
			v.add(field.Required(path.Index(i), ""))
		case !hasSubresource:
			lastWithoutSubresource = written
		default:
			for _, wildcard := range []string{resource + "/*", "*/" + subresource} {
				if earlier[wildcard] {
					v.invalid(path.Index(i), written, fmt.Sprintf("if '%s' is present, must not specify %s", wildcard, written))
				}
			}
		}
		earlier[written] = true
	}
	if earlier["*/*"] && len(resources) > 1 {
		v.invalid(path, resources, "if '*/*' is present, must not specify other resources")
	}
	if earlier["*"] && lastWithoutSubresource != "*" {
		v.invalid(path, resources, "if '*' is present, must not specify other resources without subresources")
	}
}

func setDefault[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// defaultMatch fills in what kube-apiserver would. It leaves a nil match alone.
func defaultMatch(match *admissionregistrationv1.MatchResources) {
	if match == nil {
		return
	}
	setDefault(&match.MatchPolicy, admissionregistrationv1.Equivalent)
	setDefault(&match.NamespaceSelector, metav1.LabelSelector{})
	setDefault(&match.ObjectSelector, metav1.LabelSelector{})
	for i := range match.ResourceRules {
		setDefault(&match.ResourceRules[i].Scope, admissionregistrationv1.AllScopes)
	}
	for i := range match.ExcludeResourceRules {
		setDefault(&match.ExcludeResourceRules[i].Scope, admissionregistrationv1.AllScopes)
	}
}
