// Package report writes findings and answers for people and for programs.
package report

import (
	"fmt"
	"io"
	"runtime/debug"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/celgate/celgate/policies"
)

// Formats are the ways to write findings, by the name that --output gives them.
var Formats = map[string]func(io.Writer, []policies.Finding) error{"text": writeText, "json": writeJSON, "sarif": writeSARIF}

func writeJSON(out io.Writer, findings []policies.Finding) error {
	return JSON(out, map[string]any{"findings": findings})
}

// JSON writes a value indented, with its keys in order. A nil list is [], not null.
func JSON(out io.Writer, value any) error {
	if err := json.MarshalWrite(out, value, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out)
	return err
}

// Version is the module's version, which Go records in a build from a tag or a checkout.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

// Summary is one line that counts what was checked and found.
func Summary(loaded *policies.Loaded) string {
	found := map[policies.Severity]int{}
	for _, f := range loaded.Findings {
		found[f.Severity]++
	}
	return fmt.Sprintf("checked %s: %s, %s",
		Count(loaded.Checked, "object"), Count(found[policies.Error], "error"), Count(found[policies.Warning], "warning"))
}

// Count puts a number before a noun whose plural ends in s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
