// Package library is celgate's own policies. Each file under sets/ holds a policy, its binding and any params.
package library

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/policies"
)

//go:embed sets
var files embed.FS

// Entry is one file of the library.
type Entry struct {
	Name, Set, Description string
	// Params are the defaults. An empty one has no safe default, and must be given.
	Params map[string]string

	policyText, paramsText string
}

const (
	separator = "---\n"
	// paramsStart opens the last document of a file that has params.
	paramsStart = "apiVersion: v1\nkind: ConfigMap\n"
)

// All returns every entry, by set and then by name.
func All() ([]Entry, error) {
	paths, err := fs.Glob(files, "sets/*/*.yaml")
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(paths))
	for i, file := range paths {
		if entries[i], err = read(file); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return entries, nil
}

func read(file string) (Entry, error) {
	text, err := files.ReadFile(file)
	if err != nil {
		return Entry{}, err
	}
	var policy metav1.PartialObjectMetadata
	if err := yaml.Unmarshal(text, &policy); err != nil { // reads only the first document
		return Entry{}, err
	}
	policyText, rest, hasParams := strings.Cut(string(text), separator+paramsStart)
	entry := Entry{Name: policy.Name, Set: path.Base(path.Dir(file)), Description: policy.Annotations["kubernetes.io/description"], policyText: policyText}
	if hasParams {
		var params corev1.ConfigMap
		err = yaml.Unmarshal([]byte(rest), &params)
		entry.Params, entry.paramsText = params.Data, paramsStart+rest
	}
	return entry, err
}

// Select returns the entries that names choose, each once. A name is that of a policy or of a set.
func Select(names ...string) ([]Entry, error) {
	entries, err := All()
	if err != nil {
		return nil, err
	}
	var known []string
	for _, entry := range entries {
		known = append(known, entry.Name, entry.Set)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("the library has no policy or set %q%s", name, suggest(name, known))
		}
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return !slices.ContainsFunc(names, e.chosenBy) }), nil
}

// Mutates reports whether the entry is a mutating policy.
func (e Entry) Mutates() bool { return e.Set == "mutations" }

func (e Entry) chosenBy(name string) bool {
	// The restricted standard includes the baseline.
	return name == e.Name || name == e.Set || (name == "restricted" && e.Set == "baseline")
}

func suggest(word string, known []string) string {
	if closest := policies.Closest(word, known); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}
