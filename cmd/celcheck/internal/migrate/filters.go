package migrate

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

// selection holds for the requests that a rule's match and exclude let through.
func (t *translator) selection() expr { return and(t.isIncluded(), not(t.isExcluded())) }

func (t *translator) isIncluded() expr {
	defer t.at(".match")()
	return t.passesFilters(t.included, t.includesAll)
}

func (t *translator) isExcluded() expr {
	defer t.at(".exclude")()
	return t.passesFilters(t.excluded, t.excludesAll)
}

func (t *translator) passesFilters(list []filter, all bool) expr {
	if all {
		return and(each(list, t.passesFilter)...)
	}
	return or(each(list, t.passesFilter)...)
}

// anyOf is true for an empty list, as a field that a filter does not set is.
func anyOf[T any](items []T, test func(T) expr) expr {
	return or(truth(len(items) == 0), or(each(items, test)...))
}

func (t *translator) passesFilter(f filter) expr {
	r, metadata := f.Resources, t.field(t.resourceValue(t.objectOrOld()), "metadata")
	if r.Name != "" {
		r.Names = append(slices.Clip(r.Names), r.Name)
	}
	test := and(
		anyOf(r.Kinds, func(kind string) expr { return t.isKind(parseKind(kind)) }),
		t.isAny(t.operation(), each(r.Operations, func(o v1.OperationType) string { return string(o) })),
		t.isAny(t.namespaceName(), r.Namespaces), t.isAny(t.objectName(), r.Names),
		t.hasLabels(t.field(metadata, "labels"), requirements(r.Selector)),
		anyOf(f.Subjects, t.isSubject), anyOf(f.ClusterRoles, t.hasClusterRole), anyOf(f.Roles, t.hasRole))
	for _, key := range slices.Sorted(maps.Keys(r.Annotations)) {
		test = and(test, t.hasEntry(t.field(metadata, "annotations"), key, r.Annotations[key]))
	}
	if r.NamespaceSelector != nil {
		namespace := computed(t.storedShape(namespaces), atom("namespaceObject"))
		if !t.isNamespaced() {
			namespace.present = relate(namespace.code, "!=", atom("null"))
		}
		test = and(test, not(t.isNamespaceObject()), t.hasLabels(t.field(t.field(namespace, "metadata"), "labels"), requirements(r.NamespaceSelector)))
	}
	return test
}

// isAny compares a string with patterns. With none it is true.
func (t *translator) isAny(text value, patterns []string) expr {
	return or(truth(len(patterns) == 0), t.test(t.orEmpty(text), func(text value) expr { return t.matchesAny(text, patterns...) }))
}

// requestFact gives a string of the request, with the values that the rule's resources allow.
func (t *translator) requestFact(code string, of func(ruleResource) string) value {
	v := computed(identifierShape, atom(code))
	if options := each(t.reach, func(r reach) string { return of(r.ruleResource) }); !slices.ContainsFunc(options, hasWildcard) {
		v.options = slices.Compact(slices.Sorted(slices.Values(options)))
	}
	return v
}

func (t *translator) kindName() value {
	return t.requestFact("request.kind.kind", func(r ruleResource) string {
		if known, _ := r.builtinSubresource(); r.needsKindTest() || known.Body != "" {
			return "*"
		}
		return r.kind
	})
}

func (t *translator) isKind(s kindSelector) expr {
	subresources, isKind := []string{s.subresource}, t.isAny(t.kindName(), []string{s.kind})
	if s.subresource != "" && s.kind != "*" {
		// The request for a subresource may hold another kind.
		resourceOf := func(r ruleResource) string { return strings.Split(r.resource, "/")[0] }
		resources := each(s.resolve(t.registry), resourceOf)
		isKind = and(truth(resources != nil), t.isAny(t.requestFact("request.resource.resource", resourceOf), resources))
	} else if s.kind == "Pod" {
		subresources = append(subresources, "ephemeralcontainers")
	}
	return and(
		t.isAny(t.requestFact("request.resource.group", func(r ruleResource) string { return r.group }), []string{s.group}),
		t.isAny(t.requestFact("request.resource.version", func(r ruleResource) string { return r.version }), []string{s.version}),
		isKind, t.isAny(t.requestFact("request.?subResource.orValue('')", ruleResource.subresource), subresources))
}

func (t *translator) isNamespaceObject() expr {
	mayBe := slices.ContainsFunc(t.reach, func(r reach) bool { return matchesWildcard(r.kind, "Namespace") })
	return and(truth(mayBe), t.isAny(t.kindName(), []string{"Namespace"}))
}

// namespaceName is that of the request's namespace, or of the Namespace that it holds.
func (t *translator) namespaceName() value {
	request := t.request()
	return t.either(t.isNamespaceObject(), t.orEmpty(request.fields["name"]), t.orEmpty(request.fields["namespace"]))
}

// objectName is the name, or before there is one the generateName.
func (t *translator) objectName() value {
	name := t.request().fields["name"]
	return t.either(name.present, name.bare(), t.orEmpty(t.field(t.field(t.resourceValue("object"), "metadata"), "generateName")))
}

func (t *translator) hasLabels(labels value, wanted []metav1.LabelSelectorRequirement) expr {
	return and(each(wanted, func(r metav1.LabelSelectorRequirement) expr {
		switch r.Operator {
		case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpExists:
			return t.hasEntry(labels, r.Key, r.Values...)
		case metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpDoesNotExist:
			return not(t.hasEntry(labels, r.Key, r.Values...))
		}
		return t.refuse("its selector has the unknown operator %q", r.Operator).code
	})...)
}

// hasEntry asks for a key with one of the values, or with any value when there are none.
func (t *translator) hasEntry(entries value, key string, values ...string) expr {
	hasValue := func(v value) expr {
		return t.test(v, func(v value) expr { return and(truth(v.types == stringType), t.isAny(v, values)) })
	}
	if !hasWildcard(key) {
		return hasValue(t.member(entries, constant(key), true))
	}
	return t.exists(t.entries(entries), func(pair value) expr { return and(t.matchesAny(pair.items[0], key), hasValue(pair.items[1])) })
}

func (t *translator) isSubject(subject rbacv1.Subject) expr {
	user := t.request().fields["userInfo"]
	switch subject.Kind {
	case rbacv1.GroupKind:
		if !hasWildcard(subject.Name) {
			return t.includes(user.fields["groups"], constant(subject.Name))
		}
		return t.exists(user.fields["groups"], func(group value) expr { return t.matchesAny(group, subject.Name) })
	case rbacv1.ServiceAccountKind:
		subject.Name = serviceaccount.MakeUsername(subject.Namespace, subject.Name)
	}
	return t.matchesAny(user.fields["username"], subject.Name)
}

// bindsUser holds for a role binding that has the request's user among its subjects.
const bindsUser = "binding.?subjects.orValue([]).exists(subject, subject.kind == 'Group' ? subject.name in request.userInfo.?groups.orValue([]) : " +
	"request.userInfo.username == (subject.kind == 'User' ? subject.name : " +
	"'system:serviceaccount:' + subject.?namespace.orValue(binding.metadata.?namespace.orValue('')) + ':' + subject.name))"

// isBound looks through the bindings, as Kyverno does, since a request does not carry its user's roles.
func (t *translator) isBound(resource, kind, name string, where expr) expr {
	if hasWildcard(name) {
		return t.unsupported("a role with a wildcard in its name").code
	}
	bindings := lookUpCall("Where", rbacv1.SchemeGroupVersion.WithResource(resource), quote("roleRef.name"), quote(name))
	return exists(bindings, []string{"binding"}, and(relate(atom("binding.roleRef.kind"), "==", quote(kind)), where, atom(bindsUser)))
}

func (t *translator) hasClusterRole(name string) expr {
	return or(t.isBound("clusterrolebindings", "ClusterRole", name, always), t.isBound("rolebindings", "ClusterRole", name, always))
}

func (t *translator) hasRole(namespacedName string) expr {
	namespace, name, _ := strings.Cut(namespacedName, ":")
	return t.isBound("rolebindings", "Role", name, relate(atom("binding.metadata.namespace"), "==", quote(namespace)))
}
