package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/engine/audit"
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

The objects are the manifests in INPUT, or with --cluster those that the cluster stores. OLD is then by default the cluster's policies.
The exit code is 0 when no answer changes, 1 when one does, and 2 when the comparison is not complete.`,
		Example: `  celcheck diff main/policies/ policies/ manifests/
  celcheck diff --cluster policies/
  celcheck diff --cluster /dev/null new-policy.yaml`,
		RunE: func(command *cobra.Command, paths []string) error {
			diff := o.diffInCluster
			if !o.inCluster {
				diff = o.diffFiles
			}
			if first := slices.Index(paths, "-"); first >= 0 && slices.Contains(paths[first+1:], "-") {
				return errors.New("only one path can be standard input")
			}
			if !o.inCluster && !command.Flags().Changed("operation") {
				o.request.Operation = "" // Some kinds imply another than CREATE.
			}
			return o.run(command, paths, func(run *audit.Audit) error { return diff(command, paths, run) })
		},
	}
	o.addFlags(command, "with --cluster, compare only in this `namespace`; else the namespace of manifests that name none", "json", "junit", "sarif")
	o.addNamespaceLabels(command)
	command.Flags().BoolVar(&o.inCluster, "cluster", false, "compare on the objects that the cluster stores")
	return command
}

func (o *diffOptions) diffFiles(command *cobra.Command, paths []string, run *audit.Audit) error {
	if len(paths) < 3 {
		return fmt.Errorf("usage: %s", command.UseLine())
	}
	manifests, warnings, err := o.files.Manifests(paths[2:]...)
	if err != nil {
		return err
	}
	warnOf(command, warnings)
	sides, err := o.loadSides(command, paths[:2], func(_ int, files *policies.Loaded) (audit.Admission, error) {
		return o.offline(command, files, manifests, o.request.Namespace)
	})
	if err == nil {
		run.CompareManifests(command.Context(), sides[0], sides[1], manifests)
	}
	return err
}

func (o *diffOptions) diffInCluster(command *cobra.Command, paths []string, run *audit.Audit) error {
	switch {
	case o.output.name == "sarif":
		return errors.New("SARIF marks lines of files, and a cluster's objects have none: use json or junit")
	case len(paths) != 1 && len(paths) != 2:
		return fmt.Errorf("usage: %s", command.UseLine())
	}
	live, err := o.connect(command)
	if err != nil {
		return err
	}
	var present policies.Set
	sides, err := o.loadSides(command, paths, func(side int, files *policies.Loaded) (audit.Admission, error) {
		if side == 0 && len(paths) == 1 {
			old, err := o.filesOrCluster(command.Context(), live, files)
			present = old.Set
			return old, err
		}
		return o.online(command.Context(), live, files.With(o.unaffected(present, files.Set)), files)
	})
	if err != nil {
		return err
	}
	return run.Scan(command.Context(), live, sides[:]...)
}

// unaffected is what stays of a cluster's policies when files are applied. They take the place of all of celgate's,
// unless they are for kube-apiserver. Of the others they replace only those with the same names.
func (o *diffOptions) unaffected(present, files policies.Set) policies.Set {
	stays := func(id policies.ID) bool {
		replaced := files.Find(policies.ID{Phase: id.Phase, Name: id.Name, Native: o.files.Loader.Native}) != nil
		return !replaced && (id.Native || o.files.Loader.Native)
	}
	kept := present.Only(func(p *policies.Joined) bool { return stays(p.ID()) })
	kept.Bindings = slices.DeleteFunc(slices.Clone(kept.Bindings), func(b *policies.Binding) bool { return !stays(b.PolicyID()) })
	if !o.files.Loader.Native {
		kept.Exceptions, kept.WorkloadKinds = nil, nil
	}
	return kept
}

// loadSides gives the old admission and the new. With only one path, the old side has no files.
func (o *diffOptions) loadSides(command *cobra.Command, paths []string, admission func(int, *policies.Loaded) (audit.Admission, error)) (sides [2]audit.Admission, err error) {
	last := len(paths) - 1
	for i, own := range [][]string{paths[:last], paths[last:]} {
		files, err := o.load(command, own...)
		if err != nil {
			return sides, err
		}
		if sides[i], err = admission(i, files); err != nil {
			return sides, err
		}
	}
	if len(sides[0].Set.Policies)+len(sides[1].Set.Policies) == 0 {
		return sides, errors.New("nothing to check: neither OLD nor NEW holds a policy")
	}
	return sides, nil
}
