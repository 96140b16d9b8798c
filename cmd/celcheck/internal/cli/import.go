package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/migrate"
	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
)

func importCommand() *cobra.Command {
	var p project
	var folder string
	command := &cobra.Command{
		Use:   "import PATH...",
		Short: "Translate Kyverno's and Gatekeeper's policies to CEL",
		Long: `Print Kubernetes' own policies and bindings for Kyverno's policies and exceptions, and for Gatekeeper's constraints that have CEL.
With --out, write a file for each, and turn kyverno-test.yaml and gator suites into PolicyTests.

Standard error lists what was left out, and what now behaves differently.
The exit code is 1 when anything was left out; all the rest is still written.`,
		Example: `  celcheck import --out policies kyverno/ && celcheck test policies
  kubectl get clusterpolicies,crds -o yaml | celcheck import - > imported.yaml`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error { return p.runImport(command, paths, folder) },
	}
	p.addFlags(command)
	command.Flags().StringVar(&folder, "out", "", "write a file for each policy, and its test, to this `folder`")
	return command
}

func (p *project) runImport(command *cobra.Command, paths []string, folder string) error {
	if err := p.open(command.InOrStdin(), paths...); err != nil {
		return err
	}
	sources, err := p.files.Read(paths, p.files.Stdin)
	if err != nil {
		return err
	}
	sources = slices.DeleteFunc(sources, func(s policies.Source) bool { return s.Found && !s.MayContain(migrate.Wanted...) })
	result, err := migrate.Import(sources, migrate.Options{Version: p.files.Loader.Version, Native: p.files.Loader.Native, Tests: folder != ""})
	if err != nil {
		return err
	}
	for _, name := range result.Used {
		p.files.Use(name)
	}
	p.sayPassedOver(command.ErrOrStderr())
	if len(result.Files)+len(result.Findings) == 0 {
		return errors.New("nothing to import: found no policy of Kyverno's or Gatekeeper's")
	}
	if folder != "" {
		err = writeFiles(folder, slices.Concat(result.Files, result.Tests))
	}
	for i := 0; folder == "" && err == nil && i < len(result.Files); i++ {
		_, err = io.WriteString(command.OutOrStdout(), result.Files[i].Text)
	}
	if err := cmp.Or(err, report.WriteFindings("text", command.ErrOrStderr(), result.Findings)); err != nil {
		return err
	}
	summarizeImport(command.ErrOrStderr(), result, folder)
	if slices.ContainsFunc(result.Findings, func(f policies.Finding) bool { return f.Severity == policies.Error }) {
		return errFailed
	}
	return nil
}

// writeFiles writes nothing if it would replace a file that differs, since someone may have edited that.
func writeFiles(folder string, files []migrate.File) error {
	for _, file := range files {
		path := filepath.Join(folder, file.Path)
		if old, err := os.ReadFile(path); err == nil && string(old) != file.Text {
			return fmt.Errorf("%s exists and differs: remove it, or choose another folder", path)
		}
	}
	for _, file := range files {
		path := filepath.Join(folder, file.Path)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(file.Text), 0o644); err != nil { //nolint:gosec // policies are for others to read
			return err
		}
	}
	return nil
}

func summarizeImport(out io.Writer, result migrate.Result, folder string) {
	fmt.Fprintln(out, "policies imported:", result.Policies)
	if result.Exceptions > 0 {
		fmt.Fprintln(out, "exceptions imported:", result.Exceptions)
	}
	switch {
	case result.Cases > 0:
		fmt.Fprintf(out, "test cases imported: %d; run them with: celcheck test %s\n", result.Cases, report.Printable(folder))
	case result.Suites > 0 && folder == "":
		fmt.Fprintln(out, "to import the tests too, use --out")
	}
	reasons := slices.SortedFunc(maps.Keys(result.LeftOut), func(a, b string) int { return cmp.Or(result.LeftOut[b]-result.LeftOut[a], cmp.Compare(a, b)) })
	if len(reasons) > 0 {
		fmt.Fprintln(out, "left out:")
	}
	for _, reason := range reasons {
		fmt.Fprintf(out, "%5d  %s\n", result.LeftOut[reason], report.Printable(reason))
	}
}
