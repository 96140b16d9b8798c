package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/engine/audit"
)

type auditOptions struct {
	survey
	policyPaths []string
}

func auditCommand() *cobra.Command {
	var o auditOptions
	command := &cobra.Command{
		Use:   "audit",
		Short: "Find the objects in a cluster that break policies",
		Long: `Validate the objects that a cluster stores, by celgate's and kube-apiserver's policies there, or by those in files. Nothing is written.

The exit code is 0 when nothing breaks a policy, 1 when something does, and 2 when the audit is not complete.`,
		Example: `  celcheck audit
  celcheck audit --policies policies/ --namespace shop
  celcheck audit --context production -o html > audit.html`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return o.run(command, o.policyPaths, func(run *audit.Audit) error { return o.audit(command, run) })
		},
	}
	o.addFlags(command, "audit only this `namespace` (default all, and cluster-scoped objects)", "json", "junit", "html", "policyreport", "openreports")
	command.Flags().StringArrayVarP(&o.policyPaths, "policies", "p", nil, "use the policies in this `path`, not the cluster's (repeatable)")
	return command
}

func (o *auditOptions) audit(command *cobra.Command, run *audit.Audit) error {
	live, err := o.connect(command)
	if err != nil {
		return err
	}
	files, err := o.load(command, o.policyPaths...)
	if err != nil {
		return err
	}
	if o.policyPaths != nil && len(files.Policies) == 0 {
		return errors.New("nothing to check: --policies holds no policy")
	}
	admission, err := o.filesOrCluster(command.Context(), live, files)
	if err != nil {
		return err
	}
	return run.Scan(command.Context(), live, admission)
}
