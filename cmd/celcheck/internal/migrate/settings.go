package migrate

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies/object"
)

// settings are those in Kyverno's own ConfigMap that keep requests from its policies.
type settings struct {
	resourceFilters []resourceFilter
	// excludedUsers has the users, groups and roles, and spared those that a ! takes back.
	excludedUsers, spared []filter
	namespaceSelector     []metav1.LabelSelectorRequirement
	objectSelector        []metav1.LabelSelectorRequirement
	matchConditions       []v1.MatchCondition
	defaultRegistry       string
}

type resourceFilter struct{ kind, namespace, name string }

var resourceFilterSyntax = regexp.MustCompile(`\[([^\[\],]*)(?:,([^\[\],]*))?(?:,([^\[\],]*))?\]`)

// readSettings knows Kyverno's ConfigMap by its key resourceFilters.
func (in *installation) readSettings(s *source) error {
	setting := func(key string) string { return object.Text(s.Object, "data."+key) }
	if !object.Has(s.Object, "data.resourceFilters") {
		return nil
	}
	in.settings = settings{defaultRegistry: setting("defaultRegistry")}
	for _, parts := range resourceFilterSyntax.FindAllStringSubmatch(setting("resourceFilters"), -1) {
		in.resourceFilters = append(in.resourceFilters, resourceFilter{parts[1], parts[2], parts[3]})
	}
	for _, key := range []string{"excludeUsernames", "excludeGroups", "excludeRoles", "excludeClusterRoles"} {
		for entry := range strings.FieldsFuncSeq(setting(key), func(r rune) bool { return r == ',' || r == ' ' }) {
			name, isSpared := strings.CutPrefix(entry, "!")
			f := map[string]filter{
				"excludeUsernames": {Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}}},
				"excludeGroups":    {Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: name}}},
				"excludeRoles":     {Roles: []string{name}}, "excludeClusterRoles": {ClusterRoles: []string{name}},
			}[key]
			if isSpared {
				in.spared = append(in.spared, f)
			} else {
				in.excludedUsers = append(in.excludedUsers, f)
			}
		}
	}
	var webhook struct{ NamespaceSelector, ObjectSelector *metav1.LabelSelector }
	// Before Kyverno 1.13 this was a list of one.
	written := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(setting("webhooks")), "["), "]")
	if err := json.Unmarshal([]byte(written), &webhook); written != "" && err != nil {
		return placedError{"data.webhooks", err.Error()}
	}
	in.namespaceSelector, in.objectSelector = requirements(webhook.NamespaceSelector), requirements(webhook.ObjectSelector)
	if err := json.Unmarshal([]byte(setting("matchConditions")), &in.matchConditions); setting("matchConditions") != "" && err != nil {
		return placedError{"data.matchConditions", err.Error()}
	}
	if setting("enableDefaultRegistryMutation") == "false" {
		return placedError{"data.enableDefaultRegistryMutation", "an image with no registry is still taken to be in the default one"}
	}
	return nil
}

// excludesControllers reports whether the requests of kube-controller-manager may be kept from the policies.
func (s *settings) excludesControllers() bool {
	names := []string{"system:serviceaccount:kube-system:replicaset-controller", "system:serviceaccounts:kube-system", "system:serviceaccounts", "system:authenticated"}
	return slices.ContainsFunc(s.excludedUsers, func(f filter) bool {
		return f.Subjects == nil || strings.HasSuffix(f.Subjects[0].Name, "-controller") ||
			slices.ContainsFunc(names, func(name string) bool { return matchesWildcard(f.Subjects[0].Name, name) })
	})
}

// isFilteredOut holds for a request that Kyverno shows to no policy. It leaves out the filters for other kinds.
func (t *translator) isFilteredOut() expr {
	type place struct{ kind, name string }
	namespacesOf, kindTests := map[place][]string{}, map[string]expr{}
	for _, f := range t.resourceFilters {
		isKind := t.isKind(parseKind(f.kind))
		at := place{isKind.text, f.name}
		namespacesOf[at], kindTests[at.kind] = append(namespacesOf[at], f.namespace), isKind
	}
	filtered := never
	for _, at := range slices.SortedFunc(maps.Keys(namespacesOf), func(a, b place) int { return strings.Compare(a.kind+" "+a.name, b.kind+" "+b.name) }) {
		isNamed := or(t.isAny(t.request().fields["name"], []string{at.name}), t.isNamespaceObject())
		filtered = or(filtered, and(kindTests[at.kind], t.isAny(t.namespaceName(), namespacesOf[at]), isNamed))
	}
	if t.mixedLiterals { // A generator's trigger has no user.
		return filtered
	}
	return or(filtered, and(t.passesFilters(t.excludedUsers, false), not(t.passesFilters(t.spared, false))))
}

// selectAsWebhook gives a policy the selectors and conditions of Kyverno's webhooks, which kube-apiserver reads as it does a binding's.
func (s *settings) selectAsWebhook(c *conversion) {
	if c.constraints == nil || c.source.GroupVersionKind().Group == constraintsGroup {
		return
	}
	narrow := func(selector **metav1.LabelSelector, more []metav1.LabelSelectorRequirement) {
		if len(more) > 0 {
			*selector = &metav1.LabelSelector{MatchExpressions: append(requirements(*selector), more...)}
		}
	}
	narrow(&c.constraints.NamespaceSelector, s.namespaceSelector)
	narrow(&c.constraints.ObjectSelector, s.objectSelector)
	if c.generating == nil {
		c.conditions = append(c.conditions, s.matchConditions...)
	}
}
