// Package report writes findings for people and for programs.
package report

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/celgate/celgate/policies"
)

// Formats are the ways to write findings, by the name that --output gives them.
var Formats = map[string]func(io.Writer, []policies.Finding) error{"text": writeText, "json": writeJSON}

func writeJSON(out io.Writer, findings []policies.Finding) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	// No findings are [], not null.
	return encoder.Encode(map[string]any{"findings": append([]policies.Finding{}, findings...)})
}

// Summary is one line that counts what was checked and found.
func Summary(loaded *policies.Loaded) string {
	found := map[policies.Severity]int{}
	for _, f := range loaded.Findings {
		found[f.Severity]++
	}
	return fmt.Sprintf("checked %s: %s, %s",
		count(loaded.Checked, "object"), count(found[policies.Error], "error"), count(found[policies.Warning], "warning"))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
