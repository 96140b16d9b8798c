// Package library is celgate's own policies. Each file under sets/ holds a policy, its binding and any params. It is not a stable API.
package library

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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

// All returns every entry, by set and then by name. The files are embedded and tested, so reading them cannot fail.
func All() (entries []Entry) {
	paths, _ := fs.Glob(files, "sets/*/*.yaml")
	for _, file := range paths {
		text, _ := files.ReadFile(file)
		policyText, rest, hasParams := strings.Cut(string(text), separator+paramsStart)
		var policy, params corev1.ConfigMap // Of the policy, only the first document's metadata is needed.
		_, _ = yaml.Unmarshal(text, &policy), yaml.Unmarshal([]byte(rest), &params)
		entry := Entry{Name: policy.Name, Set: path.Base(path.Dir(file)), Description: policy.Annotations["kubernetes.io/description"], policyText: policyText}
		if hasParams {
			entry.Params, entry.paramsText = params.Data, paramsStart+rest
		}
		entries = append(entries, entry)
	}
	return entries
}

// Select returns the entries that names choose, each once. A name is that of a policy or of a set.
func Select(names ...string) ([]Entry, error) {
	entries := All()
	var known []string
	for _, entry := range entries {
		known = append(known, entry.Name, entry.Set)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("the library has no policy or set %q%s", name, policies.Suggest(name, known))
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
