package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/migrate"
	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
)

func importCommand() *cobra.Command {
	var p project
	command := &cobra.Command{
		Use:   "import PATH...",
		Short: "Turn Kyverno's CEL policies into Kubernetes' own",
		Long: `Print policies and bindings for Kyverno's ValidatingPolicy, MutatingPolicy, and ClusterPolicy rules with validate.cel.

Standard error lists what was left out, and what now behaves differently.
The exit code is 1 when anything was left out; all the rest is still printed.`,
		Example: `  celcheck import kyverno/ > policies/imported.yaml
  kubectl get clusterpolicies,validatingpolicies,crds -o yaml | celcheck import -`,
		Args: cobra.MinimumNArgs(1),
		RunE: p.runImport,
	}
	p.addFileFlags(command)
	return command
}

// meantForKyverno finds a broken or templated file that must not be passed over.
var meantForKyverno = regexp.MustCompile(manifest.Key("apiVersion", `(policies\.)?kyverno\.io/`))

func (p *project) runImport(command *cobra.Command, paths []string) error {
	if err := p.open(command.InOrStdin(), paths...); err != nil {
		return err
	}
	sources, err := p.files.Read(paths, p.files.Stdin)
	if err != nil {
		return err
	}
	sources = slices.DeleteFunc(sources, func(s policies.Source) bool { return s.Found && !s.MayContain("kyverno.io/", kinds.CRD.Kind) })
	objects, findings := manifest.ReadObjects(sources, meantForKyverno)
	for _, o := range objects {
		p.files.Use(o.Position.File)
	}
	for _, f := range findings {
		p.files.Use(f.File)
	}
	p.sayPassedOver(command.ErrOrStderr())
	result, err := migrate.Import(objects)
	if err != nil {
		return err
	}
	findings = append(findings, result.Findings...)
	if result.Imported == 0 && len(findings) == 0 {
		return errors.New("nothing to import: found no Kyverno policy")
	}
	if _, err := io.WriteString(command.OutOrStdout(), result.YAML); err != nil {
		return err
	}
	if err := report.WriteFindings("text", command.ErrOrStderr(), findings); err != nil {
		return err
	}
	fmt.Fprintln(command.ErrOrStderr(), "policies imported:", result.Imported)
	if slices.ContainsFunc(findings, func(f policies.Finding) bool { return f.Severity == policies.Error }) {
		return errFailed
	}
	return nil
}
