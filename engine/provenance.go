package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	admissionv1 "k8s.io/api/admission/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

const (
	// PatchesAnnotation says which policies changed an object the last time that any did. CEL never sees it.
	PatchesAnnotation = "celgate.dev/patches"
	// PatchesKey is the audit annotation with the same record, which a client cannot forge.
	PatchesKey = "patches"

	maxRecord, maxRecordedPath = 4096, 256
)

// hideRecord takes the annotation out of a parsed object, and returns it. Without it, a server would have left out an empty map.
func hideRecord(parsed *values.Node) *string {
	metadata := parsed.Get("metadata")
	if !metadata.IsObject() {
		return nil
	}
	annotations := metadata.Get("annotations")
	if !annotations.IsObject() || annotations.Get(PatchesAnnotation) == nil {
		return nil
	}
	record := string(annotations.Get(PatchesAnnotation).Text())
	annotations.Delete(PatchesAnnotation)
	if annotations.Len() == 0 {
		metadata.Delete("annotations")
	}
	return &record
}

// WithoutPatchesAnnotation returns an unstructured object as policies see it. It does not change its input.
func WithoutPatchesAnnotation(o map[string]any) map[string]any { return withRecord(o, nil) }

const annotationsPath = "metadata.annotations"

func recordOf(o object.Map) *string {
	if record, found := object.Child(o, annotationsPath)[PatchesAnnotation].(string); found {
		return &record
	}
	return nil
}

// withRecord sets the annotation, or removes it for nil.
func withRecord(o object.Map, record *string) object.Map {
	annotations := object.MapEdit{Entries: object.Child(o, annotationsPath)}
	if _, present := annotations.Entries[PatchesAnnotation]; object.Child(o, "metadata") == nil || (record == nil && !present) {
		return o
	}
	if record == nil {
		annotations.Remove(PatchesAnnotation)
	} else {
		annotations.Set(PatchesAnnotation, *record)
	}
	if len(annotations.Entries) == 0 {
		return object.Remove(o, annotationsPath)
	}
	return object.Set(o, annotationsPath, annotations.Entries)
}

var pastTense = map[string]string{"add": "added", "replace": "replaced", "remove": "removed"}

// recordChange adds a line for each difference that one mutation made. It holds paths, and never values.
func (m *mutator) recordChange(policy string, mutation int, before, after map[string]any) {
	if m.engine.settings.NoProvenance || m.request.derived {
		return
	}
	for _, operation := range object.Diff(before, after) {
		for _, path := range namedPaths(operation) {
			if len(path) > maxRecordedPath || !utf8.ValidString(path) || strings.ContainsFunc(path, needsEscape) {
				path = fmt.Sprintf("%.*q", maxRecordedPath, path)
			}
			m.record = append(m.record, policy+"["+strconv.Itoa(mutation)+"]: "+pastTense[operation.Op]+" "+path)
		}
	}
}

func needsEscape(r rune) bool { return r == '"' || r == '\\' || !strconv.IsPrint(r) }

// namedPaths names the labels or annotations themselves when a mutation brings the first ones.
func namedPaths(operation object.Operation) []string {
	if operation.Op != "add" || (operation.Path != "/metadata/labels" && operation.Path != "/metadata/annotations") {
		return []string{operation.Path}
	}
	added, _ := (*operation.Value).(map[string]any)
	if len(added) == 0 {
		return []string{operation.Path}
	}
	return each(object.Diff(nil, added), func(key object.Operation) string { return operation.Path + key.Path })
}

// recorded returns the mutated object with its annotation: a new record, or the one that it came with.
func (m *mutator) recorded() map[string]any {
	q := m.request
	if m.engine.settings.NoProvenance || m.record == nil {
		return withRecord(m.content, q.record)
	}
	record, key := boundedRecord(m.record), PatchesKey
	// kube-apiserver keeps the first value of a key, and this may be its second call for the request.
	if q.record != nil && (q.oldRecord == nil || *q.record != *q.oldRecord) {
		key += ".2"
	}
	m.decision.annotate(key, record)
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
	old, _ := m.oldObject.Without("metadata", "managedFields")
	next := m.content
	if m.kind != nil {
		next = m.kind.Updated(old, m.kind.Converted(next), "")
	}
	if m.kind != nil && m.kind.CountsAnnotations() {
		return object.Get(next, "metadata.generation") == object.Get(old, "metadata.generation")
	}
	// The server stores nothing for an update that would only move the times in managedFields.
	return !slices.ContainsFunc(object.Diff(old, next), func(o object.Operation) bool { return !strings.HasPrefix(o.Path, "/metadata/managedFields") })
}

// dropsOnlyTheRecord is for an update that no mutation changes, such as `kubectl replace` with a manifest that needs none.
// Leaving the record out would raise a Deployment's generation, which the update would not do if there had never been one.
func (m *mutator) dropsOnlyTheRecord() bool {
	q := m.request
	if q.record != nil || q.oldRecord == nil || q.derived || q.SubResource != "" || m.object == nil || m.engine.settings.NoProvenance {
		return false
	}
	kind := kinds.Builtin().Find(q.Kind)
	return kind != nil && kind.CountsAnnotations() && m.load() == nil && m.isEmptyUpdate()
}

func boundedRecord(lines []string) string {
	size := 0
	for i, line := range lines {
		size += len(line) + 1
		if size > maxRecord-len("and 1000000 more") {
			return strings.Join(append(lines[:i:i], fmt.Sprintf("and %d more", len(lines)-i)), "\n")
		}
	}
	return strings.Join(lines, "\n")
}

func annotationsSize(o object.Map) (size int) {
	for key, value := range object.Child(o, annotationsPath) {
		text, _ := value.(string)
		size += len(key) + len(text)
	}
	return size
}
