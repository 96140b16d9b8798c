package manifest

import (
	"context"
	"regexp"
	"runtime"
	"slices"

	"k8s.io/client-go/util/workqueue"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
	"github.com/celgate/celgate/policies/object"
)

// Object is a document as it was written, with no defaults.
type Object struct {
	// Content is unstructured JSON, with int64 and float64 numbers. It may be shared, so copy it before changing it.
	Content  map[string]any
	Position Position
	// Found is that of the object's Source.
	Found bool
}

// ReadObjects reads manifests of any kind, and the items of Lists, without judging them as policies.
// It uses all cores, since parsing is most of the work of evaluating a manifest.
// In a Found source it passes over the stray documents, unless one has the pattern wanted, which may be nil.
func ReadObjects(sources []Source, wanted *regexp.Regexp) (objects []Object, findings []Finding) {
	var reads []func()
	files, documents := make([]*File, len(sources)), make([][]readDocument, len(sources))
	for i, source := range sources {
		file, fault := Open(source)
		files[i] = file
		if fault != nil {
			documents[i] = []readDocument{{faults: []Fault{*fault}}}
			continue
		}
		parts := yamldoc.Split(file.Text)
		documents[i] = make([]readDocument, len(parts))
		for j, part := range parts {
			reads = append(reads, func() { documents[i][j] = read(part) })
		}
	}
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(reads), func(i int) { reads[i]() })
	for i, file := range files {
		var faults []Fault
		for _, d := range documents[i] {
			for j, content := range d.contents {
				if !sources[i].Found || isForACluster(content) {
					objects = append(objects, Object{content, file.Position(d.offsets[j]), sources[i].Found})
				}
			}
			faults = append(faults, d.faults...)
		}
		if sources[i].Found && !Meant(faults, wanted) {
			faults = WithoutStrays(faults)
		}
		findings = append(findings, file.Findings(faults...)...)
	}
	return objects, findings
}

// isForACluster tells an object from the configuration of a tool, such as a kustomization, which also has an apiVersion and a kind.
func isForACluster(content map[string]any) bool {
	kind := object.Kind(content)
	named := object.Name(content) != "" || object.Has(content, "metadata.generateName")
	isLocal := kind.Group == "kustomize.config.k8s.io" || kind.Version == "builtin" || object.Child(content, "metadata.annotations")["config.kubernetes.io/local-config"] == "true"
	return !isLocal && (named || kind.Kind == "AdmissionReview" || kinds.Builtin().Find(kind) != nil)
}

// readDocument is what ReadObjects keeps of a document. Its offsets count from the start of the file.
type readDocument struct {
	contents []map[string]any
	offsets  []int
	faults   []Fault
}

func read(part yamldoc.Document) readDocument {
	parsed := Parse(part.Text)
	d := readDocument{faults: parsed.Faults}
	if parsed.Manifests != nil {
		d.faults = append(d.faults, parsed.Duplicates...)
	}
	for i := range d.faults {
		d.faults[i].Offset += part.Offset
	}
	for _, m := range parsed.Manifests {
		d.contents, d.offsets = append(d.contents, m.Content()), append(d.offsets, part.Offset+m.Offset)
	}
	return d
}

// Kinds returns the built-in kinds and those of the CRDs among some objects. A CRD that cannot be read is left out,
// with an error unless it was Found, and so is most likely a patch.
func Kinds(objects []Object) (*kinds.Registry, []Finding) {
	var definitions []kinds.Definition
	var findings []Finding
	for _, o := range objects {
		if object.Kind(o.Content) != kinds.CRD {
			continue
		}
		if defined, err := kinds.Define(o.Content); err == nil {
			definitions = append(definitions, defined)
		} else if !o.Found {
			findings = append(findings, unreadable(0, err.Error()).At(o.Position))
		}
	}
	slices.Reverse(definitions) // The first of two definitions of one kind counts.
	return kinds.Builtin().With(definitions...), findings
}
