package kinds

import (
	"reflect"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/celgate/celgate/policies/object"
)

// What a server would draw at random is fixed, so that every run gives the same answer.
const (
	MadeUpUID       = "00000000-0000-4000-8000-000000000000"
	GeneratedSuffix = "xxxxx"
)

// Identified gives a new object a uid, a time of creation, and a name if it has only a generateName.
func Identified(o map[string]any, created time.Time) map[string]any {
	const longestPrefix = 63 - len(GeneratedSuffix)
	identity := object.Map{"uid": MadeUpUID, "creationTimestamp": created.UTC().Format(time.RFC3339)}
	if prefix := object.Text(o, "metadata.generateName"); prefix != "" && !object.Has(o, "metadata.name") {
		identity["name"] = prefix[:min(len(prefix), longestPrefix)] + GeneratedSuffix
	}
	return object.SetKeys(o, "metadata", identity)
}

func firstGeneration(o object.Map) object.Map {
	return object.Set(o, "metadata.generation", int64(1))
}

// resetStatus encodes an empty status. It is not defaulted again, and may show zeros.
func resetStatus[Status any](o object.Map) object.Map {
	status, _ := roundTrip(reflect.TypeFor[Status](), nil)
	return object.Set(o, "status", status)
}

func emptyStatus(o object.Map) object.Map {
	return object.Set(o, "status", object.Map{})
}

func pending(o object.Map) object.Map {
	return object.Set(o, "status.phase", "Pending")
}

func activeNamespace(namespace object.Map) object.Map {
	if finalizers := object.List(namespace, "spec.finalizers"); !slices.Contains(finalizers, "kubernetes") {
		namespace = object.Set(namespace, "spec.finalizers", slices.Concat(finalizers, []any{"kubernetes"}))
	}
	return object.Set(namespace, "status", object.Map{"phase": "Active"})
}

// claimDataSources makes dataSource and dataSourceRef agree. The older field alone may name only a claim or a snapshot.
func claimDataSources(claim object.Map) object.Map {
	if reference := object.Child(claim, "spec.dataSourceRef"); reference != nil {
		if object.Text(reference, "namespace") != "" {
			return claim
		}
		return object.Fill(claim, "spec.dataSource", object.Remove(reference, "namespace"))
	}
	switch source := object.Child(claim, "spec.dataSource"); object.Text(source, "apiGroup") + "/" + object.Text(source, "kind") {
	case "/PersistentVolumeClaim", "snapshot.storage.k8s.io/VolumeSnapshot":
		return object.Set(claim, "spec.dataSourceRef", source)
	}
	return object.Remove(claim, "spec.dataSource")
}

func secretNamesOnly(account object.Map) object.Map {
	return object.EditEach(account, "secrets", func(secret object.Map) object.Map { return object.Fill(object.Map{}, "name", secret["name"]) })
}

func jobSelector(job object.Map) object.Map {
	if object.Get(job, "spec.manualSelector") == true {
		return job
	}
	name, uid := object.Text(job, "metadata.name"), object.Text(job, "metadata.uid")
	labels := object.Map{"job-name": name, batchv1.JobNameLabel: name, "controller-uid": uid, batchv1.ControllerUidLabel: uid}
	// A Job that took its labels from its template shares one map with it, in kube-apiserver too.
	if object.Has(job, "metadata.labels") && object.Same(object.Get(job, "metadata.labels"), object.Get(job, "spec.template.metadata.labels")) {
		job = object.FillKeys(job, "metadata.labels", labels)
	}
	job = object.FillKeys(job, "spec.template.metadata.labels", labels)
	return object.FillKeys(job, "spec.selector.matchLabels", object.Map{batchv1.ControllerUidLabel: uid})
}

func dropDeprecatedTopology(slice object.Map) object.Map {
	return object.EditEach(slice, "endpoints", func(endpoint object.Map) object.Map { return object.Remove(endpoint, "deprecatedTopology") })
}
