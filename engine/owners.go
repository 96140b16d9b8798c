package engine

import (
	"strings"

	"github.com/google/cel-go/common/types"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/kinds"
)

// owner is a workload that an object claims to belong to. Anyone can write such a claim.
type owner struct {
	workload *kinds.Workload
	name     string
}

// possibleOwners are the workloads that the object of a request can belong to.
func possibleOwners(shape Shape) []*kinds.Workload {
	if shape.Resource == podResource {
		return kinds.Workloads
	}
	if own := kinds.WorkloadAt(shape.Resource, kinds.Workloads); own != nil {
		for _, w := range kinds.Workloads {
			if w.Child == own {
				return []*kinds.Workload{w}
			}
		}
	}
	return nil
}

// ownersOf gives an object's controller, and then that one's own if it has one.
func ownersOf(object *values.Map) []owner {
	references, _ := object.Map("metadata").Field("ownerReferences").(*values.List)
	if references == nil {
		return nil
	}
	for _, item := range references.Items() {
		reference, _ := item.(*values.Map)
		if reference.Field("controller") != types.True {
			continue
		}
		apiVersion, _ := reference.Text("apiVersion")
		kind, _ := reference.Text("kind")
		name, _ := reference.Text("name")
		for _, w := range kinds.Workloads {
			if w.Kind != kind || w.GroupVersion().String() != apiVersion {
				continue
			}
			if parent, found := parentOf(owner{w, name}, labelsOf(object)); found {
				return []owner{{w, name}, parent}
			}
			return []owner{{w, name}}
		}
	}
	return nil
}

// parentOf gives the Deployment of a ReplicaSet, or the CronJob of a Job, from the name that its controller would have
// given it. A Pod says no more about them. podLabels are those of the child's Pods.
func parentOf(child owner, podLabels *values.Map) (owner, bool) {
	cut := strings.LastIndexByte(child.name, '-')
	if cut < 1 {
		return owner{}, false
	}
	name, suffix := child.name[:cut], child.name[cut+1:]
	switch child.workload {
	case kinds.ReplicaSet:
		hash, _ := podLabels.Text(appsv1.DefaultDeploymentUniqueLabelKey)
		return owner{kinds.Deployment, name}, hash == suffix
	case kinds.Job:
		const digitsOfAMinute = 8 // Minutes are counted from 1970.
		return owner{kinds.CronJob, name}, len(suffix) == digitsOfAMinute && strings.Trim(suffix, "0123456789") == ""
	}
	return owner{}, false
}

const controllerPrefix = "system:serviceaccount:kube-system:"

// isFromController reports whether a workload's controller made the request. It writes only true owner references.
// kube-controller-manager uses its own name when it does not run each controller as a service account.
func (q *Request) isFromController(w *kinds.Workload) bool {
	account, _ := strings.CutPrefix(q.username, controllerPrefix)
	return q.username == user.KubeControllerManager || account != q.username && account == w.Controller
}
