package engine

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/utils/ptr"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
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
	Index  int // in the policy's `generate`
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
	kind, _ := kinds.Builtin().Kind(context.Background(), kindOf(g.Object)) // only built-in kinds are generated
	return kind.GroupVersionResource()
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
	request := Creation(trigger, resource, nil)
	defer request.Release()
	request.Trace, request.Stored = trace, true
	return e.decide(ctx, &e.generating, request, AsSent, func(r *evaluation) error {
		owner := &unstructured.Unstructured{Object: trigger}
		// Nothing cluster-scoped is generated, so there the label would only be a way to escape.
		generated := owner.GetLabels()[GeneratedLabel] == "true" && owner.GetNamespace() != ""
		if generated || owner.GetDeletionTimestamp() != nil {
			return nil
		}
		if err := r.eachInvocation(func(b *plannedBinding, params *param) error { return r.generate(b, params, owner) }); err != nil {
			return err
		}
		return r.excuseFailures()
	})
}

func templateExpressions(templates []policies.Template) (expressions []*cel.Expression) {
	for _, t := range templates {
		expressions = append(expressions, t.NameExpression, t.Data, t.Object)
	}
	return expressions
}

func (r *evaluation) generate(b *plannedBinding, params *param, owner *unstructured.Unstructured) error {
	p := b.policy
	failed := func(i int, message string) { r.fail(p, Failure{Index: i, Message: message, Errored: true}) }
	c, err := r.start(b, params)
	if c.problem != "" {
		failed(0, c.problem)
	}
	if !c.hold() {
		return err
	}
	if excused, err := r.excusedFrom(b, nil); excused || err != nil {
		return err
	}
	outcome, err := r.frame.Run(celconfig.RuntimeCELCostBudget, p.templates)
	if err != nil || outcome.Finished == 0 {
		failed(0, cel.OutOfBudget)
		return err
	}
	results := outcome.Values
	if p.templates == nil {
		results = make([]ref.Val, 3*len(p.Generate))
	}
	for i, t := range p.Generate {
		object, err := fillTemplate(t, results[3*i:3*i+3])
		if err == nil {
			object, err = r.complete(object, p.Name, owner)
		}
		if err != nil {
			failed(i, err.Error())
			continue
		}
		r.decision.Generated = append(r.decision.Generated, Generated{
			Policy: p.Name, Index: i, Object: object, CopyFrom: t.CopyFrom,
			Adopt: t.Adopt, Prune: ptr.Deref(t.Prune, grantsAccess(object, t)), Observed: r.observes(p),
		})
		r.traceApplied(i)
	}
	return nil
}

func grantsAccess(object map[string]any, t policies.Template) bool {
	return kindOf(object).Group == rbacv1.GroupName || (t.Kind == "Secret" && t.CopyFrom != "")
}

// nameProblems follows each kind's own rule: a RoleBinding's name may have a colon, for one.
func nameProblems(kind *kinds.Kind, name string) []string {
	if kind.Group == rbacv1.GroupName && name != "" {
		return content.IsPathSegmentName(name)
	}
	return apivalidation.NameIsDNSSubdomain(name, false)
}

// fillTemplate takes the values of templateExpressions.
func fillTemplate(t policies.Template, results []ref.Val) (map[string]any, error) {
	var plain [3]any
	for i, e := range templateExpressions([]policies.Template{t}) {
		if e == nil {
			continue
		}
		var err error
		if types.IsError(results[i]) {
			return nil, errors.New(e.Failure(results[i]))
		} else if plain[i], err = values.JSON(results[i]); err != nil {
			return nil, fmt.Errorf("the value of '%s' is not JSON: %w", e.Source, err)
		}
	}
	if t.Object != nil {
		object, _ := plain[2].(map[string]any)
		if !slices.Contains(GeneratedKinds, kindOf(object)) {
			return nil, fmt.Errorf("object.expression must give one of these, with its apiVersion and kind: %s", strings.Join(each(GeneratedKinds, func(k schema.GroupVersionKind) string {
				return k.GroupVersion().String() + " " + k.Kind
			}), ", "))
		}
		return object, nil
	}
	name := any(t.Name)
	if t.NameExpression != nil {
		name = plain[0]
	}
	object := map[string]any{"apiVersion": "v1", "kind": t.Kind, "metadata": map[string]any{"name": name}}
	if t.Data == nil {
		return object, nil
	}
	data, ok := plain[1].(map[string]any)
	if !ok {
		return nil, errors.New("dataExpression must give a map of strings")
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if text, ok := data[key].(string); !ok {
			return nil, fmt.Errorf("dataExpression must give a map of strings, but the value of %q is not one", key)
		} else if t.Kind == "Secret" {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	object["data"] = data
	return object, nil
}

// complete checks a generated object, and places, marks and defaults it.
func (r *evaluation) complete(object map[string]any, policy string, owner *unstructured.Unstructured) (map[string]any, error) {
	kind, _ := kinds.Builtin().Kind(r.ctx, kindOf(object))
	decoded, unknown, err := kind.Decode(object)
	if err != nil {
		return nil, err
	}
	given := unstructured.Unstructured{Object: decoded}
	switch problems := nameProblems(kind, given.GetName()); {
	case unknown != nil:
		return nil, fmt.Errorf("a %s has no field %s", kind.Kind, strings.Join(unknown, ", "))
	case problems != nil:
		return nil, fmt.Errorf("%q cannot name a %s: %s", given.GetName(), kind.Kind, problems[0])
	case r.request.Namespace == "":
		return nil, errors.New("the trigger has no namespace to put the object in")
	case given.GetNamespace() != "" && given.GetNamespace() != r.request.Namespace:
		return nil, fmt.Errorf("the object must go into the trigger's namespace, not %q", given.GetNamespace())
	}
	with := func(entries map[string]string, key, value string) map[string]string {
		marked := map[string]string{}
		maps.Copy(marked, entries)
		marked[key] = value
		return marked
	}
	out := unstructured.Unstructured{Object: maps.Clone(decoded)}
	delete(out.Object, "metadata")
	delete(out.Object, "status")
	out.SetName(given.GetName())
	out.SetNamespace(r.request.Namespace)
	out.SetLabels(with(given.GetLabels(), GeneratedLabel, "true"))
	out.SetAnnotations(with(given.GetAnnotations(), GeneratedByAnnotation, policy))
	out.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID()}})
	return out.Object, nil
}
