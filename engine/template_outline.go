package engine

import (
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

// A Pod's spec is its template's but for a few fields, and converting all of it takes longer than judging it.
// So the Pod is made from an outline of the workload, and what the outline lacks is read from the request.

// outlines has, for each built-in workload, the fields of its spec that package kinds reads or changes to make a Pod.
var outlines = func() map[*kinds.Workload]values.Outline {
	containers := values.Outline{"resources": nil}
	// with gives an outline that has the template, with some fields of its spec beside the usual ones, and then some others.
	with := func(inTemplate []string, others ...string) values.Outline {
		spec := values.Outline{"containers": containers, "initContainers": containers}
		for _, field := range append(inTemplate, "affinity", "enableServiceLinks", "resources", "schedulerName", "schedulingGates",
			"terminationGracePeriodSeconds", "topologySpreadConstraints") {
			spec[field] = nil
		}
		outline := values.Outline{"template": {"metadata": nil, "spec": spec}}
		for _, field := range others {
			outline[field] = nil
		}
		return outline
	}
	job := with(nil, "manualSelector")
	return map[*kinds.Workload]values.Outline{
		kinds.ReplicationController: with(nil), kinds.ReplicaSet: with(nil), kinds.Deployment: with(nil),
		kinds.DaemonSet:   with([]string{"tolerations"}),
		kinds.StatefulSet: with([]string{"hostname", "subdomain", "volumes"}, "ordinals", "replicas", "serviceName", "volumeClaimTemplates"),
		kinds.Job:         job, kinds.CronJob: {"jobTemplate": {"spec": job}},
	}
}()

// outline returns nil where more is needed: for a template that no server has given its defaults,
// and for the rare ones whose containers change in other ways.
func (t *podTemplate) outline(workloadSpec *values.Map) values.Outline {
	spec := t.template.Map("spec")
	if spec.Field("schedulerName") == nil || spec.Field("hostNetwork") != nil {
		return nil
	}
	for _, job := range []*values.Map{workloadSpec, workloadSpec.Map("jobTemplate").Map("spec")} {
		if mode, _ := job.Text("completionMode"); mode == string(batchv1.IndexedCompletion) {
			return nil
		}
	}
	if annotations := t.template.Map("metadata").Map("annotations"); annotations != nil {
		for key := range annotations.Value().(object.Map) {
			if strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix) {
				return nil
			}
		}
	}
	return outlines[t.workload]
}
