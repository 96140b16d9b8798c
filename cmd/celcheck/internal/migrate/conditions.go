package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/celgate/celgate/policies/kinds"
)

// The functions here write CEL. The empty string is an expression that is always true.

const (
	objectLabels      = "(object != null ? object : oldObject).?metadata.?labels.orValue({})"
	objectAnnotations = "(object != null ? object : oldObject).?metadata.?annotations.orValue({})"
)

func expressionFor(list []filter, all bool, registry *kinds.Registry) (string, error) {
	var parts []string
	for _, f := range list {
		part, err := f.expression(registry)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	if all {
		return and(parts...), nil
	}
	return or(parts...), nil
}

func (f filter) expression(registry *kinds.Registry) (string, error) {
	if len(f.Roles)+len(f.ClusterRoles) > 0 {
		return "", errors.New("it selects users by their roles, which a request does not carry: use subjects, or CEL's authorizer")
	}
	r := f.Resources
	resources, err := resolveKinds(r.Kinds, registry)
	parts := []string{
		or(each(resources, ruleResource.expression)...),
		isAny("request.operation", each(r.Operations, func(o v1.OperationType) string { return string(o) })...),
		isAny("request.?namespace.orValue('')", r.Namespaces...),
		isAny("request.?name.orValue('')", r.Names...),
		or(each(f.Subjects, subjectExpression)...),
	}
	if r.Name != "" {
		parts = append(parts, isAny("request.?name.orValue('')", r.Name))
	}
	for _, key := range slices.Sorted(maps.Keys(r.Annotations)) {
		parts = append(parts, hasEntry(objectAnnotations, key, r.Annotations[key]))
	}
	for _, requirement := range requirements(r.Selector) {
		part := hasEntry(objectLabels, requirement.Key, requirement.Values...)
		if _, known := opposites[requirement.Operator]; !known {
			return "", fmt.Errorf("its selector has the unknown operator %q", requirement.Operator)
		}
		if requirement.Operator == metav1.LabelSelectorOpNotIn || requirement.Operator == metav1.LabelSelectorOpDoesNotExist {
			part = "!" + part
		}
		parts = append(parts, part)
	}
	return and(parts...), err
}

func (t ruleResource) expression() string {
	resource, subresource, _ := strings.Cut(t.resource, "/")
	return and(
		isAny("request.resource.group", t.group), isAny("request.resource.version", t.version),
		isAny("request.resource.resource", resource), isAny("request.?subResource.orValue('')", subresource))
}

func subjectExpression(subject rbacv1.Subject) string {
	switch subject.Kind {
	case rbacv1.GroupKind:
		return fmt.Sprintf("request.userInfo.?groups.orValue([]).exists(group, %s)", cmp.Or(isAny("group", subject.Name), "true"))
	case rbacv1.ServiceAccountKind:
		subject.Name = serviceaccount.MakeUsername(subject.Namespace, subject.Name)
	}
	return isAny("request.userInfo.?username.orValue('')", subject.Name)
}

// hasEntry asks for a key with one of the values, or with any value when there are none.
func hasEntry(entries, key string, values ...string) string {
	return fmt.Sprintf("%s.exists(key, value, %s)", entries, cmp.Or(and(isAny("key", key), isAny("value", values...)), "true"))
}

// isAny compares text with patterns, in which * and ? are wildcards. With no patterns it is true.
func isAny(text string, patterns ...string) string {
	if slices.Contains(patterns, "*") {
		return ""
	}
	parts := each(slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return !hasWildcard(p) }), func(pattern string) string {
		return fmt.Sprintf("%s.matches(%q)", text, globToRegexp(pattern))
	})
	switch exact := each(slices.DeleteFunc(slices.Clone(patterns), hasWildcard), strconv.Quote); {
	case len(exact) == 1:
		parts = append(parts, text+" == "+exact[0])
	case len(exact) > 1:
		parts = append(parts, text+" in ["+strings.Join(exact, ", ")+"]")
	}
	return or(parts...)
}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

func globToRegexp(pattern string) string {
	return "(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$"
}

func and(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " && ")
}

func or(parts ...string) string {
	parts = slices.Compact(parts)
	if slices.Contains(parts, "") {
		return ""
	}
	if len(parts) > 1 {
		return "(" + strings.Join(parts, " || ") + ")"
	}
	return strings.Join(parts, "")
}

func each[T any](items []T, text func(T) string) (texts []string) {
	for _, item := range items {
		texts = append(texts, text(item))
	}
	return texts
}
