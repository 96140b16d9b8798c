package cli

import (
	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/lsp"
	"github.com/celgate/celgate/policies"
)

func lspCommand() *cobra.Command {
	var p project
	command := &cobra.Command{
		Use:   "lsp",
		Short: "Run the language server, for an editor",
		Long: `Speak the Language Server Protocol on standard input and output.
An editor then shows errors and lint as you type, completes and describes fields, variables and functions, and offers fixes.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			read := func(folder string) ([]policies.Source, error) {
				if err := p.open(nil, folder); err != nil {
					return nil, err
				}
				return p.files.Read([]string{folder}, nil)
			}
			return lsp.Serve(command.Context(), command.InOrStdin(), command.OutOrStdout(), lsp.Project{Read: read, Check: p.check, Linter: &p.linter})
		},
	}
	p.addFlags(command)
	p.addLintFlags(command)
	command.Flags().Bool("stdio", true, "changes nothing; VS Code's client library passes it")
	return command
}
