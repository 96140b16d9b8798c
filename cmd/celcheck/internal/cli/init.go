package cli

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FOLDER/]NAME",
		Short: "Write a policy, its binding and a passing test",
		Long:  "Write NAME.yaml, with a policy and its binding, and tests/NAME.test.yaml. No file is replaced.",
		Example: `  celcheck init policies/require-team
  celcheck test policies/`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one name for the policy, as in: celcheck init require-team")
			}
			written, err := writeFirstPolicy(args[0])
			for _, path := range written {
				fmt.Fprintln(command.OutOrStdout(), "wrote", report.Printable(path))
			}
			return err
		},
	}
}

var (
	//go:embed policy.yaml.tmpl
	policyTemplate string
	//go:embed test.yaml.tmpl
	testTemplate string
)

// writeFirstPolicy makes path.yaml and a test for a policy that is named as path's last element. It replaces no file.
func writeFirstPolicy(path string) (written []string, err error) {
	path = filepath.Clean(strings.TrimSuffix(path, ".yaml"))
	name := filepath.Base(path)
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a policy: use lower-case letters, digits, '-' and '.', as in require-team-label", name)
	}
	// kubectl apply reads every YAML file of a folder, but none below it.
	files := []struct{ path, template string }{{path + ".yaml", policyTemplate}, {filepath.Join(filepath.Dir(path), "tests", name+".test.yaml"), testTemplate}}
	for _, file := range files {
		if _, err := os.Lstat(file.path); err == nil {
			return nil, fmt.Errorf("%s already exists; nothing was written", file.path)
		}
	}
	scalar, err := yaml.Marshal(name) // A name such as "no" or "1" needs quotes.
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(files[1].path), 0o755); err != nil {
		return nil, err
	}
	for _, file := range files {
		if err := create(file.path, strings.NewReplacer("NAME\n", string(scalar), "NAME.yaml", name+".yaml").Replace(file.template)); err != nil {
			return written, err
		}
		written = append(written, file.path)
	}
	return written, nil
}

func create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
