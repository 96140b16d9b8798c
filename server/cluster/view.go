package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// View says which watch serves each thing that a set of policies reads. The objects in it stay current.
type View struct {
	// Faults are those of the policies that lack params or cannot make a lookup.
	Faults map[policies.ID]Fault
	// Waiting holds the policies that read something whose first listing is still under way.
	Waiting map[policies.ID]bool
	// Stale is set when params are in use whose watch has been failing for some time.
	Stale error

	mirror  *Mirror
	served  *catalog
	sources map[source]resolved
	lookups map[lookupKey]resolvedLookup
	// timed is set when a watch is not current, so that the view may change with the clock alone.
	timed bool
}

type resolved struct {
	watch  *paramWatch
	usable bool
}

// Fault is why a policy lacks params or cannot make a lookup.
type Fault struct {
	Message string
	// Unreadable counts the bindings whose params or lookups celgate cannot read. It is zero when an object is only missing.
	Unreadable int
	// Unserved says that the cluster lacks the kind, so the policy is in error before any binding is matched.
	Unserved bool
}

// View is for policies that have been prepared.
func (m *Mirror) View(set policies.Set) *View {
	now := basis{set.Policies, m.discovery.current.Load(), m.changes.Load()}
	if m.view != nil && !m.view.timed && now.equal(m.viewed) {
		return m.view
	}
	v := &View{Faults: map[policies.ID]Fault{}, Waiting: map[policies.ID]bool{}, mirror: m, served: now.served, sources: map[source]resolved{}}
	v.lookups = map[lookupKey]resolvedLookup{}
	for _, policy := range set.Policies {
		fault, inLookups := v.resolve(policy), v.resolveLookups(policy)
		if fault.Unreadable == 0 && inLookups.Message != "" {
			fault = inLookups
		}
		if fault.Message != "" {
			v.Faults[policy.ID()] = fault
		}
	}
	m.view, m.viewed = v, now
	return v
}

func (v *View) resolve(policy *policies.Joined) (fault Fault) {
	if !v.served.serves(policy) {
		return unserved(policy)
	}
	var missing string
	for r := range v.served.readings(policy) {
		from, known := v.sources[r.source]
		if !known {
			w := v.mirror.params.find(r.source)
			from = resolved{w, w != nil && w.usable()}
			v.sources[r.source], v.timed = from, v.timed || !from.usable || w.State().Err != nil
		}
		if from.watch != nil && !from.watch.settled() {
			v.Waiting[policy.ID()] = true
		}
		switch {
		case r.binding == nil: // A Pod template can be judged without what the plugins add.
		case !from.usable:
			fault.Unreadable++
			if fault.Unreadable == 1 {
				fault.Message = unreadable(policy, r.binding, from.cause())
			}
		case missing == "" && r.mustExist() && !from.watch.set.Finds(r.binding.ParamRef):
			missing = fmt.Sprintf("policy %s lacks the params of binding %s: there are no %s", policy.Name, r.binding.Name, r.Scope)
		case v.Stale == nil:
			v.Stale = from.watch.Fault(Grace)
		}
	}
	if fault.Unreadable > 1 {
		fault.Message += fmt.Sprintf("; nor those of %d more bindings", fault.Unreadable-1)
	}
	fault.Message = cmp.Or(fault.Message, missing)
	return fault
}

// mustExist is false where the binding allows for no params, or takes them from each request's namespace.
func (r reading) mustExist() bool {
	ref := r.binding.ParamRef
	denies := ref.ParameterNotFoundAction != nil && *ref.ParameterNotFoundAction == v1.DenyAction
	return (denies || r.binding.DefaultParams != nil) && r.namespaced == (ref.Namespace != "")
}

func (r resolved) cause() error {
	if r.watch == nil {
		return errNotListed
	}
	return r.watch.cause()
}

func unserved(policy *policies.Joined) Fault {
	message := fmt.Sprintf("policy %s cannot read its params: the cluster does not serve %s %s", policy.Name, policy.ParamKind.APIVersion, policy.ParamKind.Kind)
	return Fault{message, len(policy.Bindings), true}
}

func unreadable(policy *policies.Joined, binding *policies.Binding, cause error) string {
	return fmt.Sprintf("policy %s cannot read the params of binding %s: %v", policy.Name, binding.Name, cause)
}

// Same reports whether an engine that was made with the other view can serve for this one.
func (v *View) Same(other *View) bool {
	return v == other || (v.served == other.served && maps.Equal(v.sources, other.sources) && maps.Equal(v.lookups, other.lookups))
}

// World is for engine.New.
func (v *View) World() engine.World {
	m := v.mirror
	return engine.World{Namespaces: m.namespaces, Params: v, Kinds: m.schemas, Versions: v.served, Version: v.served.version, Objects: v, Lookups: v, Authorizer: m.authorizer}
}

// Params gives errors in kube-apiserver's words.
func (v *View) Params(kind v1.ParamKind, ref *v1.ParamRef) (*engine.ParamSet, error) {
	s, err := v.served.paramSource(kind, ref)
	if err != nil || ref == nil {
		return nil, err
	}
	if from := v.sources[s]; from.usable {
		return from.watch.set, nil
	}
	return nil, fmt.Errorf("paramKind kind `%v` not yet synced to use for admission", kind.String())
}

// Objects lists what kube-apiserver's plugins read when they fill in a Pod.
func (v *View) Objects(_ context.Context, kind schema.GroupVersionKind, namespace string) []map[string]any {
	if from := v.sources[pluginSource(kind)]; from.usable {
		return from.watch.set.Objects(namespace)
	}
	return nil
}
