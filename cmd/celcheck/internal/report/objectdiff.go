package report

import (
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"
)

var diffColors = map[byte]*color.Color{'+': Good, '-': Bad, '@': Faint}

// ObjectDiff is a unified diff of two objects as YAML. It is empty when they are equal.
func ObjectDiff(before, after map[string]any) (lines Lines) {
	split := func(object map[string]any) []string {
		text, _ := yaml.Marshal(object) // unstructured objects always encode
		return slices.Collect(strings.Lines(string(text)))
	}
	diff, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: split(before), B: split(after), Context: 3}) // it writes to memory
	for line := range strings.Lines(diff) {
		lines.Add(0, diffColors[line[0]], strings.TrimSuffix(line, "\n"))
	}
	return lines
}
