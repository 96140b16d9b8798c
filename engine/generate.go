package engine

import (
	"context"
	"slices"

	"github.com/google/cel-go/common/types/ref"
	authenticationv1 "k8s.io/api/authentication/v1"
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

// GeneratedKinds are those that the `object` form may make.
var GeneratedKinds = []schema.GroupVersionKind{
	{Version: "v1", Kind: "LimitRange"},
	{Version: "v1", Kind: "ResourceQuota"},
	{Group: "networking.k8s.io", Version: "v1", Kind: "NetworkPolicy"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "RoleBinding"},
}

// Generated is an object that a trigger should have.
type Generated struct {
	Policy string
	Index  int // This is the place in the policy's `generate`.
	// Object is unstructured, with the server's defaults, its namespace, celgate's marks, and the trigger as its owner.
	Object map[string]any
	// CopyFrom names the object of the same kind, in celgate's namespace, whose data Object still lacks.
	CopyFrom string
	// Adopt takes over an object that was there first. Prune deletes the object once it is no longer generated.
	Adopt, Prune bool
	// Observed is set when the object is not to be written.
	Observed bool
}

// Resource is where the object is stored.
func (g Generated) Resource() schema.GroupVersionResource {
	return kinds.Builtin().Find(object.Kind(g.Object)).GroupVersionResource() // Only built-in kinds are generated.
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
		if err == nil {
			made, err = completeGenerated(made, p.Name, g.trigger, g.request.Namespace)
		}
		if err != nil {
			failed(i, err.Error())
			continue
		}
		g.decision.Generated = append(g.decision.Generated, Generated{
			Policy: p.Name, Index: i, Object: made, CopyFrom: t.CopyFrom,
			Adopt: t.Adopt, Prune: ptr.Deref(t.Prune, grantsAccess(made, t)), Observed: g.engine.observes(p.Policy),
		})
		g.decision.traceApplied(i)
	}
	return nil
}
