package report

import (
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"
)

var diffColors = map[byte]*color.Color{'+': Good, '-': Bad, '@': Faint}

func yamlLines(object map[string]any) []string {
	text, _ := yaml.Marshal(object) // unstructured objects always encode
	return slices.Collect(strings.Lines(string(text)))
}

// Object is an object as YAML.
func Object(object map[string]any) (lines Lines) {
	for _, line := range yamlLines(object) {
		lines.Add(0, nil, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// ObjectDiff is a unified diff of two objects as YAML. It is empty when they are equal.
func ObjectDiff(before, after map[string]any) (lines Lines) {
	diff, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: yamlLines(before), B: yamlLines(after), Context: 3}) // it writes to memory
	for line := range strings.Lines(diff) {
		lines.Add(0, diffColors[line[0]], strings.TrimSuffix(line, "\n"))
	}
	return lines
}
