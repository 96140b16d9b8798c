package cli

import (
	"errors"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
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
func (o *evalOptions) readFiles(command *cobra.Command, paths []string) (files evalFiles, err error) {
	var compiling sync.WaitGroup
	var policiesErr error
	compiling.Go(func() { files.loaded, policiesErr = o.load(command, o.policyPaths...) })
	manifests, warnings, inputsErr := o.files.Manifests(paths...)
	old, oldWarnings, oldErr := o.files.Manifests(o.oldPaths...)
	compiling.Wait()
	warnOf(command, append(warnings, oldWarnings...))
	o.sayPassedOver(command.ErrOrStderr())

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
