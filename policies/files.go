// Package policies turns YAML into validated and compiled policies, joined with their bindings and exceptions.
//
// Start with [LoadFiles], or with a [Loader] for text that is not in files or that will be loaded again.
// The resulting [Set] goes to package engine or package simulate.
//
// This package is a stable API, except for the fields whose types come from package cel.
package policies

import (
	"io"
	"slices"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies/manifest"
)

type (
	// Source is a file, or a key of a ConfigMap, that holds YAML or JSON documents.
	Source = manifest.Source
	// Object is a document of any kind as it was written, with its position.
	Object = manifest.Object
	// Finding is an error or a warning about one place.
	Finding = manifest.Finding
	// Position is a file, a line and a column.
	Position = manifest.Position
	// Severity is Error, Warning or Info.
	Severity = manifest.Severity
	// Version is a minor version of Kubernetes, such as 34 for 1.34. Zero stands for the newest that celgate knows.
	Version = cel.Version
)

// Error marks what kube-apiserver would refuse, and the others mark advice.
const (
	Error   = manifest.Error
	Warning = manifest.Warning
	Info    = manifest.Info
)

// TestAPIVersion and TestKind are the type of a test for "celcheck test".
const (
	TestAPIVersion = ownGroup + "/v1alpha1"
	TestKind       = "PolicyTest"
)

// IsTest reports whether a document is a test, which is neither a param nor a manifest.
func IsTest(o Object) bool {
	return o.Content["kind"] == TestKind && o.Content["apiVersion"] == TestAPIVersion
}

// LoadFiles loads the policies in some files and folders, with the params, Namespaces and CRDs beside them.
// In a folder it passes over all else, as celcheck does. The path "-" reads stdin, which may otherwise be nil.
// The error lists every mistake with its position.
func LoadFiles(stdin io.Reader, paths ...string) (*Loaded, error) {
	return (&Files{Stdin: stdin}).Load(paths...)
}

// ReadManifests reads the objects in some files and folders, whatever their kinds. It takes the paths as LoadFiles does.
func ReadManifests(stdin io.Reader, paths ...string) ([]Object, error) {
	objects, _, err := (&Files{Stdin: stdin}).Manifests(paths...)
	return objects, err
}

// Files is LoadFiles and ReadManifests with options. Load and Manifests may run at the same time.
type Files struct {
	manifest.Repository
	Loader Loader
	Stdin  io.Reader
}

// Load is LoadFiles. What has loaded is returned beside its errors.
func (f *Files) Load(paths ...string) (*Loaded, error) {
	sources, err := f.Read(paths, f.Stdin)
	if err != nil {
		return nil, err
	}
	loaded, _ := f.LoadSources(sources, ForAnswers)
	loaded.Objects = slices.DeleteFunc(loaded.Objects, IsTest)
	return loaded, loaded.Err()
}

// Manifests is ReadManifests, and also gives the warnings.
func (f *Files) Manifests(paths ...string) (objects []Object, warnings []Finding, err error) {
	sources, err := f.Read(paths, f.Stdin)
	if err != nil {
		return nil, nil, err
	}
	objects, findings := manifest.ReadObjects(sources, nil)
	objects = slices.DeleteFunc(objects, IsTest)
	for _, o := range objects {
		f.Use(o.Position.File)
	}
	for _, finding := range findings {
		f.Use(finding.File)
	}
	return objects, findings, manifest.Errors(findings)
}
