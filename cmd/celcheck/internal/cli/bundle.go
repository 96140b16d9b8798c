package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/celgate/celgate/cmd/celcheck/internal/bundle"
	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
)

func bundleCommand() *cobra.Command {
	var namespace string
	command := &cobra.Command{
		Use:   "bundle PATH...",
		Short: "Check policies, and print them as ConfigMaps for celgate",
		Long: `Check policies, and print a labelled ConfigMap for each one with its bindings.

Params and other objects are left out, and named on standard error.
If there is an error, nothing is printed and the exit code is 1.`,
		Example: `  celcheck bundle policies/ | kubectl apply -f -`,
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(command *cobra.Command, paths []string) error { return runBundle(command, paths, namespace) },
	}
	command.Flags().StringVarP(&namespace, "namespace", "n", defaultNamespace, "celgate's own `namespace`")
	return command
}

func runBundle(command *cobra.Command, paths []string, namespace string) error {
	if faults := validation.IsDNS1123Label(namespace); faults != nil {
		return fmt.Errorf("--namespace: %s", strings.Join(faults, "; "))
	}
	sources, err := manifest.ReadPaths(paths, command.InOrStdin())
	if err != nil {
		return err
	}
	loaded := new(policies.Loader).Load(sources)
	if err := report.WriteFindings("text", command.ErrOrStderr(), loaded.Findings); err != nil {
		return err
	}
	if loaded.Err() != nil {
		return errFailed
	}
	packed, err := bundle.New(sources, namespace)
	if err != nil {
		return err
	}
	for _, note := range packed.Notes {
		fmt.Fprintln(command.ErrOrStderr(), "celcheck:", report.Printable(note))
	}
	if packed.YAML == "" {
		return errors.New("nothing to bundle: found no policy or binding")
	}
	_, err = io.WriteString(command.OutOrStdout(), packed.YAML)
	return err
}
