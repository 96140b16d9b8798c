package policies

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
)

// refuseRepeatedNames keeps the first object of each name and makes errors of the others.
// Manifests that no policy can read, such as sample Pods, may repeat a name, and so may some of what was found in folders.
func refuseRepeatedNames(files []*file, overlays bool) {
	readable, bindings := readableKinds(files), bindingsByParamKind(files)
	total := 0
	for _, f := range files {
		total += len(f.entries)
	}
	first := make(map[identity]definition, total)
	for _, f := range files {
		entries := f.entries
		f.entries = make([]entry, 0, len(entries)) // The cache keeps the original.
		for i, e := range entries {
			earlier, repeated := first[e.identity]
			if !repeated {
				first[e.identity] = definition{f, &entries[i]}
			}
			ignored := e.content != nil && !readable[schema.GroupKind{Group: e.group, Kind: e.kind}]
			if !repeated || ignored || e.name == "" {
				f.entries = append(f.entries, e)
				continue
			}
			fault := manifest.Fault{Offset: e.nameOffset, Severity: Error, Field: "metadata.name", Type: field.ErrorTypeDuplicate}
			switch inFolders := f != earlier.file && (f.found || earlier.file.found); {
			case inFolders && (earlier.equals(e) || e.isAdmissionKind() && !admissionKinds[e.kind].isPolicy): // celgate runs no webhook configuration.
				continue
			case inFolders && e.content != nil && (overlays || !slices.ContainsFunc(bindings[e.kind], func(b *Binding) bool { return b.Selects(e.content) })):
				f.entries = append(f.entries, e) // Whoever needs it can tell that there are two.
				continue
			case inFolders && overlays && filepath.Dir(f.Name) != filepath.Dir(earlier.file.Name):
				fault.Severity = Info
			}
			fault.Message = fmt.Sprintf("%s %q is already defined at %s", e.kind, e.name, earlier.file.Position(earlier.nameOffset))
			f.faults = append(f.faults, fault)
		}
	}
}

// definition is where a name is first defined.
type definition struct {
	file *file
	*entry
}

// equals relies on the cache, which gives one pointer to equal objects.
func (d definition) equals(e entry) bool {
	valid := e.policy != nil || e.binding != nil || e.exception != nil || e.workload != nil || e.content != nil
	return valid && d.policy == e.policy && d.binding == e.binding && d.exception == e.exception && d.workload == e.workload && reflect.DeepEqual(d.content, e.content)
}

func bindingsByParamKind(files []*file) map[string][]*Binding {
	paramKinds, bindings := map[ID]string{}, map[string][]*Binding{}
	for _, f := range files {
		for _, e := range f.entries {
			if e.policy != nil && e.policy.ParamKind != nil {
				paramKinds[e.policy.ID()] = e.policy.ParamKind.Kind
			}
		}
	}
	for _, f := range files {
		for _, e := range f.entries {
			if e.binding != nil && e.binding.ParamRef != nil {
				kind := paramKinds[e.binding.PolicyID()]
				bindings[kind] = append(bindings[kind], e.binding)
			}
		}
	}
	return bindings
}

// readableKinds are the kinds whose objects can change a policy's answer.
func readableKinds(files []*file) map[schema.GroupKind]bool {
	readable := map[schema.GroupKind]bool{
		{Kind: "Namespace"}:   true,
		kinds.CRD.GroupKind(): true,
	}
	for _, f := range files {
		for _, e := range f.entries {
			if e.policy != nil && e.policy.ParamKind != nil {
				readable[schema.FromAPIVersionAndKind(e.policy.ParamKind.APIVersion, e.policy.ParamKind.Kind).GroupKind()] = true
			}
		}
	}
	return readable
}
