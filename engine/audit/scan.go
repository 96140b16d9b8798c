package audit

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
)

// Source is the objects that a cluster stores.
type Source interface {
	// Resources lists what is served, and why some group versions did not answer.
	Resources(ctx context.Context) (served []*metav1.APIResourceList, failed map[schema.GroupVersion]error, err error)
	// Each visits the JSON of the objects of a resource in one namespace, or in all if that is empty.
	Each(ctx context.Context, resource schema.GroupVersionResource, namespace string, visit func(text []byte)) error
	Get(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (metav1.Object, error)
	// LookupError returns, and forgets, the last question that the cluster failed to answer for a World.
	LookupError() error
}

// Scan judges the stored objects in the request's namespace, or everywhere if that is empty.
// With one Admission it validates each object as it is stored, since a mutation that would mend it has not.
// With two it takes each object through both, and reports what differs.
func (a *Audit) Scan(ctx context.Context, source Source, admissions ...Admission) error {
	listings, err := a.Listings(ctx, source, admissions...)
	if err != nil {
		return err
	}
	if a.Ledger != nil {
		a.Ledger.Describe(admissions[0].Set)
	}
	for _, l := range listings {
		err := a.scan(ctx, source, l)
		if err != nil {
			a.Summary.NotListed[l.Resource.GroupResource().String()] = err.Error()
		}
		a.Summary.noteApplied(l.Policies, err == nil)
	}
	validateOnly := len(admissions) == 1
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

func (a *Audit) scan(ctx context.Context, source Source, l *Listing) error {
	if err := l.Check(ctx); err != nil {
		return err
	}
	return source.Each(ctx, l.Resource, a.request.Namespace, func(text []byte) {
		verdict, judged := l.Judge(ctx, text)
		if !judged {
			return
		}
		verdict.Findings = append(verdict.Findings, missing(ctx, source, verdict.generated, verdict.trigger)...)
		if err := source.LookupError(); err != nil {
			verdict.Findings = unknown(err)
		}
		if a.Ledger != nil {
			a.Ledger.Put(verdict)
		}
		a.add(verdict.Object, verdict.Findings, nil)
	})
}
