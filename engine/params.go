package engine

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// ParamSet holds the objects of one param kind. Readers take no lock.
type ParamSet struct {
	Changes
	namespaced bool
	writing    sync.Mutex
	namespaces sync.Map // It maps a name to a []*param in order of name, which is never changed in place.
}

type param struct {
	namespace, name string
	object          map[string]any
	labels          *values.Map
	replaced        atomic.Bool    // It is also set when the object was deleted.
	value           func() ref.Val // Most objects of a kind such as ConfigMap are never any policy's params.
}

// noParams is the one run of a policy that is given no params.
var noParams = []*param{{value: func() ref.Val { return types.NullValue }}}

// NewParamSet returns an empty set.
func NewParamSet(namespaced bool) *ParamSet { return &ParamSet{namespaced: namespaced} }

// Namespaced reports whether the kind's objects have namespaces.
func (s *ParamSet) Namespaced() bool { return s.namespaced }

// Put adds or replaces an unstructured object, which must not change afterwards. It reports whether the object is new.
func (s *ParamSet) Put(object map[string]any) (added bool) {
	p := newParam(object)
	return !s.replace(p.namespace, p.name, p)
}

func newParam(content map[string]any) *param {
	p := &param{namespace: object.Namespace(content), name: object.Name(content), object: content}
	p.value = sync.OnceValue(func() ref.Val { return values.Shared(WithoutPatchesAnnotation(content)) })
	p.labels, _ = values.Shared(object.Get(content, "metadata.labels")).(*values.Map)
	return p
}

// Objects lists the objects of a namespace in order of name. They must not be changed.
func (s *ParamSet) Objects(namespace string) []map[string]any {
	return each(s.in(namespace), func(p *param) map[string]any { return p.object })
}

// Delete removes an object, and reports whether it was there.
func (s *ParamSet) Delete(namespace, name string) bool { return s.replace(namespace, name) }

func (s *ParamSet) replace(namespace, name string, with ...*param) (found bool) {
	s.writing.Lock()
	defer s.writing.Unlock()
	all := s.in(namespace)
	start, end := span(all, name)
	if start == end && len(with) == 0 {
		return false
	}
	if now := slices.Concat(all[:start], with, all[end:]); len(now) == 0 {
		s.namespaces.Delete(namespace)
	} else {
		s.namespaces.Store(namespace, now)
	}
	if start < end {
		all[start].replaced.Store(true)
	}
	s.changed(namespace, name)
	return start < end
}

func (s *ParamSet) in(namespace string) []*param {
	stored, _ := s.namespaces.Load(namespace)
	all, _ := stored.([]*param)
	return all
}

// span is where a name stands or would stand.
func span(all []*param, name string) (start, end int) {
	start, found := slices.BinarySearchFunc(all, name, func(p *param, name string) int { return cmp.Compare(p.name, name) })
	if found {
		return start, start + 1
	}
	return start, start
}

// paramRef is where one binding finds its params. It is empty for a binding that gives none.
type paramRef struct {
	*admissionregistrationv1.ParamRef
	set      *ParamSet
	err      error // This is the binding's configuration error. With it there is no set.
	selector selector
	defaults []*param // They stand in when nothing is found.
}

func newParamRef(policy *policies.Policy, b *policies.Binding, params Params) paramRef {
	if policy.ParamKind == nil || b.ParamRef == nil {
		return paramRef{}
	}
	ref := paramRef{ParamRef: b.ParamRef, selector: newSelector(b.ParamRef.Selector)}
	ref.set, ref.err = params.Params(*policy.ParamKind, b.ParamRef)
	if b.DefaultParams != nil {
		ref.defaults = []*param{newParam(b.DefaultParams)}
	}
	return ref
}

func (ref *paramRef) partFor(requestNamespace string) part {
	p := part{of: &ref.set.Changes, name: ref.Name}
	if ref.set.namespaced {
		p.namespace = cmp.Or(ref.Namespace, requestNamespace)
	}
	return p
}

// Finds reports whether the set has an object for a paramRef that does not depend on the request's namespace.
func (s *ParamSet) Finds(ref *admissionregistrationv1.ParamRef) bool {
	return len(s.find(ref.Namespace, ref.Name, newSelector(ref.Selector))) > 0
}

func (s *ParamSet) find(namespace, name string, labels selector) (found []*param) {
	all := s.in(namespace)
	if name != "" {
		start, end := span(all, name)
		return all[start:end]
	}
	for _, p := range all {
		if labels.matches(p.labels) {
			found = append(found, p)
		}
	}
	return found
}

var (
	errParamsNeedNamespace = errors.New("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
	errParamsHaveNamespace = errors.New("paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
	errNoParams            = errors.New("no params found for policy binding with `Deny` parameterNotFoundAction")
)

func (r *inputs) collectParams(b *plannedBinding) ([]*param, error) {
	ref := &b.params
	if r.request.Notes != nil && ref.set != nil {
		r.request.Notes.read(ref.partFor(r.request.Namespace))
	}
	if b.policy.folded != nil {
		return b.policy.folded, nil
	}
	if ref.ParamRef == nil {
		return noParams, nil
	}
	if ref.err != nil {
		return nil, ref.err
	}
	set, namespace := ref.set, ref.Namespace
	if set.namespaced {
		namespace = cmp.Or(namespace, r.request.Namespace)
		if namespace == "" {
			return nil, errParamsNeedNamespace
		}
	} else if namespace != "" {
		return nil, errParamsHaveNamespace
	}
	found := set.find(namespace, ref.Name, ref.selector)
	if len(found) == 0 {
		found = ref.defaults
	}
	if action := ref.ParameterNotFoundAction; len(found) == 0 && action != nil && *action == admissionregistrationv1.DenyAction {
		return nil, errNoParams
	}
	return found, nil
}
