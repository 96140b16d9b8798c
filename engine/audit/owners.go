package audit

import (
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

// owners says which workload the findings about a Pod or a workload count for.
// An owner reference can be forged, but that only moves a finding within its namespace, and hides none.
type owners struct {
	controller    objectKey
	controllerUID string
	// parent is the controller's own controller, as far as its name tells. It counts only when the controller itself is not audited.
	parent objectKey
}

// firstMinute is in 2023. A CronJob names its Jobs after the minute, and a lower number is more likely a date.
const firstMinute = 28_000_000

func ownersOf(stored *unstructured.Unstructured) (o owners) {
	controller := metav1.GetControllerOfNoCopy(stored)
	if controller == nil || controller.Kind == "Node" {
		return o
	}
	o.controller, o.controllerUID = keyOf(controller.APIVersion, controller.Kind, controller.Name), string(controller.UID)
	cut := max(strings.LastIndexByte(controller.Name, '-'), 0)
	name, suffix := controller.Name[:cut], strings.TrimPrefix(controller.Name[cut:], "-")
	minute, _ := strconv.Atoi(suffix)
	switch hash := object.Child(stored.Object, "metadata.labels")[appsv1.DefaultDeploymentUniqueLabelKey]; {
	case controller.Kind == kinds.ReplicaSet.Kind && hash == suffix:
		o.parent = keyOf(controller.APIVersion, kinds.Deployment.Kind, name)
	case controller.Kind == kinds.Job.Kind && minute >= firstMinute && len(suffix) == len(strconv.Itoa(firstMinute)):
		o.parent = keyOf(controller.APIVersion, kinds.CronJob.Kind, name)
	}
	return o
}
