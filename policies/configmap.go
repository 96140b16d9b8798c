package policies

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/manifest"
)

// Label, with the value "true", marks a ConfigMap of policies.
const Label = "celgate.dev/policy"

func (m parsed) isConfigMap() bool {
	return m.Type == manifest.Type{APIVersion: "v1", Kind: "ConfigMap"}
}

// isPolicyConfigMap counts a label that lacks its quotes, so that decoding gets to report it.
func (m parsed) isPolicyConfigMap() bool {
	label := m.Get("metadata", "labels", Label)
	return m.isConfigMap() && label != nil && (label.Scalar == "true" || label.Scalar == true)
}

func (r reader) policyConfigMap(m parsed, into *contents) {
	into.entries = append(into.entries, m.entry())
	r.inConfigMap = true
	problems := m.readKeys(r.text, into)
	if r.native {
		problems = append(problems, problem{Error: field.Forbidden(field.NewPath("kind"), "only celgate reads policies from a ConfigMap; apply the policies themselves")})
	}
	into.faults = append(into.faults, m.place(problems...)...)
}

// readAdmissionObjects visits the policies, bindings and the like in a text, also those within policy ConfigMaps.
func readAdmissionObjects(text string, visit visitor) contents {
	return readText(text, func(m parsed, into *contents) {
		if m.isPolicyConfigMap() {
			m.readKeys(func(text string) contents { return readAdmissionObjects(text, visit) }, into)
		} else if m.identity().isAdmissionKind() {
			visit(m, into)
		}
	})
}

// readKeys reads the text under each key of a ConfigMap, and maps its places into the ConfigMap's document.
// It returns the problems of the ConfigMap itself.
func (m parsed) readKeys(read func(text string) contents, into *contents) []problem {
	var cm corev1.ConfigMap
	problems, decoded := m.decode(m.json(), &cm)
	if decoded {
		problems = append(problems, validateConfigMap(&cm)...)
	}
	if data := m.Get("data"); data != nil {
		for _, key := range data.Fields {
			offsets := key.Value.Offsets()
			text, _ := key.Value.Scalar.(string)
			into.include(read(text), func(offset int) int { return offsets[offset] })
		}
	}
	if data := m.Get("binaryData"); data != nil {
		for _, key := range data.Fields {
			// Base64 has no place to point at but its start.
			f := readFile(Source{Data: cm.BinaryData[key.Key]}, read)
			into.include(f.contents, func(int) int { return key.Value.Offset })
		}
	}
	return problems
}

func validateConfigMap(cm *corev1.ConfigMap) []problem {
	var v validator
	meta := cm.ObjectMeta
	meta.Namespace = cmp.Or(meta.Namespace, "default")
	meta.ManagedFields = nil
	v.add(apivalidation.ValidateObjectMeta(&meta, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))...)
	size := 0
	for key, value := range cm.Data {
		size += len(value)
		v.configMapKey(field.NewPath("data"), key)
		if _, both := cm.BinaryData[key]; both {
			v.add(field.Invalid(field.NewPath("data").Key(key), key, "duplicate of key present in binaryData"))
		}
	}
	for key, value := range cm.BinaryData {
		size += len(value)
		v.configMapKey(field.NewPath("binaryData"), key)
	}
	if size > corev1.MaxSecretSize {
		v.add(field.TooLong(field.NewPath("data"), "", corev1.MaxSecretSize))
	}
	return v.problems
}

func (v *validator) configMapKey(path *field.Path, key string) {
	for _, detail := range validation.IsConfigMapKey(key) {
		v.problems = append(v.problems, problem{Error: field.Invalid(path.Key(key), key, detail), atKey: true})
	}
}

// warnOfMissingLabel notices a ConfigMap whose policies would never be enforced.
func (m parsed) warnOfMissingLabel() []manifest.Fault {
	data := m.Get("data")
	if !m.isConfigMap() || data == nil {
		return nil
	}
	for _, key := range data.Fields {
		if text, _ := key.Value.Scalar.(string); holdsPolicy(text) {
			path := field.NewPath("metadata", "labels").Key(Label)
			message := fmt.Sprintf(`key %q holds policies, but they are ignored unless the ConfigMap has the label %s: "true"`, key.Key, Label)
			return m.place(problem{Error: field.Required(path, ""), message: message, warning: true})
		}
	}
	return nil
}

func holdsPolicy(text string) (found bool) {
	if strings.Contains(text, "AdmissionPolicy") {
		readText(text, func(m parsed, _ *contents) {
			found = found || (m.identity().isAdmissionKind() && admissionKinds[m.Type.Kind].isPolicy)
		})
	}
	return found
}

// ConfigMapSources returns every key of a policy ConfigMap, in order, named namespace/name/key.
func ConfigMapSources(cm *corev1.ConfigMap) []Source {
	var sources []Source
	add := func(key string, data []byte) {
		sources = append(sources, Source{Name: path.Join(cm.Namespace, cm.Name, key), Data: data, InConfigMap: true})
	}
	for _, key := range slices.Sorted(maps.Keys(cm.Data)) {
		add(key, []byte(cm.Data[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(cm.BinaryData)) {
		add(key, cm.BinaryData[key])
	}
	return sources
}
