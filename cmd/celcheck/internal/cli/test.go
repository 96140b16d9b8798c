package cli

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/policytest"
	"github.com/celgate/celgate/cmd/celcheck/internal/report"
)

type testOptions struct {
	project
	only                             string
	update, verbose, requireCoverage bool
	output                           *format
}

func testCommand() *cobra.Command {
	var o testOptions
	command := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run the tests that are kept beside policies",
		Long: `Run each PolicyTest in the given files and folders, and list what no case covers.

NAME.test.yaml tests the policies of NAME.yaml. "celcheck init" writes an example.
The exit code is 0 when every case passes, 1 when one fails, and 2 when the tests could not run.`,
		Example: `  celcheck test policies/
  celcheck test --run 'no team' -v policies/require-team.test.yaml
  celcheck test --require-coverage -o junit policies/ > junit.xml`,
		RunE: o.run,
	}
	flags := command.Flags()
	flags.StringVar(&o.only, "run", "", "run only the cases whose TEST/CASE name matches this `regexp`")
	flags.BoolVar(&o.update, "update", false, "rewrite each case's changes or result to what the policies now give")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "list the cases that pass too")
	flags.BoolVar(&o.requireCoverage, "require-coverage", false, "fail unless each validation both passes and fails, and each mutation applies")
	command.MarkFlagsMutuallyExclusive("run", "require-coverage")
	o.addFlags(command)
	o.output = addFormatFlag(command, "json", "junit")
	return command
}

func (o *testOptions) run(command *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return errors.New("name a test file or a folder, as in: celcheck test policies/")
	}
	only, err := regexp.Compile(o.only)
	if err != nil {
		return fmt.Errorf("--run: %w", err)
	}
	if err := o.open(nil, paths...); err != nil {
		return err
	}
	results, err := policytest.Run(command.Context(), paths, policytest.Options{Only: only, Update: o.update, RequireCoverage: o.requireCoverage, Files: &o.files})
	if err != nil {
		return err
	}
	err = results.Write(report.NewWriter(o.output.name, "cases", command.OutOrStdout()), o.verbose)
	o.sayPassedOver(command.ErrOrStderr())
	if o.output.isText() {
		fmt.Fprintln(command.ErrOrStderr(), results.Summary())
	}
	switch unanswered := results.Count(policytest.Errored); {
	case err != nil:
		return err
	case unanswered > 0:
		return fmt.Errorf("%s could not run", report.Count(unanswered, "case"))
	case results.Failed():
		return errFailed
	}
	return nil
}
