// Package scaffold writes a first policy and its test.
package scaffold

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

var (
	//go:embed policy.yaml.tmpl
	policyTemplate string
	//go:embed test.yaml.tmpl
	testTemplate string
)

// Write makes path.yaml and path.test.yaml for a policy that is named as path's last element. It replaces no file.
func Write(path string) (written []string, err error) {
	path = filepath.Clean(strings.TrimSuffix(path, ".yaml"))
	name := filepath.Base(path)
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a policy: use lower-case letters, digits, '-' and '.', as in require-team-label", name)
	}
	files := []struct{ path, template string }{{path + ".yaml", policyTemplate}, {path + ".test.yaml", testTemplate}}
	for _, file := range files {
		if _, err := os.Lstat(file.path); err == nil {
			return nil, fmt.Errorf("%s already exists; nothing was written", file.path)
		}
	}
	scalar, err := yaml.Marshal(name) // a name such as "no" or "1" needs quotes
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	for _, file := range files {
		if err := create(file.path, strings.ReplaceAll(file.template, "NAME\n", string(scalar))); err != nil {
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
