package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/cmd/celcheck/internal/scaffold"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FOLDER/]NAME",
		Short: "Write a policy, its binding and a passing test",
		Long:  "Write NAME.yaml, with a policy and its binding, and NAME.test.yaml. No file is replaced.",
		Example: `  celcheck init policies/require-team
  celcheck test policies/`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one name for the policy, as in: celcheck init require-team")
			}
			written, err := scaffold.Write(args[0])
			for _, path := range written {
				fmt.Fprintln(command.OutOrStdout(), "wrote", report.Printable(path))
			}
			return err
		},
	}
}
