// Package inputs reads the files that a command is given. Any error in them stops the command.
package inputs

import (
	"io"
	"slices"

	"github.com/celgate/celgate/policies"
)

// The type of a test file.
const (
	TestAPIVersion = "celgate.dev/v1alpha1"
	TestKind       = "PolicyTest"
)

// IsTest reports whether a document is a test, which is neither a param nor a manifest.
func IsTest(o policies.Object) bool {
	return o.Content["kind"] == TestKind && o.Content["apiVersion"] == TestAPIVersion
}

// LoadPolicies reads policies and the objects beside them.
func LoadPolicies(paths []string, stdin io.Reader) (*policies.Loaded, error) {
	sources, err := policies.ReadPaths(paths, stdin)
	if err != nil {
		return nil, err
	}
	loaded := new(policies.Loader).Load(sources)
	loaded.Objects = slices.DeleteFunc(loaded.Objects, IsTest)
	return loaded, loaded.Err()
}

// ReadManifests reads objects of any kind.
func ReadManifests(paths []string, stdin io.Reader) ([]policies.Object, error) {
	sources, err := policies.ReadPaths(paths, stdin)
	if err != nil {
		return nil, err
	}
	objects, findings := readInParallel(sources)
	return slices.DeleteFunc(objects, IsTest), (&policies.Loaded{Findings: findings}).Err()
}
