package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
	"github.com/celgate/celgate/policies/manifest"
)

const configName = ".celcheck.yaml"

var targets = []string{"celgate", "apiserver"}

// config is a .celcheck.yaml. Its keys are named after the flags, which win over it.
type config struct {
	Exclude     []string                     `yaml:"exclude"`
	KubeVersion string                       `yaml:"kube-version"`
	Target      string                       `yaml:"target"`
	Strict      bool                         `yaml:"strict"`
	Disable     []string                     `yaml:"disable"`
	Severity    map[string]policies.Severity `yaml:"severity"`
}

// project is how every command reads files: by its flags, and by the nearest .celcheck.yaml.
type project struct {
	flags      config
	configPath string

	// The rest is set by open.
	strict bool
	files  policies.Files
	linter lint.Linter
}

func (p *project) addFileFlags(command *cobra.Command) {
	command.Flags().StringArrayVar(&p.flags.Exclude, "exclude", nil, "in folders, leave out what this `pattern` matches, written as in .gitignore (repeatable)")
	command.Flags().StringVar(&p.configPath, "config", "", "settings `file` (default the nearest "+configName+")")
}

func (p *project) addVersionFlag(command *cobra.Command) {
	command.Flags().StringVar(&p.flags.KubeVersion, "kube-version", "", fmt.Sprintf("answer as this `version` of Kubernetes, from %s to %s (default the cluster's, or the newest)", cel.Oldest, cel.Newest))
}

func (p *project) addFlags(command *cobra.Command) {
	p.addFileFlags(command)
	p.addVersionFlag(command)
	command.Flags().StringVar(&p.flags.Target, "target", "", "`what` runs the policies: celgate (the default), or apiserver")
	completeFlag(command, "target", targets)
}

// open settles the settings for a run on some paths.
func (p *project) open(stdin io.Reader, paths ...string) error {
	p.files.Stdin, p.files.Exclude = stdin, map[string][]string{"": p.flags.Exclude}
	p.linter.Severities, p.linter.Version, p.files.Loader.Version, p.files.Loader.Native = map[string]policies.Severity{}, 0, 0, false
	if path := cmp.Or(p.configPath, findConfig(paths)); path != "" {
		written, err := readConfig(path)
		if err == nil {
			err = p.apply(written)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		p.files.Exclude[filepath.Dir(manifest.Absolute(path))] = written.Exclude
	}
	if err := p.apply(p.flags); err != nil {
		return fmt.Errorf("--%w", err)
	}
	return nil
}

// findConfig looks upwards from the first path, and then from the working folder, as far as the root of a git repository.
func findConfig(paths []string) string {
	for _, start := range slices.Concat(paths[:min(len(paths), 1)], []string{"."}) {
		for folder := manifest.Absolute(start); ; folder = filepath.Dir(folder) {
			if path := filepath.Join(folder, configName); exists(path) {
				return path
			}
			if exists(filepath.Join(folder, ".git")) || folder == filepath.Dir(folder) {
				break
			}
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readConfig(path string) (written config, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return written, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var wrong *yaml.TypeError
	switch err := decoder.Decode(&written); {
	case errors.As(err, &wrong):
		return written, fmt.Errorf("%s; the keys are exclude, kube-version, target, strict, disable and severity",
			strings.TrimSuffix(wrong.Errors[0], " in type cli.config"))
	case !errors.Is(err, io.EOF):
		return written, err
	}
	return written, nil
}

// apply starts an error with the name of the key or flag.
func (p *project) apply(c config) (err error) {
	if c.KubeVersion != "" {
		if p.linter.Version, err = cel.ParseVersion(c.KubeVersion); err != nil {
			return fmt.Errorf("kube-version: %w", err)
		}
		p.files.Loader.Version = p.linter.Version
	}
	if c.Target != "" {
		if !slices.Contains(targets, c.Target) {
			return errors.New("target: use celgate or apiserver")
		}
		p.files.Loader.Native = c.Target == "apiserver"
	}
	p.strict = p.strict || c.Strict
	for rule, severity := range c.Severity {
		if !slices.Contains([]policies.Severity{policies.Error, policies.Warning, policies.Info, lint.Off}, severity) {
			return fmt.Errorf("severity: %s: use error, warning, info or off", rule)
		}
		if err := p.setSeverity(rule, severity); err != nil {
			return fmt.Errorf("severity: %w", err)
		}
	}
	for _, rule := range c.Disable {
		if err := p.setSeverity(rule, lint.Off); err != nil {
			return fmt.Errorf("disable: %w", err)
		}
	}
	return nil
}

func (p *project) setSeverity(rule string, severity policies.Severity) error {
	if !slices.Contains(lint.Rules(), rule) {
		return fmt.Errorf("no lint rule is named %q%s", rule, policies.Suggest(rule, lint.Rules()))
	}
	p.linter.Severities[rule] = severity
	return nil
}

// sayPassedOver writes one line, if anything was.
func (p *project) sayPassedOver(out io.Writer) {
	var parts []string
	unused, excluded := p.files.PassedOver()
	if unused > 0 {
		parts = append(parts, report.Count(unused, "other file"))
	}
	if excluded > 0 {
		parts = append(parts, report.Count(excluded, "path")+" named by .gitignore or excluded")
	}
	if parts != nil {
		fmt.Fprintln(out, "passed over", strings.Join(parts, ", and "))
	}
}

func warn(command *cobra.Command, format string, args ...any) {
	fmt.Fprintln(command.ErrOrStderr(), "celcheck: warning:", report.Printable(fmt.Sprintf(format, args...)))
}

// warnOf writes the findings that are warnings, for a command whose results are something else.
func warnOf(command *cobra.Command, findings []policies.Finding) {
	for _, f := range findings {
		if f.Severity == policies.Warning {
			fmt.Fprintln(command.ErrOrStderr(), "celcheck:", report.Printable(f.String()))
		}
	}
}
