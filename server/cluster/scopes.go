package cluster

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
)

// maxScopesPerNamespace bounds the watches on one kind in one namespace. Past it, one watch takes them all.
const maxScopesPerNamespace = 16

// scope is the objects that one watch delivers.
type scope struct {
	resource  resource
	namespace string // empty for all
	only      Selection
}

func (s scope) right() Right {
	return Right{s.namespace, s.resource.Group, s.resource.Resource, s.only.Name, []string{"list", "watch"}}
}

type phasedName struct {
	phase policies.Phase
	name  string
}

// paramRefsOf gives each bound policy that has a paramKind, and its bindings' references, which may be nil.
func paramRefsOf(set policies.Set) map[*policies.Policy][]*v1.ParamRef {
	bound := map[phasedName][]*v1.ParamRef{}
	for _, binding := range set.Bindings {
		name := phasedName{binding.Phase, binding.PolicyName}
		bound[name] = append(bound[name], binding.ParamRef)
	}
	refs := map[*policies.Policy][]*v1.ParamRef{}
	for _, policy := range set.Policies {
		if own := bound[phasedName{policy.Phase, policy.Name}]; policy.ParamKind != nil && own != nil {
			refs[policy] = own
		}
	}
	return refs
}

// paramKindsOf lists the kinds that bound policies use.
func paramKindsOf(set policies.Set) map[v1.ParamKind]bool {
	used := map[v1.ParamKind]bool{}
	for policy := range paramRefsOf(set) {
		used[*policy.ParamKind] = true
	}
	return used
}

// scopesOf gives what each policy reads, leaving out the kinds that are not served.
func scopesOf(set policies.Set, served *catalog) map[*policies.Policy][]scope {
	scopes := map[*policies.Policy][]scope{}
	selections := map[scope]map[Selection]bool{} // by whole namespace
	for policy, refs := range paramRefsOf(set) {
		r, found := served.resources[gvkOf(*policy.ParamKind)]
		for _, ref := range refs {
			if !found || ref == nil {
				continue
			}
			s := scopeOf(r, ref)
			if selections[s.whole()] == nil {
				selections[s.whole()] = map[Selection]bool{}
			}
			selections[s.whole()][s.only] = true
			scopes[policy] = append(scopes[policy], s)
		}
	}
	for policy, own := range scopes {
		for i, s := range own {
			if len(selections[s.whole()]) > maxScopesPerNamespace {
				own[i] = s.whole()
			}
		}
		scopes[policy] = slices.Compact(own)
	}
	return scopes
}

func scopeOf(r resource, ref *v1.ParamRef) scope {
	s := scope{resource: r, only: Selection{Name: ref.Name}}
	if r.namespaced {
		s.namespace = ref.Namespace
	}
	// Watching too much is safe, as the engine selects again.
	if selector, err := metav1.LabelSelectorAsSelector(ref.Selector); err == nil {
		s.only.Labels = selector.String()
	}
	return s
}

func (s scope) whole() scope {
	s.only = Selection{}
	return s
}

func gvkOf(kind v1.ParamKind) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
}
