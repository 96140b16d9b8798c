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
)

func bundleCommand() *cobra.Command {
	var namespace string
	var p project
	command := &cobra.Command{
		Use:   "bundle PATH...",
		Short: "Check policies, and print them as ConfigMaps for celgate",
		Long: `Check policies, and print a labelled ConfigMap for each one with its bindings.

Params and other objects are left out, and named on standard error.
If there is an error, nothing is printed and the exit code is 1.`,
		Example: `  celcheck bundle policies/ | kubectl apply -f -`,
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(command *cobra.Command, paths []string) error { return p.bundle(command, paths, namespace) },
	}
	p.addFileFlags(command)
	p.addVersionFlag(command)
	command.Flags().StringVarP(&namespace, "namespace", "n", defaultNamespace, "celgate's own `namespace`")
	return command
}

func (p *project) bundle(command *cobra.Command, paths []string, namespace string) error {
	if faults := validation.IsDNS1123Label(namespace); faults != nil {
		return fmt.Errorf("--namespace: %s", strings.Join(faults, "; "))
	}
	if err := p.open(command.InOrStdin(), paths...); err != nil {
		return err
	}
	p.files.Loader.Native = false // ConfigMaps are for celgate, whatever the settings say.
	sources, err := p.files.Read(paths, p.files.Stdin)
	if err != nil {
		return err
	}
	loaded, sources := p.files.LoadSources(sources, policies.ForChecking)
	p.sayPassedOver(command.ErrOrStderr())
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
	for _, o := range loaded.Objects {
		if o.Found && !policies.IsTest(o) {
			packed.Notes = append(packed.Notes, bundle.LeftOut(o.Content))
		}
	}
	for _, note := range packed.Notes {
		fmt.Fprintln(command.ErrOrStderr(), "celcheck:", report.Printable(note))
	}
	sayRights(command.ErrOrStderr(), loaded, namespace)
	if packed.YAML == "" {
		return errors.New("nothing to bundle: found no policy or binding")
	}
	_, err = io.WriteString(command.OutOrStdout(), packed.YAML)
	return err
}
