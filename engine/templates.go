package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// workload is a resource that holds a Pod template.
type workload struct {
	resource schema.GroupVersionResource
	template []string
	// The kind that owns the Pods, and the service account that creates them.
	owner, controller string
}

var (
	podKind     = corev1.SchemeGroupVersion.WithKind("Pod")
	apps, batch = schema.GroupVersion{Group: "apps", Version: "v1"}, schema.GroupVersion{Group: "batch", Version: "v1"}
	inSpec      = []string{"spec", "template"}

	workloads = []workload{
		{corev1.SchemeGroupVersion.WithResource("replicationcontrollers"), inSpec, "ReplicationController", "replication-controller"},
		{apps.WithResource("daemonsets"), inSpec, "DaemonSet", "daemon-set-controller"},
		{apps.WithResource("deployments"), inSpec, "ReplicaSet", "replicaset-controller"},
		{apps.WithResource("replicasets"), inSpec, "ReplicaSet", "replicaset-controller"},
		{apps.WithResource("statefulsets"), inSpec, "StatefulSet", "statefulset-controller"},
		{batch.WithResource("cronjobs"), []string{"spec", "jobTemplate", "spec", "template"}, "Job", "job-controller"},
		{batch.WithResource("jobs"), inSpec, "Job", "job-controller"},
	}
)

// WorkloadRules gives the requests that a policy judges by their Pod templates, beside those that its own rules match.
func WorkloadRules(policy *policies.Policy) []admissionregistrationv1.NamedRuleWithOperations {
	if !policy.PodTemplates() {
		return nil
	}
	return each(workloads, func(w workload) (rule admissionregistrationv1.NamedRuleWithOperations) {
		rule.Operations = []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update}
		rule.APIGroups, rule.APIVersions, rule.Resources = []string{w.resource.Group}, []string{w.resource.Version}, []string{w.resource.Resource}
		rule.Scope = new(admissionregistrationv1.NamespacedScope)
		return rule
	})
}

func (w *workload) templateOf(object *values.Map) *values.Map {
	for _, key := range w.template {
		object = object.Map(key)
	}
	return object
}

// judgeTemplate adds the failures of the Pod that a workload would create. A template that has not changed is not judged.
func (e *Engine) judgeTemplate(r *evaluation) error {
	q := r.request
	i := slices.IndexFunc(workloads, func(w workload) bool { return w.resource == q.Resource })
	if i < 0 || q.SubResource != "" || !q.hasObject {
		return nil
	}
	r.readObjects()
	w := &workloads[i]
	template, old := w.templateOf(r.object), w.templateOf(r.oldObject)
	if template == nil || (old != nil && template.Equal(old) == types.True) {
		return nil
	}
	pod, err := e.judgePod(r, w, r.object, q.Trace)
	if err != nil {
		return err
	}
	if old != nil && slices.ContainsFunc(pod.Failures, func(f Failure) bool { return f.policy != nil && f.policy.AllowExistingViolations() }) {
		before, err := e.judgePod(r, w, r.oldObject, 0)
		if err != nil {
			return err
		}
		allowExistingInPod(pod.Failures, before.Failures)
	}
	r.adopt(pod)
	return nil
}

func allowExistingInPod(now, before []Failure) {
	for i := range now {
		f := &now[i]
		if f.binding != nil && f.policy.AllowExistingViolations() && slices.ContainsFunc(before, func(old Failure) bool {
			return old.binding == f.binding && old.Index == f.Index && old.params == f.params
		}) {
			f.letThrough()
		}
	}
}

// adopt makes the Pod's decision part of the workload's.
func (r *evaluation) adopt(pod *Decision) {
	const place = "in the Pod template: "
	for _, f := range pod.Failures {
		f.Message = place + f.Message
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

// judgePod takes a workload's Pod through admission as its controller would: defaults, mutations, and then the policies that ask for it.
func (e *Engine) judgePod(r *evaluation, w *workload, of *values.Map, trace TraceLevel) (*Decision, error) {
	kind, _ := kinds.Builtin().Kind(r.ctx, podKind)
	pod, _, err := kind.Decode(w.pod(of, r.request))
	if err != nil {
		return nil, apierrors.NewBadRequest("the Pod template is not valid: " + err.Error())
	}
	admit := func(p *phase, dispatch func(*evaluation) error, trace TraceLevel) (*Decision, error) {
		request, err := creation(pod, podKind.GroupVersion().WithResource("pods"), map[string]any{
			"username": "system:serviceaccount:kube-system:" + w.controller,
			"groups":   []string{"system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"},
		})
		if err != nil {
			return nil, err
		}
		defer request.Release()
		request.Trace = trace
		return e.decide(r.ctx, p, request, AsSent, dispatch)
	}
	if len(e.mutating.policies) > 0 {
		mutated, err := admit(&e.mutating, (*evaluation).mutate, 0)
		if err != nil {
			return nil, err
		}
		// A Pod that mutation refuses is judged as it is: the mutating policy did not ask to judge workloads.
		if mutated.Object != nil {
			pod = mutated.Object
		}
	}
	pod = kind.Created(pod)
	decision, err := admit(&e.templates, (*evaluation).validate, trace)
	if err == nil && !decision.Allowed && decision.Failures == nil {
		for _, what := range decision.Unknown {
			r.lacks(what)
		}
		return nil, decision.refusal()
	}
	return decision, err
}

// pod is what a controller makes of the template. It has the workload's name, which is the one that helps in a message.
func (w *workload) pod(of *values.Map, q *Request) map[string]any {
	template := w.templateOf(of)
	given, _ := of.Map("metadata").Text("name")
	name := cmp.Or(q.Name, given)
	metadata := map[string]any{"name": name, "generateName": name + "-", "namespace": q.Namespace, "ownerReferences": []any{map[string]any{
		"apiVersion": w.resource.GroupVersion().String(), "kind": w.owner, "name": name, "uid": "", "controller": true, "blockOwnerDeletion": true,
	}}}
	for _, key := range []string{"labels", "annotations", "finalizers"} {
		if v := template.Map("metadata").Field(key); v != nil {
			metadata[key] = values.Native(v)
		}
	}
	spec := map[string]any{}
	if given := template.Map("spec"); given != nil {
		maps.Copy(spec, given.Value().(map[string]any))
	}
	if claims, ok := of.Map("spec").Field("volumeClaimTemplates").(*values.List); ok {
		spec["volumes"] = withClaims(spec["volumes"], claims, name)
	}
	return map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
}

// withClaims adds a StatefulSet's claims, each of which replaces a volume of its name.
func withClaims(volumes any, claims *values.List, set string) []any {
	rest, _ := volumes.([]any)
	var claimed []any
	for _, claim := range claims.Items() {
		object, _ := claim.(*values.Map)
		name, _ := object.Map("metadata").Text("name")
		claimed = append(claimed, map[string]any{"name": name, "persistentVolumeClaim": map[string]any{"claimName": name + "-" + set + "-0"}})
		rest = slices.DeleteFunc(slices.Clone(rest), func(v any) bool {
			volume, _ := v.(map[string]any)
			return volume["name"] == name
		})
	}
	return append(claimed, rest...)
}

// creation is the request by which a user would create an unstructured object.
func creation(object map[string]any, resource schema.GroupVersionResource, user map[string]any) (*Request, error) {
	metadata, _ := object["metadata"].(map[string]any)
	kind, namespace := kindOf(object), metadata["namespace"]
	if kind == namespaceKind {
		namespace = metadata["name"]
	}
	body, err := json.Marshal(map[string]any{"apiVersion": reviewV1, "kind": "AdmissionReview", "request": map[string]any{
		"uid": "-", "operation": admissionv1.Create, "name": metadata["name"], "namespace": namespace, "userInfo": user, "object": object,
		"kind":     map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind},
		"resource": map[string]any{"group": resource.Group, "version": resource.Version, "resource": resource.Resource},
		"options":  map[string]any{"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"},
	}})
	if err != nil {
		return nil, err
	}
	return Decode(body)
}
