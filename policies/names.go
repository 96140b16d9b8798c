package policies

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
)

// refuseRepeatedNames keeps the first object of each name and makes errors of the others.
// Manifests that no policy can read, such as sample Pods, may repeat a name.
func refuseRepeatedNames(files []*file) {
	type place struct {
		file   *file
		offset int
	}
	readable := readableKinds(files)
	total := 0
	for _, f := range files {
		total += len(f.entries)
	}
	first := make(map[identity]place, total)
	for _, f := range files {
		entries := f.entries
		f.entries = make([]entry, 0, len(entries)) // The cache keeps the original.
		for _, e := range entries {
			earlier, repeated := first[e.identity]
			if !repeated {
				first[e.identity] = place{f, e.nameOffset}
			}
			ignored := e.content != nil && !readable[schema.GroupKind{Group: e.group, Kind: e.kind}]
			if !repeated || ignored || e.name == "" {
				f.entries = append(f.entries, e)
				continue
			}
			message := fmt.Sprintf("%s %q is already defined at %s", e.kind, e.name, earlier.file.Position(earlier.offset))
			f.faults = append(f.faults, manifest.Fault{Offset: e.nameOffset, Severity: Error, Field: "metadata.name", Type: field.ErrorTypeDuplicate, Message: message})
		}
	}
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
