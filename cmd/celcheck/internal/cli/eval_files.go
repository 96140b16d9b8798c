package cli

import (
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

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
	compiling.Go(func() { files.loaded, policiesErr = policies.LoadFiles(stdin, o.policyPaths...) })
	manifests, inputsErr := policies.ReadManifests(stdin, paths...)
	old, oldErr := policies.ReadManifests(stdin, o.oldPaths...)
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

// admissionFromFiles is a cluster with the policy files' objects, and with those among the inputs that bear on how the others
// are admitted: Namespaces, CRDs, and what kube-apiserver fills in a Pod from. namespace is for the inputs that name none.
func admissionFromFiles(files *policies.Loaded, inputs []policies.Object, namespace string) (audit.Admission, error) {
	objects := slices.Clone(files.Objects)
	defined := map[simulate.Identity]bool{}
	for _, o := range objects {
		defined[simulate.IdentityOf(o.Content, "")] = true
	}
	for _, input := range inputs {
		kind, id := object.Kind(input.Content), simulate.IdentityOf(input.Content, "")
		wanted := id.Kind.String() == "Namespace" || id.Kind == kinds.CRD.GroupKind()
		if slices.Contains(kinds.PluginInputs, kind) {
			id = simulate.IdentityOf(input.Content, namespace)
			input.Content = object.InNamespace(input.Content, id.Namespace)
			// One that is malformed gets its own answer, and must not stop the run.
			_, _, err := kinds.Builtin().Find(kind).Decode(input.Content)
			wanted = err == nil
		}
		if wanted && !defined[id] {
			defined[id], objects = true, append(objects, input)
		}
	}
	world, err := simulate.Files(objects)
	return audit.Admission{Set: files.Set, World: world}, err
}
