package report

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/fatih/color"
	"sigs.k8s.io/yaml"
)

var diffColors = map[byte]*color.Color{'+': Good, '-': Bad, '@': Faint}

func yamlText(object map[string]any) string {
	text, _ := yaml.Marshal(object) // Unstructured objects always encode.
	return string(text)
}

// Object is an object as YAML.
func Object(object map[string]any) (lines Lines) {
	for line := range strings.Lines(yamlText(object)) {
		lines.Add(0, nil, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// ObjectDiff is a unified diff of two objects as YAML. It is empty when they are equal.
func ObjectDiff(before, after map[string]any) (lines Lines) {
	diff := strings.TrimPrefix(udiff.Unified("a", "b", yamlText(before), yamlText(after)), "--- a\n+++ b\n")
	for line := range strings.Lines(diff) {
		lines.Add(0, diffColors[line[0]], strings.TrimSuffix(line, "\n"))
	}
	return lines
}
