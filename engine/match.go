package engine

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/celgate/celgate/cel/values"
)

// matcher is what remains of a policy's or binding's matchResources once the shape is known.
type matcher struct {
	clauses             []clause // The first that fits the name decides.
	namespaces, objects selector
}

func (m *matcher) never() bool { return len(m.clauses) == 0 }

// selector is empty when it selects everything.
type selector []labels.Requirement

func newSelector(s *metav1.LabelSelector) selector {
	if s == nil {
		return nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		panic(err) // It was validated when it was loaded.
	}
	requirements, _ := parsed.Requirements()
	return selector(requirements)
}

func (s selector) matches(set *values.Map) bool {
	for i := range s {
		if !s[i].Matches(labelSet{set}) {
			return false
		}
	}
	return true
}

// labelSet is an object's labels, or nil for none.
type labelSet struct{ *values.Map }

func (l labelSet) Lookup(key string) (string, bool) { return l.Text(key) }
func (l labelSet) Has(key string) bool              { return l.Field(key) != nil }

func (l labelSet) Get(key string) string {
	value, _ := l.Text(key)
	return value
}

// match returns the clause that matches, or nil. A namespace's error counts only when all else matches.
func (r *inputs) match(m *matcher) (*clause, error) {
	i := 0
	for i < len(m.clauses) && len(m.clauses[i].names) > 0 && !slices.Contains(m.clauses[i].names, r.request.Name) {
		i++
	}
	if i == len(m.clauses) || m.clauses[i].skips {
		return nil, nil
	}
	if len(m.objects) > 0 && !selectsObject(m.objects, r.object) && !selectsObject(m.objects, r.oldObject) {
		return nil, nil
	}
	if len(m.namespaces) > 0 {
		selected, err := r.selectsNamespace(m.namespaces)
		if !selected && err == nil {
			return nil, nil
		}
		return &m.clauses[i], err
	}
	return &m.clauses[i], nil
}

func selectsObject(s selector, object *values.Map) bool {
	metadata := object.Map("metadata")
	return metadata != nil && s.matches(metadata.Map("labels"))
}

// errUndefined is the error of a selector that asks an undefined namespace for more than its name.
var errUndefined = errors.New("the namespace is not defined")

func (r *inputs) selectsNamespace(s selector) (bool, error) {
	set, err := r.namespaceLabels()
	switch {
	case errors.Is(err, errUndefined):
		byName := slices.DeleteFunc(slices.Clone(s), func(q labels.Requirement) bool { return q.Key() != nameLabel })
		if selected := byName.matches(set); !selected || len(byName) == len(s) {
			return selected, nil
		}
		return false, err
	case err != nil && !apierrors.IsNotFound(err):
		return false, apierrors.NewInternalError(err)
	}
	return err == nil && s.matches(set), err
}

// namespaceLabels are a Namespace's new labels when it is created or updated, and otherwise the stored ones.
func (r *inputs) namespaceLabels() (*values.Map, error) {
	if q := r.request; q.RequestResource.Resource == "namespaces" {
		if q.SubResource == "" && r.object != nil {
			return labelsOf(r.object), nil
		} else if r.oldObject != nil && !q.hasNamespaceObject() {
			return labelsOf(r.oldObject), nil
		}
	}
	namespace, err := r.findNamespace()
	if err != nil {
		return nil, err
	}
	if namespace.undefined != nil {
		return namespace.labels, errUndefined
	}
	return namespace.labels, nil
}

func labelsOf(object *values.Map) *values.Map { return object.Map("metadata").Map("labels") }
