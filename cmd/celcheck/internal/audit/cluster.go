package audit

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
)

// Cluster judges the objects that a cluster stores. It keeps none of them.
type Cluster struct {
	Clients cluster.Clients
	// Namespace is empty for all. Exempt is celgate's own, to which no policy applies.
	Namespace, Exempt string
	// Request has the operation and the user.
	Request simulate.Request
	// LookupError says whether the cluster failed to answer a question about the last object.
	LookupError func() error
	Report      *Report
}

// Audit validates each object as it is stored: a mutation that would mend it has not.
func (c *Cluster) Audit(ctx context.Context, admission Admission) error {
	return c.scan(ctx, admission)
}

// Compare takes each object through admission before and after a change of policies.
func (c *Cluster) Compare(ctx context.Context, before, after Admission) error {
	return c.scan(ctx, before, after)
}

func (c *Cluster) scan(ctx context.Context, admissions ...Admission) error {
	resources, err := c.discover(ctx, admissions)
	if err != nil {
		return err
	}
	validateOnly := len(admissions) == 1
	for _, a := range admissions {
		for _, policy := range a.Set.Policies {
			if policy.Phase != policies.Mutating || !validateOnly {
				c.Report.expect(policy.Name)
			}
		}
	}
	for _, versions := range resources {
		for i, r := range versions {
			var narrowed []Admission
			var needing []*policies.Joined
			for _, a := range admissions {
				set, own := narrow(a.Set, versions, i, validateOnly)
				narrowed, needing = append(narrowed, Admission{set, a.World}), append(needing, own...)
			}
			if needing == nil {
				continue
			}
			err := c.list(ctx, r, narrowed)
			if err != nil {
				c.Report.couldNotList(r.GroupResource().String(), err)
			}
			c.Report.listedFor(needing, err == nil)
		}
	}
	return ctx.Err()
}

func (c *Cluster) list(ctx context.Context, r resource, admissions []Admission) error {
	switch kind, err := admissions[0].World.Kinds.Kind(ctx, r.GroupVersion().WithKind(r.kind)); {
	case err != nil:
		return err
	case kind == nil:
		return errors.New("its kind is neither built in nor defined by a CustomResourceDefinition")
	}
	var sides []*side
	for _, a := range admissions {
		sides = append(sides, newSide(a))
	}
	c.Report.progress.Describe(r.GroupResource().String())
	_, err := c.Clients.List(ctx, cluster.Scope{Resource: r.GroupVersionResource, Namespace: c.Namespace}, func(listed cluster.Object) error {
		object := &unstructured.Unstructured{}
		if err := listed.Decode(&object.Object); err != nil {
			return err
		}
		if (r.namespaced && object.GetNamespace() == c.Exempt) || (r.GroupResource().String() == "namespaces" && object.GetName() == c.Exempt) || isHistory(object) {
			return nil
		}
		request := c.Request
		request.Object, request.Stored = object.Object, true
		if request.User.Username == simulate.DefaultUser && isKubernetesOwn(object) {
			request.User = apiServer
		}
		findings, result, err := judge(ctx, sides, request)
		if err == nil && len(sides) == 1 {
			findings = append(findings, c.missing(ctx, result.Generated(), object)...)
		}
		if lookupError := c.LookupError(); lookupError != nil {
			err = lookupError
		}
		c.Report.add(referenceTo(object), findings, err)
		return nil
	})
	return err
}

func referenceTo(object *unstructured.Unstructured) Reference {
	return Reference{APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}
