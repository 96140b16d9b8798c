package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/cel-go/common/types/ref"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/utils/ptr"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

const (
	// GeneratedLabel, with the value "true", marks what celgate made. Such an object triggers nothing.
	GeneratedLabel = "celgate.dev/generated"
	// GeneratedByAnnotation names the GeneratingPolicy, whose name may be too long for a label.
	GeneratedByAnnotation = "celgate.dev/generated-by"
)

// exclusiveKinds hold rules or data, and no controller has a say in them.
var exclusiveKinds = []schema.GroupResource{
	{Resource: "configmaps"}, {Resource: "secrets"}, {Resource: "limitranges"}, {Resource: "resourcequotas"},
	{Group: "networking.k8s.io", Resource: "networkpolicies"},
	{Group: rbacv1.GroupName, Resource: "roles"}, {Group: rbacv1.GroupName, Resource: "rolebindings"},
}

// IsExclusive reports whether a generator decides all of such an object, and may delete it in order to change it.
// Of any other kind it decides only the fields that it sets, since controllers fill in others and the object may stand for data.
func IsExclusive(resource schema.GroupVersionResource) bool {
	return slices.Contains(exclusiveKinds, resource.GroupResource())
}

// Generated is an object that a trigger should have.
type Generated struct {
	Policy string
	Index  int // This is the place in the policy's `generate`.
	// Object is unstructured, with its namespace, celgate's marks, and the trigger as its owner. One that IsExclusive has the server's defaults too.
	Object   map[string]any
	Resource schema.GroupVersionResource
	// CopyFrom is the name, in celgate's namespace, or the namespace/name of the object whose data Object still lacks.
	CopyFrom string
	// Adopt takes over an object that was there first. Prune deletes the object once it is no longer generated.
	Adopt, Prune bool
	// Observed is set when the object is not to be written.
	Observed bool
}

// GeneratedFor reports whether a stored object's marks say that celgate made it for a trigger.
// A restore from a backup drops the owner, or leaves one whose UID no longer exists.
func GeneratedFor(trigger *unstructured.Unstructured, stored metav1.Object) bool {
	owners := stored.GetOwnerReferences()
	return stored.GetLabels()[GeneratedLabel] == "true" &&
		(len(owners) == 0 || slices.ContainsFunc(owners, func(o metav1.OwnerReference) bool { return o.Kind == trigger.GetKind() && o.Name == trigger.GetName() }))
}

// Generate says what a stored, unstructured object should have. The result is in the decision's Generated,
// and an entry that could not be made is a Failure. It is safe for concurrent use.
func (e *Engine) Generate(ctx context.Context, trigger map[string]any, resource schema.GroupVersionResource, trace TraceLevel) (*Decision, error) {
	request := Creation(trigger, resource, authenticationv1.UserInfo{})
	defer request.Release()
	request.Trace, request.Stored = trace, true
	owner := &unstructured.Unstructured{Object: trigger}
	// Nothing cluster-scoped is generated, so there the label would only be a way to escape.
	isGenerated := owner.GetLabels()[GeneratedLabel] == "true" && owner.GetNamespace() != ""
	return e.decide(ctx, &e.generating, request, AsSent, func(d *Decision) error {
		if isGenerated || owner.GetDeletionTimestamp() != nil {
			return nil
		}
		return e.evaluate(ctx, &e.generating, request, AsSent, d, func(r *evaluation) error {
			if err := r.eachInvocation(generator{r, owner}.run); err != nil {
				return err
			}
			return r.excuseFailures()
		})
	})
}

// generator runs generating policies on one trigger.
type generator struct {
	*evaluation
	trigger *unstructured.Unstructured
}

func (g generator) run(b *plannedBinding, params *param) error {
	p := b.policy
	failed := func(i int, message string) { g.fail(p, Failure{Index: i, Errored: true, message: message}) }
	c, err := g.start(b, params)
	if c.problem != "" {
		failed(0, c.problem)
	}
	if !c.hold() {
		return err
	}
	if excused, err := g.excusedFrom(b, nil); excused || err != nil {
		return err
	}
	results, err := g.frame.Run(celconfig.RuntimeCELCostBudget, p.templates)
	if err != nil || results.Finished == 0 {
		failed(0, cel.OutOfBudget)
		return err
	}
	if p.templates == nil {
		results.Values = make([]ref.Val, expressionsPerTemplate*len(p.Generate))
	}
	for i, t := range p.Generate {
		made, err := fillTemplate(t, results.Values[expressionsPerTemplate*i:])
		var kind *kinds.Kind
		if err == nil {
			kind, err = g.kindOf(made)
		}
		if err == nil {
			made, err = completeGenerated(kind, made, p.Name, g.trigger, g.request.Namespace)
		}
		if err != nil {
			failed(i, err.Error())
			continue
		}
		g.decision.Generated = append(g.decision.Generated, Generated{
			Policy: p.Name, Index: i, Object: made, Resource: kind.GroupVersionResource(), CopyFrom: t.CopyFrom,
			Adopt: t.Adopt, Prune: ptr.Deref(t.Prune, grantsAccess(made, t)), Observed: g.engine.observes(p.Policy),
		})
		g.decision.traceApplied(i)
	}
	return nil
}

func (g generator) kindOf(made object.Map) (*kinds.Kind, error) {
	gvk := object.Kind(made)
	if gvk.Kind == "" || gvk.Version == "" {
		return nil, errors.New("object.expression must give an object with its apiVersion and kind")
	}
	switch kind, err := g.engine.world.Kinds.Kind(g.ctx, gvk); {
	case err != nil:
		return nil, err
	case kind == nil || kind.Resource == "":
		return nil, fmt.Errorf("kind %s of %s is unknown: check the spelling, or add its CustomResourceDefinition", gvk.Kind, gvk.GroupVersion())
	case !kind.Namespaced:
		return nil, fmt.Errorf("a %s has no namespace, and a generator makes only objects that have one", gvk.Kind)
	default:
		return kind, nil
	}
}
