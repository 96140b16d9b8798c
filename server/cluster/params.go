package cluster

import (
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// longestRequest is the largest timeoutSeconds of a webhook.
const longestRequest = 30 * time.Second

// params is what one engine reads. It is immutable.
type params struct {
	sets map[v1.ParamKind]*engine.ParamSet
	// unsynced leads from the kinds that markUnsynced made up back to the real ones.
	unsynced map[v1.ParamKind]v1.ParamKind
}

// Params gives a kind's objects, or its configuration error in kube-apiserver's words.
func (p params) Params(kind v1.ParamKind) (*engine.ParamSet, error) {
	if set := p.sets[kind]; set != nil {
		return set, nil
	}
	if written, found := p.unsynced[kind]; found {
		return nil, fmt.Errorf("paramKind kind `%v` not yet synced to use for admission", written.String())
	}
	return nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", gvkOf(kind))
}

// markUnsynced gives a copy of a policy whose params are a configuration error. The engine asks by kind alone,
// so the copy names a kind of its own, which spares the policies that read the real one in other scopes.
func (p params) markUnsynced(policy *policies.Policy) *policies.Policy {
	marked := *policy
	marked.ParamKind = &v1.ParamKind{APIVersion: policy.ParamKind.APIVersion, Kind: policy.ParamKind.Kind + " (unsynced)"}
	p.unsynced[*marked.ParamKind] = *policy.ParamKind
	return &marked
}

// paramWatches is all the watches that are running.
type paramWatches struct {
	start   func(scope, *paramStore) *paramWatch
	byScope map[scope]*paramWatch
	stores  map[resource]*paramStore
}

// watch gives a scope's watch, which it starts if need be.
func (p *paramWatches) watch(s scope) *paramWatch {
	if p.byScope[s] == nil {
		p.byScope[s] = p.start(s, p.store(s.resource))
	}
	return p.byScope[s]
}

func (p *paramWatches) store(r resource) *paramStore {
	if p.stores[r] == nil {
		p.stores[r] = newParamStore(r)
	}
	return p.stores[r]
}

// keepOnly retires all other watches. They run on for the requests that began with an earlier engine,
// to which a param that vanished could look like permission.
func (p *paramWatches) keepOnly(scopes map[scope]bool) {
	maps.DeleteFunc(p.byScope, func(s scope, w *paramWatch) bool {
		if !scopes[s] {
			time.AfterFunc(longestRequest, w.stop)
		}
		return !scopes[s]
	})
}

// resolve gives the params of a set, and says for each policy that cannot have its own why not.
// The set that it returns has those policies marked.
func (p *paramWatches) resolve(set policies.Set, served *catalog) (policies.Set, params, map[*policies.Policy]string) {
	resolved := params{map[v1.ParamKind]*engine.ParamSet{}, map[v1.ParamKind]v1.ParamKind{}}
	faults := map[*policies.Policy]string{}
	bound, scopes := paramRefsOf(set), scopesOf(set, served)
	set.Policies = slices.Clone(set.Policies)
	for i, policy := range set.Policies {
		if bound[policy] == nil {
			continue
		}
		r, found := served.resources[gvkOf(*policy.ParamKind)]
		if !found {
			faults[policy] = unservedKind(policy)
		} else if fault := p.faultOf(policy, scopes[policy]); fault != "" {
			faults[policy], set.Policies[i] = fault, resolved.markUnsynced(policy)
		} else {
			resolved.sets[*policy.ParamKind] = p.store(r).objects
		}
	}
	return set, resolved, faults
}

func (p *paramWatches) faultOf(policy *policies.Policy, scopes []scope) string {
	for _, s := range scopes {
		if fault := p.watch(s).fault.Load(); fault != nil && apierrors.IsForbidden(*fault) {
			return forbiddenScope(policy, s)
		} else if fault != nil {
			return fmt.Sprintf("policy %s cannot read its params: %v", policy.Name, *fault)
		}
	}
	return ""
}

func unservedKind(policy *policies.Policy) string {
	return fmt.Sprintf("policy %s cannot read its params: the cluster does not serve %s %s", policy.Name, policy.ParamKind.APIVersion, policy.ParamKind.Kind)
}

func forbiddenScope(policy *policies.Policy, s scope) string {
	return fmt.Sprintf("policy %s cannot read its params: celgate needs %s", policy.Name, s.right())
}
