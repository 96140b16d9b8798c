package generate

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/engine"
)

// fieldManager is also the name under which the server notes a write that names none, from celgate's user agent.
const fieldManager = "celgate"

// ownManagers names those whose fields are celgate's. The objects that its first release stored have Go's default user agent for a manager.
func ownManagers(stored *unstructured.Unstructured) sets.Set[string] {
	own := sets.New(fieldManager)
	for _, entry := range stored.GetManagedFields() {
		if entry.Manager == "Go-http-client" && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:`+engine.GeneratedByAnnotation+`"`) {
			own.Insert(entry.Manager)
		}
	}
	return own
}

// digest stands for all of an object that a generator decides.
type digest struct {
	// content is all but the metadata and the status. marks are the labels and annotations that celgate set.
	content, marks [sha256.Size]byte
}

func hash(value any) (sum [sha256.Size]byte) {
	h := sha256.New()
	_ = json.MarshalWrite(h, value, json.Deterministic(true)) // It was JSON before.
	h.Sum(sum[:0])
	return sum
}

func contentOf(object map[string]any) map[string]any {
	content := maps.Clone(object)
	delete(content, "metadata")
	delete(content, "status")
	return content
}

func digestOfWanted(wanted *unstructured.Unstructured) digest {
	return digest{hash(contentOf(wanted.Object)), hash([]any{wanted.GetLabels(), wanted.GetAnnotations()})}
}

// summary is what is remembered of a stored object.
type summary struct {
	digest
	// meta has the UID, the resourceVersion, the owners and celgate's label.
	meta metav1.ObjectMeta
	// appliedOnly is false when some of celgate's fields were set by a plain write, which a later apply would not take away.
	appliedOnly bool
}

func summarize(stored *unstructured.Unstructured) *summary {
	s := &summary{appliedOnly: true, meta: metav1.ObjectMeta{
		UID: stored.GetUID(), ResourceVersion: stored.GetResourceVersion(), OwnerReferences: stored.GetOwnerReferences(),
	}}
	if stored.GetLabels()[engine.GeneratedLabel] == "true" {
		s.meta.Labels = generatedLabel
	}
	own := map[string]map[string]string{"f:labels": {}, "f:annotations": {}}
	managers := ownManagers(stored)
	for _, entry := range stored.GetManagedFields() {
		var fields map[string]map[string]any
		if !managers.Has(entry.Manager) || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		s.appliedOnly = s.appliedOnly && entry.Operation == metav1.ManagedFieldsOperationApply
		for part, values := range map[string]map[string]string{"f:labels": stored.GetLabels(), "f:annotations": stored.GetAnnotations()} {
			managed, _ := fields["f:metadata"][part].(map[string]any)
			for key, value := range values {
				if managed["f:"+key] != nil {
					own[part][key] = value
				}
			}
		}
	}
	s.digest = digest{hash(contentOf(stored.Object)), hash([]any{own["f:labels"], own["f:annotations"]})}
	return s
}

var generatedLabel = map[string]string{engine.GeneratedLabel: "true"}

func (s *summary) isOwnedBy(uid types.UID) bool {
	return slices.ContainsFunc(s.meta.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == uid })
}
