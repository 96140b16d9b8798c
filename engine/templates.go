package engine

import (
	"slices"
	"time"

	"github.com/google/cel-go/common/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/kinds"
)

var podKind, podResource = corev1.SchemeGroupVersion.WithKind("Pod"), corev1.SchemeGroupVersion.WithResource("pods")

func templateOf(w *kinds.Workload, object *values.Map) *values.Map {
	for _, key := range w.Template {
		object = object.Map(key)
	}
	return object
}

// podTemplate takes the Pods of one workload through admission.
type podTemplate struct {
	engine   *Engine
	outer    *evaluation // of the request about the workload
	workload *kinds.Workload
	// lookalike is set for a ReplicaSet or Job whose Pods would pass for those of a Deployment or CronJob that did not make it.
	lookalike bool
}

// judgeTemplate adds the failures of the Pod that a workload would create.
func (e *Engine) judgeTemplate(r *evaluation) error {
	q := r.request
	w := kinds.WorkloadAt(q.Resource)
	if w == nil || q.SubResource != "" || !q.hasObject || r.isExempt() {
		return nil
	}
	r.readObjects()
	template, old := templateOf(w, r.object), templateOf(w, r.oldObject)
	if template == nil {
		return nil
	}
	t := podTemplate{engine: e, outer: r, workload: w}
	parent, hasParent := parentOf(owner{w, r.objectName()}, labelsOf(template))
	fromParent := hasParent && q.isFromController(parent.workload)
	if old != nil && template.Equal(old) == types.True {
		if !fromParent && asksForMorePods(r.object.Map("spec"), r.oldObject.Map("spec")) {
			t.warn()
		}
		return nil
	}
	t.lookalike = hasParent && !fromParent && !q.Stored
	pod, err := t.judge(&e.templates)
	if err != nil {
		return err
	}
	r.adopt(pod)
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
	for i := range pod.Failures {
		f := &pod.Failures[i]
		f.Warn, f.Deny, f.Observed = f.Warn || f.Deny, false, false
	}
	t.outer.adopt(&Decision{Failures: slices.DeleteFunc(pod.Failures, func(f Failure) bool { return !f.Warn })})
}

const inTemplate = "in the Pod template: "

// adopt makes the Pod's decision part of the workload's.
func (r *evaluation) adopt(pod *Decision) {
	for _, f := range pod.Failures {
		f.Message = inTemplate + f.Message
		r.failures = append(r.failures, f)
	}
	for key, value := range pod.AuditAnnotations {
		if key != FailuresKey && key != ExceptionsKey { // these two are made again
			r.note(key, value)
		}
	}
	d := r.decision
	d.Excused, d.Trace = append(d.Excused, pod.Excused...), append(d.Trace, pod.Trace...)
	for _, what := range pod.Unknown {
		r.lacks(what)
	}
}

// unstructured is as much of the workload as its Pods are made from.
func (t *podTemplate) unstructured() map[string]any {
	r := t.outer
	return map[string]any{"metadata": map[string]any{"name": r.objectName(), "namespace": r.request.Namespace}, "spec": r.object.Map("spec").Value()}
}

// judge gives the decision of some validating policies on the workload's Pods.
func (t *podTemplate) judge(p *phase) (*Decision, error) {
	workload := t.unstructured()
	first, err := t.judgePod(p, t.workload.Pod(workload))
	if err != nil || t.workload != kinds.StatefulSet || !first.Allowed || first.Excused == nil {
		return first, err
	}
	// The exception may name only the first replicas.
	if last := kinds.LastReplica(workload); last != nil {
		return t.judgePod(p, t.workload.Pod(last))
	}
	return first, nil
}

// judgePod reports a policy only if the Pod fails it both without and with what kube-apiserver's own plugins add.
// Most clusters run them all, but a webhook cannot tell. A Pod that passes at once is spared the second attempt.
func (t *podTemplate) judgePod(p *phase, pod map[string]any) (*Decision, error) {
	bare, err := t.admit(p, pod, func(pod map[string]any) map[string]any { return pod })
	if err != nil || len(bare.Failures) == 0 {
		return bare, err
	}
	filled, err := t.admit(p, pod, t.withPlugins)
	if err != nil {
		return nil, err
	}
	filled.Failures = slices.DeleteFunc(filled.Failures, func(f Failure) bool {
		return !slices.ContainsFunc(bare.Failures, func(other Failure) bool { return other.Policy == f.Policy })
	})
	filled.Allowed = !slices.ContainsFunc(filled.Failures, func(f Failure) bool { return f.Deny })
	return filled, nil
}

func (t *podTemplate) withPlugins(pod map[string]any) map[string]any {
	r := t.outer
	return kinds.WithPlugins(pod, func(kind schema.GroupVersionKind, namespace string) []map[string]any {
		return r.world.Objects.Objects(r.ctx, kind, namespace)
	})
}

// admit does what kube-apiserver would with a controller's Pod: defaults, its own plugins, mutations, and validations.
func (t *podTemplate) admit(p *phase, pod map[string]any, plugins func(map[string]any) map[string]any) (*Decision, error) {
	r, e := t.outer, t.engine
	kind, _ := kinds.Builtin().Kind(r.ctx, podKind)
	pod, _, err := kind.Decode(pod)
	if err != nil {
		return nil, apierrors.NewBadRequest("the Pod template is not valid: " + err.Error())
	}
	pod = plugins(pod)
	var borrowing []Failure
	if len(e.mutating.policies) > 0 {
		request := t.request(pod)
		defer request.Release()
		mutated, err := e.Mutate(r.ctx, request, AsSent)
		if err != nil {
			return nil, err
		}
		// A Pod that mutation refuses is judged as it is: the mutating policy did not ask to judge workloads.
		if mutated.Object != nil {
			pod = plugins(kind.Converted(mutated.Object))
		}
		if p == &e.excepted {
			borrowing = mutated.Failures
		}
	}
	request := t.request(kind.Created(kinds.Identified(pod, time.Now())))
	defer request.Release()
	request.Trace = r.request.Trace
	decision, err := e.decide(r.ctx, p, request, AsSent, func(r *evaluation) error { return e.validate(r, p, AsSent) })
	if err != nil {
		return nil, err
	}
	if !decision.Allowed && decision.Failures == nil {
		for _, what := range decision.Unknown {
			r.lacks(what)
		}
		return nil, decision.refusal()
	}
	decision.Failures = append(decision.Failures, borrowing...)
	return decision, nil
}

func (t *podTemplate) request(pod map[string]any) *Request {
	request := Creation(pod, podResource, map[string]any{
		"username": controllerPrefix + t.workload.PodOwner().Controller,
		"groups":   []any{"system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"},
	})
	request.fromLookalike = t.lookalike
	return request
}
