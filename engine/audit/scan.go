package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/match"
	"github.com/celgate/celgate/policies/object"
)

// Source is the objects that a cluster stores.
type Source interface {
	// Resources lists what is served, and why some group versions did not answer.
	Resources(ctx context.Context) (served []*metav1.APIResourceList, failed map[schema.GroupVersion]error, err error)
	// Each visits the objects of a resource in one namespace, or in all if that is empty.
	Each(ctx context.Context, resource schema.GroupVersionResource, namespace string, visit func(map[string]any)) error
	Get(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (metav1.Object, error)
	// LookupError returns, and forgets, the last question that the cluster failed to answer for a World.
	LookupError() error
}

// Scan judges the stored objects in the request's namespace, or everywhere if that is empty.
// With one Admission it validates each object as it is stored, since a mutation that would mend it has not.
// With two it takes each object through both, and reports what differs.
func (a *Audit) Scan(ctx context.Context, source Source, admissions ...Admission) error {
	resources, err := a.discover(ctx, source, admissions)
	if err != nil {
		return err
	}
	validateOnly := len(admissions) == 1
	for _, versions := range resources {
		for i, r := range versions {
			narrowed := slices.Clone(admissions)
			var needing []*policies.Joined
			for j := range narrowed {
				set, own := narrow(narrowed[j].Set, versions, i, validateOnly)
				narrowed[j].Set, needing = set, append(needing, own...)
			}
			if needing == nil {
				continue
			}
			err := a.scanResource(ctx, source, r, narrowed)
			if err != nil {
				a.Summary.NotListed[r.GroupVersionResource().GroupResource().String()] = err.Error()
			}
			a.Summary.noteApplied(needing, err == nil)
		}
	}
	for _, admission := range admissions {
		for _, policy := range admission.Set.Policies {
			if _, applied := a.Summary.Applied[policy.Name]; !applied && (policy.Phase != policies.Mutating || !validateOnly) {
				a.Summary.NotApplied = append(a.Summary.NotApplied, policy.Name)
			}
		}
	}
	a.Summary.NotApplied = slices.Compact(slices.Sorted(slices.Values(a.Summary.NotApplied)))
	return ctx.Err()
}

// narrow gives the set for listing versions[index], and those of its policies that need the listing.
// A policy sees a resource in only the first version that reaches it.
// One that is for other resources stays in, since Pod mutations bear on workloads.
func narrow(set policies.Set, versions []resource, index int, validateOnly bool) (narrowed policies.Set, needing []*policies.Joined) {
	listed := versions[index]
	isWorkloadWrite := kinds.WorkloadAt(listed.GroupVersionResource()) != nil && listed.Operation != admissionregistrationv1.Delete
	narrowed = set.Only(func(policy *policies.Joined) bool {
		picked := slices.IndexFunc(versions, func(r resource) bool { return r.Reaches(policy.Policy, policy.Bindings) })
		if picked >= 0 && (picked != index || (validateOnly && policy.Phase == policies.Mutating)) {
			return false
		}
		if picked == index || (isWorkloadWrite && policy.PodTemplates() && match.PodCreation.Reaches(policy.Policy, policy.Bindings)) {
			needing = append(needing, policy)
		}
		return true
	})
	return narrowed, needing
}

func (a *Audit) scanResource(ctx context.Context, source Source, r resource, admissions []Admission) error {
	kind, err := admissions[0].World.Kinds.Kind(ctx, r.kind)
	if err != nil {
		return err
	}
	if kind == nil {
		return errors.New("its kind is neither built in nor defined by a CustomResourceDefinition")
	}
	j := newJudge(admissions...)
	hasNative := slices.ContainsFunc(admissions, func(a Admission) bool {
		return slices.ContainsFunc(a.Set.Policies, func(p *policies.Joined) bool { return p.Native })
	})
	return source.Each(ctx, r.GroupVersionResource(), a.request.Namespace, func(content map[string]any) {
		stored, namespace := &unstructured.Unstructured{Object: content}, object.Namespace(content)
		if r.Group == "" && r.Resource == "namespaces" {
			namespace = stored.GetName()
		}
		if admissions[0].Settings.Exempts(namespace) && !hasNative || isHistory(stored) {
			return
		}
		request := a.request
		request.Object, request.Stored = content, true
		if request.User.Username == simulate.DefaultUser && isKubernetesOwn(stored) {
			request.User = apiServer
		}
		findings, result, err := j.run(ctx, request)
		if err == nil && len(admissions) == 1 {
			findings = append(findings, missing(ctx, source, result.Generated(), stored)...)
		}
		a.add(referenceTo(content), findings, cmp.Or(source.LookupError(), err))
	})
}
