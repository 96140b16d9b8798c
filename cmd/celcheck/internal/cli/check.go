package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/policytest"
	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
	"github.com/celgate/celgate/policies/manifest"
)

type checkOptions struct {
	project
	output   *format
	oldPaths []string
}

func checkCommand() *cobra.Command {
	var options checkOptions
	command := &cobra.Command{
		Use:   "celcheck PATH...",
		Short: "Check Kubernetes admission policies without a cluster",
		Long: `Check admission policies, their bindings and webhook configurations as kube-apiserver would,
and warn of what it accepts but the author hardly meant.

A path is a YAML or JSON file, a folder, or - for standard input.
The exit code is 0 when there is no error, 1 when there is, and 2 when the check could not run.`,
		Example: `  celcheck policies/
  celcheck --strict -o sarif policies/ crds/ > celcheck.sarif
  helm template ./chart | celcheck -o json -
  celcheck --kube-version 1.32 --target apiserver .
  celcheck --old deployed.yaml policy.yaml`,
		Args: cobra.ArbitraryArgs, // Arguments are paths, not misspelt subcommands.
		RunE: options.run,

		SuggestionsMinimumDistance: 1,
	}
	options.output = addFormatFlag(command, "json", "sarif")
	options.addFlags(command)
	options.addLintFlags(command)
	command.Flags().BoolVar(&options.flags.Strict, "strict", false, "fail on warnings too")
	command.Flags().StringArrayVar(&options.oldPaths, "old", nil, "check as an update of the objects in this `path` (repeatable)")
	return command
}

func (o *checkOptions) run(command *cobra.Command, paths []string) error {
	switch {
	case len(paths) == 0:
		return errors.New("name a file, a folder, or - for standard input; see celcheck --help")
	case slices.Contains(paths, "-") && slices.Contains(o.oldPaths, "-"):
		return errors.New("standard input cannot hold both the old and the new objects")
	}
	if err := o.open(command.InOrStdin(), paths...); err != nil {
		return err
	}
	var err error
	o.files.Loader.Old, err = o.readOld()
	if err != nil {
		return fmt.Errorf("--old: %w", err)
	}
	sources, err := o.files.Read(paths, o.files.Stdin)
	if meant := command.SuggestionsFor(paths[0]); errors.Is(err, fs.ErrNotExist) && len(meant) > 0 {
		return fmt.Errorf("%w; did you mean the command %q?", err, meant[0])
	} else if err != nil {
		return err
	}
	loaded, _ := o.check(sources)
	if err := report.WriteFindings(o.output.name, command.OutOrStdout(), loaded.Findings); err != nil {
		return err
	}
	o.sayPassedOver(command.ErrOrStderr())
	failed := loaded.Err() != nil
	if !failed && loaded.Checked == 0 {
		return errors.New("nothing to check: found no policy, binding or webhook configuration")
	}
	if o.output.isText() {
		sayRights(command.ErrOrStderr(), loaded, defaultNamespace)
		fmt.Fprintln(command.ErrOrStderr(), countFindings(loaded))
	}
	if failed || o.strict && slices.ContainsFunc(loaded.Findings, func(f policies.Finding) bool { return f.Severity == policies.Warning }) {
		return errFailed
	}
	return nil
}

func (p *project) addLintFlags(command *cobra.Command) {
	command.Flags().StringSliceVar(&p.flags.Disable, "disable", nil, "lint `rules` to switch off")
	completeFlag(command, "disable", lint.Rules())
}

// check loads and lints, for the command and for the language server. It also gives the sources that matter.
func (p *project) check(sources []policies.Source) (*policies.Loaded, []policies.Source) {
	p.files.Loader.Overlays = true
	loaded, sources := p.files.LoadSources(sources, policies.ForChecking)
	inTests, tests := policytest.Check(loaded, sources)
	loaded.Findings, loaded.Checked = slices.Concat(loaded.Findings, p.linter.Check(loaded), inTests), loaded.Checked+tests
	sortFindings(loaded.Findings, sources)
	return loaded, sources
}

func countFindings(loaded *policies.Loaded) string {
	found := map[policies.Severity]int{}
	for _, f := range loaded.Findings {
		found[f.Severity]++
	}
	summary := fmt.Sprintf("checked %s: %s, %s",
		report.Count(loaded.Checked, "object"), report.Count(found[policies.Error], "error"), report.Count(found[policies.Warning], "warning"))
	if found[policies.Info] > 0 {
		summary += ", " + report.Count(found[policies.Info], "note")
	}
	return summary
}

func sortFindings(findings []policies.Finding, sources []policies.Source) {
	rank := map[string]int{}
	for i, source := range sources {
		rank[source.Name] = i
	}
	slices.SortStableFunc(findings, func(a, b policies.Finding) int {
		return cmp.Or(rank[a.File]-rank[b.File], a.Line-b.Line, a.Column-b.Column)
	})
}

func (o *checkOptions) readOld() (*policies.Old, error) {
	sources, err := (&manifest.Repository{Exclude: o.files.Exclude}).Read(o.oldPaths, o.files.Stdin)
	if err != nil {
		return nil, err
	}
	return policies.ReadOld(sources)
}
