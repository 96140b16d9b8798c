package engine

import (
	"context"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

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

// judge gives the decision of some validating policies on the workload's Pods.
func (t *podTemplate) judge(p *phase) (*Decision, error) {
	current, _ := t.request.objects()
	workload := map[string]any{"metadata": map[string]any{"name": t.request.objectName(), "namespace": t.request.Namespace}, "apiVersion": t.request.objectVersion}
	if t.workload.Custom() {
		workload["spec"] = map[string]any{"template": t.template.Value()}
	} else {
		workload["spec"] = current.Map("spec").Value()
	}
	first, err := t.judgePod(p, t.workload.Pod(workload))
	if err != nil || t.workload != kinds.StatefulSet || !first.Allowed || first.Exceptions == nil {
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
	filled.Allowed = !slices.ContainsFunc(filled.Failures, denies)
	return filled, nil
}

func (t *podTemplate) withPlugins(pod map[string]any) map[string]any {
	return kinds.WithPlugins(pod, func(kind schema.GroupVersionKind, namespace string) []map[string]any {
		return t.engine.world.Objects.Objects(t.ctx, kind, namespace)
	})
}

// admit does what kube-apiserver would with a controller's Pod: defaults, its own plugins, mutations, and validations.
func (t *podTemplate) admit(p *phase, pod map[string]any, plugins func(map[string]any) map[string]any) (*Decision, error) {
	e, kind := t.engine, kinds.Builtin().Find(podKind)
	var settled map[string]any
	if spec := t.template.Map("spec"); spec != nil && !t.workload.Custom() {
		settled = spec.Value().(map[string]any)
	}
	pod, err := kind.DecodePod(pod, settled)
	if err != nil && t.workload.Custom() {
		return &Decision{Allowed: true}, nil // Its controller may read it in a way of its own. The Pods are still judged.
	}
	if err != nil {
		return nil, apierrors.NewBadRequest("the Pod template is not valid: " + err.Error())
	}
	pod = plugins(pod)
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
			pod = plugins(kind.Converted(mutated.Object))
		}
		if p == &e.excepted {
			borrowing = mutated.Failures
		}
	}
	request := t.podRequest(kind.Created(kinds.Identified(pod, e.world.Now())))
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

func (t *podTemplate) podRequest(pod map[string]any) *Request {
	user := authenticationv1.UserInfo{
		Username: controllerPrefix + t.workload.PodOwner().Controller,
		Groups:   []string{"system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"},
	}
	if t.workload.Custom() {
		user = authenticationv1.UserInfo{Username: "controller", Groups: []string{"system:serviceaccounts", "system:authenticated"}}
	}
	request := Creation(pod, podResource, user)
	request.fromLookalike, request.Notes = t.lookalike, t.request.Notes
	return request
}
