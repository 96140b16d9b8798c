package cli

import (
	"errors"
	"io"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cmd/celcheck/internal/inputs"
	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

const crdKind = "CustomResourceDefinition"

// evalFiles is all that eval reads.
type evalFiles struct {
	loaded *policies.Loaded
	inputs []policies.Object
	old    map[simulate.Identity]map[string]any
}

func readersOfStdin(pathLists ...[]string) (n int) {
	for _, paths := range pathLists {
		if slices.Contains(paths, "-") {
			n++
		}
	}
	return n
}

// readFiles compiles the policies while it parses the manifests.
func (o *evalOptions) readFiles(paths []string, stdin io.Reader) (files evalFiles, err error) {
	var compiling sync.WaitGroup
	var policiesErr error
	compiling.Go(func() { files.loaded, policiesErr = inputs.LoadPolicies(o.policyPaths, stdin) })
	manifests, inputsErr := inputs.ReadManifests(paths, stdin)
	old, oldErr := inputs.ReadManifests(o.oldPaths, stdin)
	compiling.Wait()

	switch err := errors.Join(policiesErr, inputsErr, oldErr); {
	case err != nil:
		return files, err
	case len(manifests) == 0:
		return files, errors.New("nothing to check: found no manifest")
	case len(old) == 0 && len(o.oldPaths) > 0:
		return files, errors.New("--old holds no manifest")
	}
	files.inputs, files.old = manifests, map[simulate.Identity]map[string]any{}
	for _, object := range old {
		files.old[simulate.IdentityOf(object.Content, o.request.Namespace)] = object.Content
	}
	return files, nil
}

// surroundings are the objects beside the policies, and those among the inputs that bear on how the others are admitted:
// Namespaces, CRDs, and what kube-apiserver fills in a Pod from. namespace is for the inputs that name none.
func surroundings(besidePolicies, inputs []policies.Object, namespace string) []policies.Object {
	objects := slices.Clone(besidePolicies)
	defined := map[simulate.Identity]bool{}
	for _, object := range objects {
		defined[simulate.IdentityOf(object.Content, "")] = true
	}
	for _, input := range inputs {
		id := simulate.IdentityOf(input.Content, "")
		fillsPods := slices.ContainsFunc(kinds.PluginInputs, func(k schema.GroupVersionKind) bool { return k.GroupKind() == id.Kind })
		if fillsPods {
			id = simulate.IdentityOf(input.Content, namespace)
			// One that is malformed gets its own answer, and must not stop the run.
			input.Content, fillsPods = simulate.Placed(input.Content, id.Namespace)
		}
		if (id.Kind.String() == "Namespace" || id.Kind.Kind == crdKind || fillsPods) && !defined[id] {
			defined[id], objects = true, append(objects, input)
		}
	}
	return objects
}
