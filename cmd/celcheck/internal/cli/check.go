package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
)

type checkOptions struct {
	output   string
	oldPaths []string
}

func checkCommand() *cobra.Command {
	var options checkOptions
	command := &cobra.Command{
		Use:   "celcheck PATH...",
		Short: "Check Kubernetes admission policies without a cluster",
		Long: `Check admission policies, their bindings and webhook configurations as kube-apiserver would.

A path is a YAML or JSON file, a folder, or - for standard input.
The exit code is 0 when there is no error, 1 when there is, and 2 when the check could not run.`,
		Example: `  celcheck policies/
  helm template ./chart | celcheck -o json -
  celcheck --old deployed.yaml policy.yaml`,
		Args: cobra.ArbitraryArgs, // paths, not misspelt subcommands
		RunE: options.run,
	}
	command.Flags().StringVarP(&options.output, "output", "o", "text", "`format` of the findings: text or json")
	command.Flags().StringArrayVar(&options.oldPaths, "old", nil, "check as an update of the objects in this `path` (repeatable)")
	return command
}

func (o *checkOptions) run(command *cobra.Command, paths []string) error {
	write, known := report.Formats[o.output]
	switch {
	case !known:
		return fmt.Errorf("unknown output format %q: use text or json", o.output)
	case len(paths) == 0:
		return errors.New("name a file, a folder, or - for standard input; see celcheck --help")
	case slices.Contains(paths, "-") && slices.Contains(o.oldPaths, "-"):
		return errors.New("standard input cannot hold both the old and the new objects")
	}
	old, err := readOld(o.oldPaths, command.InOrStdin())
	if err != nil {
		return fmt.Errorf("--old: %w", err)
	}
	sources, err := policies.ReadPaths(paths, command.InOrStdin())
	if err != nil {
		return err
	}
	loader := policies.Loader{Old: old}
	loaded := loader.Load(sources)
	if err := write(command.OutOrStdout(), loaded.Findings); err != nil {
		return err
	}
	failed := loaded.Err() != nil
	if !failed && loaded.Checked == 0 {
		return errors.New("nothing to check: found no policy, binding or webhook configuration")
	}
	if o.output == "text" {
		fmt.Fprintln(command.ErrOrStderr(), report.Summary(loaded))
	}
	if failed {
		return errFailed
	}
	return nil
}

func readOld(paths []string, stdin io.Reader) (*policies.Old, error) {
	sources, err := policies.ReadPaths(paths, stdin)
	if err != nil {
		return nil, err
	}
	return policies.ReadOld(sources)
}
