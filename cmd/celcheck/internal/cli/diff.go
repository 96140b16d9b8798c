package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/audit"
	"github.com/celgate/celgate/cmd/celcheck/internal/inputs"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

type diffOptions struct {
	survey
	inCluster bool
}

func diffCommand() *cobra.Command {
	var o diffOptions
	command := &cobra.Command{
		Use:   "diff {OLD NEW INPUT... | --cluster [OLD] NEW}",
		Short: "Show which objects a change of policies would newly deny, allow or patch",
		Long: `Take objects through admission with the OLD policies and with the NEW, and show those whose answer changes.

The objects are the manifests in INPUT, or with --cluster those that the cluster stores. OLD is then by default celgate's policies there.
The exit code is 0 when no answer changes, 1 when one does, and 2 when the comparison is not complete.`,
		Example: `  celcheck diff main/policies/ policies/ manifests/
  celcheck diff --cluster policies/
  celcheck diff --cluster /dev/null new-policy.yaml`,
		RunE: func(command *cobra.Command, paths []string) error {
			return o.run(command, func(report *audit.Report) error { return o.diff(command, paths, report) })
		},
	}
	o.addFlags(command, "with --cluster, compare only in this `namespace`; else the namespace of manifests that name none", "json", "junit", "sarif")
	command.Flags().BoolVar(&o.inCluster, "cluster", false, "compare on the objects that the cluster stores")
	return command
}

func (o *diffOptions) diff(command *cobra.Command, paths []string, report *audit.Report) error {
	if first := slices.Index(paths, "-"); first >= 0 && slices.Contains(paths[first+1:], "-") {
		return errors.New("only one path can be standard input")
	}
	var manifests []policies.Object
	var before audit.Admission
	var err error
	if !o.inCluster && len(paths) > 2 {
		if manifests, err = inputs.ReadManifests(paths[2:], command.InOrStdin()); err != nil {
			return err
		}
	}
	switch {
	case o.inCluster && o.output.name == "sarif":
		return errors.New("SARIF marks lines of files, and a cluster's objects have none: use json or junit")
	case o.inCluster && len(paths) == 1:
		before.Set, before.World, err = o.cluster.Load(command.Context(), nil)
	case o.inCluster && len(paths) == 2, !o.inCluster && len(paths) > 2:
		before, err = o.admission(command, paths[0], manifests)
		paths = paths[1:]
	default:
		return fmt.Errorf("usage: %s", command.UseLine())
	}
	if err != nil {
		return err
	}
	after, err := o.admission(command, paths[0], manifests)
	if err != nil {
		return err
	}
	if len(before.Set.Policies)+len(after.Set.Policies) == 0 {
		return errors.New("nothing to check: neither OLD nor NEW holds a policy")
	}
	if !o.inCluster {
		if !command.Flags().Changed("operation") {
			o.request.Operation = "" // some kinds imply another than CREATE
		}
		audit.CompareFiles(command.Context(), before, after, manifests, o.request, report)
		return nil
	}
	stored, err := o.stored(report)
	if err != nil {
		return err
	}
	return stored.Compare(command.Context(), before, after)
}

func (o *diffOptions) admission(command *cobra.Command, path string, manifests []policies.Object) (audit.Admission, error) {
	files, err := inputs.LoadPolicies([]string{path}, command.InOrStdin())
	if err != nil {
		return audit.Admission{}, err
	}
	a := audit.Admission{Set: files.Set}
	if o.inCluster {
		a.World, err = o.cluster.World(command.Context(), files.Set, files.Objects)
	} else {
		a.World, err = engine.Files(surroundings(files.Objects, manifests, o.request.Namespace))
	}
	return a, err
}
