package policies

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/celgate/celgate/policies/manifest"
)

// Old is the objects that a cluster already stores. It is immutable.
type Old struct {
	objects map[identity]runtime.Object
}

// ReadOld reads earlier versions of objects, for Loader.Old. They need not be valid, only readable.
func ReadOld(sources []Source) (*Old, error) {
	old := &Old{objects: map[identity]runtime.Object{}}
	var findings []Finding
	for _, source := range sources {
		f := readFile(source, old.read)
		f.passOverStrays()
		findings = append(findings, f.findings()...)
	}
	if err := manifest.Errors(slices.DeleteFunc(findings, func(f Finding) bool { return f.Field != "" })); err != nil {
		return nil, err
	}
	return old, nil
}

func (o *Old) read(text string) contents {
	return readAdmissionObjects(text, func(m parsed, _ *contents) {
		// celgate's own kinds get no leniency, and are no runtime.Object.
		object, lenient := admissionKinds[m.Type.Kind].empty().(runtime.Object)
		if !lenient {
			return
		}
		if _, decoded := m.decode(m.json(), object); decoded {
			o.objects[m.identity()] = object
		}
	})
}

// find returns nil when there is no earlier version.
func (o *Old) find(id identity) runtime.Object {
	if o == nil || id.name == "" {
		return nil
	}
	return o.objects[id]
}
