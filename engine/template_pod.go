package engine

import (
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

// judge gives the decision of some validating policies on the workload's Pods.
func (t *podTemplate) judge(p *phase) (*Decision, error) {
	first, err := t.judgePod(p, unchanged)
	if err != nil || t.workload != kinds.StatefulSet || !first.Allowed || first.Exceptions == nil {
		return first, err
	}
	return t.judgePod(p, kinds.LastReplica) // The exception may name only the first replicas.
}

func unchanged(o object.Map) object.Map { return o }

// judgePod reports a policy only if the Pod fails it both without and with what kube-apiserver's own plugins add.
// Most clusters run them all, but a webhook cannot tell. A Pod that passes at once is spared the second attempt.
func (t *podTemplate) judgePod(p *phase, editWorkload func(object.Map) object.Map) (*Decision, error) {
	current, _ := t.request.objects()
	bare, err := t.admit(p, t.newPod(t.outline(current.Map("spec")), editWorkload), unchanged)
	if err != nil || len(bare.Failures) == 0 {
		return bare, err
	}
	filled, err := t.admit(p, t.newPod(nil, editWorkload), t.withPlugins)
	if err != nil {
		return nil, err
	}
	filled.Failures = slices.DeleteFunc(filled.Failures, func(f Failure) bool {
		return !slices.ContainsFunc(bare.Failures, func(other Failure) bool { return other.Policy == f.Policy })
	})
	filled.Allowed = !slices.ContainsFunc(filled.Failures, denies)
	return filled, nil
}

func (t *podTemplate) withPlugins(pod object.Map) object.Map {
	return kinds.WithPlugins(pod, func(kind schema.GroupVersionKind, namespace string) []object.Map {
		return t.engine.world.Objects.Objects(t.ctx, kind, namespace)
	})
}

// draftPod is a Pod on its way through admission.
type draftPod struct {
	content object.Map
	// templateSpec is the template's spec, or the outline of it, from which the content was made.
	// It is nil for a custom workload, and after a mutation.
	templateSpec object.Map
}

// newPod gives the Pod that the controller would send. With no outline, it has all its fields.
func (t *podTemplate) newPod(outline values.Outline, editWorkload func(object.Map) object.Map) draftPod {
	workload := object.Map{"metadata": object.Map{"name": t.request.objectName(), "namespace": t.request.Namespace}, "apiVersion": t.request.objectVersion}
	if t.workload.Custom() {
		workload["spec"] = object.Map{"template": t.template.Value()}
		return draftPod{content: t.workload.Pod(workload)}
	}
	current, _ := t.request.objects()
	workload["spec"] = values.Pick(current.Map("spec"), outline)
	template := workload
	for _, key := range t.workload.Templates[0] {
		template = object.Child(template, key)
	}
	return draftPod{t.workload.Pod(editWorkload(workload)), object.Child(template, "spec")}
}

// admit does what kube-apiserver would with a controller's Pod: defaults, its own plugins, mutations, and validations.
func (t *podTemplate) admit(p *phase, pod draftPod, plugins func(object.Map) object.Map) (_ *Decision, err error) {
	e, kind := t.engine, kinds.Builtin().Find(podKind)
	pod.content, err = kind.DecodePod(pod.content, pod.templateSpec)
	if err != nil && t.workload.Custom() {
		return &Decision{Allowed: true}, nil // Its controller may read it in a way of its own. The Pods are still judged.
	}
	if err != nil {
		return nil, apierrors.NewBadRequest("the Pod template is not valid: " + err.Error())
	}
	pod.content = plugins(pod.content)
	var borrowing []Failure
	if len(e.mutating.policies) > 0 {
		request := t.podRequest(pod)
		defer request.Release()
		mutated, err := e.Mutate(t.ctx, request, AsSent)
		if err != nil {
			return nil, err
		}
		// A Pod that mutation refuses is judged as it is: the mutating policy did not ask to judge workloads.
		if mutated.Object != nil {
			pod = draftPod{content: plugins(kind.Converted(mutated.Object))}
		}
		if p == &e.excepted {
			borrowing = mutated.Failures
		}
	}
	pod.content = kind.Created(kinds.Identified(pod.content, e.world.Now()))
	request := t.podRequest(pod)
	defer request.Release()
	request.Trace = t.request.Trace
	decision, err := e.decide(t.ctx, p, request, AsSent, func(d *Decision) error { return e.validate(t.ctx, p, request, AsSent, d) })
	if err != nil {
		return nil, err
	}
	if refusal := decision.refusal(); refusal != nil {
		t.decision.markUnknown(decision.Unknown...)
		return nil, refusal
	}
	decision.Failures = append(decision.Failures, borrowing...)
	return decision, nil
}

func (t *podTemplate) podRequest(pod draftPod) *Request {
	user := authenticationv1.UserInfo{
		Username: controllerPrefix + t.workload.PodOwner().Controller,
		Groups:   []string{"system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"},
	}
	if t.workload.Custom() {
		user = authenticationv1.UserInfo{Username: "controller", Groups: []string{"system:serviceaccounts", "system:authenticated"}}
	}
	request := Creation(pod.content, podResource, user)
	request.fromLookalike, request.Notes = t.lookalike, t.request.Notes
	if pod.templateSpec != nil { // What has not changed is read from the workload's request.
		document, sources := &t.request.memory.document, &request.memory.sources
		spec := document.Revise(t.template.Map("spec"), pod.templateSpec, pod.content["spec"], object.Same)
		sources.object = document.Record(object.SetKey(sources.object.(object.Map), "spec", spec))
	}
	return request
}
