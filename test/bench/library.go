package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/policies"
	builtin "github.com/celgate/celgate/policies/library"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/test/internal/expect"
)

type object = map[string]any

// These two libraries are celgate's own: all of its validating policies, and all of its mutating ones.
const builtIn, builtInMutating = "built-in", "built-in-mutating"

// noPodTemplates stands in for the annotation that has a policy judge Pod templates.
const noPodTemplates = "example.com/pod-templates"

// libraryNames lists celgate's own libraries, and then each folder of -libraries.
func libraryNames() []string {
	names := []string{builtIn, builtInMutating}
	folders, _ := os.ReadDir(*libraries) // The other libraries are optional.
	for _, folder := range folders {
		// The suites of semantics are tests of edge cases, which nobody would load together.
		if folder.IsDir() && folder.Name() != "semantics" {
			names = append(names, folder.Name())
		}
	}
	return names
}

// mainLibrary is the one for the rows that take only one.
func mainLibrary() string {
	if slices.Contains(libraryNames(), "kubescape") {
		return "kubescape"
	}
	return builtIn
}

func parse(text []byte) (objects []object) {
	read, findings := manifest.ReadObjects([]policies.Source{{Data: text}}, nil)
	check(manifest.Errors(findings))
	for _, o := range read {
		objects = append(objects, o.Content)
	}
	return objects
}

func librarySources(name string) []policies.Source {
	sets := map[string][]string{builtIn: {"restricted", "common"}, builtInMutating: {"mutations"}}[name]
	if sets == nil {
		return expect.Must(manifest.ReadPaths([]string{filepath.Join(*libraries, name)}, nil))
	}
	params := map[string]map[string]string{"allowed-registries": {"registries": "registry.example.com"}}
	if name == builtInMutating {
		params = map[string]map[string]string{"inject-sidecar": {"image": "registry.example.com/proxy:1"}, "registry-mirror": {"mirror": "mirror.example.com"}}
	}
	rendered := expect.Must(builtin.Render(expect.Must(builtin.Select(sets...)), builtin.Site{Namespace: "celgate-system", Params: params}))
	// The baseline knows nothing of Pod templates, and both sides must do the same work.
	plain := strings.ReplaceAll(rendered.Policies, policies.PodTemplatesAnnotation, noPodTemplates)
	return []policies.Source{{Data: []byte(rendered.Params + plain)}}
}

// library is all the documents of a library in one cluster. Of two objects with one name it keeps the first.
// Files that ask the authorizer are left out.
func library(name string) (documents []object) {
	seen := map[string]bool{}
	for _, file := range librarySources(name) {
		if bytes.Contains(file.Data, []byte("authorizer.")) {
			continue
		}
		for _, o := range parse(file.Data) {
			u := unstructured.Unstructured{Object: o}
			if key := u.GetKind() + "/" + u.GetNamespace() + "/" + u.GetName(); !seen[key] {
				seen[key], documents = true, append(documents, stored(o))
			}
		}
	}
	for _, ns := range []string{"default", "kube-system", workloadNamespace} {
		if !seen["Namespace//"+ns] {
			documents = append(documents, namespace(ns))
		}
	}
	return documents
}

func namespace(name string) object {
	return stored(object{"apiVersion": "v1", "kind": "Namespace", "metadata": object{"name": name}})
}

func isBinding(o object) bool { return strings.HasSuffix(o["kind"].(string), "PolicyBinding") }

func inNamespace(name string) object {
	return object{"namespaceSelector": object{"matchLabels": object{"kubernetes.io/metadata.name": name}}}
}

// forWorkload points a library's bindings at the workload's namespace, in place of the labels of the suites' objects.
func forWorkload(name string) []object {
	documents := library(name)
	for _, o := range documents {
		if isBinding(o) {
			o["spec"].(object)["matchResources"] = inNamespace(workloadNamespace)
		}
	}
	return documents
}

// caseFiles hold requests, one to a line under the key "review".
func caseFiles(library string) []string {
	return expect.Must(filepath.Glob(filepath.Join(*libraries, library, "*", "cases.jsonl")))
}

func cases(library string) (reviews [][]byte) {
	for _, path := range caseFiles(library) {
		for line := range bytes.Lines(expect.Must(os.ReadFile(path))) {
			var c struct{ Review json.RawMessage }
			check(json.Unmarshal(line, &c))
			reviews = append(reviews, envelope(c.Review))
		}
	}
	return reviews
}

func source(documents []object) []policies.Source {
	var text []byte
	for _, d := range documents {
		text = append(append(text, "---\n"...), expect.Must(yaml.Marshal(d))...)
	}
	return []policies.Source{{Name: "policies.yaml", Data: text}}
}

func load(loader *policies.Loader, sources []policies.Source) *policies.Loaded {
	loaded := loader.Load(sources)
	return expect.Must(loaded, loaded.Err())
}
