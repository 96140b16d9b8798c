package manifest

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Marshal writes each value as a document. Text of several lines becomes a block, and no line is folded.
func Marshal[T any](documents ...T) (string, error) {
	if len(documents) == 0 {
		return "", nil
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	var errs []error
	for _, document := range documents {
		errs = append(errs, encoder.Encode(document))
	}
	errs = append(errs, encoder.Close())
	return out.String(), errors.Join(errs...)
}
