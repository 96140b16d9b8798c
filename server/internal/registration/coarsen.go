package registration

import (
	"iter"
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/match"
)

// coarser yields the routes, and then ever shorter ones that cover them. The last has a few routes, whatever the policies.
// Asking for too much is safe, since the engine matches again. It costs needless calls, and an outage blocks more.
func (routes Routes) coarser() iter.Seq[Routes] {
	return func(yield func(Routes) bool) {
		_ = yield(routes) &&
			yield(routes.withSharedSelectors()) &&
			yield(routes.withSharedSelectors().withoutLongLists()) &&
			yield(routes.withWholeGroups()) &&
			yield(routes.withWholeGroups().withSharedSelectors().withoutLongLists()) &&
			yield(routes.withAllGroups().withSharedSelectors().withoutLongLists()) &&
			yield(routes.withAllGroups().edited(func(r route, c entryOptions) (route, entryOptions) {
				r.sent.Subresource, c.namespaces, c.objects = match.Any, nil, nil
				return r, c
			}))
	}
}

func (routes Routes) edited(edit func(route, entryOptions) (route, entryOptions)) Routes {
	lists := routeLists{}
	for r, c := range routes {
		r, c = edit(r, c)
		lists[r] = append(lists[r], c)
	}
	return lists.combined()
}

// withSharedSelectors gives the same selectors to all routes that are otherwise alike, so that they can share an entry.
func (routes Routes) withSharedSelectors() Routes {
	type sort struct {
		phase                 policies.Phase
		failsClosed, runsOnce bool
	}
	alike := map[sort][]entryOptions{}
	for r, c := range routes {
		key := sort{r.phase, c.failsClosed, c.runsOnce}
		alike[key] = append(alike[key], c)
	}
	shared := map[sort]entryOptions{}
	for key, all := range alike {
		shared[key] = combine(all)
	}
	return routes.edited(func(r route, c entryOptions) (route, entryOptions) {
		return r, shared[sort{r.phase, c.failsClosed, c.runsOnce}]
	})
}

// withoutLongLists drops the requirements that list many values.
func (routes Routes) withoutLongLists() Routes {
	const longest = 50
	short := func(s selector) selector {
		s = maps.Clone(s)
		maps.DeleteFunc(s, func(_ requirement, values valueSet) bool { return len(values) > longest })
		return s
	}
	return routes.edited(func(r route, c entryOptions) (route, entryOptions) {
		c.namespaces, c.objects = short(c.namespaces), short(c.objects)
		return r, c
	})
}

// withWholeGroups takes in every resource of each group in which several custom resources have a route.
func (routes Routes) withWholeGroups() Routes {
	const several = 4
	resources := map[string]valueSet{}
	for r := range routes {
		if resources[r.sent.Group] == nil {
			resources[r.sent.Group] = valueSet{}
		}
		if !kinds.Builtin().Serves(r.sent.GroupVersionResource().GroupResource()) {
			resources[r.sent.Group].Insert(r.sent.Resource)
		}
	}
	return routes.edited(func(r route, c entryOptions) (route, entryOptions) {
		if custom := resources[r.sent.Group]; len(custom) >= several && custom.Has(r.sent.Resource) {
			r = r.widenedTo(r.sent.Group, r.sent.Version)
		}
		return r, c
	})
}

func (routes Routes) withAllGroups() Routes {
	return routes.edited(func(r route, c entryOptions) (route, entryOptions) { return r.widenedTo(match.Any, match.Any), c })
}

// widenedTo takes in every resource of a group. A conversion to another group is only for events, and stays as it is.
func (r route) widenedTo(group, version string) route {
	if r.changesGroup() {
		return r
	}
	r.sent = r.sent.At(schema.GroupVersionResource{Group: group, Version: version, Resource: match.Any})
	if !r.convertedTo.Empty() {
		r.convertedTo.Group, r.convertedTo.Resource = group, match.Any
	}
	return r
}

func (r route) changesGroup() bool {
	return !r.convertedTo.Empty() && r.convertedTo.Group != r.sent.Group
}

// received is the requests as celgate gets them.
func (r route) received() match.Target {
	if r.convertedTo.Empty() {
		return r.sent
	}
	return r.sent.At(r.convertedTo)
}
