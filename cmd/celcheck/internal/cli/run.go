// Package cli is celcheck's commands, flags and exit codes.
package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
)

const (
	exitClean       = 0
	exitFailed      = 1
	exitCouldNotRun = 2
)

// errFailed is how a command says that it ran, and has reported what is wrong.
var errFailed = errors.New("the check failed")

// Run runs celcheck and returns its exit code.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := checkCommand()
	root.AddCommand(evalCommand(), exprCommand(), lspCommand(), testCommand(), initCommand(), auditCommand(), diffCommand(), bundleCommand(), rbacCommand(), importCommand(), libraryCommand(), statusCommand())
	root.Version = report.Version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(append([]string{}, args...)) // cobra would take nil for os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.Execute(); {
	case err == nil:
		return exitClean
	case errors.Is(err, errFailed):
		return exitFailed
	default:
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintln(stderr, "celcheck:", report.Printable(line))
		}
		return exitCouldNotRun
	}
}

// format is the value of --output.
type format struct {
	name    string
	choices []string
}

// addFormatFlag adds --output, which is text or one of others.
func addFormatFlag(command *cobra.Command, others ...string) *format {
	f := &format{name: "text", choices: append([]string{"text"}, others...)}
	command.Flags().VarP(f, "output", "o", "one of "+strings.Join(f.choices, ", "))
	completeFlag(command, "output", f.choices)
	return f
}

func completeFlag(command *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *format) isText() bool   { return f.name == "text" }
func (f *format) String() string { return f.name }
func (f *format) Type() string   { return "format" }

func (f *format) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("use one of %s", strings.Join(f.choices, ", "))
	}
	f.name = name
	return nil
}
