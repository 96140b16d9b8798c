package engine

import (
	"context"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/kinds"
)

var podKind, podResource = corev1.SchemeGroupVersion.WithKind("Pod"), corev1.SchemeGroupVersion.WithResource("pods")

// appendTemplates adds the objects at a path. It looks through lists, and takes * for any key.
func appendTemplates(found []*values.Map, at ref.Val, path []string) []*values.Map {
	switch at := at.(type) {
	case *values.List:
		for _, item := range at.Items() {
			found = appendTemplates(found, item, path)
		}
	case *values.Map:
		switch {
		case at == nil:
		case len(path) == 0:
			return append(found, at)
		case path[0] != "*":
			return appendTemplates(found, at.Field(path[0]), path[1:])
		default:
			for i := range at.Len() {
				found = appendTemplates(found, at.ValueAt(i), path[1:])
			}
		}
	}
	return found
}

func templatesOf(w *kinds.Workload, object *values.Map) (found []*values.Map) {
	for _, path := range w.Templates {
		found = appendTemplates(found, object, path)
	}
	return found
}

// podTemplate takes the Pods of one workload through admission, as requests of their own.
type podTemplate struct {
	ctx    context.Context
	engine *Engine
	// request and decision are those about the workload.
	request  *Request
	decision *Decision
	workload *kinds.Workload
	template *values.Map
	// lookalike is set for a ReplicaSet or Job whose Pods would pass for those of a Deployment or CronJob that did not make it.
	lookalike bool
}

// judgeTemplate adds to d the failures of the Pod that a workload would create.
func (e *Engine) judgeTemplate(ctx context.Context, request *Request, d *Decision) error {
	w := kinds.WorkloadAt(request.Resource, e.workloads)
	if w == nil || request.SubResource != "" || e.settings.Exempts(request.Namespace) {
		return nil
	}
	current, _ := request.objects()
	for _, template := range templatesOf(w, current) {
		// A Rollout that borrows a Deployment's template has an empty one.
		if containers, _ := template.Map("spec").Field("containers").(*values.List); w.Custom() && (containers == nil || containers.IsZeroValue()) {
			continue
		}
		t := podTemplate{ctx: ctx, engine: e, request: request, decision: d, workload: w, template: template}
		if err := t.run(); err != nil {
			return err
		}
	}
	return nil
}

func (t *podTemplate) run() error {
	e, request, w, template := t.engine, t.request, t.workload, t.template
	current, old := request.objects()
	parent, hasParent := parentOf(owner{w, request.objectName()}, labelsOf(template))
	fromParent := hasParent && request.isFromController(parent.workload)
	if slices.ContainsFunc(templatesOf(w, old), func(before *values.Map) bool { return template.Equal(before) == types.True }) {
		if !fromParent && asksForMorePods(current.Map("spec"), old.Map("spec")) {
			t.warn()
		}
		return nil
	}
	t.lookalike = hasParent && !fromParent && !request.Stored
	pod, err := t.judge(&e.templates)
	if err != nil {
		return err
	}
	t.decision.addPod(pod)
	if t.lookalike && e.guardsLookalikes {
		return t.refuseBorrowing(parent)
	}
	return nil
}

func asksForMorePods(spec, old *values.Map) bool {
	replicas, _ := spec.Field("replicas").(types.Int)
	before, _ := old.Field("replicas").(types.Int)
	resumed := func(key string) bool { return old.Field(key) == types.True && spec.Field(key) != types.True }
	return replicas > before || resumed("suspend") || resumed("paused")
}

// warn is for an update that leaves the template alone. It stops no running Pod, so nothing about it is a denial.
func (t *podTemplate) warn() {
	pod, err := t.judge(&t.engine.templates)
	if err != nil {
		return
	}
	var warned []Failure
	for _, f := range pod.Failures {
		if f.Effect == Denied {
			f.Effect = Warned
		}
		if f.Warns() {
			warned = append(warned, f)
		}
	}
	t.decision.addPod(&Decision{Failures: warned})
}

const inTemplate = "in the Pod template: "

// addPod makes the decision on a workload's Pod part of the workload's own.
func (d *Decision) addPod(pod *Decision) {
	for _, f := range pod.Failures {
		f.message = inTemplate + f.message
		d.Failures = append(d.Failures, f)
	}
	for key, value := range pod.AuditAnnotations {
		if key != FailuresKey && key != ExceptionsKey { // conclude makes these two again.
			d.annotate(key, value)
		}
	}
	d.Exceptions, d.Trace = append(d.Exceptions, pod.Exceptions...), append(d.Trace, pod.Trace...)
	d.LookedUp = append(d.LookedUp, pod.LookedUp...)
	d.markUnknown(pod.Unknown...)
}
