package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"
	admissionv1 "k8s.io/api/admission/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/celgate/celgate/engine/patch"
	"github.com/celgate/celgate/policies/kinds"
)

const (
	// PatchesAnnotation says which policies changed an object the last time that any did. CEL never sees it.
	PatchesAnnotation = "celgate.dev/patches"
	// PatchesKey is the audit annotation with the same record, which a client cannot forge.
	PatchesKey = "patches"

	maxRecord, maxRecordedPath = 4096, 256
)

// hideRecord takes the annotation out of a parsed object, and returns it. Without it, a server would have left out an empty map.
func hideRecord(object *fastjson.Value) *string {
	metadata := object.GetObject("metadata")
	if metadata == nil {
		return nil
	}
	annotations := metadata.Get("annotations").GetObject()
	if annotations == nil || annotations.Get(PatchesAnnotation) == nil {
		return nil
	}
	record := string(annotations.Get(PatchesAnnotation).GetStringBytes())
	if annotations.Del(PatchesAnnotation); annotations.Len() == 0 {
		metadata.Del("annotations")
	}
	return &record
}

// WithoutPatchesAnnotation returns an unstructured object as policies see it. It does not change its input.
func WithoutPatchesAnnotation(object map[string]any) map[string]any { return withRecord(object, nil) }

// withRecord sets the annotation, or removes it for nil.
func withRecord(object map[string]any, record *string) map[string]any {
	metadata := metadataOf(object)
	old, _ := metadata["annotations"].(map[string]any)
	if _, present := old[PatchesAnnotation]; metadata == nil || (record == nil && !present) {
		return object
	}
	object, metadata = maps.Clone(object), maps.Clone(metadata)
	annotations := map[string]any{}
	maps.Copy(annotations, old)
	object["metadata"], metadata["annotations"] = metadata, annotations
	if record != nil {
		annotations[PatchesAnnotation] = *record
	} else if delete(annotations, PatchesAnnotation); len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return object
}

var pastTense = map[string]string{"add": "added", "replace": "replaced", "remove": "removed"}

// recordChange adds a line for each difference that one mutation made. It holds paths, and never values.
func (m *mutator) recordChange(policy string, mutation int, before, after map[string]any) {
	if m.world.Settings.NoProvenance || m.request.derived {
		return
	}
	for _, operation := range patch.Diff(before, after) {
		for _, path := range namedPaths(operation) {
			if quoted := strconv.Quote(path); quoted[1:len(quoted)-1] != path || len(path) > maxRecordedPath {
				path = fmt.Sprintf("%.*q", maxRecordedPath, path)
			}
			m.record = append(m.record, fmt.Sprintf("%s[%d]: %s %s", policy, mutation, pastTense[operation.Op], path))
		}
	}
}

// namedPaths names the labels or annotations themselves when a mutation brings the first ones.
func namedPaths(operation patch.Operation) []string {
	if operation.Op != "add" || (operation.Path != "/metadata/labels" && operation.Path != "/metadata/annotations") {
		return []string{operation.Path}
	}
	added, _ := (*operation.Value).(map[string]any)
	if len(added) == 0 {
		return []string{operation.Path}
	}
	return each(patch.Diff(nil, added), func(key patch.Operation) string { return operation.Path + key.Path })
}

// recorded returns the mutated object with its annotation: a new record, or the one that it came with.
func (m *mutator) recorded() map[string]any {
	q := m.request
	if m.world.Settings.NoProvenance {
		return withRecord(m.content, q.record)
	}
	record, key := boundedRecord(m.record), PatchesKey
	// kube-apiserver keeps the first value of a key, and this may be its second call for the request.
	if q.record != nil && (q.oldRecord == nil || *q.record != *q.oldRecord) {
		key += ".2"
	}
	m.note(key, record)
	if q.SubResource != "" || q.Operation == string(admissionv1.Connect) || annotationsSize(m.content)+len(PatchesAnnotation)+len(record) > apivalidation.TotalAnnotationSizeLimitB {
		return withRecord(m.content, q.record)
	}
	if m.isEmptyUpdate() {
		return withRecord(m.content, q.oldRecord)
	}
	return withRecord(m.content, &record)
}

// isEmptyUpdate reports whether a new record would be all that makes the server store the object or raise its generation.
func (m *mutator) isEmptyUpdate() bool {
	if m.oldObject == nil {
		return false
	}
	old, next := m.oldObject.Value().(map[string]any), m.content
	if m.kind != nil {
		next = m.kind.Updated(old, m.kind.Converted(next), "")
	}
	if m.kind != nil && m.kind.CountsAnnotations() {
		return metadataOf(next)["generation"] == metadataOf(old)["generation"]
	}
	// The server stores nothing for an update that would only move the times in managedFields.
	return !slices.ContainsFunc(patch.Diff(old, next), func(o patch.Operation) bool { return !strings.HasPrefix(o.Path, "/metadata/managedFields") })
}

// dropsOnlyTheRecord is for an update that no mutation changes, such as `kubectl replace` with a manifest that needs none.
// Leaving the record out would raise a Deployment's generation, which the update would not do if there had never been one.
func (m *mutator) dropsOnlyTheRecord() bool {
	q := m.request
	if q.record != nil || q.oldRecord == nil || q.derived || q.SubResource != "" || m.object == nil || m.world.Settings.NoProvenance {
		return false
	}
	kind, _ := kinds.Builtin().Kind(m.ctx, q.Kind)
	return kind != nil && kind.CountsAnnotations() && m.load() == nil && m.isEmptyUpdate()
}

func metadataOf(object map[string]any) map[string]any {
	metadata, _ := object["metadata"].(map[string]any)
	return metadata
}

func boundedRecord(lines []string) string {
	size := 0
	for i, line := range lines {
		if size += len(line) + 1; size > maxRecord-len("and 1000000 more") {
			return strings.Join(append(lines[:i:i], fmt.Sprintf("and %d more", len(lines)-i)), "\n")
		}
	}
	return strings.Join(lines, "\n")
}

func annotationsSize(object map[string]any) (size int) {
	annotations, _ := metadataOf(object)["annotations"].(map[string]any)
	for key, value := range annotations {
		text, _ := value.(string)
		size += len(key) + len(text)
	}
	return size
}
