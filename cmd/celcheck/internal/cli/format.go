package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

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
