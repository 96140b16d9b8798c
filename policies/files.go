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
	// Severity is Error or Warning.
	Severity = manifest.Severity
)

// Error marks what kube-apiserver would refuse, and Warning marks advice.
const Error, Warning = manifest.Error, manifest.Warning

// TestAPIVersion and TestKind are the type of a test for "celcheck test".
const TestAPIVersion, TestKind = ownGroup + "/v1alpha1", "PolicyTest"

// IsTest reports whether a document is a test, which is neither a param nor a manifest.
func IsTest(o Object) bool {
	return o.Content["kind"] == TestKind && o.Content["apiVersion"] == TestAPIVersion
}

// LoadFiles loads the policies in some files and folders, with the params, Namespaces and CRDs beside them.
// The path "-" reads stdin, which may otherwise be nil. The error lists every mistake with its position.
func LoadFiles(stdin io.Reader, paths ...string) (*Loaded, error) {
	sources, err := manifest.ReadPaths(paths, stdin)
	if err != nil {
		return nil, err
	}
	loaded := new(Loader).Load(sources)
	loaded.Objects = slices.DeleteFunc(loaded.Objects, IsTest)
	return loaded, loaded.Err()
}

// ReadManifests reads the objects in some files and folders, whatever their kinds. It takes the paths as LoadFiles does.
func ReadManifests(stdin io.Reader, paths ...string) ([]Object, error) {
	sources, err := manifest.ReadPaths(paths, stdin)
	if err != nil {
		return nil, err
	}
	objects, findings := manifest.ReadObjects(sources)
	return slices.DeleteFunc(objects, IsTest), manifest.Errors(findings)
}
